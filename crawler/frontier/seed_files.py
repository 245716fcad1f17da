"""Reads the URLs in a seed file, which is a list, a CSV file or a workbook."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from crawler.config.load import text_errors
from crawler.config.values import web_url
from crawler.errors import ConfigError

_IS_URL = re.compile(r"(?i)\s*https?://").match
_BARE_HOST = re.compile(r"[\w-]+(\.[\w-]+)+(:\d+)?(/|$)").match
# Each row has its line number and its cells.
_Rows = Iterator[tuple[int, list[str]]]
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_INVISIBLE = "\ufeff\u200b\x1a \t\r\n\xa0\u3000"


def urls_in_file(path: Path, heading: str | None) -> Iterator[str]:
    with text_errors(path):
        data = path.read_bytes()
    rows = _sheet_rows(path, data) if path.suffix.lower() in _WORKBOOK_SUFFIXES else _text_rows(path, data)
    column, rows = _skip_header(path, rows, heading)
    count = 0
    for line, cells in rows:
        if column is None:
            column = next((n for n, cell in enumerate(cells) if _IS_URL(cell)), 0)
        try:
            if column < len(cells) and cells[column]:
                yield web_url(cells[column])
                count += 1
        except ValueError as error:
            raise ConfigError(f"{path}:{line}: {error}") from None
    if not count:
        raise ConfigError(f"{path}: holds no URL")


def _sheet_rows(path: Path, data: bytes) -> _Rows:
    """Read the first sheet of a workbook."""
    from python_calamine import CalamineError, load_workbook

    try:
        rows = load_workbook(io.BytesIO(data)).get_sheet_by_index(0).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ConfigError(f"{path}: not a workbook that can be read ({error})") from None
    for number, values in enumerate(rows, 1):
        cells = [str(value).strip(_INVISIBLE) for value in values]
        if any(cells) and _has_content(cells[0] or "-"):
            yield number, cells


def _text_rows(path: Path, data: bytes) -> _Rows:
    from bs4.dammit import UnicodeDammit

    # Excel on Chinese Windows saves CSV in GBK, which is a part of GB18030.
    text = UnicodeDammit(data, user_encodings=["utf-8", "gb18030"]).unicode_markup or ""
    if "\0" in text[:1000]:
        raise ConfigError(f"{path}: not text; save it again as CSV in UTF-8, or give a workbook the extension .xlsx")
    lines = io.StringIO(text, newline=None)
    start = list(itertools.islice(lines, 50))
    return _delimited_rows(path, start, itertools.chain(start, lines))


def _skip_header(path: Path, rows: _Rows, heading: str | None) -> tuple[int | None, _Rows]:
    """Return the URL column that the header names, and the rows after it. There may be titles above the header."""
    first = list(itertools.islice(rows, 10))
    header_rows = list(
        itertools.takewhile(lambda row: not any(_IS_URL(cell) or _BARE_HOST(cell) for cell in row[1]), first)
    )
    for position, (_, cells) in enumerate(header_rows or first[:1]):
        for column, cell in enumerate(cells):
            if cell == heading if heading else cell.lower() in ("url", "网址", "链接"):
                return column, itertools.chain(first[position + 1 :], rows)
    if heading and first:
        line, cells = (header_rows or first[:1])[-1]
        raise ConfigError(f"{path}:{line}: no column {heading!r}; the columns are {', '.join(cells)}")
    return None, itertools.chain(first[1:] if header_rows else first, rows)


def _delimited_rows(path: Path, start: list[str], lines: Iterator[str]) -> _Rows:
    delimiter = _delimiter(path, [line for line in start if _has_content(line)])
    reader = csv.reader(lines, delimiter=delimiter or "\x1f", skipinitialspace=True)
    try:
        for cells in reader:
            cells = [cell.strip(_INVISIBLE) for cell in cells]
            if any(cells) and _has_content(cells[0] or "-"):
                yield reader.line_num, cells if delimiter else [re.split(r"\s+#", cells[0])[0]]
    except csv.Error as error:
        raise ConfigError(f"{path}:{reader.line_num}: {error}") from None


def _has_content(line: str) -> bool:
    return bool(line.strip(_INVISIBLE)) and not line.lstrip().startswith(("#", "sep="))


def _delimiter(path: Path, lines: list[str]) -> str | None:
    """URLs may hold commas and semicolons, so one counts as the delimiter only if it is in a header or every row."""
    is_table = path.suffix.lower() in (".csv", ".tsv") or (lines and not _IS_URL(lines[0]))
    lines_before_urls = next((number for number, line in enumerate(lines) if "://" in line), 0)
    for delimiter in "\t;," if is_table else "\t":
        widths = [len(cells) for cells in csv.reader((line[:10_000] for line in lines), delimiter=delimiter)]
        if widths and (min(widths) > 1 or (max(widths[: max(lines_before_urls, 1)]) > 1 and not _IS_URL(lines[0]))):
            return delimiter
    return None
