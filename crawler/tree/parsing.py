"""Parses served HTML as a browser would, into the same XML that a capture from the browser has."""

import re
from collections.abc import Callable
from functools import lru_cache
from html import unescape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler.tree.markup import VOID, escape_text
from crawler.tree.nodes import SHADOW, xml_name, xml_text

_USUAL_DEPTH = 100
# The parser writes the content of these elements without escapes. That of a template is not part of the tree.
_UNESCAPED_CONTENT = ("script", "style", "xmp", "iframe", "noembed", "noframes", "plaintext", "template")
_XML_NAME = "[a-z][a-z0-9_.-]*+"
_SPECIAL_TAG = f"(?:{'|'.join([*_UNESCAPED_CONTENT, *sorted(VOID)])})[ >]"
_XML_ATTRIBUTE = f' (?!xmlns=|type="password"){_XML_NAME}="[^"<>\\n\\t]*+"'
_ATTRIBUTE = re.compile(' ([^ >][^ >=]*+)="([^"]*+)"')
_NOT_YET_XML = re.compile(
    f"<(?!/?(?!{_SPECIAL_TAG}){_XML_NAME}(?:{_XML_ATTRIBUTE})*+>)"
    "(?:!--(?P<comment>.*?)-->|/(?P<end>[^>]++)>"
    f"|(?P<tag>[a-zA-Z][^ >]*+)(?P<attributes>(?:{_ATTRIBUTE.pattern})*+)>|)",
    re.DOTALL,
)


class TooDeep(Exception):
    """The elements are nested deeper than the limit allows."""


def to_xml(html: str, url: str, charset: str, resolve: Callable[[str, str], str | None], max_depth: int) -> bytes:
    """Return the tree as XML. `resolve(reference, base)` makes a URL absolute. Raise TooDeep beyond `max_depth`."""
    # An attribute may hold a megabyte of data, so those of earlier pages are not kept.
    _attributes_xml.cache_clear()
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
    if (content := _converted_content(parser, root, max_depth)) is None:
        _write_children(root, pieces, max_depth)
    else:
        pieces += content
    return xml_text("".join(pieces) + "</html>").encode()


def _converted_content(parser: LexborHTMLParser, root: LexborNode, max_depth: int) -> list[str] | None:
    """Return what `_write_children` would write for the root, or None if the page has something unusual.

    Nearly all the HTML that the parser writes is our XML already. Changing the rest is up to twice as fast as
    visiting every node.
    """
    if parser.css_first(">".join("*" * min(max_depth, _USUAL_DEPTH))) or parser.css_first("[shadowrootmode]"):
        return None
    html = root.html or ""
    position, end = html.index(">") + 1, len(html) - len("</html>")
    unescaped = iter(parser.css(",".join(_UNESCAPED_CONTENT)))
    pieces = []
    while match := _NOT_YET_XML.search(html, position, end):
        pieces.append(html[position : match.start()].replace("&nbsp;", "\xa0"))
        position = match.end()
        if match["comment"] is not None:
            pieces.append(_comment(match["comment"]))
        elif match["tag"] in _UNESCAPED_CONTENT:
            node = next(unescaped, None)
            if node is None or not html.startswith(node_html := node.html or "", match.start()):
                return None
            pieces.append(f"<{match['tag']}{_attributes(node)}>")
            _write_children(node, pieces, max_depth)
            pieces.append(f"</{match['tag']}>")
            position = match.start() + len(node_html)
        elif match["tag"]:
            pairs = tuple((name, unescape(value)) for name, value in _ATTRIBUTE.findall(match["attributes"]))
            pieces.append(f"<{xml_name(match['tag'])}{_attributes_xml(pairs)}>")
            if match["tag"] in VOID:
                pieces.append(f"</{match['tag']}>")
        elif match["end"] and match["end"] not in VOID:
            pieces.append(f"</{xml_name(match['end'])}>")
        else:
            # This is a processing instruction, or an SVG element with the name of a void one.
            return None
    pieces.append(html[position:end].replace("&nbsp;", "\xa0"))
    return pieces if next(unescaped, None) is None else None


def _comment(text: str) -> str:
    return f"<!--{text.replace('-', '- ')}-->"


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
            pieces.append(_comment((node.html or "")[4:-3]))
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
