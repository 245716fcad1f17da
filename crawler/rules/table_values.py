"""Reads values that a page shows as a table, or as labels with values beside them."""

import re
from collections.abc import Iterator

from crawler.tree import Element, text_of
from crawler.tree.inner_text import INVISIBLE_TAGS, lines_of
from crawler.tree.table_grid import cells_of, grid_of, rows_of

_LABELLED = re.compile(r"([^:：]{1,60}?)\s*[:：](?!//)\s*(.+)")


def read_table(element: Element) -> list[dict[str, str | None]]:
    """Return the rows below the header, keyed by column name. Several header rows are joined into one name."""
    table = next(element.iter("table"), element)
    rows = [row for row in rows_of(table) if cells_of(row)]
    texts: dict[Element | None, str] = {cell: text_of(cell) for row in rows for cell in cells_of(row)}
    grid, header_rows = [[texts.get(cell, "") for cell in line] for line in grid_of(rows)], 0
    for row in rows:
        if next(row.iterancestors()).tag != "thead" and any(cell.tag != "th" for cell in cells_of(row)):
            break
        header_rows += 1
    header_rows = header_rows or 1
    names: dict[str, None] = {}
    for column in range(max(map(len, grid), default=0)):
        parts = dict.fromkeys(line[column] for line in grid[:header_rows] if column < len(line) and line[column])
        name = " ".join(parts) or str(column + 1)
        names[f"{name} {column + 1}" if name in names else name] = None
    return [dict.fromkeys(names) | dict(zip(names, line, strict=False)) for line in grid[header_rows:]]


def _label(text: str) -> str:
    return text.strip().rstrip(":：").rstrip()


def read_pairs(element: Element) -> dict[str, str]:
    """Return the values by label. The values of a repeated label are joined with semicolons."""
    pairs: dict[str, str] = {}
    for label, value in _pairs(element):
        if label := _label(label):
            pairs[label] = f"{pairs[label]}; {value}" if label in pairs else value
    return pairs


def _pairs(element: Element) -> list[tuple[str, str]]:
    """Take pairs from table rows and `dl` lists, or else from `Label: value` lines, or else from two-part children."""
    pairs: list[tuple[str, str]] = []
    for node in element.iter("tr", "dd"):
        if node.tag == "tr":
            cells = [text_of(cell) for cell in cells_of(node)]
            pairs += zip(cells[::2], cells[1::2], strict=False)
        elif (term := next(node.itersiblings("dt", preceding=True), None)) is not None:
            pairs.append((text_of(term), text_of(node)))
    if pairs:
        return pairs
    lines = [(match[1], match[2]) for line in lines_of(element) if (match := _LABELLED.fullmatch(line))]
    if lines:
        return lines
    return [(text_of(item[0]), text_of(item[1])) for item in element if len(item) == 2]


def beside_label(scope: Element, label: str) -> Iterator[Element | str]:
    """Yield the element or the text that follows each occurrence of the label."""
    # Chinese labels are often padded with spaces to a common width, as in 作　　者.
    spaced = r"\s*".join(map(re.escape, "".join(_label(label).split())))
    pattern = re.compile(rf"\s*{spaced}\s*(?:[:：]\s*(.*)|$)", re.IGNORECASE | re.DOTALL)
    for element in scope.iter():
        if not isinstance(element.tag, str) or element.tag in INVISIBLE_TAGS or element.tag == "title":
            continue
        runs = [(element.text, None), *((child.tail, child) for child in element)]
        for text, before in runs:
            if text and (match := pattern.match(text)):
                following = next(iter(element), None) if before is None else before.getnext()
                value = _value_after(match[1] or "", following, element, scope)
                if value is not None:
                    yield value


def _value_after(text: str, following: Element | None, parent: Element, scope: Element) -> Element | str | None:
    """Return the first text or element after a label. The search ends with the label's list item or table row."""
    while True:
        if text := text.strip().lstrip(":：").strip():
            return " ".join(text.split())
        if following is not None and (not isinstance(following.tag, str) or following.tag == "br"):
            text, following = following.tail or "", following.getnext()
        elif following is not None:
            return following
        elif parent is scope or parent.tag in ("li", "tr", "dd") or (grandparent := parent.getparent()) is None:
            return None
        else:
            text, following, parent = parent.tail or "", parent.getnext(), grandparent
