"""Reading a shared crawl, in one transaction that sees it as it was at one moment."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy.exc import DBAPIError

from crawler.archive.blobs import BlobStore
from crawler.archive.database import has_catalogue
from crawler.archive.reader import ArchiveReader
from crawler.config import Config
from crawler.distributed.connection import cause_of, connect, database_location
from crawler.distributed.heartbeat import bytes_stored, workers_of
from crawler.errors import ArchiveError, ConfigError
from crawler.model import Row


@contextmanager
def open_shared(config: Config, crawl: int | None = None, store: BlobStore | None = None) -> Iterator[ArchiveReader]:
    if config.storage is None:
        raise ConfigError(
            f"the config has no storage section, so its crawl is a folder: snapshots/{config.name} or --out"
        )
    location = database_location(config.storage)
    try:
        with closing(connect(config.storage, "REPEATABLE READ")) as db:
            if not has_catalogue(db, location):
                raise ArchiveError(f"{location} holds no crawl yet")
            yield ArchiveReader.from_connection(db, location, crawl, store)
    except DBAPIError as error:
        if error.connection_invalidated or "psycopg" in type(error.orig).__module__:
            raise ArchiveError(f"cannot read {location}: {cause_of(error)}") from None
        raise


def shared_status(archive: ArchiveReader) -> tuple[list[Row], int]:
    """Return a row for each worker of the crawl, and the bytes that all of them have stored."""
    return workers_of(archive.db, archive.crawl), bytes_stored(archive.db, archive.crawl)
