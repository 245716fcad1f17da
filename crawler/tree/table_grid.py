"""Finds the row and the column of each cell of a table, taking `rowspan` and `colspan` into account."""

from crawler.tree.nodes import Element

_MAX_SPAN = 1000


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
    return [cell for cell in row if cell.tag in ("td", "th")]


def _span(cell: Element, name: str) -> int:
    span = cell.get(name, "").strip()[:6]
    return min(max(int(span), 1), _MAX_SPAN) if span.isdecimal() else 1


def grid_of(rows: list[Element]) -> list[list[Element | None]]:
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
    return [[line.get(column) for column in range(max(line, default=-1) + 1)] for line in grid]
