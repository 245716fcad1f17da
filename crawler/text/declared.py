"""What a page declares about itself for programs, in `meta` elements and in JSON-LD."""

import html
import json
from collections import deque
from collections.abc import Iterator
from typing import Any

from crawler import tree
from crawler.tree import Element

# Only the items under these keys describe the page. Those under other keys are works that it mentions.
_MAIN_KEYS = ("@graph", "mainEntity", "mainEntityOfPage")
_WORK_TYPES = ("Article", "Posting", "Question", "Recipe", "Report", "HowTo", "Review", "Blog")


class Declarations:
    """The declarations of a page. Those of its frames are left out."""

    def __init__(self, root: Element) -> None:
        self._meta: dict[str, list[str]] = {}
        scripts = []
        for element in root.iter("meta", "script"):
            if element.tag == "script":
                if "ld+json" in element.get("type", "").lower() and tree.document_of(element) is root:
                    scripts.append(element.text or "")
            elif (content := _cleaned(element.get("content"))) and tree.document_of(element) is root:
                for name in {element.get(attribute) for attribute in ("name", "property", "http-equiv")}:
                    if name:
                        self._meta.setdefault(name.lower(), []).append(content)
        items = [item for script in scripts for item in _items(script)]
        self._items_by_id = {item["@id"]: item for item in items if isinstance(item.get("@id"), str) and "name" in item}
        self._works = [item for item in items if any(kind in str(item.get("@type")) for kind in _WORK_TYPES)]
        self._pages = [item for item in items if "Page" in str(item.get("@type"))]

    def meta(self, *names: str) -> list[str]:
        """Return the content of the `meta` elements with these names, in the order of the names."""
        return [content for name in names for content in self._meta.get(name, ())]

    def of_work(self, key: str) -> list[str]:
        """Return the values of a JSON-LD property of the article, post or question on the page."""
        return self._first_values(self._works, key)

    def of_page(self, key: str) -> list[str]:
        """Return the values of a JSON-LD property of the web page itself."""
        return self._first_values(self._pages, key)

    def _first_values(self, items: list[dict[str, Any]], key: str) -> list[str]:
        for item in items:
            if values := [text for value in _as_list(item.get(key)) if (text := self._text(value))]:
                return values
        return []

    def _text(self, value: object) -> str:
        """Return a string, or the name of an item. An item may be a reference to another item of the page."""
        if isinstance(value, dict):
            value = value.get("name") or self._items_by_id.get(str(value.get("@id")), {}).get("name")
        return _cleaned(value)


def _items(script: str) -> Iterator[dict[str, Any]]:
    try:
        pending = deque(_as_list(json.loads(script, strict=False)))
    except (ValueError, RecursionError):
        return
    while pending:
        item = pending.popleft()
        if isinstance(item, dict):
            yield item
            pending.extend(inner for key in _MAIN_KEYS for inner in _as_list(item.get(key)))


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _cleaned(value: object) -> str:
    return " ".join(tree.xml_text(html.unescape(value)).split()) if isinstance(value, str) else ""
