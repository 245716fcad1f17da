"""How the names and nodes of a DOM are stored as XML. Names that start with `_` are the crawler's, never the page's."""

import re
from functools import lru_cache
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element
SHADOW = "_shadow"
_CHUNK_BYTES = 1024

_NOT_IN_A_NAME = re.compile(r"^[^a-z]|^x(?=mlns$)|[^a-z0-9_.-]")
_ESCAPED = re.compile(r"U([0-9A-F]{6})")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def parse(xml: bytes) -> Element:
    # Without huge_tree, libxml2 refuses deep nesting and long attributes.
    return etree.fromstring(xml, etree.XMLParser(huge_tree=True, resolve_entities=False, collect_ids=False))


def root_attributes(xml: bytes) -> dict[str, str]:
    """Return the attributes of the root element, without parsing the rest."""
    parser = etree.XMLPullParser(["start"], huge_tree=True, resolve_entities=False, collect_ids=False)
    for start in range(0, len(xml), _CHUNK_BYTES):
        parser.feed(xml[start : start + _CHUNK_BYTES])
        for _, root in parser.read_events():
            return dict(root.items())
    return dict(parser.close().items())


def serialise(root: Element) -> bytes:
    return etree.tostring(root, encoding="utf-8")


@lru_cache(maxsize=4096)
def xml_name(name: str) -> str:
    """Escape a tag or attribute name for XML: `@click` becomes `U000040click`.

    Names are made lower case first, so a capital U always starts an escape.
    """
    return _NOT_IN_A_NAME.sub(lambda match: f"U{ord(match[0]):06X}", name.lower())


@lru_cache(maxsize=4096)
def real_name(name: str) -> str:
    """Undo the escapes of `xml_name`."""
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), name)


def xml_text(text: str) -> str:
    """Replace the characters that XML does not allow."""
    return _NOT_IN_XML.sub(lambda match: " " if match[0] == "\f" else "\ufffd", text)


def is_document(element: Element) -> bool:
    """Whether this is the root element of the page or of one of its frames."""
    return element.get("_url") is not None


def hides_itself(element: Element) -> bool:
    """Whether the element's `hidden` or `style` attribute hides it. A capture does not say what style sheets hide."""
    style = element.get("style")
    return element.get("hidden") is not None or bool(style and _HIDDEN_STYLE.search(style))


def media_source(element: Element) -> str | None:
    """Return the address that a video or audio element plays, as it is written."""
    addresses = [element.get("_src"), element.get("src"), *(child.get("src") for child in element.findall("source"))]
    return next((address.strip() for address in addresses if address and address.strip()), None)


def document_of(element: Element) -> Element:
    """Return the root element of the page or the frame that holds this element."""
    while not is_document(element) and (parent := element.getparent()) is not None:
        element = parent
    return element
