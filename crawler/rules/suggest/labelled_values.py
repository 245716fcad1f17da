"""Finds the values that a detail shows under labels: in a table, in a `dl`, or as `Label: value`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from crawler.rules.suggest import page_parts, xpath_parts
from crawler.rules.suggest.proposals import Spec
from crawler.tree import Element, text_of

_LABEL = re.compile(r"[^\W\d][^:：。，,!?]{0,29}")
_BEFORE_COLON = re.compile(r"([^\W\d][^:：。，,!?\d]{0,24}?)\s*[:：](?!//)")
_LABEL_CLASS = re.compile(r"(?i)label|(?<![a-z])(key|term)(?![a-z])")
_MAX_WORDS = 4


@dataclass(frozen=True)
class Label:
    """Without `is_marked`, only its place suggests that the text is a label. `holder` is its table or its `dl`."""

    text: str
    spec: Spec
    is_marked: bool
    holder: Element | None = None


def labels_in(scope: Element) -> Iterator[Label]:
    for element in page_parts.content_elements(scope):
        for label in _labels_at(element):
            if len(label.text.split()) <= _MAX_WORDS and not page_parts.is_boilerplate(element, scope):
                yield label


def has_header(table: Element) -> bool:
    """Whether the table's values are named by the cells above them."""
    first = next((row for row in table.iter("tr") if text_of(row)), None)
    if first is None or len(page_parts.children(first)) < 2:
        return False
    return page_parts.parent_of(first).tag == "thead" or all(cell.tag == "th" for cell in page_parts.children(first))


def has_labels_above(table: Element) -> bool:
    """Whether rows of labels and rows of values take turns, as in a description list that is laid out in columns."""
    tags = [{cell.tag for cell in page_parts.children(row)} for row in table.iter("tr") if text_of(row)]
    return bool(tags) and table.find("thead") is None and tags == [{"th"}, {"td"}] * (len(tags) // 2)


def _labels_at(element: Element) -> Iterator[Label]:
    runs = [run.strip() for run in (element.text, *(child.tail for child in element)) if run and run.strip()]
    if not runs:
        return
    around = [element, *islice(element.iterancestors(), 2)]
    # A label is often wrapped in a `span` or two.
    wrappers = [node for node in around if len(runs[0]) < 40 and text_of(node) == " ".join(runs[0].split())]
    cell = next((node for node in wrappers if node.tag in ("th", "td", "dt")), None)
    text = " ".join(runs[0].split()).rstrip(":： ")
    if cell is not None and _LABEL.fullmatch(text):
        yield from _cell_label(cell, text)
    elif matches := [match for run in runs if (match := _BEFORE_COLON.match(run))]:
        yield from (Label(match[1], {"label": match[1]}, is_marked=True) for match in matches)
    elif wrappers and _LABEL.fullmatch(text) and _is_plain_text(around):
        outer = wrappers[-1]
        siblings = [node for node in page_parts.parent_of(outer).iterchildren("*") if text_of(node)]
        if siblings[:1] == [outer] and len(siblings) + bool((outer.tail or "").strip()) == 2:
            is_marked = any(node.tag == "label" or _LABEL_CLASS.search(node.get("class", "")) for node in wrappers)
            # A heading stands before a whole block, and a label before one value.
            if is_marked or sum(bool(page_parts.own_text(node)) for node in siblings[-1].iter("*")) <= 2:
                yield Label(text, {"label": text}, is_marked)


def _is_plain_text(around: list[Element]) -> bool:
    """Whether the text is not that of a link, a button or a tab."""
    return not any(node.tag in ("a", "button") or node.get("role") in ("tab", "button") for node in around)


def _cell_label(cell: Element, text: str) -> Iterator[Label]:
    holder = next(cell.iterancestors("table", "dl"), None)
    if holder is None:
        return
    position = len(list(cell.itersiblings("*", preceding=True)))
    if cell.tag == "dt":
        yield Label(text, {"label": text}, True, holder)
    elif cell.tag == "th" and has_labels_above(holder):
        path = f".//th{xpath_parts.text_predicate(cell)}/../following-sibling::tr[td][1]/td[{position + 1}]"
        yield Label(text, {"xpath": path}, is_marked=True)
    elif position % 2 == 0 and next(cell.itersiblings("*"), None) is not None and not has_header(holder):
        is_marked = cell.tag == "th" or _LABEL_CLASS.search(cell.get("class", "")) or text_of(cell)[-1] in ":："
        yield Label(text, {"label": text}, bool(is_marked), holder)
