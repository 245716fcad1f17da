"""Writing one crawl. A page's blobs are made durable first, and all else about it commits in one transaction."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, bindparam, insert, update

from crawler.archive import catalogue, requeue
from crawler.archive.blobs import Blobs, BlobStore
from crawler.archive.candidates import PatternRelevance
from crawler.archive.catalogue import crawls
from crawler.archive.catalogue import stored_visits as visits
from crawler.archive.clock import Now
from crawler.archive.collapses import Collapse, store_collapses
from crawler.archive.contents import ContentWriter
from crawler.archive.crawls import crawl_state, current_crawl
from crawler.archive.detail_join import DetailJoin, DetailRules
from crawler.archive.extractions import ExtractionWriter, ReadPart
from crawler.archive.identity_version import with_identity_of
from crawler.archive.layout import OfflinePaths
from crawler.archive.named_values import store_named_value
from crawler.archive.page_warnings import PageWarnings
from crawler.archive.pending_offline import PendingOfflinePages
from crawler.archive.prepared import Prepared
from crawler.archive.queue import NO_LEASE, Queue, QueueEntry
from crawler.archive.reader import ArchiveReader
from crawler.archive.record_hook import RecordHook
from crawler.archive.row_store import RowStore
from crawler.archive.rows import PENDING_STATES, State
from crawler.archive.waits import store_waits
from crawler.config import Config
from crawler.errors import DamagedBlob, HookError, WorkerDied
from crawler.hooks import Hooks
from crawler.model import Extraction, Fetched, Lease, Link, Page, Row, timestamp
from crawler.urls import reasons

T = TypeVar("T")
# Applies the rules to a page. It runs inside the commit, because it needs the fields that links carried to the page.
Extract = Callable[[Fetched, QueueEntry], Extraction]
_UPDATE_CRAWL = Prepared(update(crawls).where(crawls.c.id == bindparam("crawl")))


@dataclass(frozen=True)
class Committed:
    """What one commit added: pages that got their outcome, their records, and the URLs that are new to the queue."""

    pages: tuple[Page, ...] = ()
    records: tuple[Row, ...] = ()
    queued: tuple[str, ...] = ()
    # See `Extraction.totals`.
    totals: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    """One part of a long list. `position` is the number of the list's captures that were stored before it."""

    fetched: Fetched
    extraction: Extraction
    position: int
    is_last: bool


