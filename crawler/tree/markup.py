"""Spelling elements as HTML."""

from collections.abc import Iterable
from html import escape

from crawler.tree.nodes import Element, is_document, real_name

# fmt: off
VOID = frozenset({
    "area", "base", "basefont", "bgsound", "br", "col", "embed", "frame", "hr", "img", "input", "keygen", "link",
    "meta", "param", "source", "track", "wbr",
})
# fmt: on
_RAW_TEXT = ("script", "style", "noscript")


def start_tag(name: str, attributes: Iterable[tuple[str, str]]) -> str:
    spelled = [f' {key}="{escape(value, quote=False).replace(chr(34), "&quot;")}"' for key, value in attributes]
    return f"<{name}{''.join(spelled)}>"


def inner_html(element: Element) -> str:
    """As the DOM's innerHTML: without shadow roots, frames' documents or our own attributes."""
    pieces = []
    pending = _content(element)
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif not isinstance(node.tag, str):
            pieces.append(f"<!--{node.text or ''}-->")
        elif node.tag[0] != "_" and not is_document(node):
            name = real_name(node.tag)
            pieces.append(start_tag(name, ((real_name(key), value) for key, value in node.items() if key[0] != "_")))
            if name not in VOID:
                pending += [f"</{name}>", *_content(node)]
    return "".join(pieces)


def _content(element: Element) -> list[Element | str]:
    """Children and escaped text, last first."""
    text = element.text or ""
    nodes: list[Element | str] = [text if element.tag in _RAW_TEXT else escape(text, quote=False)]
    for child in element:
        nodes += [child, escape(child.tail or "", quote=False)]
    return nodes[::-1]
