"""HTML as it was served, parsed as a browser would, into the same XML that a capture gives."""

from collections.abc import Callable
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler.tree.markup import escape_text
from crawler.tree.nodes import SHADOW, xml_name, xml_text


class TooDeep(Exception):
    """Elements nest deeper than the limit."""


def to_xml(html: str, url: str, charset: str, resolve: Callable[[str, str], str | None], deepest: int) -> bytes:
    parser = LexborHTMLParser(html)
    root, base, title = parser.root, parser.css_first("base[href]"), parser.css_first("head > title, body > title")
    assert root is not None
    ours = {
        "_url": url,
        "_base": (base and resolve(base.attributes["href"] or "", url)) or url,
        "_charset": charset,
        "_title": " ".join(title.text().split()) if title else "",
    }
    before = root.prev
    while before is not None and before.tag != "-doctype":
        before = before.prev
    if before is not None:
        ours["_doctype"] = before.html or ""
    pieces = [
        f"<html{_attributes(root)}",
        *(f' {key}="{_quoted(value)}"' for key, value in ours.items()),
        ">",
    ]
    _write_children(root, pieces, deepest)
    return xml_text("".join(pieces) + "</html>").encode()


def _quoted(value: str) -> str:
    return escape_text(value).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")


def _attributes(node: LexborNode) -> str:
    attributes = node.attributes
    return _spelled(tuple(attributes.items())) if attributes else ""


@lru_cache(maxsize=2048)
def _spelled(pairs: tuple[tuple[str, str | None], ...]) -> str:
    attributes = {xml_name(name): value or "" for name, value in pairs}
    if attributes.get("type") == "password":
        attributes.pop("value", None)
    return "".join([f' {name}="{_quoted(value)}"' for name, value in attributes.items()])


def _write_children(parent: LexborNode, pieces: list[str], deepest: int) -> None:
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
            host, end = open_elements.pop()
            open_elements.append((host, _shadow_root(node, deepest - len(open_elements)) + end))
        elif tag[0] != "-":
            name = xml_name(tag)
            pieces.append(f"<{name}{_attributes(node)}>")
            open_elements.append((node, f"</{name}>"))
            if len(open_elements) > deepest:
                raise TooDeep
            node = node.first_child
            continue
        node = node.next


def _shadow_root(template: LexborNode, deepest: int) -> str:
    inner = LexborHTMLParser(f"<body>{(template.html or '').partition('>')[2].removesuffix('</template>')}")
    pieces = [f"<{SHADOW}>"]
    if inner.body is not None:
        _write_children(inner.body, pieces, min(deepest, 200))
    return "".join(pieces) + f"</{SHADOW}>"
