"""Reading an archive, also while a crawl writes to it."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, Result, bindparam, case, func, select, union

from crawler import urls
from crawler.archive import catalogue
from crawler.archive.blobs import Blobs, BlobStore
from crawler.archive.catalogue import captures, crawls, records, responses, visits
from crawler.archive.causes import reason_kind, warning_kind
from crawler.archive.database import open_to_read
from crawler.archive.identity_version import with_identity_of
from crawler.archive.layout import key_digest
from crawler.archive.link_reader import LinkReader
from crawler.archive.named_values import named_value
from crawler.archive.part_marks import response_count
from crawler.archive.repeated_rows import RepeatedRows
from crawler.archive.response_rows import ResponseRow, response_rows
from crawler.archive.row_store import rows_between
from crawler.archive.rows import PENDING_STATES, Attempt, CrawlRow, Edge, State, StoredBody, Visit
from crawler.archive.url_history import latest_crawl_with, past_crawl_id, past_visit
from crawler.archive.used_blobs import used_blobs
from crawler.archive.waits import stored_waits
from crawler.config import Config
from crawler.config.rules import STORED_CONFIG
from crawler.errors import ArchiveError, DamagedBlob
from crawler.model import DEFERRED_SCORE, BodyFile, Capture, Fetched, Page, Response, Row, Wait
from crawler.urls import reasons

_log = logging.getLogger("crawler")
_final = visits.alias("final")
_JOINED_COLUMNS = {
    "url": catalogue.urls.c.url,
    "final_title": _final.c.title,
    "final_snapshot": _final.c.snapshot,
    "final_file": _final.c.file,
}
_CRAWLS = select(*crawls.c[CrawlRow._fields]).order_by(crawls.c.id)
_VISITS = (
    select(*(_JOINED_COLUMNS[name] if name in _JOINED_COLUMNS else visits.c[name] for name in Visit._fields))
    .join_from(visits, catalogue.urls, catalogue.urls.c.id == visits.c.url_id)
    .outerjoin(_final, (_final.c.crawl_id == visits.c.crawl_id) & (_final.c.url_id == visits.c.final_id))
    .where(visits.c.crawl_id == bindparam("crawl"))
)
_VISIT = _VISITS.where(visits.c.url_id == bindparam("id"))
_LAST_SAVED_IN = select(
    latest_crawl_with(bindparam("id"), past_visit.state == "saved", past_crawl_id <= bindparam("crawl"))
)
_RECORDS = (
    select(records, catalogue.urls.c.url, visits.c.fetched_at)
    .join_from(records, catalogue.urls, catalogue.urls.c.id == records.c.url_id)
    .join(visits, (visits.c.crawl_id == records.c.crawl_id) & (visits.c.url_id == records.c.url_id))
    .where(records.c.crawl_id == bindparam("crawl"))
    .order_by(records.c.url_id, records.c.position)
)
_RECORDS_OF_PAGE = _RECORDS.where(records.c.url_id == bindparam("id"))
_CAPTURES, _RESPONSES = (
    select(table).where(table.c.crawl_id == bindparam("crawl"), table.c.url_id == bindparam("id")).order_by("position")
    for table in (captures, responses)
)


class ArchiveReader:
    """One crawl of an archive, as it stood when it was opened.

    A method that returns an iterator reads its rows only as they are needed.
    """

    def __init__(self, root: Path, db: Connection, crawl: int, blobs: BlobStore | None = None) -> None:
        self.root = root
        self.db = db
        self.crawl = crawl
        self.blobs = blobs or Blobs(root)
        # Many pages share their assets, so the latest ones are kept in memory.
        self._cached_blob = lru_cache(maxsize=32)(self.blobs.get)

    @classmethod
    def open(cls, path: str | os.PathLike[str], crawl: int | None = None) -> "ArchiveReader":
        """Open one crawl of a local archive. The default is the latest crawl."""
        return cls.from_connection(open_to_read(Path(path)), path, crawl)

    @classmethod
    def from_connection(
        cls, db: Connection, path: str | os.PathLike[str], crawl: int | None, blobs: BlobStore | None = None
    ) -> "ArchiveReader":
        """Read one crawl through an open connection. If there is no such crawl, close the connection and raise."""
        ids = db.scalars(select(crawls.c.id).order_by(crawls.c.id)).all()
        if not ids or (crawl is not None and crawl not in ids):
            db.close()
            missing = "crawl" if crawl is None else f"crawl {crawl}"
            available = f"its crawls are {', '.join(map(str, ids))}" if ids else "it holds none yet"
            raise ArchiveError(f"{path} has no {missing}: {available}")
        return cls(Path(path), db, crawl or ids[-1], blobs)

    def close(self) -> None:
        self.db.close()

    def for_crawl(self, crawl: int) -> "ArchiveReader":
        """Return a reader for another crawl, which shares this connection."""
        return ArchiveReader(self.root, self.db, crawl, self.blobs)

    def _rows(self, query: Executable, **values: int) -> Result[Any]:
        crawl = self._crawl_of(values["id"]) if "id" in values else self.crawl
        return self.db.execute(query, {"crawl": crawl, **values})

    def _crawl_of(self, url_id: int) -> int:
        """Return the crawl that a page is read from."""
        return self.crawl

    def crawls(self) -> list[CrawlRow]:
        """Return every crawl of the archive, oldest first."""
        return [CrawlRow._make(row) for row in self.db.execute(_CRAWLS)]

    def previous_crawl(self) -> int | None:
        return max((crawl.id for crawl in self.crawls() if crawl.id < self.crawl), default=None)

    def crawl_row(self) -> CrawlRow:
        """Return the row of the crawl that this reader reads."""
        return CrawlRow._make(self.db.execute(_CRAWLS.where(crawls.c.id == self.crawl)).one())

    @cached_property
    def config(self) -> Config:
        return with_identity_of(self.db, Config.model_validate(self.crawl_row().config, context=STORED_CONFIG))

    def _visits(self, *where: ColumnElement[bool]) -> Iterator[Visit]:
        """Yield visits in the order of discovery. Code outside this package uses the named queries below."""
        yield from map(Visit._make, self._rows(_VISITS.where(*where).order_by(visits.c.url_id)))

    def visits_in_state(self, *states: State) -> Iterator[Visit]:
        return self._visits(visits.c.state.in_(states))

    def finished_visits(self) -> Iterator[Visit]:
        return self._visits(visits.c.state.not_in(PENDING_STATES))

    def visits_with_final_id(self) -> Iterator[Visit]:
        """Yield the visits that were saved, and those that redirected to another URL of the crawl."""
        return self._visits(visits.c.final_id.is_not(None))

    def visits_with_warnings(self) -> Iterator[Visit]:
        return self._visits(visits.c.warnings.is_not(None))

    def visits_with_redirects(self) -> Iterator[Visit]:
        return self._visits(visits.c.redirects.is_not(None))

    def visit(self, url_id: int) -> Visit | None:
        """Return None if this crawl never queued the URL."""
        row = self._rows(_VISIT, id=url_id).first()
        return None if row is None else Visit._make(row)

    def existing_visit(self, url_id: int) -> Visit:
        """Return the visit for an id that came from this crawl, and so must have one."""
        return Visit._make(self._rows(_VISIT, id=url_id).one())

    def visit_by_url(self, url: str) -> Visit | None:
        url_id = self.find_url_id(url)
        return None if url_id is None else self.visit(url_id)

    def find_url_id(self, url: str) -> int | None:
        """Return the id of a URL, which is the same in every crawl, or None if no crawl has queued it."""
        key = key_digest(self.config.scope.identity().key(url))
        found: int | None = self.db.scalar(select(catalogue.urls.c.id).where(catalogue.urls.c.key == key))
        return found

    def pages(self) -> Iterator[Page]:
        """Yield every URL that has an outcome, in the order of discovery."""
        return map(page_of, self.finished_visits())

    def page_by_id(self, url_id: int) -> Page:
        return page_of(self.existing_visit(url_id))

    def saved_ids(self) -> list[int]:
        """Return the ids of the saved pages, those nearest to a seed first."""
        saved = select(visits.c.url_id).where(visits.c.crawl_id == self.crawl, visits.c.state == "saved")
        return list(self.db.scalars(saved.order_by(visits.c.depth, visits.c.url_id)))

    def partly_saved_ids(self) -> list[int]:
        """Return the ids of the long lists of which only the first parts are saved."""
        partly_saved = self._visits(visits.c.final_url.is_not(None), visits.c.final_id.is_(None))
        return [visit.url_id for visit in partly_saved]

    def saved_count(self) -> int:
        return self.counts()["saved"]

    def last_saved_visit(self, url_id: int) -> Visit | None:
        """Return the page's visit in the latest crawl, up to this one, that saved it."""
        crawl = self.db.scalar(_LAST_SAVED_IN, {"crawl": self.crawl, "id": url_id})
        return self.for_crawl(crawl).visit(url_id) if crawl else None

    def first_saved_url(self, host: str) -> str | None:
        """Return the URL of the host's saved page that is nearest to a seed."""
        saved = select(visits.c.final_url).filter_by(crawl_id=self.crawl, state="saved", host=host)
        url: str | None = self.db.scalar(saved.order_by(visits.c.depth, visits.c.url_id).limit(1))
        return url

    def deferred_patterns(self, limit: int) -> list[tuple[str, int]]:
        """Return the largest URL patterns that `order: content` has put last, each with its number of URLs."""
        deferred = select(visits.c.shape, func.count()).where(visits.c.crawl_id == self.crawl)
        is_wanted = (visits.c.state != "skipped") | visits.c.reason.in_([reasons.MAX_PAGES, reasons.MAX_BYTES])
        deferred = deferred.where(visits.c.priority <= DEFERRED_SCORE, is_wanted).group_by(visits.c.shape)
        rows = self.db.execute(deferred.order_by(func.count().desc(), visits.c.shape).limit(limit))
        return [(pattern, count) for pattern, count in rows]

    def seed_hosts(self) -> set[str]:
        hosts = select(visits.c.host).where(visits.c.crawl_id == self.crawl, visits.c.is_seed)
        sitemap_hosts = {urls.site(seed.sitemap) for seed in self.config.seeds if seed.sitemap}
        return set(self.db.scalars(hosts.distinct())) | sitemap_hosts

    @property
    def link_reader(self) -> LinkReader:
        return LinkReader(self.db, self.crawl)

    def edges(self, config: Config) -> Iterator[Edge]:
        return self.link_reader.edges(config)

    def links(self) -> Iterator[Row]:
        """Yield the rows of the `links` export table."""
        for source, target, text, rel, reason in self.link_reader.find():
            yield {
                "source": source,
                "target": target,
                "text": text,
                "rel": rel,
                "followed": not reason,
                "reason": reason,
            }

    def records(self, rule: str | None = None) -> Iterator[Row]:
        query = _RECORDS if rule is None else _RECORDS.where(records.c.rule == rule)
        return filter(RepeatedRows().is_new, _records_of(self._rows(query)))

    def records_by_id(self, url_id: int) -> list[Row]:
        return list(_records_of(self._rows(_RECORDS_OF_PAGE, id=url_id)))

    def records_at(self, url_id: int, positions: Collection[int]) -> list[Row]:
        """This is for the writer, so it needs a catalogue of the current format."""
        if not positions:
            return []
        if 0 in positions:
            # This is one query, but it reads all the page's records, which is too slow for each row of a long list.
            return list(
                _records_of(row for row in self._rows(_RECORDS_OF_PAGE, id=url_id) if row.position in positions)
            )
        visit = self.existing_visit(url_id)
        rows = rows_between(self.db, records, visit.crawl_id, url_id, min(positions), max(positions) + 1)
        return [
            record
            for position, (rule, key, fields) in rows
            if position in positions
            for record in _as_records(visit.url, visit.crawl_id, visit.fetched_at, rule, key, fields)
        ]

    def records_by_key(self, rule: str, key: str) -> list[Row]:
        if self.has_hook_results():
            return [record for record in self.records(rule) if record["_key"] == key]
        query = _RECORDS.where(records.c.rule == rule, func.coalesce(records.c.key, catalogue.urls.c.url) == key)
        return list(_records_of(self._rows(query)))

    def has_hook_results(self) -> bool:
        """Whether the crawl's records went through `on_record`. Either all of them did, or none."""
        fields = self.db.scalar(select(records.c.fields).filter_by(crawl_id=self.crawl).limit(1))
        return catalogue.HOOK_RESULT_KEY in (fields or ())

    def capture_count(self, url_id: int) -> int:
        return len(self._rows(_CAPTURES, id=url_id).all())

    def capture_blobs(self, url_id: int) -> list[str]:
        """Return the digests of a page's captures, in order. A file has none."""
        return [row.blob for row in self._rows(_CAPTURES, id=url_id)]

    def all_capture_blobs(self) -> dict[int, list[str]]:
        """Return `capture_blobs` for every page that has captures, by `url_id`, with one query."""
        query = select(captures.c.url_id, captures.c.blob).filter_by(crawl_id=self.crawl)
        blobs = defaultdict(list)
        for url_id, blob in self.db.execute(query.order_by("url_id", "position")):
            blobs[url_id].append(blob)
        return dict(blobs)

    def stored_body(self, url_id: int) -> StoredBody:
        """Describe the response of a saved page or file, without loading its body."""
        row = self._rows(_RESPONSES.where(responses.c.position == 0), id=url_id).one()
        return StoredBody(row.blob, row.headers.get("content-type", ""))

    def image_digests(self, url_id: int) -> dict[str, str]:
        """Return the digest of each image that was saved with a page, by URL, without loading the images."""
        rows = self._rows(_RESPONSES.where(responses.c.kind == "Image", responses.c.status == 200), id=url_id)
        return {row.url: row.blob for row in rows if row.blob}

    def content_hashes(self) -> dict[int, int]:
        """Return a hash of each saved page's captures and images, or of a file's body, by `url_id`.

        If a URL has the same hash in two crawls, its content is the same. The hashes hold only within this process.
        """
        is_image = (responses.c.kind == "Image") & (responses.c.status == 200)
        images = func.aggregate_strings(case((is_image, responses.c.url + responses.c.blob)), " ")
        body = func.max(case((responses.c.position == 0, responses.c.blob)))
        query = select(responses.c.url_id, images, body).where(responses.c.crawl_id == self.crawl).group_by("url_id")
        # A page's own response may differ, as by a token, where its captures do not.
        captured = self.all_capture_blobs()
        rows = self.db.execute(query)
        return {url_id: hash((images, *captured.get(url_id, [body]))) for url_id, images, body in rows}

    def saved_since(self, time: str) -> int:
        """Count the pages that were saved at or after this ISO 8601 time."""
        recent = select(func.count()).where(visits.c.state == "saved", visits.c.fetched_at >= time)
        return self.db.scalar(recent.where(visits.c.crawl_id == self.crawl)) or 0

    def fetched(self, url_id: int, kinds: tuple[str, ...] | None = None) -> Fetched:
        """Return a saved page as it was fetched. `kinds` limits which responses are loaded."""
        parts = [part for part, _ in self.parts(url_id, kinds)]
        return replace(
            parts[0],
            captures=tuple(capture for part in parts for capture in part.captures),
            responses=tuple(response for part in parts for response in part.responses),
        )

    def parts(self, url_id: int, kinds: tuple[str, ...] | None = None) -> Iterator[tuple[Fetched, bool]]:
        """Yield each part of a page as it was saved, and whether it is the last. Only a long list has several."""
        visit = self.existing_visit(url_id)
        document, *loaded = response_rows(self.db, visit.crawl_id, url_id)
        capture_blobs = self.capture_blobs(url_id)
        is_file = not capture_blobs

        def load(row: ResponseRow) -> Response:
            try:
                return self._response(row)
            except DamagedBlob as error:
                # A page can be shown without one of its assets, but a caller that names `kinds` needs them all.
                if row.kind in (kinds or ()):
                    raise
                _log.warning("%s is without %s, because %s", visit.url, row.url, error)
                return Response(row.url, row.status, row.headers, row.kind, None, row.method)

        first = Fetched(
            document=self._response(document) if is_file else load(document),
            final_url=visit.final_url or visit.url,
            fetched_at=visit.fetched_at or "",
            redirects=tuple(visit.redirects or ()),
            routes=tuple(visit.routes or ()),
            warnings=tuple((visit.warnings or {}).get("fetch", ())),
            via=visit.via or "",
        )

        def part(captured: list[Capture], rows: Iterable[ResponseRow]) -> Fetched:
            wanted = tuple(load(row) for row in rows if kinds is None or row.kind in kinds)
            return replace(first, captures=tuple(captured), responses=wanted)

        remaining = iter(loaded)
        captured: list[Capture] = []
        for digest in capture_blobs:
            capture = Capture(self.blobs.get(digest))
            if captured and response_count(capture) is not None:
                yield part(captured, islice(remaining, response_count(captured[0]))), False
                captured, first = [], replace(first, routes=())
            captured.append(capture)
        yield part(captured, remaining), True

    def fetched_if_intact(self, url_id: int, kinds: tuple[str, ...] | None = None) -> Fetched | None:
        """Like `fetched`, but for a page with a damaged blob, log a warning that names it and return None."""
        try:
            return self.fetched(url_id, kinds)
        except DamagedBlob as error:
            self.warn_of_damage(url_id, error)
            return None

    def warn_of_damage(self, url_id: int, error: DamagedBlob) -> None:
        url = self.existing_visit(url_id).url
        _log.warning("%s is left out, because %s; `crawler run --refresh` fetches it again", url, error)

    def urls_using_blob(self, digest: str) -> list[str]:
        """Return the pages of any crawl that have this blob. This scans the tables, so it is slow."""
        ids = union(
            select(captures.c.url_id).filter_by(blob=digest),
            select(responses.c.url_id).filter_by(blob=digest),
            select(visits.c.url_id).filter_by(screenshot=digest),
        )
        return list(self.db.scalars(select(catalogue.urls.c.url).where(catalogue.urls.c.id.in_(ids))))

    def responses(self, url_id: int) -> list[Response]:
        return list(self.each_response(url_id))

    def each_response(self, url_id: int) -> Iterator[Response]:
        """Yield the page's own response, and then those that it loaded. Each body is read when its turn comes."""
        return map(self._response, response_rows(self.db, self._crawl_of(url_id), url_id))

    def unread_responses(self, url_id: int, kinds: tuple[str, ...]) -> list[Response]:
        """Return a page's responses of these kinds without loading their bodies. Each body is a `body_file`."""
        found = []
        for row in response_rows(self.db, self._crawl_of(url_id), url_id):
            if row.kind in kinds:
                body_file = BodyFile(row.blob, partial(self.blobs.open, row.blob)) if row.blob else None
                found.append(
                    Response(row.url, row.status, row.headers, row.kind, None, row.method, body_file=body_file)
                )
        return found

    def previous_responses(self, url_id: int) -> list[Response]:
        """Return a page's responses from the last earlier crawl that saved it, or none if a blob is missing."""
        crawl = self.db.scalar(_LAST_SAVED_IN, {"crawl": self.crawl - 1, "id": url_id})
        if not crawl:
            return []
        try:
            return [self._response(row) for row in response_rows(self.db, crawl, url_id)]
        except ArchiveError:
            return []

    def _response(self, row: ResponseRow) -> Response:
        # Position 0 is the page's own response, which no other page shares.
        load = self.blobs.get if row.position == 0 else self._cached_blob
        headers = dict(row.headers)
        if row.kind == "Media" and row.blob:
            body_file = BodyFile(row.blob, partial(self.blobs.open, row.blob))
            return Response(row.url, row.status, headers, row.kind, None, body_file=body_file)
        body = load(row.blob) if row.blob else None
        request_type = headers.pop(catalogue.REQUEST_TYPE_KEY, None)
        return Response(
            row.url, row.status, headers, row.kind, body, row.method, row.transcoded, row.request_body, request_type
        )

    def counts(self) -> Counter[str]:
        """Count visits by state. The extra key `warned` counts the saved pages that have a warning."""
        query = select(visits.c.state, func.count(), func.count(visits.c.warnings))
        counts: Counter[str] = Counter()
        for state, count, warned in self.db.execute(query.where(visits.c.crawl_id == self.crawl).group_by("state")):
            counts["queued" if state == "leased" else state] += count
            counts["warned"] += warned
        return counts

    def record_counts(self) -> Counter[str]:
        if any(rule.detail for rule in self.config.rules) or self.has_hook_results():
            return Counter(record["_rule"] for record in self.records())
        return self.extracted_counts()

    def extracted_counts(self) -> Counter[str]:
        """Count the records as the rules read them: before `on_record`, and with repeated rows."""
        query = select(records.c.rule, func.count()).where(records.c.crawl_id == self.crawl).group_by("rule")
        return Counter(dict(self.db.execute(query).all()))

    def reasons(self, state: str) -> Counter[str]:
        """Count the visits in this state by the kind of their reason."""
        query = select(visits.c.reason, func.count()).where(visits.c.crawl_id == self.crawl, visits.c.state == state)
        counts: Counter[str] = Counter()
        for reason, count in self.db.execute(query.group_by("reason")):
            counts[reason_kind(reason)] += count
        return counts

    def warning_kinds(self) -> Counter[str]:
        """Count pages by the kind of their warnings."""
        query = select(visits.c.warnings).where(visits.c.crawl_id == self.crawl, visits.c.warnings.is_not(None))
        counts: Counter[str] = Counter()
        for warnings in self.db.scalars(query):
            counts.update({warning_kind(text) for text in (*warnings["fetch"], *warnings["read"])})
        return counts

    def blobs_in_use(self) -> set[str]:
        """Return the digests that any crawl of the archive refers to."""
        return used_blobs(self.db)

    def waits(self, url_id: int) -> tuple[Wait, ...]:
        """Return what the page waited for. A later crawl's waits replace those of this crawl."""
        return stored_waits(self.db, self._crawl_of(url_id), url_id)

    def named_value(self, name: str) -> Any:
        """Return what `ArchiveWriter.store_named_value` has stored in any crawl, or None."""
        return named_value(self.db, name)

    def attempts(self, url_id: int) -> list[Attempt]:
        query = select(*catalogue.attempts.c[Attempt._fields]).filter_by(crawl_id=self.crawl, url_id=url_id)
        return [Attempt._make(row) for row in self.db.execute(query)]


