"""The ArchiveWriter for a catalogue that other workers write to at the same time."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, bindparam, false, update

from crawler.archive.catalogue import stored_visits as visits
from crawler.archive.writer import ArchiveWriter
from crawler.config import Config
from crawler.distributed.heartbeat import bytes_stored
from crawler.distributed.object_store import CachingBlobStore
from crawler.distributed.worker_tables import worker_totals
from crawler.model import Lease

T = TypeVar("T")
_COUNT_SAVED_PAGE = (
    update(worker_totals)
    .where(worker_totals.c.worker_id == bindparam("worker"))
    .values(saved=worker_totals.c.saved + bindparam("pages"), bytes=bindparam("added"))
    .returning(worker_totals.c.saved)
)


class SharedArchiveWriter(ArchiveWriter):
    """Its counts come from the last recount and from this worker's commits, so they may be out of date."""

    def __init__(
        self, db: Connection, root: Path, config: Config, crawl: int, blobs: CachingBlobStore, worker: str
    ) -> None:
        super().__init__(db, root, config, crawl=crawl, blobs=blobs)
        self._uploads, self._worker = blobs, worker
        self.saved_by_this_worker = 0
        with db.begin():
            self.bytes = bytes_stored(db, crawl)

    def _abandoned_leases(self) -> ColumnElement[bool]:
        """Leases that exist at the start may belong to running workers. Those of dead ones expire by themselves."""
        return false()

    def _own_leases(self) -> ColumnElement[bool]:
        return (visits.c.state == "leased") & visits.c.token.startswith(self._worker)

    def _lease_seconds(self) -> float:
        assert self.config.storage
        return self.config.storage.lease

    def _update_totals(self, *, saved_pages: int) -> None:
        parameters = {"worker": self._worker, "pages": saved_pages, "added": self._uploads.added}
        self.saved_by_this_worker = self._db.scalar(_COUNT_SAVED_PAGE, parameters) or 0

    def _note_pending_offline(self, lease: Lease) -> None:
        """Workers write no offline copy. `crawler pull` builds it."""

    def run_with_shared_counts(self, saved_by_all: int, work: Callable[[], T]) -> T:
        """Bring the counts up to date with the other workers' pages, then run `work`. If it fails, restore them."""
        # The pages that others have saved since the last recount were most likely counted as queued.
        saved_by_others = max(saved_by_all - self.counts["saved"], 0)
        self.counts.update(saved=saved_by_others, queued=-saved_by_others)
        before = self.counts.copy()
        try:
            return work()
        except BaseException:
            self._queue.counts = before
            self.recover()
            raise

    def recover(self) -> None:
        """Conflicts make rollbacks common here, and a recount after each would be too slow."""
        self._queue.clear_cache()

    def recount(self) -> None:
        with self._db.begin():
            self.bytes = bytes_stored(self._db, self.crawl)
            self._queue.recount()
