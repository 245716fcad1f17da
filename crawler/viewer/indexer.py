"""Keeps the index level with the archive, on a thread of its own, so that no screen waits for it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from crawler.archive.reader import Archive
from crawler.search.index import Index


class _Closed(Exception):
    """The server is ending."""


class Indexer:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()
        self._rests_until = 0.0
        self._is_closed = False
        self.is_ready = False
        self.fault: str | None = None
        self.progress = ("Opening the index", 0, 0)

    @property
    def is_working(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def catch_up(self, patience: float) -> None:
        with self._starting:
            if not self.is_working and time.monotonic() >= self._rests_until:
                self._thread = threading.Thread(target=self._update, daemon=True)
                self._thread.start()
        if self._thread:
            self._thread.join(patience)

    def _update(self) -> None:
        began = time.monotonic()
        try:
            with closing(Archive.open(self._root)) as archive, closing(Index(self._root)) as index:
                index.update(archive, self._bar)
                is_live = archive.about().finished_at is None
            self.is_ready, self.fault = True, None
            # A crawl that is under way keeps most of the machine.
            self._rests_until = time.monotonic() + 3 * (time.monotonic() - began) * is_live
        except _Closed:
            pass
        except Exception as error:
            logging.getLogger("crawler").exception("could not build the index")
            self.fault = str(error)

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
