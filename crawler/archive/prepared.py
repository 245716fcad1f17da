"""Statements that run for every page. On SQLite they go straight to the driver.

SQLAlchemy takes several times as long to run a small statement as SQLite does, and a commit has about twenty of them.
"""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Delete, Insert, Select, Update
from sqlalchemy.exc import DBAPIError

# The key in `Connection.info` of a function that raises a clearer error, if it knows one for the driver's error.
ON_ERROR = "on_error"
# The position of each value that needs a conversion, such as to or from JSON, with the function for it.
_Conversions = list[tuple[int, Callable[[Any], Any]]]


class _Compiled(NamedTuple):
    sql: str
    names: Sequence[str]
    constants: dict[str, Any]
    to_database: _Conversions
    from_database: _Conversions


class Prepared:
    """Works inside its caller's transaction. It supports neither `IN` with a list, nor columns' default values."""

    def __init__(self, statement: Select[Any] | Insert | Update | Delete) -> None:
        self._statement = statement

    def rows(self, db: Connection, values: Mapping[str, Any]) -> Sequence[tuple[Any, ...]]:
        if db.dialect.name != "sqlite":
            return [tuple(row) for row in db.execute(self._statement, values)]
        compiled = self._compiled(db, tuple(values))
        rows, _ = _execute(db, compiled.sql, [_parameters(compiled, values)])
        return [_converted(row, compiled.from_database) for row in rows] if compiled.from_database else rows

    def first(self, db: Connection, values: Mapping[str, Any]) -> tuple[Any, ...] | None:
        return next(iter(self.rows(db, values)), None)

    def scalar(self, db: Connection, values: Mapping[str, Any]) -> Any:
        row = self.first(db, values)
        return None if row is None else row[0]

    def run(self, db: Connection, values: Mapping[str, Any]) -> int:
        """Return the number of changed rows. An update also sets each column that `values` names."""
        if db.dialect.name != "sqlite":
            return db.execute(self._statement, values).rowcount
        compiled = self._compiled(db, tuple(values))
        return _execute(db, compiled.sql, [_parameters(compiled, values)])[1]

    def insert_all(self, db: Connection, names: tuple[str, ...], rows: Sequence[tuple[Any, ...]]) -> None:
        """`names` must be all the table's columns, in their order."""
        if db.dialect.name != "sqlite":
            db.execute(self._statement, [dict(zip(names, row, strict=True)) for row in rows])
            return
        compiled = self._compiled(db, names)
        if compiled.to_database:
            rows = [_converted(row, compiled.to_database) for row in rows]
        _execute(db, compiled.sql, rows)

    def _compiled(self, db: Connection, keys: tuple[str, ...]) -> _Compiled:
        found: _Compiled | None = db.info.get((self, keys))
        if found is None:
            dialect = db.dialect
            compiled: Any = self._statement.compile(dialect=dialect, column_keys=keys)
            binds = [compiled.binds[name].type.dialect_impl(dialect) for name in compiled.positiontup]
            results = [column.type.dialect_impl(dialect) for column in self._statement.exported_columns]
            found = db.info[self, keys] = _Compiled(
                compiled.string,
                compiled.positiontup,
                {name: value for name, value in compiled.params.items() if not compiled.binds[name].required},
                _conversions([type_.bind_processor(dialect) for type_ in binds]),
                _conversions([type_.result_processor(dialect, None) for type_ in results]),
            )
        return found


def _conversions(functions: Sequence[Callable[[Any], Any] | None]) -> _Conversions:
    return [(position, function) for position, function in enumerate(functions) if function]


def _converted(row: Sequence[Any], conversions: _Conversions) -> tuple[Any, ...]:
    values = list(row)
    for position, convert in conversions:
        values[position] = convert(values[position])
    return tuple(values)


def _parameters(compiled: _Compiled, values: Mapping[str, Any]) -> tuple[Any, ...]:
    known = {**compiled.constants, **values}
    return _converted([known[name] for name in compiled.names], compiled.to_database)


def _execute(db: Connection, sql: str, parameters: Sequence[tuple[Any, ...]]) -> tuple[list[tuple[Any, ...]], int]:
    """Return the selected rows and the number of changed ones. Errors are those that SQLAlchemy would raise."""
    driver: Any = db.connection.driver_connection
    try:
        cursor = driver.execute(sql, parameters[0]) if len(parameters) == 1 else driver.executemany(sql, parameters)
        return cursor.fetchall(), cursor.rowcount
    except sqlite3.Error as error:
        db.info[ON_ERROR](error)
        raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error
