"""Parses served XHTML as a browser would, into the same XML that a capture from the browser has.

The HTML parser cannot read it: after `<script src="a.js"/>` or `<title/>`, it takes the rest of the page for text.
"""

import re
from collections.abc import Callable
from html.entities import html5

from lxml import etree

from crawler.tree.nodes import Element, serialise, xml_name
from crawler.tree.parsing import TooDeep

_XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"
_CDATA_OR_ENTITY = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(\w+;)", re.DOTALL)


def to_xml(
    text: str, url: str, charset: str, resolve: Callable[[str, str], str | None], max_depth: int
) -> bytes | None:
    """Do what `parsing.to_xml` does for HTML. Return None if the text is not a well-formed `html` document."""
    parser = etree.XMLParser(encoding="utf-8", huge_tree=True, resolve_entities=False, remove_pis=True)
    try:
        source = etree.fromstring(_CDATA_OR_ENTITY.sub(_numeric_references, text).encode(), parser)
    except etree.XMLSyntaxError:
        return None
    etree.strip_elements(source, etree.Entity, with_tail=False)
    root = _copy(source, max_depth)
    if root.tag != "html":
        return None
    base = root.find(".//base[@href]")
    base_url = resolve(base.get("href", ""), url) if base is not None else None
    title = " ".join(root.findtext("*/title", "").split())
    root.attrib.update({"_url": url, "_base": base_url or url, "_charset": charset, "_title": title})
    if doctype := source.getroottree().docinfo.doctype:
        root.set("_doctype", doctype)
    return serialise(root)


def _numeric_references(match: re.Match[str]) -> str:
    """Browsers know HTML's entities, such as `&nbsp;`, without loading the DTD that defines them."""
    if match[1] not in html5:
        return match[0]
    return "".join(f"&#{ord(character)};" for character in html5[match[1]])


def _copy(source: Element, max_depth: int) -> Element:
    root = _copy_element(source)
    pending = [(source, root, 0)]
    while pending:
        original, copy, depth = pending.pop()
        if depth > max_depth:
            raise TooDeep
        # As in HTML, the content of a template is not part of the page.
        if copy.tag == "template":
            continue
        copy.text = original.text
        for child in original:
            child_copy: Element
            if isinstance(child, etree._Comment):
                child_copy = etree.Comment((child.text or "").replace("-", "- "))
            else:
                child_copy = _copy_element(child)
                pending.append((child, child_copy, depth + 1))
            child_copy.tail = child.tail
            copy.append(child_copy)
    return root


def _copy_element(source: Element) -> Element:
    """Copy the name and the attributes. The tree has no namespaces, so an attribute's prefix joins its name."""
    copy = etree.Element(xml_name(etree.QName(source).localname))
    for key, value in source.items():
        name = etree.QName(key)
        prefix = ""
        if name.namespace == _XML_NAMESPACE:
            prefix = "xml:"
        elif name.namespace:
            prefix = next(f"{short}:" for short, long in source.nsmap.items() if short and long == name.namespace)
        copy.set(xml_name(prefix + name.localname), value)
    if copy.get("type") == "password":
        # A password is never stored.
        copy.attrib.pop("value", None)
    return copy
