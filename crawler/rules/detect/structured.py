"""Reads the schema.org items of a page, from JSON-LD, microdata and RDFa, into one form."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crawler import tree
from crawler.rules.detect.lenient_json import lenient_json
from crawler.rules.page import PageView
from crawler.tree import Element

# An item under one of these properties is mentioned by the page, and is not what the page is about.
_MENTIONS = {"itemlistelement", "isrelatedto", "issimilarto", "isaccessoryorsparepartfor", "itemreviewed", "mentions"}
_MAX_DEPTH = 40


@dataclass(frozen=True, eq=False)
class SchemaItem:
    """The names of the properties are in lower case, because sites often get their case wrong."""

    properties: dict[str, list[Any]]
    source: str
    element: Element | None = None
    is_mention: bool = False

    def is_a(self, *kinds: str) -> bool:
        return any(local_name(kind) in kinds for kind in self.texts("@type"))

    def items(self, name: str) -> list["SchemaItem"]:
        return [value for value in self.properties.get(name, ()) if isinstance(value, SchemaItem)]

    def values(self, name: str) -> list[Any]:
        return [value for value in self.properties.get(name, ()) if not isinstance(value, SchemaItem)]

    def texts(self, name: str) -> list[str]:
        return [text for value in self.values(name) if (text := clean_text(value))]

    def text(self, *names: str, inner: tuple[str, ...] = ("name",)) -> str | None:
        """Return the first of these properties. If it is an item, return the first of its `inner` properties."""
        for name in names:
            nested = [text for item in self.items(name) for key in inner for text in item.texts(key)]
            if texts := self.texts(name) + nested:
                return texts[0]
        return None


def local_name(name: str) -> str:
    """Turn `https://schema.org/InStock` into `instock`."""
    return re.split("[/:#]", name.strip().rstrip("/"))[-1].lower()


def clean_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    text = re.sub(r"</?[a-zA-Z][^<>]*>", " ", html.unescape(html.unescape(str(value))))
    text = " ".join(tree.xml_text(text).split())
    return "" if text.lower() in ("null", "none", "undefined", "n/a") else text


def schema_items(page: PageView) -> list[SchemaItem]:
    """Return all items at any depth, except those of frames."""
    items: list[SchemaItem] = []
    for script in page.root.iter("script"):
        if "ld+json" in script.get("type", "").lower() and page.document_of(script) is page.root:
            for value in lenient_json(script.text or ""):
                _add_linked_data(value, items, is_mention=False, depth=0)
    _resolve_references(items)
    return items + _microdata(page)


def _add_linked_data(value: Any, items: list[SchemaItem], *, is_mention: bool, depth: int) -> list[Any]:
    """Append the items in a JSON value to `items`, and return what the value holds at its top."""
    if depth > _MAX_DEPTH:
        return []
    if isinstance(value, list):
        return [v for inner in value for v in _add_linked_data(inner, items, is_mention=is_mention, depth=depth + 1)]
    if not isinstance(value, dict):
        return [value]
    if "@value" in value:
        return [value["@value"]]
    item = SchemaItem({}, "JSON-LD", is_mention=is_mention)
    items.append(item)
    for key, inner in value.items():
        name = local_name(key)
        is_inner_mention = is_mention or name in _MENTIONS
        item.properties[name] = _add_linked_data(inner, items, is_mention=is_inner_mention, depth=depth + 1)
    return [item]


def _resolve_references(items: list[SchemaItem]) -> None:
    by_id = {item.text("@id"): item for item in items if item.texts("@id") and len(item.properties) > 2}
    for item in items:
        for values in item.properties.values():
            for position, value in enumerate(values):
                if isinstance(value, SchemaItem) and len(value.properties) <= 2:
                    values[position] = by_id.get(value.text("@id"), value)


def _microdata(page: PageView) -> list[SchemaItem]:
    """Properties that are outside any item are collected in one that has no type, because sites often forget it."""
    outside = SchemaItem({}, "microdata")
    by_element: dict[Element, SchemaItem] = {}
    for element in _annotated(page):
        owner = next((by_element[holder] for holder in element.iterancestors() if holder in by_element), outside)
        names = [local_name(name) for name in (element.get("itemprop") or element.get("property") or "").split()]
        kinds = element.get("itemtype") or element.get("typeof")
        value: SchemaItem | str
        if kinds or element.get("itemscope") is not None:
            is_mention = owner.is_mention or not _MENTIONS.isdisjoint(names)
            value = by_element[element] = SchemaItem({"@type": (kinds or "").split()}, "microdata", element, is_mention)
        elif element.get("itemprop") is None and (owner.element is None or owner.element.get("typeof") is None):
            continue
        else:
            value = _property_value(element)
        for name in names:
            owner.properties.setdefault(name, []).append(value)
    return [*by_element.values(), outside]


def _annotated(page: PageView) -> Iterator[Element]:
    for element in page.root.iter("*"):
        is_annotated = not {"itemprop", "itemtype", "itemscope", "typeof", "property"}.isdisjoint(element.keys())
        if is_annotated and page.document_of(element) is page.root:
            yield element


def _property_value(element: Element) -> str:
    names = ["content", "src", "value"]
    if element.tag == "link" or element.get("itemprop") in ("url", "image", "item", "availability"):
        names.append("href")
    return next((value for name in names if (value := element.get(name))), None) or tree.text_of(element)
