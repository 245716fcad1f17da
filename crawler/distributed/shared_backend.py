"""The backend for a config with a `storage` section. crawling/backend.py describes its methods."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from crawler.archive.writer import ArchiveWriter
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.config.schema import Storage
from crawler.distributed.connection import BlobStoreUnavailable, cause_of, database_location, database_url
from crawler.distributed.object_store import open_store
from crawler.distributed.shared_frontier import SharedFrontier
from crawler.distributed.worker import Worker
from crawler.errors import ArchiveError
from crawler.frontier.access import AccessRules
from crawler.frontier.frontier import Frontier


class SharedBackend:
    is_local = False
    _worker: Worker

    def __init__(self, config: Config, storage: Storage) -> None:
        self._config = config
        self._storage = storage

    def check(self) -> None:
        database_url(self._storage)
        open_store(self._config)

    def location(self, root: Path) -> str:
        return database_location(self._storage)

    @asynccontextmanager
    async def open(self, root: Path, *, refresh: bool) -> AsyncIterator[tuple[ArchiveWriter, WriterThread]]:
        with ExitStack() as stack:
            try:
                self._worker = Worker(root, self._config, self._storage, stack, refresh=refresh)
            except (DBAPIError, BlobStoreUnavailable) as error:
                service = "storage.blobs" if isinstance(error, BlobStoreUnavailable) else self.location(root)
                raise ArchiveError(f"cannot use {service}: {cause_of(error)}") from None
            heartbeats = asyncio.create_task(self._worker.send_heartbeats())
            try:
                yield self._worker.writer, self._worker
            finally:
                heartbeats.cancel()
                await self._worker.leave()

    def frontier(self, access: AccessRules, max_open_pages: int, notify: Callable[[str], None]) -> Frontier:
        self._worker.retry_policy.notify = notify
        return SharedFrontier(self._config, self._worker, access, max_open_pages)