def page_of(visit: Visit) -> Page:
    """Convert a visit to the `Page` of the public API. Only a finished visit's state is a real outcome."""
    warnings = visit.warnings or {}
    return Page(
        url=visit.url,
        final_url=urls.split_anchor(visit.final_url)[0] if visit.final_url else None,
        outcome=visit.state,  # type: ignore[arg-type]
        status=visit.status,
        depth=visit.depth,
        title=visit.final_title,
        fetched_at=visit.fetched_at,
        error=visit.reason,
        warnings=[*warnings.get("fetch", ()), *warnings.get("read", ())],
        snapshot=visit.final_snapshot,
        file=visit.final_file,
        content_type=visit.content_type,
        via=visit.via,
    )


def _records_of(rows: Iterable[Any]) -> Iterator[Row]:
    for row in rows:
        yield from _as_records(row.url, row.crawl_id, row.fetched_at, row.rule, row.key, row.fields)


def _as_records(url: str, crawl: int, fetched_at: str | None, rule: str, key: str | None, stored: Row) -> Iterator[Row]:
    """`on_record` may have made any number of records of one stored row."""
    for fields in stored.get(catalogue.HOOK_RESULT_KEY, [stored]) or ():
        yield {"_url": url, "_rule": rule, "_key": key or url, "_crawl": crawl, "_fetched_at": fetched_at, **fields}
