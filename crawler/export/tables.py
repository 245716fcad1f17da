"""An archive's tables, as rows and as text formats."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TextIO

from crawler.analysis.field_values import as_text
from crawler.archive.reader import ArchiveReader
from crawler.config import Field
from crawler.errors import ConfigError
from crawler.model import Row

_RECORD_COLUMNS = ("_url", "_rule", "_key", "_crawl", "_fetched_at")
_LINK_COLUMNS = ("source", "target", "text", "rel", "followed", "reason")


@dataclass(frozen=True)
class Table:
    """A table to export. `dates` names the columns that hold ISO 8601 dates.

    `rows` can be called more than once, so that no format needs the whole table in memory.
    """

    name: str
    rows: Callable[[], Iterator[Row]]
    first_columns: tuple[str, ...]
    dates: frozenset[str] = field(default_factory=frozenset)
    # Only records have columns that are not defined in advance.
    has_further_columns: bool = False

    def columns(self) -> list[str]:
        names = dict.fromkeys(self.first_columns)
        if self.has_further_columns:
            for row in self.rows():
                names.update(dict.fromkeys(row))
        return list(names)


def links_table(crawls: list[ArchiveReader]) -> Table:
    return Table("links", lambda: (link for archive in crawls for link in archive.links()), _LINK_COLUMNS)


def records_table(crawls: list[ArchiveReader], rule: str | None = None) -> Table:
    rules = [defined for archive in crawls for defined in archive.config.rules]
    names = dict.fromkeys(defined.name for defined in rules)
    if rule is not None and rule not in names:
        raise ConfigError(f"there is no rule {rule!r}; the rules are {', '.join(names) or 'none'}")
    if rule is not None:
        rules = [defined for defined in rules if defined.name == rule]
    dates = {name for defined in rules for name, kind in defined.field_types.items() if kind == "date"}
    dates.update(name for defined in rules for name in _date_paths(defined.all_fields))
    return Table(
        "records",
        lambda: (row for archive in crawls for row in archive.records(rule)),
        _RECORD_COLUMNS,
        frozenset({"_fetched_at", *dates}),
        has_further_columns=True,
    )


def _date_paths(fields: dict[str, Field]) -> Iterator[str]:
    """Yield the column name of each date, also of those that are nested."""
    for name, spec in fields.items():
        if spec.type == "date":
            yield name
        yield from (f"{name}.{path}" for path in _date_paths(spec.fields))


def write_jsonl(rows: Iterable[Row], file: TextIO) -> None:
    for row in rows:
        # JSON allows these three characters in a string, but some programs treat them as line breaks.
        line = json.dumps(row, ensure_ascii=False).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
        file.write(line.replace("\x85", "\\u0085") + "\n")


def write_csv(table: Table, file: TextIO) -> None:
    columns, writer = table.columns(), csv.writer(file)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(name)) for name in columns] for row in table.rows())


def _cell(value: Any) -> str:
    """Format a CSV cell. Text that starts like a formula gets an apostrophe, so that no spreadsheet runs it."""
    if isinstance(value, str) and (value.lstrip().startswith(tuple("=+-@＝＋－＠")) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return "" if value is None else as_text(value)
