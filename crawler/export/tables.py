"""An archive's tables, as rows and as text formats."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TextIO

from crawler.archive.reader import Archive
from crawler.errors import ConfigError
from crawler.model import Row

_RECORD_COLUMNS = ("_url", "_rule", "_key", "_crawl", "_fetched_at")
_LINK_COLUMNS = ("source", "target", "text", "rel", "followed", "reason")


@dataclass(frozen=True)
class Table:
    """`rows` can be called more than once, so that no format needs the whole table in memory."""

    name: str
    rows: Callable[[], Iterator[Row]]
    first_columns: tuple[str, ...]
    dates: frozenset[str] = field(default_factory=frozenset)

    def columns(self) -> list[str]:
        names = dict.fromkeys(self.first_columns)
        for row in self.rows() if self.name == "records" else ():
            names.update(dict.fromkeys(row))
        return list(names)


def links_table(crawls: list[Archive]) -> Table:
    return Table("links", lambda: (link for one in crawls for link in one.links()), _LINK_COLUMNS)


def records_table(crawls: list[Archive], rule: str | None = None) -> Table:
    rules = [known for one in crawls for known in one.config.rules]
    if rule is not None and rule not in (names := dict.fromkeys(known.name for known in rules)):
        raise ConfigError(f"there is no rule {rule!r}; the rules are {', '.join(names) or 'none'}")
    dates = {name for known in rules for name, spec in known.fields.items() if spec.type == "date"}
    return Table(
        "records",
        lambda: (row for one in crawls for row in one.records(rule)),
        _RECORD_COLUMNS,
        frozenset({"_fetched_at", *dates}),
    )


def write_jsonl(rows: Iterable[Row], file: TextIO) -> None:
    for row in rows:
        # These separate lines for some readers, though not for JSON.
        line = json.dumps(row, ensure_ascii=False).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
        file.write(line.replace("\x85", "\\u0085") + "\n")


def write_csv(table: Table, file: TextIO) -> None:
    columns, writer = table.columns(), csv.writer(file)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(name)) for name in columns] for row in table.rows())


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> str:
    """A spreadsheet would run text that starts like a formula. The apostrophe keeps it text."""
    if isinstance(value, str) and (value.lstrip().startswith(tuple("=+-@＝＋－＠")) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return "" if value is None else as_text(value)
