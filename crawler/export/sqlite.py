"""Tables as a SQLite database. Crawled text is only ever a bound value or a quoted name."""

import shutil
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

from crawler.analysis.field_values import as_text
from crawler.errors import ConfigError
from crawler.export.names import UniqueNames
from crawler.export.tables import Table

_SQL_TYPES = {frozenset({int}): "INTEGER", frozenset({float}): "REAL", frozenset({str}): "TEXT"}


def write_sqlite(tables: Iterable[Table], file: BinaryIO) -> None:
    # SQLite writes only to a file that it has opened itself, and the output may be a pipe.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export.sqlite")
        with closing(sqlite3.connect(path)) as db, db:
            names = UniqueNames()
            for table in tables:
                # SQLite keeps the names that start like this for itself.
                name = f"_{table.name}" if table.name.lower().startswith("sqlite_") else table.name
                _write_table(db, _quoted(names, name), table)
        with path.open("rb") as database:
            shutil.copyfileobj(database, file)


def _write_table(db: sqlite3.Connection, name: str, table: Table) -> None:
    columns = table.columns()
    if len(columns) > (limit := db.getlimit(sqlite3.SQLITE_LIMIT_COLUMN)):
        raise ConfigError(f"{table.name} has {len(columns):,} columns, and SQLite allows {limit:,}; try csv or jsonl")
    types: dict[str, set[type]] = defaultdict(set)
    for row in table.rows():
        for column, value in row.items():
            if value is not None:
                types[column].add(type(_value(value)))
    # SQLite converts values to their column's type, so a column with several types declares none.
    names = UniqueNames()
    definitions = [f"{_quoted(names, column)} {_SQL_TYPES.get(frozenset(types[column]), '')}" for column in columns]
    db.execute(f"CREATE TABLE {name} ({', '.join(map(str.rstrip, definitions))})")
    db.executemany(
        f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})",
        ([_value(row.get(column)) for column in columns] for row in table.rows()),
    )


def _quoted(names: UniqueNames, name: str) -> str:
    return '"' + names.take(name.replace("\0", " ")).replace('"', '""') + '"'


def _value(value: Any) -> Any:
    if isinstance(value, int) and abs(value) < 2**63:
        return int(value)
    return value if value is None or isinstance(value, float) else as_text(value)
