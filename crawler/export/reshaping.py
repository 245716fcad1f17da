"""Other shapes of the records table: one table for each rule, and nested values as columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from crawler.archive.reader import ArchiveReader
from crawler.export.tables import Table, records_table
from crawler.model import Row


def tables_by_rule(crawls: list[ArchiveReader], only: str | None) -> list[Table]:
    """Return a table for each rule that has records. If none has, return the empty records table."""
    if only is not None:
        return [replace(records_table(crawls, only), name=only)]
    with_records = {name for archive in crawls for name in archive.record_counts()}
    names = dict.fromkeys(rule.name for archive in crawls for rule in archive.config.rules)
    tables = [replace(records_table(crawls, name), name=name) for name in names if name in with_records]
    return tables or [records_table(crawls)]


def flattened(table: Table) -> Table:
    """Give each key of a mapping its own column, such as `specs.Weight`. A list stays in one column."""
    # A dict keeps the order in which the keys were first seen, and the keys of one field stay together.
    shape: dict[str, Any] = {}
    for row in table.rows():
        _add_keys(shape, row)
    paths = list(_paths(shape))
    columns: dict[str, tuple[str, ...]] = {}
    for path in paths:
        name = ".".join(path)
        # A label may have a dot in it, so two paths can give one name.
        while name in columns:
            name += "_"
        columns[name] = path

    def rows() -> Iterator[Row]:
        return ({name: _at(row, path) for name, path in columns.items()} for row in table.rows())

    return replace(table, rows=rows)


def _add_keys(shape: dict[Any, Any], mapping: Row) -> None:
    """In a shape, the key None says that some row has a plain value at this place."""
    for key, value in mapping.items():
        inner = shape.setdefault(key, {})
        if isinstance(value, dict):
            _add_keys(inner, value)
        elif value is not None:
            inner[None] = {}


def _paths(shape: dict[Any, Any]) -> Iterator[tuple[str, ...]]:
    for key, inner in shape.items():
        if key is None:
            yield ()
        elif inner:
            yield from ((key, *path) for path in _paths(inner))
        else:
            yield (key,)


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return None if isinstance(value, dict) else value
