"""Writing one crawl. A page's blobs are durable first; all else about it commits in one transaction."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, literal, select, update

from crawler.archive import catalogue
from crawler.archive.blobs import Blobs, BlobStore
from crawler.archive.catalogue import crawls, visits
from crawler.archive.clock import Now
from crawler.archive.contents import Contents
from crawler.archive.crawls import current_crawl
from crawler.archive.queue import Queue
from crawler.archive.reader import Archive
from crawler.config import Config
from crawler.model import Extraction, Fetched, Lease, Link, Page, Row, timestamp
from crawler.urls import reasons

T = TypeVar("T")
# Fields carried in the crawl before stand until a link brings others.
_LAST_RANK = "2"
_SET_CRAWL = update(crawls).where(crawls.c.id == bindparam("crawl"))
_UNLEASED = {"token": None, "leased_until": None}


@dataclass(frozen=True)
class OfflinePaths:
    """Where the offline copy shows a page."""

    snapshot: str
    file: str | None = None


@dataclass(frozen=True)
class Committed:
    pages: tuple[Page, ...] = ()
    records: tuple[Row, ...] = ()
    queued: tuple[str, ...] = ()


class ArchiveWriter:
    """Belongs to one thread. Each public method is one transaction."""

    def __init__(
        self,
        db: Connection,
        root: Path,
        config: Config,
        *,
        refresh: bool = False,
        crawl: int | None = None,
        blobs: BlobStore | None = None,
    ) -> None:
        self._db = db
        self._config = config
        self._identity = config.scope.identity()
        self.blobs = blobs or Blobs(root)
        with db.begin():
            latest = (
                current_crawl(db, config, str(root), refresh=refresh)
                if crawl is None
                else db.execute(select(crawls).filter_by(id=crawl)).one()
            )
            self.crawl: int = latest.id
            self.bytes: int = latest.bytes
            self.seeded_with: str | None = latest.seeded_with
            self.read_with: str | None = latest.read_with
            self.was_finished = latest.finished_at is not None
            self.archive = Archive(root, db, self.crawl, self.blobs)
            self.queue = Queue(db, self.crawl, config)
            self._contents = Contents(db, self.crawl, self.queue, self._put)
            self.queue.recount()

    def read(self, question: Callable[[Archive], T]) -> T:
        with self._db.begin():
            return question(self.archive)

    def add(self, links: list[Link], parent: int | None) -> None:
        with self._db.begin():
            self.queue.admit(links, parent, 0)

    def add_known(self) -> None:
        """Queue all that the crawl before saved or could not reach, even if nothing links to it now."""
        with self._db.begin():
            before = self._db.scalar(select(func.max(crawls.c.id)).where(crawls.c.id < self.crawl))
            mine = select(visits.c.url_id).where(visits.c.crawl_id == self.crawl)
            was_saved = visits.alias("earlier")
            ever_saved = select(was_saved.c.url_id).where(was_saved.c.state.in_(["saved", "redirected"]))
            is_gone = func.coalesce(visits.c.status, 0).in_(reasons.GONE_STATUSES) | func.coalesce(
                visits.c.reason, ""
            ).startswith(reasons.GONE)
            kept = visits.c["url_id", "host", "depth", "linked_as", "growth", "carried"]
            known = select(
                literal(self.crawl), literal("queued"), literal(catalogue.LISTED), literal(_LAST_RANK), *kept
            ).where(
                visits.c.crawl_id == before, visits.c.url_id.in_(ever_saved), ~is_gone, visits.c.url_id.not_in(mine)
            )
            self._db.execute(
                insert(visits).from_select(["crawl_id", "state", "parent_id", "carried_rank", *kept.keys()], known)
            )
            self._skip_the_too_deep()
            self.queue.recount()

    def reopen(self, *, retry_failed: bool, rules_changed: bool) -> None:
        """Queue again whatever the last run left, or this run's settings newly allow."""
        scope, skipped, failed = self._config.scope, visits.c.state == "skipped", visits.c.state == "failed"
        with self._db.begin():
            changed = self.queue.set_all(self._abandoned(), state="queued", **_UNLEASED)
            if not (retry_failed or self.queue.counts["saved"] == 0):
                failed &= visits.c.reason.startswith(reasons.ROBOTS_UNREACHABLE)
            again = failed | (skipped & (visits.c.reason == reasons.MAX_DEPTH))
            if self.limit_reached() is None:
                again |= skipped & visits.c.reason.in_([reasons.MAX_PAGES, reasons.MAX_BYTES])
            if rules_changed or self.queue.counts["saved"] == 0:
                again |= skipped
            if scope.max_depth is not None:
                again &= visits.c.depth <= scope.max_depth
            changed += self.queue.set_all(again, state="queued", reason=None, status=None, attempts=0, not_before=0)
            if changed + self._skip_the_too_deep():
                self.queue.recount()

    def _abandoned(self) -> ColumnElement[bool]:
        """With one writer, a lease that is found at the start is a dead run's."""
        return visits.c.state == "leased"

    def _ours(self) -> ColumnElement[bool]:
        return visits.c.state == "leased"

    def _count_saved(self) -> None:
        self._db.execute(_SET_CRAWL, {"crawl": self.crawl, "bytes": self.bytes})

    @property
    def pages_left(self) -> int:
        return max(self.queue.counts["queued"] + self.queue.counts["leased"], 0)

    def _skip_the_too_deep(self) -> int:
        if (deepest := self._config.scope.max_depth) is None:
            return 0
        too_deep = (visits.c.state == "queued") & (visits.c.depth > deepest)
        return self.queue.set_all(too_deep, state="skipped", reason=reasons.MAX_DEPTH)

    def forget_carried(self) -> None:
        with self._db.begin():
            self.queue.set_all(visits.c.carried.is_not(None), carried=None)

    def recover(self) -> None:
        """After a transaction that failed half-way."""
        self.recount()

    def recount(self) -> None:
        with self._db.begin():
            self.queue.recount()

    def limit_reached(self) -> str | None:
        scope = self._config.scope
        if scope.max_pages is not None and self.queue.counts["saved"] >= scope.max_pages:
            return reasons.MAX_PAGES
        return reasons.MAX_BYTES if scope.max_bytes is not None and self.bytes >= scope.max_bytes else None

    def note(self, **values: Any) -> None:
        """Set columns of the crawl's own row."""
        with self._db.begin():
            self._db.execute(update(crawls).where(crawls.c.id == self.crawl).values(values))

    def close(self, *, is_over: bool) -> None:
        """Hand back leases. In a crawl that is over, what a limit kept out is listed as skipped."""
        with self._db.begin():
            self.queue.set_all(self._ours(), state="queued", **_UNLEASED)
            self.queue.recount()
            if is_over and (limit := self.limit_reached()):
                self.queue.set_all(visits.c.state == "queued", state="skipped", reason=limit)
                self.queue.recount()
            if is_over and not self.pages_left:
                unfinished = update(crawls).where(crawls.c.id == self.crawl, crawls.c.finished_at.is_(None))
                self._db.execute(unfinished.values(finished_at=timestamp()))

    def lease(self, host: str) -> Lease | float | None:
        with self._db.begin():
            return self.queue.lease(host, 10 * self._config.browser.timeout)

    def _held(self, lease: Lease) -> Any:
        visit = self.queue.get(lease.url_id)
        return visit if visit.token == lease.token else None

    def release(self, lease: Lease) -> None:
        with self._db.begin():
            if visit := self._held(lease):
                self.queue.set(visit, state="queued", **_UNLEASED)

    def skip(self, lease: Lease, reason: str) -> Committed:
        with self._db.begin():
            if visit := self._held(lease):
                self.queue.set(visit, state="skipped", reason=reason, **_UNLEASED)
                return Committed((self.archive.page_by_id(lease.url_id),))
        return Committed()

    def fail(self, lease: Lease, error: str, status: int | None, retry_in: float | None) -> Committed:
        with self._db.begin():
            if not (visit := self._held(lease)):
                return Committed()
            attempt = {"crawl_id": self.crawl, "url_id": lease.url_id, "at": timestamp(), "error": error}
            self._db.execute(insert(catalogue.attempts), attempt)
            tried = {"attempts": visit.attempts + 1, **_UNLEASED}
            if retry_in is not None:
                self.queue.set(visit, state="queued", not_before=Now() + retry_in, **tried)
                return Committed()
            self.queue.set(visit, state="failed", reason=error, status=status, fetched_at=timestamp(), **tried)
            return Committed((self.archive.page_by_id(lease.url_id),))

    def save(
        self,
        lease: Lease,
        fetched: Fetched,
        read: Callable[[Any], Extraction],
        copy: Callable[[], OfflinePaths],
        forward: Callable[[str, str], None],
    ) -> Committed:
        """`read` gets the final URL's visit. `copy` and `forward` write the offline copy."""
        with self._db.begin():
            if not (visit := self._held(lease)):
                return Committed()
            final, changed = visit, []
            if self._identity.key(fetched.final_url) != self._identity.key(lease.url):
                final = self._redirect(visit, fetched)
                changed.append(visit.url_id)
            is_first = final.state != "saved"
            queued = self._store(final, fetched, read(final), copy) if is_first else []
            if changed:
                forward(lease.url, fetched.final_url)
            changed += [final.url_id] if is_first else []
            records = self.archive.records_by_id(final.url_id) if is_first else ()
            return Committed(tuple(map(self.archive.page_by_id, changed)), tuple(records), tuple(queued))

    def _redirect(self, visit: Any, fetched: Fetched) -> Any:
        """Make the visit an alias of the final URL, whose visit is returned."""
        link = Link(fetched.final_url, cost=0, carried=visit.carried, carried_rank=visit.carried_rank)
        final_id = self.queue.admit([link], visit.url_id, visit.depth)[0][link.target]
        self.queue.set(
            visit,
            state="redirected",
            final_id=final_id,
            final_url=fetched.final_url,
            status=fetched.redirect_status or fetched.document.status,
            fetched_at=fetched.fetched_at,
            redirects=list(fetched.redirects),
            **_UNLEASED,
        )
        self._contents.write_responses(visit, fetched.responses[: len(fetched.redirects)])
        return self.queue.get(final_id)

    def _store(self, visit: Any, fetched: Fetched, reading: Extraction, copy: Callable[[], OfflinePaths]) -> list[str]:
        self._contents.write_captures(visit, fetched.captures)
        self._contents.write_responses(visit, (fetched.document, *fetched.responses))
        screenshot = self._put(fetched.screenshot, False) if fetched.screenshot else None
        copied = copy()
        self.queue.set(
            visit,
            state="saved",
            reason=None,
            status=fetched.document.status,
            fetched_at=fetched.fetched_at,
            final_id=visit.url_id,
            final_url=fetched.final_url,
            redirects=list(fetched.redirects) or None,
            routes=list(fetched.routes) or None,
            title=fetched.title,
            warnings=_warnings(fetched.warnings, reading),
            content_type=fetched.document.media_type,
            via=fetched.via,
            screenshot=screenshot,
            relevance=reading.relevance,
            snapshot=copied.snapshot,
            file=copied.file,
            **_UNLEASED,
        )
        self._count_saved()
        if reading.relevance is not None:
            self.queue.yields.add(visit.host, visit.shape, reading.relevance)
        self._contents.write_records(visit, reading)
        return self._contents.write_links(visit, reading)

    def reread(
        self,
        url_id: int,
        read: Callable[[Fetched, Any], Extraction],
        *,
        links: bool,
        kinds: tuple[str, ...] | None = None,
    ) -> Extraction:
        """Replace a saved page's records, and its links if asked, by a new reading of its captures."""
        with self._db.begin():
            visit, fetched = self.queue.get(url_id), self.archive.fetched(url_id, kinds)
            reading = read(fetched, visit)
            self.queue.set(visit, warnings=_warnings(fetched.warnings, reading))
            self._contents.write_records(visit, reading)
            if links:
                self._contents.write_links(visit, reading)
            return reading

    def _put(self, data: bytes, compress: bool, digest: str | None = None) -> str:
        digest, added = self.blobs.put(data, compress=compress, digest=digest)
        self.bytes += added
        return digest


def _warnings(of_fetching: Iterable[str], reading: Extraction) -> Row | None:
    """Kept apart, since a new reading replaces only its own."""
    both = {"fetch": list(of_fetching), "read": list(reading.warnings)}
    return both if any(both.values()) else None
