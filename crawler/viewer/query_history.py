"""What has been searched for in the viewer."""

import threading
import time
from pathlib import Path

from crawler.search.views_folder import connect, views_of

_TABLES = "CREATE TABLE IF NOT EXISTS queries (text TEXT PRIMARY KEY, times INTEGER, last REAL);"
_NOTE = "INSERT INTO queries VALUES (?, 1, ?) ON CONFLICT (text) DO UPDATE SET times = times + 1, last = excluded.last"


class Queries:
    def __init__(self, root: Path) -> None:
        self._db = connect(views_of(root) / "queries.sqlite", _TABLES)
        self._lock = threading.Lock()

    def note(self, text: str) -> None:
        with self._lock, self._db:
            self._db.execute(_NOTE, [" ".join(text.split()), time.time()])

    def recent(self) -> list[tuple[str, int]]:
        return self._top("ORDER BY last DESC")

    def frequent(self) -> list[tuple[str, int]]:
        return self._top("WHERE times > 1 ORDER BY times DESC, last DESC")

    def _top(self, choice: str) -> list[tuple[str, int]]:
        with self._lock:
            return self._db.execute(f"SELECT text, times FROM queries {choice} LIMIT 10").fetchall()

    def close(self) -> None:
        self._db.close()
