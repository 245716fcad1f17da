"""Finds the list that an element is in."""

from crawler.config import Rule
from crawler.rules import PageView
from crawler.rules.fields import alternatives
from crawler.rules.suggest import main_list, stable_selectors
from crawler.tree import Element, text_of


def item_around(element: Element, items: list[Element]) -> Element | None:
    known = set(items)
    return next((node for node in (element, *element.iterancestors()) if node in known), None)


def element_items(rule: Rule, root: Element, page: PageView) -> list[Element]:
    """Return the matches of the rule's `each` under `root`, unless they are JSON values."""
    if rule.each is None or rule.each.json_:
        return []
    matches = next(filter(None, alternatives(rule.each.model_copy(update={"all": True}), root, page)), [])
    return [item for item in matches if isinstance(item, Element)]


def main_items_around(element: Element) -> list[Element]:
    """Return the items of the page's main list, if the element is in one of them."""
    items = main_list.repeating_items(element.getroottree().getroot())
    return items if item_around(element, items) is not None else []


def similar_siblings(element: Element) -> list[Element]:
    """Return the element and those beside it that have its tag, its role and its first class."""
    parent = element.getparent()
    if parent is None:
        return [element]

    def kind(node: Element) -> object:
        return node.tag, node.get("role"), stable_selectors.meaningful_classes(node)[:1]

    return [
        node for node in parent.iterchildren("*") if node is element or (kind(node) == kind(element) and text_of(node))
    ]


def items_holding(first: Element, second: Element) -> list[Element]:
    """Return the items of the list in which these two elements are the same part of two items."""
    for one, other in zip((first, *first.iterancestors()), (second, *second.iterancestors()), strict=False):
        if one is not other and one.getparent() is other.getparent():
            return stable_selectors.similar_elements(one, other)
    return []
