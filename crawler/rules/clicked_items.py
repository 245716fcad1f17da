"""Finds the elements whose clicks opened each item's detail.

A table component draws its pinned columns in tables or rows of their own. The button that opens a row is often in such
a column, and so is outside the element that `each` has matched.
"""

from collections import defaultdict

from crawler import tree
from crawler.rules.page import PageView
from crawler.tree import Element
from crawler.tree.table_grid import cells_of
from crawler.tree.table_sections import is_row


def clicked_elements(items: list[Element | None], page: PageView) -> list[list[Element]]:
    """Return, for each item, the elements that have `_opens`: those in it, around it, or in its pinned columns."""
    if b" _opens=" not in page.capture.xml:
        return [[] for _ in items]
    pinned = _PinnedRows(page.root)
    return [[] if item is None else _clicked_in(item) or pinned.beside(item) for item in items]


def _clicked_in(item: Element) -> list[Element]:
    inside = [element for element in item.iter("*") if element.get("_opens")]
    return inside or [element for element in item.iterancestors() if element.get("_opens")][:1]


class _PinnedRows:
    """The rows that hold a clicked element, by their place."""

    def __init__(self, root: Element) -> None:
        self._places: dict[Element, object] = {}
        self._rows: dict[object, dict[Element, list[Element]]] = defaultdict(lambda: defaultdict(list))
        for element in root.iterfind(".//*[@_opens]"):
            if (row := next(filter(is_row, (element, *element.iterancestors())), None)) is not None:
                self._rows[self._place(row)][row].append(element)

    def _place(self, row: Element) -> object:
        """Return the row's grid and its index there, or else its position in its table and that table's length."""
        if index := row.get("aria-rowindex"):
            return next((grid for grid in row.iterancestors() if grid.get("role") in ("grid", "treegrid")), row), index
        if row not in self._places:
            rows = [*list(row.itersiblings("*", preceding=True))[::-1], row, *row.itersiblings("*")]
            self._places |= {sibling: (position, len(rows)) for position, sibling in enumerate(rows)}
        return self._places[row]

    def beside(self, row: Element) -> list[Element]:
        """Return the clicked elements in this row's pinned columns."""
        if is_row(row):
            for other, clicked in self._rows.get(self._place(row), {}).items():
                # Two tables may be equally long by chance, but a pinned column only repeats cells of the main table.
                if row.get("aria-rowindex") or _texts(other) <= _texts(row):
                    return clicked
        return []


def _texts(row: Element) -> set[str]:
    return set(map(tree.text_of, cells_of(row))) - {""}
