"""Proposes a field for each column of a table or an ARIA grid, named by its header."""

import json
import re
from itertools import islice

from crawler.rules import PageView
from crawler.rules.suggest import naming, page_parts, stable_selectors, xpath_parts
from crawler.rules.suggest.proposals import Spec, with_type
from crawler.tree import Element, text_of
from crawler.tree.selectors import select
from crawler.tree.table_grid import grid_of

CELL_ROLES = ("cell", "gridcell", "rowheader")
# A component table often keeps its header in a second table, a few levels away from the rows.
_MAX_LEVELS_TO_HEADER = 8
_ROW_NUMBER = re.compile("序[号號]|#")


def cells_in(row: Element) -> list[Element]:
    """Return the cells of a row of a table or an ARIA grid. Any other element has none."""
    if row.tag == "tr":
        return [cell for cell in row if cell.tag in ("td", "th")]
    if row.get("role") == "row":
        return [cell for cell in row.iterdescendants("*") if cell.get("role") in CELL_ROLES]
    return []


def headers_of(row: Element) -> list[str]:
    """Return the header of each cell of the row, or an empty list if its table has no header."""
    cells = cells_in(row)
    if not cells:
        return []
    for holder in islice(row.iterancestors(), _MAX_LEVELS_TO_HEADER):
        headers = _table_headers(holder, row) if row.tag == "tr" else _grid_headers(holder, cells)
        if headers:
            return headers
    return []


def _table_headers(holder: Element, row: Element) -> list[str]:
    width = len(cells_in(row))
    for head in islice(holder.iter("thead"), 5):
        lines = grid_of([line for line in head if line.tag == "tr"])
        # The header may have one more cell than the rows, as room for a scroll bar.
        if lines and len(lines[0]) in (width, width + 1):
            columns = ([line[n] for line in lines if n < len(line)] for n in range(width))
            return [
                " ".join(_header_text(cell) for cell in dict.fromkeys(cells) if cell is not None) for cells in columns
            ]
    first = holder.find("tr")
    if first is not None and len(first.findall("th")) == width:
        return [_header_text(cell) for cell in cells_in(first)]
    return []


def _grid_headers(holder: Element, cells: list[Element]) -> list[str]:
    headers = holder.findall(".//*[@role='columnheader']")
    by_index = {header.get("aria-colindex"): _header_text(header) for header in headers}
    if headers and all(cell.get("aria-colindex") for cell in cells):
        return [by_index.get(cell.get("aria-colindex"), "") for cell in cells]
    return [_header_text(header) for header in headers] if len(headers) == len(cells) else []


def _header_text(header: Element) -> str:
    return text_of(header).strip(" ↑↓▲▼⇅")


def column_fields(rows: list[Element], page: PageView) -> dict[str, Spec]:
    """Propose a field for each column that has a header and holds data. Buttons and row numbers are not data."""
    fields: dict[str, Spec] = {}
    for position, header in enumerate(headers_of(rows[0])):
        cells = [cell for row in rows for cell in cells_in(row)[position : position + 1]]
        if not header.strip() or _holds_only_controls(cells) or _ROW_NUMBER.fullmatch(header):
            continue
        name = naming.free_name(naming.name_from_label(header), fields)
        fields[name] = with_type(name, {"css": _cell_selector(cells, rows[0])}, rows, page)
    return fields


def for_all_tables(fields: dict[str, Spec], tables: list[tuple[PageView, list[Element]]]) -> dict[str, Spec]:
    """Return fields that read these tables, each given by its rows. `fields` read the first of them.

    If the tables have different columns, a position means nothing, so each cell is found through its header.
    """
    if len({tuple(headers_of(rows[0])) for _, rows in tables}) == 1 or not all(
        headers_of(rows[0]) for _, rows in tables
    ):
        return fields
    merged: dict[str, Spec] = {}
    for page, rows in tables:
        for name, spec in column_fields(rows, page).items():
            if ":nth-child" in spec["css"] and rows[0].tag == "tr":
                spec = {"xpath": _path_by_header(select(rows[0], spec["css"])[0], rows[0])} | {
                    key: spec[key] for key in spec if key != "css"
                }
            merged.setdefault(name, spec)
    return merged | {name: spec for name, spec in fields.items() if name == "url"}


def _path_by_header(cell: Element, row: Element) -> str:
    text = headers_of(row)[cells_in(row).index(cell)]
    header = f"ancestor::*[.//th][1]//th[normalize-space()={xpath_parts.literal(text)}]"
    return f"*[count(({header})[1]/preceding-sibling::th) + 1][{header}]"


def _cell_selector(cells: list[Element], row: Element) -> str:
    """Prefer an attribute that names the column to the cell's position, which moves when a column is added."""
    first = cells[0]
    others = [cell for cell in cells_in(row) if cell is not first]
    for name in map(str, first.keys()):
        value = first.get(name, "")
        is_name = name.startswith(("data-", "col-", "headers")) and stable_selectors.is_stable(name)
        names_column = all(cell.get(name) == value for cell in cells) and all(
            c.get(name) not in (None, value) for c in others
        )
        if is_name and names_column and value[:1].isalpha() and len(value) < 30 and name[5:] != "key":
            return f"[{name}={json.dumps(value, ensure_ascii=False)}]"
    if index := first.get("aria-colindex"):
        return f"[aria-colindex={json.dumps(index)}]"
    if first.getparent() is row:
        step = str(first.tag) if row.tag == "tr" else f"[role={first.get('role')}]"
        return f"{step}:nth-child({len(list(first.itersiblings('*', preceding=True))) + 1})"
    return stable_selectors.selectors_for_first(first, row)[0]


def _holds_only_controls(cells: list[Element]) -> bool:
    # In a table of one row, a linked title cannot be told from a button, so it is kept.
    if len(cells) < 2 or len({text_of(cell) for cell in cells}) > max(len(cells) // 3, 1):
        return False
    inner = list(cells[0].iterdescendants("*"))
    controls = [node for node in inner if node.tag in ("a", "input") or page_parts.is_control(node)]
    with_text = [node for node in cells[0].iter("*") if page_parts.own_text(node).strip("|/· ")]
    if any(map(page_parts.is_destructive, with_text)) and len(with_text) > 1:
        return True
    return bool(controls) and all(page_parts.is_inside(node, controls) for node in with_text)
