"""An archive keeps the rules for URL identity that it was made with, because its keys and paths depend on them."""

from sqlalchemy import Connection, delete, insert, select

from crawler.archive.catalogue import meta
from crawler.config import Config
from crawler.errors import ArchiveError
from crawler.urls.identity import LATEST_VERSION

_KEY = "identity"


def identity_version(db: Connection) -> int:
    return int(db.scalar(select(meta.c.value).filter_by(key=_KEY)) or 1)


def store_identity_version(db: Connection, version: int = LATEST_VERSION) -> None:
    """Call this when the archive gets its first crawl."""
    db.execute(delete(meta).filter_by(key=_KEY))
    db.execute(insert(meta).values(key=_KEY, value=str(version)))


def with_identity_of(db: Connection, config: Config) -> Config:
    version = identity_version(db)
    if version > LATEST_VERSION:
        raise ArchiveError("a newer release made this archive, with other rules for URLs; upgrade to open it")
    return config.with_identity_version(version)
