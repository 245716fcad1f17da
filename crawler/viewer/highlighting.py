"""Wrapping a query's terms in <mark> elements, even where an inline tag splits a word."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from crawler import tree
from crawler.text.matching import Matcher, Span
from crawler.tree import Element
from crawler.tree.inner_text import BLOCK_TAGS, INVISIBLE_TAGS

FIRST_HIT = "snapshot-crawler-hit"
_MARK_STYLE = "background:#ffe14d!important;color:#000!important;scroll-margin:30vh"
# Inside these elements, a <mark> would be shown as literal text or not at all.
_UNMARKABLE = INVISIBLE_TAGS | {"title", "textarea", "select", "svg", "math", "iframe"}
_MAX_MARKS = 2000
# This goes between blocks. It is longer than any gap allowed inside a phrase, so no phrase matches across blocks.
_BLOCK_BREAK = "\n" * 8


@dataclass(frozen=True)
class _Piece:
    """An element's leading text, or the tail that follows it. A piece with no element is a break between blocks."""

    text: str
    element: Element | None = None
    is_tail: bool = False


def highlight(root: Element, matcher: Matcher) -> None:
    pieces = list(_pieces(root))
    spans = matcher.spans("".join(piece.text for piece in pieces))[:_MAX_MARKS]
    end = 0
    for piece in pieces:
        start, end = end, end + len(piece.text)
        first, last = bisect_right(spans, start, key=lambda span: span[1]), bisect_right(spans, (end, 0))
        if piece.element is not None and piece.text.strip() and first < last:
            _mark(piece, piece.element, [(max(left - start, 0), right - start) for left, right in spans[first:last]])
    # The snapshot scrolls to the first hit that is not in a link or a menu.
    for mark in root.iter("mark"):
        if mark.get("style") == _MARK_STYLE and next(mark.iterancestors("a", "nav", "header"), None) is None:
            mark.set("id", FIRST_HIT)
            break


def _pieces(root: Element) -> Iterator[_Piece]:
    """Yield the text of a tree in document order. It uses a stack, because a page can be too deep for recursion."""
    stack: list[Element | _Piece] = [root]
    while stack:
        node = stack.pop()
        if isinstance(node, _Piece):
            yield node
            continue
        if not isinstance(node.tag, str):
            continue
        is_markable = node.tag not in _UNMARKABLE
        # A frame has no text to mark, but the document inside it does.
        if not is_markable and not any(map(tree.is_document, node)):
            continue
        if node.tag in BLOCK_TAGS:
            yield _Piece(_BLOCK_BREAK)
            stack.append(_Piece(_BLOCK_BREAK))
        if is_markable:
            yield _Piece(node.text or "", node)
        for child in reversed(node):
            if is_markable:
                stack.append(_Piece(child.tail or "", child, is_tail=True))
            stack.append(child)


def _mark(piece: _Piece, element: Element, spans: list[Span]) -> None:
    text, before = piece.text, piece.text[: spans[0][0]]
    setattr(element, "tail" if piece.is_tail else "text", None)
    for start, end in reversed(spans):
        mark = element.makeelement("mark", {"style": _MARK_STYLE})
        mark.text, mark.tail, text = text[start:end], text[end:], text[:start]
        if piece.is_tail:
            element.addnext(mark)
        else:
            element.insert(0, mark)
    setattr(element, "tail" if piece.is_tail else "text", before)
