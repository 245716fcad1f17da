"""Icons from an SVG sprite, copied into the page: from disk, a browser refuses `<use>` of another file."""

import re
from functools import lru_cache

from lxml import etree

from crawler.tree import Element, xml_name

_REFERENCE = re.compile(r"""(url\(\s*["']?#|^#)([^\s"')]+)""")


@lru_cache(maxsize=8)
def _parsed(sprite: bytes) -> tuple[dict[str, Element], list[Element]]:
    try:
        root = etree.fromstring(sprite, etree.XMLParser(resolve_entities=False, recover=True, huge_tree=True))
    except etree.XMLSyntaxError:
        root = None
    elements = [] if root is None else list(root.iter("{*}*"))
    by_id = {element.get("id", ""): element for element in reversed(elements)}
    return by_id | {"": elements[0]} if elements else {}, [one for one in elements if _name(one.tag) == "style"]


def _name(name: object) -> str:
    return xml_name(str(name).rpartition("}")[2])


def icon(sprite: bytes, name: str, prefix: str) -> Element | None:
    """A `defs` that holds the element called `name`, and all that it refers to, with `prefix` on their ids."""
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
        twin = etree.SubElement(parent, _name(source.tag))
        for key, value in source.items():
            twin.set(_name(key), _REFERENCE.sub(rename, value) if "url(" in value or key.endswith("href") else value)
        if "id" in source.attrib or source is by_id[""]:
            twin.set("id", prefix + (source.get("id", "") if name or source is not by_id[""] else ""))
        copied.add(source)
        twin.text = _REFERENCE.sub(rename, source.text or "")
        for child in source.iterchildren("{*}*"):
            copy(child, twin)

    for style in styles:
        copy(style, definitions)
    for wanted_id in wanted:
        if by_id[wanted_id] not in copied:
            copy(by_id[wanted_id], definitions)
    return definitions
