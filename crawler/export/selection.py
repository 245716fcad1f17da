"""The records tables of an export, with only the rows that its filters select."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from crawler.analysis.record_fields import check_field
from crawler.analysis.record_filters import RecordFilter, sort_records, split_filter
from crawler.errors import ConfigError
from crawler.export.tables import Table
from crawler.model import Row


def selected(
    tables: list[Table], filters: Sequence[str], find: str, order: str, report: Callable[[str], None]
) -> list[Table]:
    """`report` is told how each filter was read, and why no record matches if that is so."""

    def all_rows() -> Iterator[Row]:
        return (row for table in tables for row in table.rows())

    # The columns do not depend on the filter, so a program that reads the export always finds the same ones.
    tables = [replace(table, first_columns=tuple(table.columns()), has_further_columns=False) for table in tables]
    fields = list(dict.fromkeys(name for table in tables for name in table.first_columns))
    record_filter = RecordFilter(all_rows, fields, [split_filter(option, fields) for option in filters], find)
    if record_filter.errors:
        raise ConfigError("\n".join(record_filter.errors.values()))
    if order:
        check_field(order.removeprefix("-"), fields)
    for field_filter in record_filter.filters:
        report(f"Filter: {field_filter}")
    if next(record_filter.select(all_rows()), None) is None:
        for reason in record_filter.why_empty():
            report(reason)

    def narrowed(table: Table) -> Table:
        if order:
            rows = sort_records(list(record_filter.select(table.rows())), order)
            return replace(table, rows=lambda: iter(rows))
        return replace(table, rows=lambda: record_filter.select(table.rows()))

    return list(map(narrowed, tables))
