"""The ledger, where other workers write to it too."""

from pathlib import Path

from sqlalchemy import ColumnElement, Connection, bindparam, false, update

from crawler.archive.catalogue import visits
from crawler.archive.writer import ArchiveWriter
from crawler.config import Config
from crawler.distributed.heartbeat import bytes_stored
from crawler.distributed.object_store import Remembering
from crawler.distributed.worker_tables import tallies

_ONE_MORE = (
    update(tallies)
    .where(tallies.c.worker_id == bindparam("worker"))
    .values(saved=tallies.c.saved + 1, bytes=bindparam("added"))
    .returning(tallies.c.saved)
)


class SharedArchiveWriter(ArchiveWriter):
    """Its counts are those of the last recount and this worker's commits since, and so may lag."""

    def __init__(self, db: Connection, root: Path, config: Config, crawl: int, blobs: Remembering, worker: str) -> None:
        super().__init__(db, root, config, crawl=crawl, blobs=blobs)
        self._uploads, self._worker = blobs, worker
        self.saved_here = 0
        with db.begin():
            self.bytes = bytes_stored(db, crawl)

    def _abandoned(self) -> ColumnElement[bool]:
        """Another worker's leases run out by themselves."""
        return false()

    def _ours(self) -> ColumnElement[bool]:
        return (visits.c.state == "leased") & visits.c.token.startswith(self._worker)

    def _count_saved(self) -> None:
        self.saved_here = self._db.scalar(_ONE_MORE, {"worker": self._worker, "added": self._uploads.added}) or 0

    def recover(self) -> None:
        self.queue.forget()

    def recount(self) -> None:
        with self._db.begin():
            self.bytes = bytes_stored(self._db, self.crawl)
            self.queue.recount()
