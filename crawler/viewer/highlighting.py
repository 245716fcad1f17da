"""Wrapping a query's terms in <mark> elements, even where an inline tag splits a word."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from lxml import etree

from crawler import tree
from crawler.text.matching import Matcher, Span
from crawler.tree import Element
from crawler.tree.inner_text import BLOCK_TAGS, INVISIBLE_TAGS

FIRST_HIT = "snapshot-crawler-hit"
# `all:unset` keeps the site's own style sheets away from our elements.
_WRAPPER_STYLE = "all:unset!important"
_MARK_STYLE = (
    f"{_WRAPPER_STYLE};background:#ffe14d!important;color:#000!important;-webkit-text-fill-color:#000!important;"
    "scroll-margin:30vh!important"
)
# Inside these elements, a <mark> would be shown as literal text or not at all.
_UNMARKABLE = INVISIBLE_TAGS | {"title", "textarea", "select", "option", "svg", "text", "math", "iframe"}
_MAX_HITS = 2000
# This goes between blocks. It is longer than any gap allowed inside a phrase, so no phrase matches across blocks.
_BLOCK_BREAK = "\n" * 8


@dataclass(frozen=True)
class _Piece:
    """An element's leading text, or the tail that follows it. A piece with no element is a break between blocks."""

    text: str
    element: Element | None = None
    is_tail: bool = False


def highlight(root: Element, matcher: Matcher, widgets: Element | None = None) -> None:
    """Mark the hits in a capture, and in what its recorded `widgets` add to it.

    For static/hits_in_page.js, each mark gets its hit's number and priority. A frame gets those of the hits inside it.
    """
    scopes = [root]
    if widgets is not None:
        scopes += widgets.iter("_insert", "_content")
    pieces = []
    for scope in scopes:
        # A comment would cut a text in two, and a flex container would then lay out each half by itself.
        etree.strip_tags(scope, etree.Comment)
        pieces += [*_pieces(scope), _Piece(_BLOCK_BREAK)]
    scores = matcher.scored_spans("".join(piece.text for piece in pieces))
    spans = sorted(sorted(scores, key=lambda span: -scores[span])[:_MAX_HITS])
    marks: list[tuple[Element, int]] = []
    end = 0
    for piece in pieces:
        start, end = end, end + len(piece.text)
        first, last = bisect_right(spans, start, key=lambda span: span[1]), bisect_right(spans, (end, 0))
        if piece.element is not None and piece.text.strip() and first < last:
            own_spans = [(max(left - start, 0), right - start) for left, right in spans[first:last]]
            marks += zip(_mark(piece, piece.element, own_spans), range(first, last), strict=True)
    priorities = {mark: _priority(mark, scores[spans[number]]) for mark, number in marks}
    for mark, number in marks:
        frames = (ancestor.getparent() for ancestor in mark.iterancestors() if tree.is_document(ancestor))
        for holder in (mark, *(frame for frame in frames if frame is not None)):
            holder.set(
                "data-snapshot-hits", f"{holder.get('data-snapshot-hits', '')} {number}:{priorities[mark]}".strip()
            )
    if priorities:
        max(priorities, key=priorities.__getitem__).set("id", FIRST_HIT)


def _priority(mark: Element, score: int) -> int:
    """A snapshot opens at the hit that has most of the query. A menu has priority 0, and a link counts less."""
    if mark.xpath("ancestor::*[self::nav or @role='navigation']"):
        return 0
    is_secondary = next(mark.iterancestors("a", "header", "footer", "aside"), None) is not None
    return 2 * score - is_secondary


def _pieces(root: Element) -> Iterator[_Piece]:
    """Yield the text of a tree in document order. It uses a stack, because a page can be too deep for recursion."""
    stack: list[Element | _Piece] = [root]
    while stack:
        node = stack.pop()
        if isinstance(node, _Piece):
            yield node
            continue
        # What a widget reveals is marked in the widget's own states, and this copy of it is not shown.
        if not isinstance(node.tag, str) or node.get("_revealed") is not None:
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


def _mark(piece: _Piece, element: Element, spans: list[Span]) -> list[Element]:
    """The whole text goes into one wrapper. Without it, a flex or grid container would make an item of each mark."""
    wrapper = element.makeelement("snapshot-text", {"style": _WRAPPER_STYLE})
    wrapper.text = piece.text[: spans[0][0]]
    next_starts = [*(start for start, _ in spans[1:]), len(piece.text)]
    for (start, end), next_start in zip(spans, next_starts, strict=True):
        mark = etree.SubElement(wrapper, "mark", style=_MARK_STYLE)
        mark.text, mark.tail = piece.text[start:end], piece.text[end:next_start]
    if piece.is_tail:
        element.tail = None
        element.addnext(wrapper)
    else:
        element.text = None
        element.insert(0, wrapper)
    return list(wrapper)
