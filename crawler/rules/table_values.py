"""Reads values that a page shows as a table, or as labels with values beside them."""

import re
from collections.abc import Iterator

from crawler.tree import Element, text_of
from crawler.tree.inner_text import INVISIBLE_TAGS, lines_of
from crawler.tree.table_grid import cells_of
from crawler.tree.table_sections import TableSection, sections_of

_LABELLED = re.compile(r"([^:：]{1,60}?)\s*[:：](?!//)\s*(.+)")
_LABEL = re.compile(r"[^\W\d][^:：]{0,59}[:：]?")


def read_table(element: Element) -> list[dict[str, str | None]]:
    """Return the rows below the header, keyed by column name. Several header rows are joined into one name."""
    sections = sections_of(element)
    columns: dict[str, list[str | None]] = {}
    for section in sections:
        for name, values in _columns(section).items():
            # A pinned column is often in two sections, and has its text in only one of them.
            known = columns.get(name, values)
            columns[name] = [first or second for first, second in zip(known, values, strict=True)]
    count = len(sections[0].body) if sections else 0
    return [{name: values[row] for name, values in columns.items()} for row in range(count)]


def _columns(section: TableSection) -> dict[str, list[str | None]]:
    lines = [*section.header, *section.body]
    texts = {cell: "" if cell is None else text_of(cell) for cell in {cell for line in lines for cell in line}}
    columns: dict[str, list[str | None]] = {}
    for column in range(max(map(len, lines), default=0)):
        parts = dict.fromkeys(texts[line[column]] for line in section.header if column < len(line))
        name = " ".join(filter(None, parts))
        values = [texts[line[column]] if column < len(line) else None for line in section.body]
        # A component adds cells that only hold space, for example above its scroll bar.
        if section.is_component and not name and not any(values):
            continue
        name = name or str(column + 1)
        columns[f"{name} {column + 1}" if name in columns else name] = values
    return columns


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
    in_cells = [_pairs_in_cell(cell) for cell in element.iter("th", "td", "dd") if text_of(cell)]
    if len(in_cells) > 1 and all(in_cells):
        return [pair for found in in_cells for pair in found]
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


def _pairs_in_cell(cell: Element) -> list[tuple[str, str]]:
    """A table may only lay its pairs out in columns. Each cell then holds both a label and its value."""
    if cell.tag != "td" or cell.find(".//td") is not None:
        return []
    holder, parts = cell, cell.findall("*")
    while len(parts) == 1 and text_of(parts[0]) == text_of(holder):
        holder, parts = parts[0], parts[0].findall("*")
    if len(parts) == 2 and not "".join(holder.xpath("text()")).strip() and _LABEL.fullmatch(text_of(parts[0])):
        return [(text_of(parts[0]), text_of(parts[1]))]
    lines = [_LABELLED.fullmatch(line) for line in lines_of(cell)]
    pairs = [(line[1], line[2]) for line in lines if line and _LABEL.fullmatch(line[1])]
    return pairs if len(pairs) == len(lines) else []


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
