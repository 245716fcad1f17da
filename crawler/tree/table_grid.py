"""Finds the row and the column of each cell of a table, taking `rowspan` and `colspan` into account."""

from collections.abc import Callable, Iterator

from crawler.tree.nodes import Element

_MAX_SPAN = 1000
_CELL_ROLES = ("gridcell", "cell", "columnheader", "rowheader")

# The cells of one row by column.
Line = list[Element | None]


def outermost(element: Element, test: Callable[[Element], bool]) -> Iterator[Element]:
    """Yield the descendants that pass the test, without those inside one that does."""
    pending = list(element.iterchildren("*", reversed=True))
    while pending:
        node = pending.pop()
        if test(node):
            yield node
        else:
            pending.extend(node.iterchildren("*", reversed=True))


def rows_of(table: Element) -> list[Element]:
    """Return the table's own rows, without those of nested tables."""
    rows = []
    for child in table:
        if child.tag == "tr":
            rows.append(child)
        else:
            rows += [row for row in child if row.tag == "tr"]
    return rows


def cells_of(row: Element) -> list[Element]:
    return list(outermost(row, _is_cell))


def _is_cell(element: Element) -> bool:
    if element.tag in ("td", "th"):
        return True
    role = element.get("role")
    if role == "columnheader":
        # The header of a group of columns may hold the headers of those columns.
        return element.find(".//*[@role='columnheader']") is None
    return role in _CELL_ROLES


def _span(cell: Element, name: str) -> int:
    return max(_number(cell, name) or _number(cell, f"aria-{name}"), 1)


def _number(cell: Element, name: str) -> int:
    digits = cell.get(name, "").strip()[:6]
    return min(int(digits), _MAX_SPAN) if digits.isdecimal() else 0


def grid_of(rows: list[Element]) -> list[Line]:
    """Return the cells of each row by column. A cell that spans is repeated in each position that it covers."""
    grid: list[dict[int, Element]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        column = 0
        for cell in cells_of(row):
            while column in grid[top]:
                column += 1
            end = min(column + _span(cell, "colspan"), _MAX_SPAN)
            for line in grid[top : top + _span(cell, "rowspan")]:
                line.update(dict.fromkeys(range(column, end), cell))
            column = end
    return [_as_line(line) for line in grid]


def merged_line(parts: list[Element]) -> Line:
    """Return the cells of a row that is split over several elements, as it is when a grid has pinned columns."""
    line: dict[int, Element] = {}
    column = 0
    for cell in (cell for part in parts for cell in cells_of(part)):
        if index := _number(cell, "aria-colindex"):
            column = index - 1
        end = min(column + _span(cell, "colspan"), _MAX_SPAN)
        for position in range(column, end):
            # A pinned column may leave an empty cell in its place.
            if position not in line or not "".join(line[position].itertext()).strip():
                line[position] = cell
        column = end
    return _as_line(line)


def _as_line(cells: dict[int, Element]) -> Line:
    return [cells.get(column) for column in range(max(cells, default=-1) + 1)]
