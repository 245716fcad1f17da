"""Recognises the items of an old list on new pages, by the texts and links that few other items have."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from crawler import tree
from crawler.rules.page import PageView
from crawler.tree import Element

# A text that more items have, such as "Add to cart", identifies none of them.
_MAX_ITEMS_PER_TEXT = 3
# One shorter text in common, such as a price, may be chance.
_MIN_LENGTH_ALONE = 8


def texts_by_element(scope: Element, page: PageView) -> Iterator[tuple[Element, str]]:
    """Yield each text and each link's URL in an element, with the element that holds it."""
    for element in scope.iter("*"):
        has_own_text = any((text or "").strip() for text in (element.text, *(child.tail for child in element)))
        if has_own_text and element.tag not in ("script", "style") and (text := tree.text_of(element)):
            yield element, text
        if (reference := element.get("href")) and (url := page.resolve(reference, element)):
            yield element, url


def texts_in(node: Any, page: PageView) -> frozenset[str]:
    """`node` is an element or a JSON value."""
    if isinstance(node, Element):
        return frozenset(text for _, text in texts_by_element(node, page))
    if isinstance(node, dict | list):
        values = node.values() if isinstance(node, dict) else node
        return frozenset(text for value in values for text in texts_in(value, page))
    return frozenset([str(node)])


class ItemIndex:
    """An item is its set of texts. It is recognised on any page, because items move from page to page."""

    def __init__(self) -> None:
        self._items: dict[str, set[frozenset[str]]] = defaultdict(set)

    def add(self, item: frozenset[str]) -> None:
        for text in item:
            self._items[text].add(item)

    def items_with(self, text: str) -> set[frozenset[str]]:
        items = self._items.get(text, set())
        return items if len(items) <= _MAX_ITEMS_PER_TEXT else set()

    def items_in(self, texts: frozenset[str]) -> set[frozenset[str]]:
        """Return the old items that can be recognised among these texts."""
        shared = Counter(item for text in texts for item in self.items_with(text))
        return {item for item, count in shared.items() if count > 1 or self._is_enough_alone(item, texts)}

    def _is_enough_alone(self, item: frozenset[str], texts: frozenset[str]) -> bool:
        rare = [text for text in item if self.items_with(text)]
        return len(rare) <= 2 or any(len(text) >= _MIN_LENGTH_ALONE for text in rare if text in texts)

    def match(self, texts: frozenset[str]) -> frozenset[str] | None:
        """Return the old item that a new item with these texts is, or None if it is new."""

        def overlap(item: frozenset[str]) -> tuple[float, list[str]]:
            return sum(1 / len(self._items[text]) for text in item & texts), sorted(item)

        return max(self.items_in(texts), key=overlap, default=None)
