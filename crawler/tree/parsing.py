"""Parses served HTML as a browser would, into the same XML that a capture from the browser has."""

from collections.abc import Callable
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler.tree.markup import escape_text
from crawler.tree.nodes import SHADOW, xml_name, xml_text


class TooDeep(Exception):
    """The elements are nested deeper than the limit allows."""


def to_xml(html: str, url: str, charset: str, resolve: Callable[[str, str], str | None], max_depth: int) -> bytes:
    """Return the tree as XML. `resolve(reference, base)` makes a URL absolute. Raise TooDeep beyond `max_depth`."""
    parser = LexborHTMLParser(html)
    root, base, title = parser.root, parser.css_first("base[href]"), parser.css_first("head > title, body > title")
    assert root is not None
    base_url = resolve(base.attributes["href"] or "", url) if base else None
    metadata = {
        "_url": url,
        "_base": base_url or url,
        "_charset": charset,
        "_title": " ".join(title.text().split()) if title else "",
    }
    doctype = root.prev
    while doctype is not None and doctype.tag != "-doctype":
        doctype = doctype.prev
    if doctype is not None:
        metadata["_doctype"] = doctype.html or ""
    pieces = [
        f"<html{_attributes(root)}",
        *(f' {key}="{_quoted(value)}"' for key, value in metadata.items()),
        ">",
    ]
    _write_children(root, pieces, max_depth)
    return xml_text("".join(pieces) + "</html>").encode()


def _quoted(value: str) -> str:
    return escape_text(value).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")


def _attributes(node: LexborNode) -> str:
    attributes = node.attributes
    return _attributes_xml(tuple(attributes.items())) if attributes else ""


@lru_cache(maxsize=2048)
def _attributes_xml(pairs: tuple[tuple[str, str | None], ...]) -> str:
    attributes = {xml_name(name): value or "" for name, value in pairs}
    if attributes.get("type") == "password":
        # A password is never stored.
        attributes.pop("value", None)
    return "".join([f' {name}="{_quoted(value)}"' for name, value in attributes.items()])


def _write_children(parent: LexborNode, pieces: list[str], max_depth: int) -> None:
    node = parent.first_child
    open_elements: list[tuple[LexborNode, str]] = []
    while node is not None or open_elements:
        if node is None:
            node, end = open_elements.pop()
            pieces.append(end)
        elif (tag := node.tag or "-") == "-text":
            pieces.append(escape_text(node.text_content or ""))
        elif tag == "-comment":
            pieces.append(f"<!--{(node.html or '')[4:-3].replace('-', '- ')}-->")
        elif tag == "template" and "shadowrootmode" in node.attributes and open_elements:
            # The tree keeps a shadow root as the last child of its host, so it is written with the host's end tag.
            host, end = open_elements.pop()
            open_elements.append((host, _shadow_root(node, max_depth - len(open_elements)) + end))
        elif tag[0] != "-":
            name = xml_name(tag)
            pieces.append(f"<{name}{_attributes(node)}>")
            open_elements.append((node, f"</{name}>"))
            if len(open_elements) > max_depth:
                raise TooDeep
            node = node.first_child
            continue
        node = node.next


def _shadow_root(template: LexborNode, max_depth: int) -> str:
    inner = LexborHTMLParser(f"<body>{(template.html or '').partition('>')[2].removesuffix('</template>')}")
    pieces = [f"<{SHADOW}>"]
    if inner.body is not None:
        _write_children(inner.body, pieces, min(max_depth, 200))
    return "".join(pieces) + f"</{SHADOW}>"
