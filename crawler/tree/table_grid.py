"""Where a table's cells stand, once their spans are counted."""

from crawler.tree.nodes import Element

_MAX_SPAN = 1000


def rows_of(table: Element) -> list[Element]:
    return [row for part in table for row in ([part] if part.tag == "tr" else part) if row.tag == "tr"]


def cells_of(row: Element) -> list[Element]:
    return [cell for cell in row if cell.tag in ("td", "th")]


def _span(cell: Element, name: str) -> int:
    span = cell.get(name, "").strip()[:6]
    return min(max(int(span), 1), _MAX_SPAN) if span.isdecimal() else 1


def grid_of(rows: list[Element]) -> list[list[Element | None]]:
    """Each row's cells by column, with a spanning cell repeated wherever it reaches."""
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
