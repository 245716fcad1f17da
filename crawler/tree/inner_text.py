"""The text of an element, in the order in which a browser shows it."""

from lxml import etree

from crawler.tree.nodes import SHADOW, Element

# fmt: off
# A browser does not show the text inside these elements.
INVISIBLE_TAGS = frozenset({"script", "style", "noscript", "template", "head", "noframes"})
BLOCK_TAGS = frozenset({
    "address", "article", "aside", "blockquote", "body", "br", "caption", "dd", "details", "dialog", "div",
    "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6",
    "header", "hr", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "td",
    "th", "tr", "ul",
})
# fmt: on
HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
STRUCK_TAGS = ("del", "s", "strike")
_BREAK = "\x00"  # No tree can hold this character.


def text_of(element: Element) -> str:
    """Return all the text on one line. A space separates block elements, but not inline elements."""
    if len(element) == 0:
        return " ".join((element.text or "").split())
    return " ".join(_raw_text(element).replace(_BREAK, " ").split())


def lines_of(element: Element) -> list[str]:
    """Return the text of each block element as one line."""
    return [line for block in _raw_text(element, _holders(element)).split(_BREAK) if (line := " ".join(block.split()))]


def _holders(element: Element) -> set[Element] | None:
    """Return the elements that hold more than inline text, or None if a slot may move text around.

    lxml gives the text of any other element in one call. Finding them pays only for a large tree.
    """
    if next(element.iter("slot"), None) is not None:
        return None
    holders: set[Element] = set()
    for node in element.iter(*BLOCK_TAGS, *INVISIBLE_TAGS, SHADOW):
        parent = node.getparent()
        while parent is not None and parent not in holders:
            holders.add(parent)
            parent = parent.getparent()
    return holders


def _raw_text(element: Element, holders: set[Element] | None = None) -> str:
    pieces: list[str] = []
    pending = rendered_children(element)[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif isinstance(tag := node.tag, str) and tag not in INVISIBLE_TAGS:
            if tag in BLOCK_TAGS:
                pieces.append(_BREAK)
                pending.append(_BREAK)
            if len(node) == 0 and tag != "slot":
                pieces.append(node.text or "")
            elif holders is not None and node not in holders:
                pieces.append(etree.tostring(node, method="text", encoding="unicode", with_tail=False))
            else:
                pending += rendered_children(node)[::-1]
    return "".join(pieces)


def rendered_children(element: Element) -> list[Element | str]:
    """Return the children and the text as they are rendered.

    A shadow root replaces the children of its host, and those children appear in its slots.
    """
    if len(element) and element[-1].tag == SHADOW:
        return _children(element[-1])
    if element.tag == "slot" and (assigned := _assigned_to(element)):
        return assigned
    return _children(element)


def _children(element: Element) -> list[Element | str]:
    nodes: list[Element | str] = [element.text] if element.text else []
    for child in element:
        nodes.append(child)
        if child.tail:
            nodes.append(child.tail)
    return nodes


def _assigned_to(slot: Element) -> list[Element | str]:
    """Return the children of the shadow host that appear in this slot."""
    shadow = next(slot.iterancestors(SHADOW), None)
    if shadow is None or (host := shadow.getparent()) is None:
        return []
    name = slot.get("name", "")
    return [
        node
        for node in _children(host)
        if node is not shadow and ("" if isinstance(node, str) else node.get("slot") or "") == name
    ]
