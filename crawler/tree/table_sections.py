"""Finds the header and the body of a table, also if it is built from ARIA roles or from several `table` elements.

A section is a header with the body below it. A table component often has several side by side: one for the columns
that scroll, and one for each group of pinned columns.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice, takewhile

from crawler.tree.inner_text import text_of
from crawler.tree.nodes import Element
from crawler.tree.table_grid import Line, cells_of, grid_of, merged_line, outermost

_TABLE_ROLES = ("grid", "treegrid", "table")
# How many levels above a table's body its separate header is looked for.
_MAX_LEVELS_TO_HEADER = 6


@dataclass(frozen=True)
class TableSection:
    header: list[Line]
    body: list[Line]
    is_component: bool
    """False for one plain `table` element."""


def sections_of(element: Element) -> list[TableSection]:
    """Return the sections of this table, or of the first table inside it. All have the same number of rows."""
    parts = _parts(element)
    if not parts:
        return []
    if not parts[0].header and (header := _header_outside(element, parts[0])):
        parts.insert(0, header)
    first, *others = _join_headers_to_bodies(parts) or parts
    if not first.header:
        return [TableSection(first.body[:1], first.body[1:], first.is_component)]
    if not first.is_component:
        return [first]
    return [first, *takewhile(lambda other: other.header and len(other.body) == len(first.body), others)]


def _is_table(element: Element) -> bool:
    return element.tag == "table" or element.get("role") in _TABLE_ROLES


def is_row(element: Element) -> bool:
    return element.tag == "tr" or element.get("role") == "row"


def _parts(element: Element) -> list[TableSection]:
    """Return a section for each table. It may lack its header or its body."""
    tables = [element] if _is_table(element) else list(outermost(element, _is_table)) or [element]
    parts = []
    for table in tables:
        rows = [row for row in outermost(table, is_row) if cells_of(row)]
        if rows and all(row.get("aria-rowindex", "")[:12].isdecimal() for row in rows):
            parts.append(_numbered_section(rows))
            continue
        by_table = defaultdict(list)
        for row in rows:
            by_table[next(filter(_is_table, row.iterancestors()), None)].append(row)
        parts += [_section(own_rows) for own_rows in by_table.values()]
    return parts


def _is_header(row: Element) -> bool:
    if next(row.iterancestors(), row).tag == "thead":
        return True
    cells = cells_of(row)
    return all(cell.tag == "th" for cell in cells) or (
        any(cell.get("role") == "columnheader" for cell in cells)
        and not any(cell.get("role") in ("gridcell", "cell") and text_of(cell) for cell in cells)
    )


def _section(rows: list[Element]) -> TableSection:
    is_component = rows[0].tag != "tr"
    # A component may put its header after its body in the DOM. In a plain table, a later header row is a subheading.
    if is_component:
        rows = sorted(rows, key=lambda row: not _is_header(row))
    header_count = len(list(takewhile(_is_header, rows)))
    lines = grid_of(rows)
    return TableSection(lines[:header_count], lines[header_count:], is_component)


def _numbered_section(rows: list[Element]) -> TableSection:
    """Elements with the same `aria-rowindex` are parts of one row. The body may start at 1 again."""
    header: dict[int, list[Element]] = defaultdict(list)
    body: dict[int, list[Element]] = defaultdict(list)
    for row in rows:
        (header if _is_header(row) else body)[int(row.get("aria-rowindex", "")[:12])].append(row)
    if len(header) + len(body) == len(rows) and rows[0].tag == "tr":
        return _section(rows)
    header_lines, body_lines = ([merged_line(parts[number]) for number in sorted(parts)] for parts in (header, body))
    return TableSection(header_lines, body_lines, is_component=True)


def _join_headers_to_bodies(parts: list[TableSection]) -> list[TableSection]:
    sections = []
    header: list[Line] = []
    for part in parts:
        if not part.body:
            header = part.header
        elif header and _fits(header, part):
            sections.append(TableSection(header, part.body, is_component=True))
            header = []
        else:
            sections.append(part)
    return sections


def _fits(header: list[Line], part: TableSection) -> bool:
    """A separate header may have one more cell than the body, as room for a scroll bar."""
    return max(map(len, header)) - max(map(len, part.body)) in (0, 1)


def _header_outside(element: Element, part: TableSection) -> TableSection | None:
    """Return the table just before this element's table, if it is only a header and fits."""
    for node in islice((element, *element.iterancestors()), _MAX_LEVELS_TO_HEADER):
        for sibling in node.itersiblings("*", preceding=True):
            if tables := [table for table in sibling.iter("*") if _is_table(table)]:
                last = _parts(tables[-1])[-1:]
                return last[0] if last and not last[0].body and _fits(last[0].header, part) else None
    return None
