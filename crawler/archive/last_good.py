"""The last good version of each page and record, which search, the viewer and index.html show.

A crawl that failed on a page, or did not reach it, says nothing about that page. Such a page is read from the latest
crawl that saved it.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Self

from sqlalchemy import ColumnElement, Connection, exists, select

from crawler.archive.catalogue import urls, visits
from crawler.archive.collapses import Collapse, stored_collapses
from crawler.archive.reader import ArchiveReader
from crawler.archive.rows import PENDING_STATES, Edge, Visit
from crawler.archive.url_history import latest_crawl_with, past_crawl_id, past_visit
from crawler.config import Config
from crawler.model import Row
from crawler.urls import readable, reasons


def earlier_versions(db: Connection, crawl_ids: list[int], url_id: int | None = None) -> dict[int, int]:
    """Return the crawl to read each URL from, where that is not the last of `crawl_ids`, which are in order.

    This is the one definition of a last good version. A URL is read from the latest crawl that learnt something about
    it: that saved it, saw it redirect, or was told that it is gone. A site that is down may answer 404 for everything,
    so "gone" counts only from a crawl that saved some page.
    """
    if len(crawl_ids) < 2:
        return {}
    working = visits.alias("working").c
    saved_something = exists().where(working.crawl_id == past_visit.crawl_id, working.state == "saved")
    is_gone = past_visit.status.in_(reasons.GONE_STATUSES) | past_visit.reason.startswith(reasons.GONE)
    is_informative = past_visit.state.in_(["saved", "redirected"]) | (
        (past_visit.state == "failed") & is_gone & saved_something
    )
    query = select(urls.c.id, latest_crawl_with(urls.c.id, is_informative, past_crawl_id.in_(crawl_ids[:-1])))
    in_last_crawl = (past_visit.crawl_id == crawl_ids[-1]) & (past_visit.url_id == urls.c.id)
    query = query.where(~exists().where(in_last_crawl, is_informative))
    if url_id is not None:
        query = query.where(urls.c.id == url_id)
    return {url: crawl for url, crawl in db.execute(query) if crawl is not None}


class LastGoodReader(ArchiveReader):
    """Reads pages, their records and their links from their last good versions, as of its own crawl.

    `counts`, `reasons` and the like still describe its own crawl alone.
    """

    def __init__(self, reader: ArchiveReader, *, without_crawls: frozenset[int] = frozenset()) -> None:
        self.crawl_ids = [row.id for row in reader.crawls() if row.id <= reader.crawl and row.id not in without_crawls]
        super().__init__(reader.root, reader.db, self.crawl_ids[-1], reader.blobs)

    @classmethod
    def before(cls, reader: ArchiveReader, rule: str) -> Self | None:
        """Return a reader of the crawls before this one in which the rule had not collapsed, if there are any."""
        collapsed = {found.crawl for found in stored_collapses(reader.db) if found.rule == rule}
        left_out = frozenset({*collapsed, reader.crawl})
        if all(row.id in left_out for row in reader.crawls() if row.id <= reader.crawl):
            return None
        return cls(reader, without_crawls=left_out)

    @cached_property
    def _earlier(self) -> dict[int, int]:
        return earlier_versions(self.db, self.crawl_ids)

    @cached_property
    def _readers(self) -> list[ArchiveReader]:
        """One reader for each crawl that holds a last good version, the latest first."""
        return [self.for_crawl(crawl) for crawl in sorted({self.crawl, *self._earlier.values()}, reverse=True)]

    def _crawl_of(self, url_id: int) -> int:
        if "_earlier" in vars(self):
            return self._earlier.get(url_id, self.crawl)
        # Asking about one page should not cost a query over all of them.
        return earlier_versions(self.db, self.crawl_ids, url_id).get(url_id, self.crawl)

    def _visits(self, *where: ColumnElement[bool]) -> Iterator[Visit]:
        merged = heapq.merge(*(reader._visits(*where) for reader in self._readers), key=attrgetter("url_id"))
        return (visit for visit in merged if visit.crawl_id == self._crawl_of(visit.url_id))

    def saved_ids(self) -> list[int]:
        return [visit.url_id for visit in sorted(self.visits_in_state("saved"), key=attrgetter("depth"))]

    def saved_count(self) -> int:
        return self.counts()["saved"] + self.earlier_count()

    def earlier_count(self) -> int:
        """Count the saved pages that come from an earlier crawl."""
        return sum(
            self._crawl_of(url_id) == reader.crawl for reader in self._readers[1:] for url_id in reader.saved_ids()
        )

    def all_capture_blobs(self) -> dict[int, list[str]]:
        return {
            url_id: blobs
            for reader in self._readers
            for url_id, blobs in reader.all_capture_blobs().items()
            if self._crawl_of(url_id) == reader.crawl
        }

    def edges(self, config: Config) -> Iterator[Edge]:
        for reader in self._readers:
            yield from (edge for edge in reader.edges(config) if self._crawl_of(edge.source_id) == reader.crawl)

    def links(self) -> Iterator[Row]:
        for reader in self._readers:
            sources = self._urls_read_from(reader)
            yield from (link for link in reader.links() if link["source"] in sources)

    def _urls_read_from(self, reader: ArchiveReader) -> set[str]:
        return {visit.url for visit in reader.visits_in_state("saved") if self._crawl_of(visit.url_id) == reader.crawl}

    @cached_property
    def collapses(self) -> list[Collapse]:
        """The rules and fields that had collapsed in the latest crawl that was checked."""
        checked = [row.id for row in self.crawls() if row.id in self.crawl_ids and row.finished_at]
        working = next((crawl for crawl in reversed(checked) if self.for_crawl(crawl).counts()["saved"]), None)
        return [found for found in stored_collapses(self.db) if found.crawl == working]

    def records(self, rule: str | None = None) -> Iterator[Row]:
        """If a rule has collapsed, its records come from before the collapse, except on pages that are new."""
        collapsed = {found.rule for found in self.collapses if rule in (None, found.rule)}
        replaced: set[tuple[str, str]] = set()
        for name in sorted(collapsed):
            if before := LastGoodReader.before(self, name):
                saved_urls = {visit.url for visit in self.visits_in_state("saved")}
                for record in before.records_of_pages(name):
                    if record["_url"] in saved_urls:
                        replaced.add((name, record["_url"]))
                        yield record
        yield from (row for row in self.records_of_pages(rule) if (row["_rule"], row["_url"]) not in replaced)

    def records_of_pages(self, rule: str | None) -> Iterator[Row]:
        """Yield the records of each page's last good version, whether or not a rule has collapsed."""
        if len(self._readers) == 1:
            yield from super().records(rule)
            return
        identify = itemgetter("_rule", "_key")
        in_later_crawls: set[tuple[str, str]] = set()
        for reader in self._readers:
            # An item may have moved from a page that failed to one that did not. Then only the later one counts.
            pages, keys = self._urls_read_from(reader), set()
            for record in reader.records(rule):
                if record["_url"] in pages and identify(record) not in in_later_crawls:
                    keys.add(identify(record))
                    yield record
            in_later_crawls |= keys

    def record_counts(self) -> Counter[str]:
        if len(self._readers) == 1 and not self.collapses:
            return super().record_counts()
        return Counter(record["_rule"] for record in self.records())

    def since(self, visit: Visit) -> str | None:
        """Say what has happened to a page since this version of it was saved. Return None if it is the latest."""
        if visit.crawl_id == self.crawl:
            return None
        later = (self.for_crawl(crawl).visit(visit.url_id) for crawl in reversed(self.crawl_ids))
        latest = next((found for found in later if found and found.state not in PENDING_STATES), visit)
        if latest.crawl_id == visit.crawl_id:
            return f"not visited by crawl {self.crawl}"
        return describe_outcome(
            latest.crawl_id, latest.state, latest.status, latest.reason, latest.fetched_at, latest.final_url
        )


def describe_outcome(
    crawl: int, state: str, status: int | None, reason: str | None, fetched_at: str | None, final_url: str | None
) -> str:
    """Say what a later crawl found at a page, from the columns of its visit."""
    when = f"crawl {crawl}" + (f" on {fetched_at[:10]}" if fetched_at else "")
    if state == "redirected":
        return f"redirected to {readable(final_url or '')} in {when}"
    if state == "saved":
        return f"saved again in {when}"
    return f"{'gone' if reasons.is_gone(status, reason) else state} in {when}: {reason}"
