"""The database's clock, in Unix seconds. Workers on different machines all use it, so their own clocks may differ."""

from typing import Any

from sqlalchemy import Float
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement


class Now(FunctionElement[float]):
    type = Float()
    inherit_cache = True


@compiles(Now)
def _in_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(Now, "postgresql")
def _in_postgresql(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"
