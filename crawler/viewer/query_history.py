"""The history of searches made in the viewer."""

import threading
import time
from pathlib import Path

from crawler.search.views_folder import connect, views_folder

_TABLES = "CREATE TABLE IF NOT EXISTS queries (text TEXT PRIMARY KEY, times INTEGER, last REAL);"
_UPSERT = (
    "INSERT INTO queries VALUES (?, 1, ?) ON CONFLICT (text) DO UPDATE SET times = times + 1, last = excluded.last"
)


class QueryHistory:
    """`recent` and `frequent` return each query with the number of times that it was made."""

    def __init__(self, root: Path) -> None:
        self._db = connect(views_folder(root) / "queries.sqlite", _TABLES)
        self._lock = threading.Lock()

    def add(self, text: str) -> None:
        with self._lock, self._db:
            self._db.execute(_UPSERT, [" ".join(text.split()), time.time()])

    def recent(self) -> list[tuple[str, int]]:
        return self._top("ORDER BY last DESC")

    def frequent(self) -> list[tuple[str, int]]:
        return self._top("WHERE times > 1 ORDER BY times DESC, last DESC")

    def _top(self, clauses: str) -> list[tuple[str, int]]:
        with self._lock:
            return self._db.execute(f"SELECT text, times FROM queries {clauses} LIMIT 10").fetchall()

    def close(self) -> None:
        self._db.close()
