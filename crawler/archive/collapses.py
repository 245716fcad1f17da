"""The stored verdicts on crawls in which extraction has collapsed. analysis/collapse_check.py finds them.

They are stored so that later crawls are compared with the last good crawl, and not with one that had collapsed.
"""

import json
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from crawler.archive.catalogue import meta

_KEY_PREFIX = "collapsed:"


class Collapse(NamedTuple):
    """A rule that lost most of its records, or, if `field` is set, a field that lost most of its values.

    `before` and `after` count those records or values on the pages that both crawls saved. `url` is one such page.
    """

    crawl: int
    rule: str
    field: str | None
    before: int
    after: int
    url: str

    def __str__(self) -> str:
        subject = f"the records of the rule {self.rule!r}"
        if self.field is not None:
            subject = f"the values of the field {self.field!r} of the rule {self.rule!r}"
        return f"{subject} fell from {self.before:,} to {self.after:,} on pages that still load"


def stored_collapses(db: Connection) -> list[Collapse]:
    values = db.scalars(select(meta.c.value).where(meta.c.key.startswith(_KEY_PREFIX)))
    return [Collapse(**fields) for value in values for fields in json.loads(value)]


def store_collapses(db: Connection, crawl: int, collapses: list[Collapse]) -> None:
    """Replace the verdict on one crawl. This works inside the caller's transaction."""
    db.execute(delete(meta).filter_by(key=f"{_KEY_PREFIX}{crawl}"))
    if collapses:
        value = json.dumps([collapse._asdict() for collapse in collapses])
        db.execute(insert(meta).values(key=f"{_KEY_PREFIX}{crawl}", value=value))
