"""The one place that chooses between a local archive and a crawl that several workers share."""

from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Protocol

from crawler.archive.database import open_to_write
from crawler.archive.writer import ArchiveWriter
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.frontier.access import AccessRules
from crawler.frontier.frontier import Frontier


class Backend(Protocol):
    """Where a crawl is stored. `check` and `location` work before `open`, and `frontier` only inside it."""

    # Whether the archive is a folder on this machine, with an offline copy in it.
    is_local: bool

    def check(self) -> None:
        """Raise ConfigError if the settings for the storage are wrong."""

    def location(self, root: Path) -> str:
        """Say where the crawl is stored, for messages."""

    def open(self, root: Path, *, refresh: bool) -> AbstractAsyncContextManager[tuple[ArchiveWriter, WriterThread]]: ...

    def frontier(self, access: AccessRules, max_open_pages: int, notify: Callable[[str], None]) -> Frontier: ...


def backend_for(config: Config) -> Backend:
    if config.storage is None:
        return LocalBackend(config)
    # This import needs the optional packages for PostgreSQL and S3.
    from crawler.distributed.shared_backend import SharedBackend

    return SharedBackend(config, config.storage)


class LocalBackend:
    is_local = True
    _thread: WriterThread

    def __init__(self, config: Config) -> None:
        self._config = config

    def check(self) -> None:
        """A folder has no settings. Whether it can be written shows when it is opened."""

    def location(self, root: Path) -> str:
        return str(root)

    @asynccontextmanager
    async def open(self, root: Path, *, refresh: bool) -> AsyncIterator[tuple[ArchiveWriter, WriterThread]]:
        with open_to_write(root) as db, ThreadPoolExecutor(1, "archive-writer") as executor:
            writer = ArchiveWriter(db, root, self._config, refresh=refresh)
            self._thread = WriterThread(writer, executor)
            yield writer, self._thread

    def frontier(self, access: AccessRules, max_open_pages: int, notify: Callable[[str], None]) -> Frontier:
        return Frontier(self._config, self._thread, access, max_open_pages)
