"""The ledger's own thread, so that no commit holds up the tabs."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar

from crawler.archive.database import open_to_write
from crawler.archive.writer import ArchiveWriter
from crawler.config import Config
from crawler.model import Fetched

P = ParamSpec("P")
T = TypeVar("T")


class WriterThread:
    def __init__(self, ledger: ArchiveWriter, thread: ThreadPoolExecutor) -> None:
        self.ledger = ledger
        self._thread = thread
        self._woken: set[str] = set()

    @classmethod
    @asynccontextmanager
    async def open(cls, root: Path, config: Config, *, refresh: bool) -> AsyncIterator["WriterThread"]:
        with open_to_write(root) as db, ThreadPoolExecutor(1, "ledger") as thread:
            yield cls(ArchiveWriter(db, root, config, refresh=refresh), thread)

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        loop, task = asyncio.get_running_loop(), partial(work, *args, **kwargs)
        result, woken = await loop.run_in_executor(self._thread, self._with_woken_hosts, task)
        self._woken |= woken
        return result

    def _with_woken_hosts(self, work: Callable[[], T]) -> tuple[T, set[str]]:
        result = work()
        woken, self.ledger.queue.woken = self.ledger.queue.woken, set()
        return result, woken

    async def upload(self, fetched: Fetched) -> None:
        """Blobs on this machine are written with their page."""

    def hurry(self) -> None:
        """The run is ending, and should wait for nothing that is away."""

    def woken_hosts(self) -> set[str]:
        """The hosts that have gained queued pages since this was last asked."""
        woken, self._woken = self._woken, set()
        return woken
