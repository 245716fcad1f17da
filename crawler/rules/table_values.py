"""Values that a page lays out as tables, or as labels beside values."""

import re
from collections.abc import Iterator

from crawler.tree import Element, text_of
from crawler.tree.inner_text import UNREAD, lines_of
from crawler.tree.table_grid import cells_of, grid_of, rows_of

_LABELLED = re.compile(r"([^:：]{1,60}?)\s*[:：](?!//)\s*(.+)")


def read_table(element: Element) -> list[dict[str, str | None]]:
    table = next(element.iter("table"), element)
    rows = [row for row in rows_of(table) if cells_of(row)]
    texts: dict[Element | None, str] = {cell: text_of(cell) for row in rows for cell in cells_of(row)}
    grid, heads = [[texts.get(cell, "") for cell in line] for line in grid_of(rows)], 0
    for row in rows:
        if next(row.iterancestors()).tag != "thead" and any(cell.tag != "th" for cell in cells_of(row)):
            break
        heads += 1
    heads = heads or 1
    names: dict[str, None] = {}
    for column in range(max(map(len, grid), default=0)):
        parts = dict.fromkeys(line[column] for line in grid[:heads] if column < len(line) and line[column])
        name = " ".join(parts) or str(column + 1)
        names[f"{name} {column + 1}" if name in names else name] = None
    return [dict.fromkeys(names) | dict(zip(names, line, strict=False)) for line in grid[heads:]]


def _label(text: str) -> str:
    return text.strip().rstrip(":：").rstrip()


def read_pairs(element: Element) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for label, value in _pairs(element):
        if label := _label(label):
            pairs[label] = f"{pairs[label]}; {value}" if label in pairs else value
    return pairs


def _pairs(element: Element) -> Iterator[tuple[str, str]]:
    laid_out: list[tuple[str, str]] = []
    for node in element.iter("tr", "dd"):
        if node.tag == "tr":
            cells = [text_of(cell) for cell in cells_of(node)]
            laid_out += zip(cells[::2], cells[1::2], strict=False)
        elif (term := next(node.itersiblings("dt", preceding=True), None)) is not None:
            laid_out.append((text_of(term), text_of(node)))
    yield from laid_out
    if not laid_out:
        lines = [(match[1], match[2]) for line in lines_of(element) if (match := _LABELLED.fullmatch(line))]
        yield from lines or ((text_of(item[0]), text_of(item[1])) for item in element if len(item) == 2)


def beside_label(scope: Element, label: str) -> Iterator[Element | str]:
    """The element, or the text, that follows each occurrence of the label."""
    # Chinese labels are often spread out to a common width: 作　　者.
    spread = r"\s*".join(map(re.escape, "".join(_label(label).split())))
    pattern = re.compile(rf"\s*{spread}\s*(?:[:：]\s*(.*)|$)", re.IGNORECASE | re.DOTALL)
    for element in scope.iter():
        if not isinstance(element.tag, str) or element.tag in UNREAD or element.tag == "title":
            continue
        runs = [(element.text, None), *((child.tail, child) for child in element)]
        for text, before in runs:
            if text and (match := pattern.match(text)):
                following = next(iter(element), None) if before is None else before.getnext()
                value = _value_after(match[1] or "", following, element, scope)
                yield from [] if value is None else [value]


def _value_after(text: str, following: Element | None, parent: Element, scope: Element) -> Element | str | None:
    while True:
        if text := text.strip().lstrip(":：").strip():
            return " ".join(text.split())
        if following is not None and (not isinstance(following.tag, str) or following.tag == "br"):
            text, following = following.tail or "", following.getnext()
        elif following is not None:
            return following
        elif parent is scope or parent.tag in ("li", "tr", "dd") or (above := parent.getparent()) is None:
            return None
        else:
            text, following, parent = parent.tail or "", parent.getnext(), above
