"""Every page that can be opened from an archive, and the pages that its latest crawl did not save.

The queries read only the columns that a list shows, because a list may have 100,000 pages.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import exists, select

from crawler.archive.catalogue import urls, visits
from crawler.archive.last_good import LastGoodReader, describe_outcome, earlier_versions
from crawler.archive.reader import ArchiveReader
from crawler.archive.rows import PENDING_STATES
from crawler.archive.url_history import latest_crawl_with, past_crawl_id, past_visit

# A limit such as scope.max_pages may leave millions of URLs out.
MAX_UNSAVED_PAGES = 5000
_saved, _latest = visits.alias("saved"), visits.alias("latest")
_SAVED_COLUMNS = _saved.c["title", "depth", "fetched_at", "snapshot", "screenshot", "file", "warnings"]


class ListedPage(NamedTuple):
    """`kinds` has "saved" if there is a snapshot, and any of "earlier", "gone", "warned", "file", "failed" and
    "skipped". `notes` says why a page was not saved, what has happened to it since it was, and what it warns of.
    """

    url: str
    title: str | None
    depth: int
    kinds: tuple[str, ...]
    notes: tuple[str, ...]
    fetched_at: str | None = None
    snapshot: str | None = None
    screenshot: str | None = None


def listed_pages(archive: ArchiveReader) -> Iterator[ListedPage]:
    """A `LastGoodReader` adds the pages that only an earlier crawl saved, even those that are now gone."""
    this_crawl = select(urls.c.url, *_SAVED_COLUMNS).join_from(_saved, urls, urls.c.id == _saved.c.url_id)
    for row in archive.db.execute(this_crawl.where(_saved.c.crawl_id == archive.crawl, _saved.c.state == "saved")):
        yield _saved_page(row, ("saved",))
    earlier = list(_earlier_pages(archive)) if isinstance(archive, LastGoodReader) else []
    yield from earlier
    listed = {page.url for page in earlier}
    for state in ("failed", "skipped"):
        unsaved = select(urls.c.url, *visits.c["depth", "reason"]).join_from(visits, urls, urls.c.id == visits.c.url_id)
        unsaved = unsaved.where(visits.c.crawl_id == archive.crawl, visits.c.state == state)
        for url, depth, reason in archive.db.execute(unsaved.order_by(visits.c.url_id).limit(MAX_UNSAVED_PAGES)):
            if url not in listed:
                yield ListedPage(url, None, depth, (state,), (f"{state.capitalize()}: {reason}",))


def _saved_page(columns: Any, kinds: tuple[str, ...]) -> ListedPage:
    url, title, depth, fetched_at, snapshot, screenshot, file, warnings = columns
    notes: tuple[str, ...] = ()
    if file:
        kinds += ("file",)
    if warnings:
        kinds += ("warned",)
        notes = (*warnings["fetch"], *warnings["read"])
    return ListedPage(url, title, depth, kinds, notes, fetched_at, snapshot, screenshot)


def _earlier_pages(archive: LastGoodReader) -> Iterator[ListedPage]:
    """A page that has since become a redirect is left out, because its target is listed."""
    if len(archive.crawl_ids) < 2:
        return

    has_content, among = past_visit.state.in_(["saved", "redirected"]), past_crawl_id.in_(archive.crawl_ids)
    in_this_crawl = exists().where(past_visit.crawl_id == archive.crawl, past_visit.url_id == urls.c.id, has_content)
    history = select(
        urls.c.id,
        urls.c.url,
        latest_crawl_with(urls.c.id, has_content, among).label("saved_in"),
        latest_crawl_with(urls.c.id, past_visit.state.not_in(PENDING_STATES), among).label("visited_in"),
    )
    # The offset keeps the database from merging this query into the join. It might then run it again for every visit.
    found = history.where(~in_this_crawl).offset(0).subquery()
    outcome = _latest.c["crawl_id", "state", "status", "reason", "fetched_at", "final_url"]
    query = (
        select(*outcome, found.c.id, _saved.c.crawl_id, found.c.url, *_SAVED_COLUMNS)
        .join_from(found, _saved, (_saved.c.url_id == found.c.id) & (_saved.c.crawl_id == found.c.saved_in))
        .join(_latest, (_latest.c.url_id == found.c.id) & (_latest.c.crawl_id == found.c.visited_in))
        .where(_saved.c.state == "saved")
    )
    good_crawls = earlier_versions(archive.db, archive.crawl_ids)
    for row in archive.db.execute(query):
        crawl, state, status, reason, fetched_at, final_url, url_id, saved_crawl, *columns = row
        kinds = ["saved", "earlier" if good_crawls.get(url_id) == saved_crawl else "gone"]
        if crawl == archive.crawl:
            kinds.append(state)
        if crawl == saved_crawl:
            since = f"not visited by crawl {archive.crawl}"
        else:
            since = describe_outcome(crawl, state, status, reason, fetched_at, final_url)
        page = _saved_page(columns, tuple(kinds))
        yield page._replace(notes=(f"Shown as saved on {(page.fetched_at or '')[:10]}; {since}", *page.notes))
