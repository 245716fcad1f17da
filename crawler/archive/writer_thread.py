"""Runs the ArchiveWriter on a thread of its own, so that a commit never blocks the event loop and its tabs."""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import BinaryIO, ParamSpec, TypeVar

from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter, Committed
from crawler.model import BodyFile, Fetched, Lease

P = ParamSpec("P")
T = TypeVar("T")


class WriterThread:
    """The archive, as async code uses it. Work runs in the order in which it was given."""

    def __init__(self, writer: ArchiveWriter, executor: ThreadPoolExecutor) -> None:
        self._writer = writer
        self._executor = executor
        self._hosts_with_new_pages: set[str] = set()

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run any function that uses the ArchiveWriter."""
        result, hosts = await self._run_on_thread(partial(self._with_new_hosts, partial(work, *args, **kwargs)))
        self._hosts_with_new_pages |= hosts
        return result

    async def _run_on_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._executor, work)

    def _with_new_hosts(self, work: Callable[[], T]) -> tuple[T, set[str]]:
        # The hosts are handed over with the result, so that the event loop hears of them only after their commit.
        result = work()
        return result, self._writer.take_hosts_with_new_pages()

    def take_hosts_with_new_pages(self) -> set[str]:
        """Return the hosts that have gained queued pages since the last call."""
        hosts, self._hosts_with_new_pages = self._hosts_with_new_pages, set()
        return hosts

    @property
    def counts(self) -> Counter[str]:
        return self._writer.counts

    @property
    def is_first_crawl(self) -> bool:
        return self._writer.crawl == 1

    def limit_reached(self) -> str | None:
        return self._writer.limit_reached()

    async def read(self, query: Callable[[ArchiveReader], T]) -> T:
        return await self.run(self._writer.read, query)

    async def lease(self, host: str) -> Lease | float | None:
        return await self.run(self._writer.lease, host)

    async def release(self, lease: Lease) -> None:
        await self.run(self._writer.release, lease)

    async def skip(self, lease: Lease, reason: str) -> Committed:
        return await self.run(self._writer.skip, lease, reason)

    async def fail(self, lease: Lease, error: str, status: int | None, retry_in: float | None) -> Committed:
        return await self.run(self._writer.fail, lease, error, status, retry_in)

    async def upload_blobs(self, fetched: Fetched) -> None:
        """Send a page's blobs ahead of its commit. A local archive writes them with the page, so this does nothing."""

    async def store_file(self, file: BinaryIO, digest: str) -> BodyFile:
        """Store a large body ahead of its page's commit, and on another thread, so that no commit waits for it."""
        await self._put_file(file, digest)
        return BodyFile(digest, partial(self._writer.blobs.open, digest))

    async def _put_file(self, file: BinaryIO, digest: str) -> None:
        added = await asyncio.to_thread(self._writer.blobs.put_file, file, digest)

        def count() -> None:
            self._writer.bytes += added

        await self.run(count)

    async def close(self, *, is_finished: bool) -> None:
        await self.run(self._writer.close, is_finished=is_finished)
