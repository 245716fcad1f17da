"""Tables as XLSX. Numbers and dates keep their types, and text is never read as a formula."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO

import xlsxwriter

from crawler.analysis.field_values import as_text
from crawler.errors import ConfigError
from crawler.export.names import UniqueNames
from crawler.export.tables import Table

_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_SHEET_NAME_LENGTH = 31
_NOT_IN_SHEET_NAMES = re.compile(r"[\[\]:*?/\\'\x00-\x1f]")
MAX_TEXT_LENGTH = 32_767
# Excel keeps only fifteen digits, so a larger number is written as text.
_MAX_EXACT_NUMBER = 10**15


def write_xlsx(tables: Iterable[Table], file: BinaryIO, warn: Callable[[str], None]) -> None:
    """Each table gets a sheet, and further ones if it has more rows than a sheet holds."""
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        names = UniqueNames(_MAX_SHEET_NAME_LENGTH)
        # Excel keeps this name for itself.
        names.take("History")
        truncated = sum(_write_table(book, names, table) for table in tables)
    if truncated:
        limit = f"{MAX_TEXT_LENGTH:,} characters"
        warn(f"{truncated:,} values were cut to the {limit} that a cell holds; CSV keeps them whole.")


def _write_table(book: Any, names: UniqueNames, table: Table) -> int:
    """Return the number of values that were cut."""
    columns, truncated = table.columns(), 0
    if len(columns) > _MAX_COLUMNS:
        raise ConfigError(f"{table.name} has {len(columns):,} columns, and a sheet holds {_MAX_COLUMNS:,}; try csv")
    bold = book.add_format({"bold": True})
    date_format, time_format = (
        book.add_format({"num_format": pattern}) for pattern in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
    )

    def new_sheet() -> Any:
        sheet = book.add_worksheet(names.take(_NOT_IN_SHEET_NAMES.sub("_", table.name) or "_"))
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns) - 1, 20)
        for column, name in enumerate(columns):
            _write_text(sheet, 0, column, name, bold)
        return sheet

    sheet, row_number = new_sheet(), 0
    for row in table.rows():
        row_number += 1
        if row_number == _MAX_ROWS:
            sheet, row_number = new_sheet(), 1
        for column, name in enumerate(columns):
            if (value := row.get(name)) is None:
                continue
            if isinstance(value, bool):
                sheet.write_boolean(row_number, column, value)
            elif isinstance(value, int | float) and abs(value) < _MAX_EXACT_NUMBER:
                sheet.write_number(row_number, column, value)
            elif name in table.dates and (when := _naive_datetime(value)):
                sheet.write_datetime(row_number, column, when, date_format if len(value) == 10 else time_format)
            else:
                text = as_text(value)
                if len(text) > MAX_TEXT_LENGTH:
                    truncated += 1
                _write_text(sheet, row_number, column, text[:MAX_TEXT_LENGTH])
    return truncated


def _write_text(sheet: Any, row_number: int, column: int, text: str, *style: Any) -> None:
    # XlsxWriter would copy such text into the file as XML. Writing it in pieces makes XlsxWriter escape it.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row_number, column, text[:1], text[1:2], text[2:], *style)
    else:
        sheet.write_string(row_number, column, text, *style)


def _naive_datetime(value: Any) -> datetime | None:
    """Parse a date, or return None. A spreadsheet has no time zones and no dates before 1900."""
    with suppress(TypeError, ValueError):
        when = datetime.fromisoformat(value).replace(tzinfo=None)
        return when if when.year > 1900 else None
    return None
