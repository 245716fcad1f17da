"""Finds the items of a page's main list: the rows of its table, its cards or its entries."""

import math
import re
from collections import defaultdict
from itertools import islice

from crawler.rules.destructive import without_padding
from crawler.rules.suggest import page_parts, stable_selectors
from crawler.rules.suggest.columns import CELL_ROLES, cells_in, headers_of
from crawler.rules.suggest.naming import PRICE
from crawler.rules.suggest.page_parts import parent_of
from crawler.tree import Element, text_of
from crawler.tree.inner_text import HEADING_TAGS

_MIN_ITEMS = 3
_SAMPLE_SIZE = 12
_NEVER_ITEMS = ("p", "td", "th", "span", "thead", "colgroup", "label", "button", "picture", "body", "html")
# An item with more elements than this is more likely to be a section of the page.
_MAX_ITEM_SIZE = 400
_MAX_LENGTH_RATIO = 5
_VIEW_LABEL = re.compile("(?i)(查看)?详情|查看|view|(view )?details")


def repeating_items(root: Element) -> list[Element]:
    """Return the similar elements that hold most of the page's content, or an empty list."""
    best: list[Element] = []
    best_score = 0.0
    for items in _groups(root):
        score = _score(items)
        if score <= best_score:
            continue
        # Such a list is still better than none, because a name or a style may mislead.
        if page_parts.is_boilerplate(parent_of(items[0])):
            score *= 0.1 if _is_rich(items) else 0
        if not page_parts.is_shown(parent_of(items[0])):
            score *= 0.15
        if score > best_score:
            best, best_score = items, score
    return best


def items_like(examples: list[Element], root: Element) -> list[Element]:
    """Return the shown items of another page or tab of the same list. There may be as few as one."""
    example = examples[0]
    levels = next(n for n, node in enumerate(example.iterancestors()) if page_parts.is_inside(examples[-1], [node]))
    groups: dict[Element, list[Element]] = defaultdict(list)
    for element in root.iter(str(example.tag)):
        if _could_be_item(element) and _ancestry(element) == _ancestry(example) and page_parts.is_shown(element):
            groups[list(element.iterancestors())[levels]].append(element)
    kinds = set(map(_kind, examples))
    lists = [[item for item in items if cells_in(item) or _kind(item) in kinds] for items in groups.values()]
    return max(filter(None, lists), key=lambda items: (_is_rich(items), _score(items)), default=[])


def _ancestry(element: Element) -> list[object]:
    return [node.tag for node in element.iterancestors()]


def _kind(element: Element) -> tuple[object, ...]:
    return element.tag, *stable_selectors.meaningful_classes(element)[:1]


def _groups(root: Element) -> list[list[Element]]:
    """Group the elements that could be items: siblings of one kind, and also cousins, as in a grid made of rows."""
    groups: dict[object, list[Element]] = defaultdict(list)
    for element in page_parts.content_elements(root):
        if not _could_be_item(element):
            continue
        parent = parent_of(element)
        if cells_in(element):
            # Rows often alternate between two classes, so the number of cells groups them.
            groups[parent, len(cells_in(element))].append(element)
            continue
        groups[parent, _kind(element)].append(element)
        groups[parent, element.tag].append(element)
        if len(parent) > 1 and page_parts.is_shown(parent):
            grandparent = parent_of(parent)
            groups[grandparent, _kind(parent), _kind(element)].append(element)
            groups[parent_of(grandparent), _kind(grandparent), _kind(parent), _kind(element)].append(element)
    distinct = {(items[0], items[-1], len(items)): items for items in groups.values()}
    return [items for items in distinct.values() if len(items) >= _MIN_ITEMS or _has_header(items[0])]


def _has_header(row: Element) -> bool:
    """Whether this is a row of a table of several columns under a header. Even one such row makes a list."""
    return len(cells_in(row)) >= 3 and any(headers_of(row))


def _could_be_item(element: Element) -> bool:
    if (
        not len(page_parts.children(element))
        or element.tag in _NEVER_ITEMS
        or element.get("role") in (*CELL_ROLES, "columnheader")
    ):
        return False
    if element.get("role") == "row" and element.tag != "tr":
        return bool(cells_in(element))
    if element.tag != "tr":
        return True
    if page_parts.is_hidden(element) or parent_of(element).tag in ("thead", "tfoot"):
        return False
    # A row with a heading for each cell is a table's header, or holds labels with their values.
    return len(element.findall("td")) > len(element.findall("th")) and not _spans_table(element)


def _spans_table(row: Element) -> bool:
    """Such a row is a heading, or says that the table is empty."""
    return len(page_parts.children(row)) == 1 and row.find("td[@colspan]") is not None


def _is_rich(items: list[Element]) -> bool:
    """Whether the items hold more than the entries of a menu do."""
    texts = [text_of(item) for item in items[:_SAMPLE_SIZE]]
    if cells_in(items[0]) or all(PRICE.search(text) for text in texts):
        return True
    return all(len(text) > 60 and len(item.findall(".//a")) < 6 for item, text in zip(items, texts, strict=False))


def _score(items: list[Element]) -> float:
    """The score is higher for more items, a more uniform structure, more text, and the usual parts of a record."""
    sample = items[:: max(len(items) // _SAMPLE_SIZE, 1)][:_SAMPLE_SIZE]
    nodes = [list(islice(item.iter("*"), _MAX_ITEM_SIZE)) for item in sample]
    structures = [frozenset(map(_kind, item_nodes)) for item_nodes in nodes]
    typical = max(structures, key=structures.count)
    similarity = sum(len(structure & typical) / len(structure | typical) for structure in structures) / len(sample)
    if sum(len(item_nodes) == _MAX_ITEM_SIZE for item_nodes in nodes) > len(sample) / 3:
        similarity *= 0.4
    texts = [text_of(item) for item in sample]
    lengths = sorted(map(len, texts))
    if lengths[-1] > _MAX_LENGTH_RATIO * lengths[len(sample) // 2] + 200:
        # The sections of a page differ in length much more than the items of a list do.
        similarity *= 0.5
    variety = len(set(filter(None, texts))) / len(sample)
    parts = min(max(len(typical), 2 * len(cells_in(items[0]))), 8)
    score = min(len(items), 40) * similarity**2 * variety * math.sqrt(min(lengths[len(sample) // 2], 150)) * parts
    if _has_header(items[0]):
        return score * 3
    links = {link.get("href") for link in map(item_link, sample) if link is not None}
    headings = sum(sum(node.tag in HEADING_TAGS for node in item_nodes) in (1, 2) for item_nodes in nodes)
    prices = sum(bool(PRICE.search(text)) for text in texts)
    return score * (1 + len(links) / len(sample)) * (1 + max(headings, prices) / len(sample) / 2)


def item_link(item: Element) -> Element | None:
    """Return the link that most likely leads to the item's own page."""
    links = [link for link in islice(item.iter("a"), 50) if page_parts.is_real_link(link)]
    targets = [link.get("href") for link in links]

    def rank(link: Element) -> tuple[bool, bool, bool, int]:
        in_heading = parent_of(link).tag in HEADING_TAGS or next(link.iter(*HEADING_TAGS), None) is not None
        # A picture and a title often link to the same page, but an author or a category is linked once.
        return (
            in_heading,
            bool(_VIEW_LABEL.fullmatch(without_padding(text_of(link)))),
            targets.count(link.get("href")) > 1,
            len(text_of(link)),
        )

    safe = [link for link in links if not page_parts.is_destructive(link)]
    return max(safe, key=rank, default=None)
