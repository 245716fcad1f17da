"""Tables as XLSX: numbers and dates typed, and all text only ever text."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO

import xlsxwriter

from crawler.export.tables import Table, as_text

_MOST_ROWS = 1_048_576
_LONGEST_TEXT = 32_767
# Excel keeps fifteen digits.
_EXACT = 10**15


def write_xlsx(table: Table, file: BinaryIO, warn: Callable[[str], None]) -> None:
    columns, cut = table.columns(), 0
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        bold = book.add_format({"bold": True})
        day, moment = (book.add_format({"num_format": shape}) for shape in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))

        def new_sheet() -> Any:
            sheet = book.add_worksheet(
                f"{table.name} {len(book.worksheets()) + 1}" if book.worksheets() else table.name
            )
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(columns) - 1, 20)
            for column, name in enumerate(columns):
                sheet.write_string(0, column, name, bold)
            return sheet

        sheet, line = new_sheet(), 0
        for row in table.rows():
            sheet, line = (sheet, line + 1) if line + 1 < _MOST_ROWS else (new_sheet(), 1)
            for column, name in enumerate(columns):
                if (value := row.get(name)) is None:
                    continue
                if isinstance(value, bool):
                    sheet.write_boolean(line, column, value)
                elif isinstance(value, int | float) and abs(value) < _EXACT:
                    sheet.write_number(line, column, value)
                elif name in table.dates and (when := _clock_time(value)):
                    sheet.write_datetime(line, column, when, day if len(value) == 10 else moment)
                else:
                    cut += len(text := as_text(value)) > _LONGEST_TEXT
                    _write_text(sheet, line, column, text[:_LONGEST_TEXT])
    if cut:
        warn(f"{cut:,} values were cut to the {_LONGEST_TEXT:,} characters that a cell holds; CSV keeps them whole.")


def _write_text(sheet: Any, line: int, column: int, text: str) -> None:
    # XlsxWriter would take this shape of text for ready-made XML.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(line, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(line, column, text)


def _clock_time(value: Any) -> datetime | None:
    """A spreadsheet has no time zones, and no days before 1900."""
    with suppress(TypeError, ValueError):
        when = datetime.fromisoformat(value).replace(tzinfo=None)
        return when if when.year > 1900 else None
    return None
