"""JSON values that a run keeps for later runs, such as what readiness has learnt. They are rows of `meta`."""

import json
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from crawler.archive.catalogue import meta

_PREFIX = "value:"


def named_value(db: Connection, name: str) -> Any:
    """Return None if no value has this name."""
    return json.loads(db.scalar(select(meta.c.value).filter_by(key=_PREFIX + name)) or "null")


def store_named_value(db: Connection, name: str, value: object) -> None:
    """This works inside the caller's transaction."""
    db.execute(delete(meta).filter_by(key=_PREFIX + name))
    db.execute(insert(meta).values(key=_PREFIX + name, value=json.dumps(value, separators=(",", ":"))))


def copy_named_values(source: Connection, target: Connection) -> None:
    for key in source.scalars(select(meta.c.key).where(meta.c.key.startswith(_PREFIX))).all():
        name = key.removeprefix(_PREFIX)
        store_named_value(target, name, named_value(source, name))
