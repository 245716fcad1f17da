"""Starting the crawls of an archive."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, insert, select

from crawler.archive.catalogue import crawls
from crawler.archive.identity_version import store_identity_version
from crawler.config import Config
from crawler.config.rules import STORED_CONFIG
from crawler.errors import ConfigError
from crawler.model import timestamp


class CrawlState(NamedTuple):
    """The columns of a crawl that a run needs to go on with it. docs/archive.md describes them."""

    id: int
    config: dict[str, Any]
    finished_at: str | None
    seeded_with: str | None
    read_with: str | None
    bytes: int


_STATE = select(*crawls.c[CrawlState._fields])


def crawl_state(db: Connection, crawl: int) -> CrawlState:
    return CrawlState(*db.execute(_STATE.where(crawls.c.id == crawl)).one())


def latest_crawl(db: Connection) -> CrawlState | None:
    row = db.execute(_STATE.order_by(crawls.c.id.desc()).limit(1)).first()
    return None if row is None else CrawlState(*row)


def current_crawl(db: Connection, config: Config, location: str, *, refresh: bool) -> CrawlState:
    """Return the crawl to go on with. Start a new one if there is none, or if a finished one is refreshed."""
    latest = latest_crawl(db)
    if latest is not None:
        _check_same_url_identity(Config.model_validate(latest.config, context=STORED_CONFIG), config, location)
        if not (refresh and latest.finished_at):
            return latest
    else:
        store_identity_version(db)
    number = latest.id + 1 if latest else 1
    db.execute(insert(crawls).values(id=number, started_at=timestamp(), config=config.for_archive()))
    return crawl_state(db, number)


def _check_same_url_identity(old: Config, new: Config, location: str) -> None:
    for key in ("drop_params", "keep_params", "merge_www"):
        if getattr(old.scope, key) != getattr(new.scope, key):
            raise ConfigError(
                f"scope.{key} was {getattr(old.scope, key)} for {location}. It decides which URLs are one page, so a "
                "change would save pages twice; put it back, or crawl into a new folder with --out"
            )