class ArchiveWriter:
    """Only one thread may call its methods, and each public method is one transaction.

    The properties `counts` and `pages_left`, and `limit_reached`, read no database, so any thread may use them.
    """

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
        self.root = root
        self.blobs = blobs or Blobs(root)
        with db.begin():
            state = current_crawl(db, config, str(root), refresh=refresh) if crawl is None else crawl_state(db, crawl)
            # The rest of a run must use this config, because it has the archive's rules for URL identity.
            self.config = with_identity_of(db, config)
            self._identity = self.config.scope.identity()
            self.crawl = state.id
            self.bytes = state.bytes
            self.seeded_with = state.seeded_with
            self.read_with = state.read_with
            self.was_finished = state.finished_at is not None
            self._reader = ArchiveReader(root, db, self.crawl, self.blobs)
            self._queue = Queue(db, self.crawl, self.config)
            self._rows = RowStore(db, self.crawl)
            self._contents = ContentWriter(self._rows, self._queue, self._put_blob)
            self._warnings = PageWarnings(db, self.crawl)
            self._record_hook = RecordHook(self._reader, self._contents, self._warnings)
            self._join = DetailJoin(self._reader, self._queue, self._contents, self._warnings, self._record_hook)
            self._extractions = ExtractionWriter(
                self._reader, self._queue, self._contents, self._warnings, self._join, self._record_hook
            )
            self._pending_offline = PendingOfflinePages(db)
            self._queue.recount()

    @property
    def counts(self) -> Counter[str]:
        """The number of the crawl's URLs in each state."""
        return self._queue.counts

    @property
    def pages_left(self) -> int:
        """In a shared crawl this is an estimate, so use `has_visit_in` to decide whether the crawl is finished."""
        return max(self.counts["queued"] + self.counts["leased"], 0)

    @property
    def pattern_relevance(self) -> PatternRelevance:
        return self._queue.pattern_relevance

    def limit_reached(self) -> str | None:
        """Return the config key of the limit that ends the crawl, if one does."""
        scope = self.config.scope
        if scope.max_pages is not None and self.counts["saved"] >= scope.max_pages:
            return reasons.MAX_PAGES
        if scope.max_bytes is not None and self.bytes >= scope.max_bytes:
            return reasons.MAX_BYTES
        return None

    def has_visit_in(self, *states: State) -> bool:
        with self._db.begin():
            return self._queue.has_visit_in(*states)

    def read(self, query: Callable[[ArchiveReader], T]) -> T:
        with self._db.begin():
            return query(self._reader)

    def set_detail_rules(self, rules: DetailRules) -> None:
        self._join.rules = rules

    def set_hooks(self, hooks: Hooks | None) -> None:
        self._record_hook.on_record = hooks.on_record if hooks and hooks.has_on_record else None

    def rows_without_detail(self) -> list[tuple[QueueEntry, Row]]:
        """Return each record whose detail page this crawl has not saved, after the entry of that page."""
        with self._db.begin():
            found = []
            for detail, row in list(self._join.rows_without_detail()):
                self._record_hook.apply_if_withheld(row.url_id, row.position)
                found += [(detail, record) for record in self._reader.records_at(row.url_id, [row.position])]
            return found

    def update_crawl(self, **columns: Any) -> None:
        with self._db.begin():
            self._db.execute(update(crawls).where(crawls.c.id == self.crawl).values(columns))
        # The reader caches the crawl's config, which may just have changed.
        self._reader = self._reader.for_crawl(self.crawl)

    def store_collapses(self, collapses: list[Collapse]) -> None:
        with self._db.begin():
            store_collapses(self._db, self.crawl, collapses)

    def store_named_value(self, name: str, value: object) -> None:
        """Keep a JSON value for later runs and crawls, in place of any earlier one with this name."""
        with self._db.begin():
            store_named_value(self._db, name, value)

    def recount(self) -> None:
        with self._db.begin():
            self._queue.recount()

    def recover(self) -> None:
        """Call this after a transaction was rolled back, because the counts in memory include its changes."""
        self.recount()

    def take_hosts_with_new_pages(self) -> set[str]:
        """Return the hosts that have gained queued pages since the last call."""
        hosts, self._queue.hosts_with_new_pages = self._queue.hosts_with_new_pages, set()
        return hosts

    # Starting and ending a run

    def add_seeds(self, links: list[Link]) -> None:
        with self._db.begin():
            self._queue.add(links, None, 0)

    def add_from_sitemap(self, links: list[Link]) -> None:
        with self._db.begin():
            self._queue.add(links, catalogue.NO_PARENT_PAGE, 0)

    def add_from_previous_crawl(self) -> None:
        """Queue the pages that earlier crawls saved, even if nothing links to them any more."""
        with self._db.begin():
            requeue.add_from_previous_crawl(self._db, self.crawl, keep_priority=self.config.order == "content")
            self._queue.fill_missing_priorities()
            self._queue.skip_too_deep()
            self._queue.recount()

    def reopen(self, *, retry_failed: bool, rules_changed: bool) -> None:
        """Queue again the pages that the last run left open, and those that this run's settings newly allow."""
        with self._db.begin():
            changed = self._queue.update_all(self._abandoned_leases(), state="queued", **NO_LEASE)
            nothing_saved = self.counts["saved"] == 0
            worth_retrying = requeue.worth_another_visit(
                failed=retry_failed or nothing_saved,
                skipped=rules_changed or nothing_saved,
                over_limit=self.limit_reached() is None,
                max_depth=self.config.scope.max_depth,
            )
            changed += self._queue.update_all(
                worth_retrying, state="queued", reason=None, status=None, attempts=0, not_before=0
            )
            changed += self._queue.skip_too_deep()
            self._queue.fill_missing_priorities()
            if changed:
                self._queue.recount()

    def defer_pattern(self, host: str, pattern: str) -> None:
        with self._db.begin():
            self._queue.defer_pattern(host, pattern)

    def close(self, *, is_finished: bool) -> None:
        """Release our leases. If the crawl is finished, list the pages that a limit kept out as skipped."""
        with self._db.begin():
            self._queue.update_all(self._own_leases(), state="queued", **NO_LEASE)
            self._queue.recount()
            if is_finished and (limit := self.limit_reached()):
                self._queue.update_all(visits.c.state == "queued", state="skipped", reason=limit)
                self._queue.recount()
            if is_finished and not self._queue.has_visit_in(*PENDING_STATES):
                unfinished = update(crawls).where(crawls.c.id == self.crawl, crawls.c.finished_at.is_(None))
                self._db.execute(unfinished.values(finished_at=timestamp()))

    def _abandoned_leases(self) -> ColumnElement[bool]:
        """A local archive has one writer, so any lease that exists at the start belongs to a run that died."""
        return visits.c.state == "leased"

    def _own_leases(self) -> ColumnElement[bool]:
        return visits.c.state == "leased"

    # One page, from its lease to its outcome

    def lease(self, host: str) -> Lease | float | None:
        """Return the host's next page, or the seconds until one is due, or None if it has no queued page."""
        with self._db.begin():
            return self._queue.lease(host, self._lease_seconds())

    def carried_fields(self, url_id: int) -> Row | None:
        """Return the fields that links have carried to a page so far."""
        with self._db.begin():
            return self._queue.get(url_id).carried_fields

    def _lease_seconds(self) -> float:
        return 10 * self.config.browser.timeout

    def release(self, lease: Lease) -> None:
        """Put the page back in the queue, without counting an attempt."""
        with self._db.begin():
            if entry := self._still_leased(lease):
                self._queue.update(entry, state="queued", **NO_LEASE)

    def skip(self, lease: Lease, reason: str) -> Committed:
        with self._db.begin():
            if not (entry := self._still_leased(lease)):
                return Committed()
            self._queue.update(entry, state="skipped", reason=reason, **NO_LEASE)
            return self._not_saved(lease)

    def fail(self, lease: Lease, error: str, status: int | None, retry_in: float | None) -> Committed:
        """Record a failed attempt. With `retry_in`, in seconds, the page goes back to the queue."""
        with self._db.begin():
            if not (entry := self._still_leased(lease)):
                return Committed()
            attempt = {"crawl_id": self.crawl, "url_id": lease.url_id, "at": timestamp(), "error": error}
            self._db.execute(insert(catalogue.attempts), attempt)
            columns = {"attempts": entry.attempts + 1, **NO_LEASE}
            if retry_in is not None:
                self._queue.update(entry, state="queued", not_before=Now() + retry_in, **columns)
                return Committed()
            self._queue.update(entry, state="failed", reason=error, status=status, fetched_at=timestamp(), **columns)
            return self._not_saved(lease)

    def _not_saved(self, lease: Lease) -> Committed:
        """The rows that waited for this page go without its fields."""
        return Committed((self._reader.page_by_id(lease.url_id),), tuple(self._join.finish_rows(lease.url_id)))

    def save(self, lease: Lease, fetched: Fetched, extract: Extract, paths: OfflinePaths) -> Committed:
        """Store a page under its final URL. If another visit has already saved that URL, store only the redirect."""
        with self._db.begin():
            if not (entry := self._still_leased(lease)):
                return Committed()
            if self._join.lacks_actions(entry, lease.detail_of):
                self._queue.update(entry, state="queued", **NO_LEASE)
                return Committed()
            final = self._store_redirect(lease, entry, fetched)
            if final.state == "saved":
                committed = Committed(records=tuple(self._join.finish_rows(final.url_id)))
            elif final.has_parts:
                # The visit of that URL goes on with its list.
                committed = Committed()
            else:
                part = Part(fetched, extract(fetched, final), 0, is_last=True)
                committed = self._store_part(final, part, paths)
            if final is not entry:
                committed = replace(committed, pages=(self._reader.page_by_id(entry.url_id), *committed.pages))
            self._note_pending_offline(lease)
            return committed

    # A long list, which is saved in parts while its lease lasts

    def start_list(self, lease: Lease, first: Fetched) -> tuple[Lease, Committed]:
        """If the page has redirected, move the lease to the final URL, unless another visit has taken that URL."""
        with self._db.begin():
            entry = self._still_leased(lease)
            if entry is None or (final := self._store_redirect(lease, entry, first)) is entry:
                return lease, Committed()
            self._note_pending_offline(lease)
            redirect = Committed((self._reader.page_by_id(entry.url_id),))
            if final.state == "saved":
                return lease, replace(redirect, records=tuple(self._join.finish_rows(final.url_id)))
            if final.state == "leased":
                return lease, redirect
            leased_until = Now() + self._lease_seconds()
            self._queue.update(final, state="leased", token=lease.token, leased_until=leased_until)
            return replace(lease, url_id=final.url_id, url=first.final_url, attempts=final.attempts), redirect

    def open_list(self, lease: Lease, new_reader: Callable[[QueueEntry], ReadPart]) -> None:
        """Give the stored parts to a new reader. They are extracted again, because the rules may have changed."""
        with self._db.begin():
            if entry := self._still_leased(lease):
                read = new_reader(entry)
                if entry.has_parts:
                    self._extractions.replace(entry, read, links=True, kinds=self._join.rules.kinds)
                else:
                    self._without_contents(entry)

    def save_part(self, lease: Lease, part: Part, paths: OfflinePaths) -> Committed | None:
        """Return None if the lease is no longer valid."""
        with self._db.begin():
            if not (entry := self._still_leased(lease)):
                return None
            # If the connection broke just after a commit, the commit is repeated. It must not add the rows again.
            if entry.has_parts and self._contents.next_position(entry, catalogue.captures) != part.position:
                return Committed()
            if part.is_last:
                self._note_pending_offline(lease)
            return self._store_part(entry, part, paths)

    def check_carried_fields(self, url_id: int, used: Row | None) -> None:
        """A link may have carried other fields to a list while its parts were read."""
        with self._db.begin():
            if self._queue.get(url_id).carried_fields != used:
                self.outdated_records.add(url_id)

    def _still_leased(self, lease: Lease) -> QueueEntry | None:
        """Return None if the lease has expired and the page has gone to another worker."""
        entry = self._queue.get(lease.url_id)
        return entry if entry.token == lease.token else None

    def _store_redirect(self, lease: Lease, entry: QueueEntry, fetched: Fetched) -> QueueEntry:
        """Return the entry of the page's final URL. If that is another one, mark this entry as redirected."""
        if self._identity.key(fetched.final_url) == self._identity.key(lease.url):
            return entry
        link = Link(fetched.final_url, cost=0, carried=entry.carried_fields, carried_rank=entry.carried_rank)
        ids, _ = self._queue.add([link], entry.url_id, entry.depth)
        self._join.move_rows(entry.url_id, ids[link.target])
        entry = self._without_contents(entry)
        redirect = {"final_url": fetched.final_url, "redirects": list(fetched.redirects)}
        self._queue.update(
            entry,
            state="redirected",
            final_id=ids[link.target],
            status=fetched.redirect_status or fetched.document.status,
            fetched_at=fetched.fetched_at,
            **self._rows.shared_columns(entry.url_id, redirect),
            **self._contents.write_responses(entry, fetched.responses[: len(fetched.redirects)]),
            **NO_LEASE,
        )
        return self._queue.get(ids[link.target])

    def _without_contents(self, entry: QueueEntry) -> QueueEntry:
        """A visit has rows already if it was a redirect and is now a page, or if it is visited again."""
        if entry.final_url is not None:
            self._contents.clear(entry, *catalogue.PER_VISIT)
            self._queue.update(entry, final_id=None, final_url=None, warnings=None, same_as=None)
        return entry._replace(final_id=None, final_url=None)

    def _store_part(self, entry: QueueEntry, part: Part, paths: OfflinePaths) -> Committed:
        """Most pages are stored as one part, which is both the first and the last."""
        fetched, extraction, is_first = part.fetched, part.extraction, not entry.has_parts
        columns: Row = {}
        if is_first:
            entry = self._without_contents(entry)
            columns |= {
                "status": fetched.document.status,
                "fetched_at": fetched.fetched_at,
                "final_url": fetched.final_url,
                "redirects": list(fetched.redirects) or None,
                "routes": list(fetched.routes) or None,
                "title": fetched.title,
                "content_type": fetched.document.media_type,
                "via": fetched.via,
            }
        elif fetched.routes:
            routes = self._reader.existing_visit(entry.url_id).routes or ()
            columns["routes"] = list(dict.fromkeys([*routes, *fetched.routes]))
        if fetched.waits:
            store_waits(self._db, self.crawl, entry.url_id, fetched.waits)
        responses = (fetched.document, *fetched.responses) if is_first else fetched.responses
        columns |= self._contents.write_captures(entry, fetched.captures)
        columns |= self._contents.write_responses(entry, responses)
        if part.is_last:
            columns |= {
                "state": "saved",
                "reason": None,
                "status": fetched.document.status,
                "final_id": entry.url_id,
                "screenshot": self._put_blob(fetched.screenshot, False, None) if fetched.screenshot else None,
                "relevance": extraction.relevance,
                "snapshot": paths.snapshot,
                "file": paths.file,
                **NO_LEASE,
            }
            if is_first:
                columns = self._rows.shared_columns(entry.url_id, columns)
            self._warnings.add_from_page(entry.url_id, fetched.warnings, ())
            if extraction.relevance is not None:
                self.pattern_relevance.add(entry.host, entry.shape, extraction.relevance)
        if columns:
            self._queue.update(entry, **columns)
        self._update_totals(saved_pages=int(part.is_last))
        records, queued = self._extractions.append(entry, extraction)
        if not part.is_last:
            return Committed((), tuple(records), tuple(queued), extraction.totals)
        records += self._join.finish_rows(entry.url_id, fetched if is_first else None)
        return Committed((self._reader.page_by_id(entry.url_id),), tuple(records), tuple(queued), extraction.totals)

    def _update_totals(self, *, saved_pages: int) -> None:
        """Only the writer of a shared crawl, which overrides this, needs `saved_pages`."""
        _UPDATE_CRAWL.run(self._db, {"crawl": self.crawl, "bytes": self.bytes})

    def _put_blob(self, data: bytes, compress: bool, digest: str | None) -> str:
        digest, added = self.blobs.put(data, compress=compress, digest=digest)
        self.bytes += added
        return digest

    # The offline copy, which is written after the commit

    def _note_pending_offline(self, lease: Lease) -> None:
        self._pending_offline.add(lease.url_id, self.crawl)

    def pending_offline_pages(self) -> list[tuple[int, int]]:
        """Return the URL id and the crawl of each visit that is committed, but not yet in the offline copy."""
        with self._db.begin():
            return self._pending_offline.all()

    def offline_page_lost(self, url_id: int, reason: str) -> None:
        """Put a warning on the saved page that this URL is, or redirects to."""
        with self._db.begin():
            self._warnings.add_from_page(self._queue.get(url_id).final_id or url_id, [reason], ())

    def offline_page_written(self, url_id: int) -> None:
        with self._db.begin():
            self._pending_offline.remove(url_id)

    # Applying rules to pages that are already saved

    def extract_again(
        self,
        url_id: int,
        new_reader: Callable[[QueueEntry], ReadPart],
        *,
        links: bool,
        kinds: tuple[str, ...] | None = None,
        loaded: Fetched | None = None,
    ) -> bool:
        """Replace a saved page's records, and with `links` its links too. `kinds` limits the responses to load.

        A page with a damaged blob keeps what it has, and False is returned. If `on_link` or a worker process fails on
        a page, the page keeps what it has too, and gets a warning.
        """
        try:
            with self._db.begin():
                entry = self._queue.get(url_id)
                self._extractions.replace(entry, new_reader(entry), links=links, kinds=kinds, loaded=loaded)
        except (HookError, WorkerDied) as error:
            self.recover()
            with self._db.begin():
                self._warnings.add(url_id, [str(error)])
        except DamagedBlob as error:
            self.recover()
            with self._db.begin():
                self._reader.warn_of_damage(url_id, error)
            return False
        return True

    @property
    def outdated_records(self) -> set[int]:
        """The ids of saved pages that a link has carried new fields to. The caller removes an id once it is done."""
        return self._queue.outdated_records

    def clear_carried_fields(self) -> None:
        with self._db.begin():
            self._queue.update_all(visits.c.carried.is_not(None), carried=None)
