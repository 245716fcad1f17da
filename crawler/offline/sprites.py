"""Copies icons from an SVG sprite into the page, because a page on disk cannot `<use>` another file."""

import re
from functools import lru_cache

from lxml import etree

from crawler.tree import Element, xml_name

_REFERENCE = re.compile(r"""(url\(\s*["']?#|^#)([^\s"')]+)""")


@lru_cache(maxsize=8)
def _parsed(sprite: bytes) -> tuple[dict[str, Element], list[Element]]:
    """Return the sprite's elements by id, with its root under the empty id, and its `style` elements."""
    try:
        root = etree.fromstring(sprite, etree.XMLParser(resolve_entities=False, recover=True, huge_tree=True))
    except etree.XMLSyntaxError:
        root = None
    if root is None:
        return {}, []
    elements = list(root.iter("{*}*"))
    by_id = {element.get("id", ""): element for element in reversed(elements)}
    by_id[""] = root
    return by_id, [element for element in elements if _name(element.tag) == "style"]


def _name(name: object) -> str:
    return xml_name(str(name).rpartition("}")[2])


def icon(sprite: bytes, name: str, prefix: str) -> Element | None:
    """Return a `defs` element with a copy of the element whose id is `name`, and of all that it refers to.

    The ids of the copies start with `prefix`.
    """
    by_id, styles = _parsed(sprite)
    if name not in by_id:
        return None
    definitions = etree.Element("defs")
    wanted, copied = [name], set()

    def rename(match: re.Match[str]) -> str:
        if match[2] not in by_id:
            return match[0]
        wanted.append(match[2])
        return match[1] + prefix + match[2]

    def copy(source: Element, parent: Element) -> None:
        clone = etree.SubElement(parent, _name(source.tag))
        for key, value in source.items():
            clone.set(_name(key), _REFERENCE.sub(rename, value) if "url(" in value or key.endswith("href") else value)
        is_root = source is by_id[""]
        if is_root and not name:
            clone.set("id", prefix)
        elif is_root or "id" in source.attrib:
            clone.set("id", prefix + source.get("id", ""))
        copied.add(source)
        clone.text = _REFERENCE.sub(rename, source.text or "")
        for child in source.iterchildren("{*}*"):
            copy(child, clone)

    for style in styles:
        copy(style, definitions)
    # Copying an element appends the ids that it refers to, so this list grows during the loop.
    for wanted_id in wanted:
        if by_id[wanted_id] not in copied:
            copy(by_id[wanted_id], definitions)
    return definitions
