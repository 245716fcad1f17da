"""Writes elements of the tree as HTML."""

from collections.abc import Iterable
from html import escape

from crawler.tree.nodes import SHADOW, Element, is_document, real_name

# fmt: off
VOID = frozenset({
    "area", "base", "basefont", "bgsound", "br", "col", "embed", "frame", "hr", "img", "input", "keygen", "link",
    "meta", "param", "source", "track", "wbr",
})
# fmt: on
_RAW_TEXT = ("script", "style", "noscript")


def escape_text(text: str) -> str:
    return escape(text, quote=False) if "&" in text or "<" in text or ">" in text else text


def start_tag(name: str, attributes: Iterable[tuple[str, str]]) -> str:
    written = [f' {key}="{escape_text(value).replace(chr(34), "&quot;")}"' for key, value in attributes]
    return f"<{name}{''.join(written)}>"


def inner_html(element: Element) -> str:
    """Return what the DOM's innerHTML would: no shadow roots, no documents of frames and none of our own attributes."""
    return _html(_content(element), with_shadow_roots=False)


def document_html(root: Element) -> str:
    """Return a whole document, with declarative shadow roots. The documents of its frames are left out."""
    return root.get("_doctype", "") + _html([root], with_shadow_roots=True)


def _html(pending: list[Element | str], *, with_shadow_roots: bool) -> str:
    pieces: list[str] = []
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif not isinstance(node.tag, str):
            pieces.append(f"<!--{node.text or ''}-->")
        elif node.tag == SHADOW:
            if with_shadow_roots:
                pending += ["</template>", *_content(node), '<template shadowrootmode="open">']
        elif not is_document(node) or node.getparent() is None:
            name = real_name(node.tag)
            pieces.append(start_tag(name, ((real_name(key), value) for key, value in node.items() if key[0] != "_")))
            if name not in VOID:
                pending += [f"</{name}>", *_content(node)]
    return "".join(pieces)


def _content(element: Element) -> list[Element | str]:
    """Return the children and the escaped text in reverse order, ready to be pushed on a stack."""
    text = element.text or ""
    nodes: list[Element | str] = [text if element.tag in _RAW_TEXT else escape(text, quote=False)]
    for child in element:
        nodes += [child, escape(child.tail or "", quote=False)]
    return nodes[::-1]
