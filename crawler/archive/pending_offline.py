"""The list of visits that are committed, but that the offline copy does not have yet.

A visit is added in its own commit and removed once its files are written, so the list survives a kill between the
two. The entries are rows of the `meta` table.
"""

from sqlalchemy import Connection, bindparam, delete, insert, select

from crawler.archive.catalogue import meta
from crawler.archive.prepared import Prepared

_PREFIX = "pending_offline:"
_ADD = Prepared(insert(meta))
_REMOVE = Prepared(delete(meta).where(meta.c.key == bindparam("name")))


class PendingOfflinePages:
    """Works inside its caller's transaction."""

    def __init__(self, db: Connection) -> None:
        self._db = db

    def add(self, url_id: int, crawl: int) -> None:
        # An earlier crawl may have left an entry for the same URL.
        self.remove(url_id)
        _ADD.run(self._db, {"key": f"{_PREFIX}{url_id}", "value": str(crawl)})

    def remove(self, url_id: int) -> None:
        _REMOVE.run(self._db, {"name": f"{_PREFIX}{url_id}"})

    def all(self) -> list[tuple[int, int]]:
        rows = self._db.execute(select(meta).where(meta.c.key.startswith(_PREFIX)))
        return [(int(key.removeprefix(_PREFIX)), int(crawl)) for key, crawl in rows]
