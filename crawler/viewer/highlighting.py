"""Marking a query's terms in a tree, also where inline tags cut through a word."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from crawler import tree
from crawler.text.matching import Matcher, Span
from crawler.tree import Element
from crawler.tree.inner_text import BLOCKS, UNREAD

FIRST_HIT = "snapshot-crawler-hit"
_MARKED = "background:#ffe14d!important;color:#000!important;scroll-margin:30vh"
# A mark would show as markup in these, or not at all.
_UNMARKABLE = UNREAD | {"title", "textarea", "select", "svg", "math", "iframe"}
_MOST_MARKS = 2000
# Wider than any gap within a phrase.
_BREAK = "\n" * 8


@dataclass(frozen=True)
class _Piece:
    """The text that starts an element, or the tail that follows it. With no element, a break between blocks."""

    text: str
    element: Element | None = None
    is_tail: bool = False


def highlight(root: Element, matcher: Matcher) -> None:
    pieces = list(_pieces(root))
    spans = matcher.spans("".join(piece.text for piece in pieces))[:_MOST_MARKS]
    end = 0
    for piece in pieces:
        start, end = end, end + len(piece.text)
        first, last = bisect_right(spans, start, key=lambda span: span[1]), bisect_right(spans, (end, 0))
        if piece.element is not None and piece.text.strip() and first < last:
            _mark(piece, piece.element, [(max(a - start, 0), b - start) for a, b in spans[first:last]])
    # The view opens at the first hit that is not in a menu.
    marks = (mark for mark in root.iter("mark") if mark.get("style") == _MARKED)
    opening = next((mark for mark in marks if next(mark.iterancestors("a", "nav", "header"), None) is None), None)
    if opening is not None:
        opening.set("id", FIRST_HIT)


def _pieces(root: Element) -> Iterator[_Piece]:
    pending: list[Element | _Piece] = [root]
    while pending:
        if isinstance(node := pending.pop(), _Piece):
            yield node
        elif isinstance(node.tag, str) and (node.tag not in _UNMARKABLE or any(map(tree.is_document, node))):
            is_markable, edge = node.tag not in _UNMARKABLE, [_Piece(_BREAK)] * (node.tag in BLOCKS)
            yield from (*edge, *[_Piece(node.text or "", node)] * is_markable)
            pending += edge
            for child in reversed(node):
                pending += [*[_Piece(child.tail or "", child, is_tail=True)] * is_markable, child]


def _mark(piece: _Piece, element: Element, spans: list[Span]) -> None:
    text, before = piece.text, piece.text[: spans[0][0]]
    setattr(element, "tail" if piece.is_tail else "text", None)
    for start, end in reversed(spans):
        mark = element.makeelement("mark", {"style": _MARKED})
        mark.text, mark.tail, text = text[start:end], text[end:], text[:start]
        element.addnext(mark) if piece.is_tail else element.insert(0, mark)
    setattr(element, "tail" if piece.is_tail else "text", before)
