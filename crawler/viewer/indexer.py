"""Updating the search index on a background thread, so that no screen has to wait for it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from crawler.archive.reader import ArchiveReader
from crawler.search.index import Index


class _Closed(Exception):
    """Raised on the indexing thread to stop it when the server shuts down."""


class Indexer:
    """`is_ready` means that the index has been built once. `progress` is a label, a count and a total."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._thread: threading.Thread | None = None
        self._start_lock = threading.Lock()
        self._next_update_at = 0.0
        self._is_closed = False
        self.is_ready = False
        self.error: str | None = None
        self.progress = ("Opening the index", 0, 0)

    @property
    def is_working(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def refresh(self, wait_seconds: float) -> None:
        """Start an update if one is due, and wait at most `wait_seconds` for it to finish."""
        with self._start_lock:
            if not self.is_working and time.monotonic() >= self._next_update_at:
                self._thread = threading.Thread(target=self._update, daemon=True)
                self._thread.start()
        if self._thread:
            self._thread.join(wait_seconds)

    def _update(self) -> None:
        started = time.monotonic()
        try:
            with closing(ArchiveReader.open(self._root)) as archive, closing(Index(self._root)) as index:
                index.update(archive, self._bar)
                is_crawl_unfinished = archive.crawl_row().finished_at is None
            self.is_ready, self.error = True, None
            if is_crawl_unfinished:
                # Indexing takes at most a quarter of the time, so that a running crawl keeps most of the machine.
                self._next_update_at = time.monotonic() + 3 * (time.monotonic() - started)
        except _Closed:
            pass
        except Exception as error:
            logging.getLogger("crawler").exception("could not build the index")
            self.error = str(error)

    @contextmanager
    def _bar(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        def advance() -> None:
            if self._is_closed:
                raise _Closed
            self.progress = (label, self.progress[1] + 1, total)

        self.progress = (label, 0, total)
        yield advance

    def close(self) -> None:
        self._is_closed = True
        if self._thread:
            self._thread.join(2)
