"""Starting and dropping the crawls of an archive."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from crawler.archive import catalogue
from crawler.archive.catalogue import crawls, visits
from crawler.config import Config
from crawler.errors import ConfigError
from crawler.model import timestamp


def current_crawl(db: Connection, config: Config, place: str, *, refresh: bool) -> Any:
    """The row of the crawl to go on with, which is made if there is none or a refresh is due."""
    latest = db.execute(select(crawls).order_by(crawls.c.id.desc()).limit(1)).first()
    if latest is not None:
        _refuse_another_identity(Config.model_validate(latest.config), config, place)
        if not (refresh and latest.finished_at):
            return latest
    row = {"id": latest.id + 1 if latest else 1, "started_at": timestamp(), "config": config.for_archive()}
    return db.execute(insert(crawls).values(row).returning(crawls)).one()


def _refuse_another_identity(old: Config, new: Config, root: str) -> None:
    for key in ("drop_params", "keep_params", "merge_www"):
        if getattr(old.scope, key) != getattr(new.scope, key):
            raise ConfigError(
                f"scope.{key} was {getattr(old.scope, key)} for {root}. It decides which URLs are one page, so a "
                "change would save pages twice; put it back, or crawl into a new folder with --out"
            )


def drop_crawls(db: Connection, numbers: list[int]) -> None:
    for table in (*catalogue.PER_VISIT, catalogue.attempts, visits):
        db.execute(delete(table).where(table.c.crawl_id.in_(numbers)))
    db.execute(delete(crawls).where(crawls.c.id.in_(numbers)))
