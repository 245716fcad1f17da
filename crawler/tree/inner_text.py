"""The text of an element, in the order that a reader meets it."""

from crawler.tree.nodes import SHADOW, Element

# fmt: off
UNREAD = frozenset({"script", "style", "noscript", "template", "head", "noframes"})
BLOCKS = frozenset({
    "address", "article", "aside", "blockquote", "body", "br", "caption", "dd", "details", "dialog", "div",
    "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6",
    "header", "hr", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "td",
    "th", "tr", "ul",
})
# fmt: on
_BREAK = "\x00"  # No tree can hold this character.


def text_of(element: Element) -> str:
    """All text on one line. Blocks are kept apart, and inline elements are not."""
    if len(element) == 0:
        return " ".join((element.text or "").split())
    return " ".join(_raw_text(element).replace(_BREAK, " ").split())


def lines_of(element: Element) -> list[str]:
    """The text of each block."""
    return [line for block in _raw_text(element).split(_BREAK) if (line := " ".join(block.split()))]


def _raw_text(element: Element) -> str:
    pieces: list[str] = []
    pending = shown_in(element)[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif isinstance(tag := node.tag, str) and tag not in UNREAD:
            if tag in BLOCKS:
                pieces.append(_BREAK)
                pending.append(_BREAK)
            pending.extend(reversed(shown_in(node)))
    return "".join(pieces)


def shown_in(element: Element) -> list[Element | str]:
    """Children as rendered: a shadow root stands for its host's children, which fill its slots."""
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
    shadow = next(slot.iterancestors(SHADOW), None)
    if shadow is None or (host := shadow.getparent()) is None:
        return []
    name = slot.get("name", "")
    return [
        node
        for node in _children(host)
        if node is not shadow and ("" if isinstance(node, str) else node.get("slot") or "") == name
    ]
