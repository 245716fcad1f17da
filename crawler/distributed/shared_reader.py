"""Reading a shared crawl, as it stands at one moment."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy.exc import DBAPIError

from crawler.archive.blobs import BlobStore
from crawler.archive.database import has_our_format
from crawler.archive.reader import Archive
from crawler.config import Config
from crawler.distributed.connection import cause_of, connect, place_of
from crawler.errors import ArchiveError, ConfigError


@contextmanager
def open_shared(config: Config, crawl: int | None = None, store: BlobStore | None = None) -> Iterator[Archive]:
    if config.storage is None:
        raise ConfigError(
            f"the config has no storage section, so its crawl is a folder: snapshots/{config.name} or --out"
        )
    place = place_of(config.storage)
    try:
        with closing(connect(config.storage, "REPEATABLE READ")) as db:
            if not has_our_format(db, place):
                raise ArchiveError(f"{place} holds no crawl yet")
            yield Archive.among(db, place, crawl, store)
    except DBAPIError as error:
        if error.connection_invalidated or "psycopg" in type(error.orig).__module__:
            raise ArchiveError(f"cannot read {place}: {cause_of(error)}") from None
        raise
