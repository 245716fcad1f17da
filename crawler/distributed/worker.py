"""One worker of a shared crawl: its two database connections, its blob uploads and its heartbeat."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, ParamSpec, TypeVar

from crawler.archive.contents import blobs_of
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.config.schema import Storage
from crawler.distributed.connection import DatabaseConnection, RetryPolicy, connect
from crawler.distributed.heartbeat import Heartbeat, application_name
from crawler.distributed.hosts import HostScheduler
from crawler.distributed.joining import join
from crawler.distributed.object_store import CachingBlobStore, open_store
from crawler.distributed.shared_writer import SharedArchiveWriter
from crawler.errors import StopCrawl
from crawler.model import Fetched, Lease

P = ParamSpec("P")
T = TypeVar("T")
_HEARTBEATS_IN_RATE = 20


class Worker(WriterThread):
    """Commits use one connection. Leases, host limits and heartbeats use another, so they rarely wait for a commit."""

    def __init__(self, root: Path, config: Config, storage: Storage, stack: ExitStack, *, refresh: bool) -> None:
        worker_id = uuid.uuid4().hex[:16]
        store = open_store(config)
        self._blobs = CachingBlobStore(store)
        self._heartbeat_interval = min(1, storage.lease / 5)
        self.retry_policy = RetryPolicy(storage.patience)
        with closing(connect(storage, "READ COMMITTED", idle_in_transaction_session_timeout="60s")) as db:
            crawl = join(db, config, store, worker_id, refresh=refresh)
        name = application_name(worker_id)
        self._commits = DatabaseConnection(
            connect(storage, "REPEATABLE READ", application_name=name), self.retry_policy
        )
        stack.callback(self._commits.close)
        # A lease need not wait for the disk. If a database crash loses it, the page's commit is simply refused.
        scheduling = connect(
            storage,
            "READ COMMITTED",
            application_name=name,
            synchronous_commit="off",
            idle_in_transaction_session_timeout=f"{min(storage.lease / 3, 5):f}s",
            lock_timeout=f"{self._heartbeat_interval:f}s",
        )
        self._scheduling = DatabaseConnection(scheduling, self.retry_policy, self._beat_while_blocked)
        stack.callback(self._scheduling.close)
        self.writer = SharedArchiveWriter(self._commits.db, root, config, crawl, self._blobs, worker_id)
        super().__init__(self.writer, self._commits.executor)
        self.hosts = HostScheduler(scheduling, config, crawl, worker_id, self.writer.pattern_relevance)
        self._heartbeat = Heartbeat(scheduling, crawl, worker_id, storage.lease)
        self._saved_by_all = 0
        self.running_workers = 1
        # The heartbeat renews these leases and host slots.
        self.leases: set[Lease] = set()
        self.slots: set[int] = set()

    async def _run_on_thread(self, work: Callable[[], T]) -> T:
        return await self._commits.run(lambda: self.writer.run_with_shared_counts(self._saved_by_all, work))

    async def schedule(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a method of `hosts` on the scheduling connection."""
        return await self._scheduling.run(partial(work, *args, **kwargs))

    def _beat_while_blocked(self) -> None:
        self._heartbeat.beat_while_blocked(self.slots.copy())

    async def recount(self) -> None:
        await self.run(self.writer.recount)

    async def upload_blobs(self, fetched: Fetched) -> None:
        """Blobs are uploaded before the commit, so that no row stays locked while the store is slow."""

        def upload(data: bytes, compress: bool, digest: str | None) -> Awaitable[object]:
            put = partial(self._blobs.put, data, compress=compress, digest=digest)
            return self.retry_policy.run(lambda: asyncio.to_thread(put))

        await asyncio.gather(
            *(
                upload(data, compress, digest)
                for data, compress, digest in blobs_of(fetched)
                if not self._blobs.has(digest)
            )
        )

    async def _put_file(self, file: BinaryIO, digest: str) -> None:
        await self.retry_policy.run(lambda: asyncio.to_thread(self._blobs.put_file, file, digest))

    async def close(self, *, is_finished: bool) -> None:
        if not is_finished:
            self._stop_waiting_for_outages()
        await super().close(is_finished=is_finished)

    async def leave(self) -> None:
        """Tell the other workers that this one has stopped, and free its slots."""
        self._stop_waiting_for_outages()
        with suppress(StopCrawl):
            await self.schedule(self.hosts.mark_ready, self.take_hosts_with_new_pages(), self.slots)
            await self.schedule(self._heartbeat.leave)

    def _stop_waiting_for_outages(self) -> None:
        self.retry_policy.max_seconds = min(self.retry_policy.max_seconds, 1)

    async def send_heartbeats(self) -> None:
        history: deque[tuple[float, int]] = deque(maxlen=_HEARTBEATS_IN_RATE)
        while True:
            history.append((time.monotonic(), self.writer.saved_by_this_worker))
            (then, saved_then), (now, saved_now) = history[0], history[-1]
            rate = (saved_now - saved_then) / max(now - then, 1)
            # If the database stays unreachable, the crawl's own next step reports it.
            with suppress(StopCrawl):
                totals = await self.schedule(self._heartbeat.beat, set(self.leases), set(self.slots), rate)
                self.running_workers, self._saved_by_all, self.writer.bytes = totals.workers, totals.saved, totals.bytes
                self._hosts_with_new_pages |= totals.hosts_with_reclaimed_pages
            await asyncio.sleep(self._heartbeat_interval)
