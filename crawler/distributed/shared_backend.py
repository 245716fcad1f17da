"""One worker's hold on a shared crawl: a line for commits, one for leases and turns, and its pulse."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar

from sqlalchemy.exc import DBAPIError

from crawler.archive.contents import bodies_of
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.distributed.connection import DatabaseConnection, RetryPolicy, StoreDown, cause_of, connect, place_of
from crawler.distributed.heartbeat import Heartbeat, application_name
from crawler.distributed.hosts import Hosts
from crawler.distributed.joining import join
from crawler.distributed.object_store import Remembering, open_store
from crawler.distributed.shared_writer import SharedArchiveWriter
from crawler.errors import ArchiveError, StopCrawl
from crawler.model import Fetched, Lease

P = ParamSpec("P")
T = TypeVar("T")
_RATE_SECONDS = 20


class SharedWriterThread(WriterThread):
    def __init__(self, root: Path, config: Config, stack: ExitStack, *, refresh: bool) -> None:
        storage = config.storage
        assert storage
        worker, self._blobs = uuid.uuid4().hex[:16], Remembering(store := open_store(config))
        self.patience, self._seconds = RetryPolicy(storage.patience), storage.lease
        named = {"application_name": application_name(worker)}
        # A lease that a crash undoes is only refused at its commit, so none waits for the disk.
        brief = {"synchronous_commit": "off", "idle_in_transaction_session_timeout": f"{min(self._seconds / 3, 5):f}s"}
        with closing(connect(storage, "READ COMMITTED", idle_in_transaction_session_timeout="60s")) as db:
            crawl = join(db, config, store, worker, refresh=refresh)
        self._commits = DatabaseConnection(connect(storage, "REPEATABLE READ", **named), self.patience)
        stack.callback(self._commits.close)
        self._leases = DatabaseConnection(connect(storage, "READ COMMITTED", **named, **brief), self.patience)
        stack.callback(self._leases.close)
        self._ledger = SharedArchiveWriter(self._commits.db, root, config, crawl, self._blobs, worker)
        super().__init__(self._ledger, self._commits.thread)
        self.hosts = Hosts(self._leases.db, config, crawl, worker, self.ledger.queue.yields)
        self._pulse = Heartbeat(self._leases.db, crawl, worker, self._seconds)
        self.workers, self.saved = 1, 0
        self.leases: set[Lease] = set()
        self.places: set[int] = set()

    @classmethod
    @asynccontextmanager
    async def open(cls, root: Path, config: Config, *, refresh: bool) -> AsyncIterator["SharedWriterThread"]:
        assert config.storage
        with ExitStack() as stack:
            try:
                desk = cls(root, config, stack, refresh=refresh)
            except (DBAPIError, StoreDown) as error:
                place = "storage.blobs" if isinstance(error, StoreDown) else place_of(config.storage)
                raise ArchiveError(f"cannot use {place}: {cause_of(error)}") from None
            beating = asyncio.create_task(desk._keep_beating())
            try:
                yield desk
            finally:
                beating.cancel()
                desk.hurry()
                with suppress(StopCrawl):
                    await desk.ask(desk.hosts.wake, desk.woken_hosts(), desk.places)
                    await desk.ask(desk._pulse.leave)

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def keeping_counts() -> tuple[T, set[str]]:
            counts = self.ledger.queue.counts
            # Others' pages since the last recount were most likely among the queued.
            news = max(self.saved - counts["saved"], 0)
            counts.update(saved=news, queued=-news)
            counts = counts.copy()
            try:
                return self._with_woken_hosts(partial(work, *args, **kwargs))
            except BaseException:
                self.ledger.queue.counts = counts
                self.ledger.recover()
                raise

        result, woken = await self._commits.run(keeping_counts)
        self._woken |= woken
        return result

    async def ask(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For `hosts`, which never waits behind a commit."""
        return await self._leases.run(partial(work, *args, **kwargs))

    async def upload(self, fetched: Fetched) -> None:
        """Before the commit, so that no row stays locked while the store is slow."""

        def put(data: bytes, compress: bool, digest: str | None) -> Awaitable[object]:
            return self.patience(lambda: asyncio.to_thread(self._blobs.put, data, compress=compress, digest=digest))

        await asyncio.gather(*(put(*body) for body in bodies_of(fetched) if not self._blobs.has(body[2])))

    def hurry(self) -> None:
        self.patience.seconds = min(self.patience.seconds, 1)

    async def _keep_beating(self) -> None:
        history: deque[tuple[float, int]] = deque(maxlen=_RATE_SECONDS)
        while True:
            history.append((time.monotonic(), self._ledger.saved_here))
            (then, before), (now, saved) = history[0], history[-1]
            rate = (saved - before) / max(now - then, 1)
            # If the database stays away, the crawl's own next step says so.
            with suppress(StopCrawl):
                fleet = await self.ask(self._pulse.beat, set(self.leases), set(self.places), rate)
                self.workers, self.ledger.bytes = fleet.workers, fleet.bytes
                self.saved = fleet.saved
                self._woken |= fleet.freed_hosts
            await asyncio.sleep(min(1, self._seconds / 5))
