"""Where an item of a list leads: to a URL built from its fields, to what a click on it opened, or to its own link."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from crawler import tree, urls
from crawler.config import Rule
from crawler.config.rules import Follow
from crawler.model import Link
from crawler.rules.element_links import apply_rewrite, element_links, link_to, selected_links
from crawler.rules.items import DIALOG_PREFIX, Item, fill_template, read_items
from crawler.rules.page import PageView
from crawler.tree import Element
from crawler.tree.inner_text import HEADING_TAGS


def built_link(follow: Follow, item: Item, page: PageView) -> Link | None:
    """Return the link that `follow.url` builds for an item, or None if the item lacks a value for it."""
    reference = fill_template(follow.url or "", item, page)
    return link_to(page, reference, page.root, "") if reference else None


def detail_links(rule: Rule, page: PageView) -> list[Link | None]:
    """Return the link to the detail page of each of the rule's items. An item that opened a dialog has none."""
    key = ("detail_links", rule.name)
    if key not in page.cache:
        page.cache[key] = list(_detail_links(rule, page))
    links: list[Link | None] = page.cache[key]
    return links


def _detail_links(rule: Rule, page: PageView) -> Iterator[Link | None]:
    items, links = read_items(rule, page), element_links(page)
    if follow := rule.detail and rule.detail.follow:
        for item in items:
            link = None
            if follow.url:
                link = built_link(follow, item, page)
            elif item.element is not None:
                link = next((found for _, found in selected_links(follow, page, item.element)), None)
            yield link and apply_rewrite(follow, link)
        return
    # If clicks opened the details of some items, the links in the others lead to something else.
    was_clicked = any(item.clicked for item in items)
    own_links = [{} if was_clicked else _own_links(item.element, page) for item in items]
    # Items are built alike, so the link is taken from the place where most of them have their main link.
    places = Counter(next(iter(own)) for own in own_links if own)
    for item, own in zip(items, own_links, strict=True):
        if opened := [links[element] for element in item.clicked if _opens_page(element, links)]:
            yield opened[0]
        elif own:
            yield own[max(own, key=lambda place: places[place])]
        else:
            yield None


def _opens_page(element: Element, links: dict[Element, Link]) -> bool:
    return element in links and not element.get("_opens", "").startswith(DIALOG_PREFIX)


def _own_links(node: Element | None, page: PageView) -> dict[tuple[Any, ...], Link]:
    """Return the links in or around an item by their place in it. The one most likely to be its main link is first."""
    if node is None:
        return {}
    links, own_url = element_links(page), urls.split_anchor(page.fetched.final_url)[0]
    found = {
        element: link
        for element in (*node.iter("a"), *node.iterancestors("a"))
        if (link := links.get(element)) and not link.reason and link.target != own_url
    }
    repeats = Counter(link.target for link in found.values())

    def rank(element: Element) -> tuple[bool, int, int]:
        in_heading = any(True for _ in (*element.iter(*HEADING_TAGS), *element.iterancestors(*HEADING_TAGS)))
        return in_heading, repeats[found[element].target], len(tree.text_of(element))

    return {_place(element, node): found[element] for element in sorted(found, key=rank, reverse=True)}


def _place(element: Element, item: Element) -> tuple[Any, ...]:
    """Return the path from a link up to its item: each tag, with the number of earlier siblings that have that tag."""
    path = [element, *element.iterancestors()]
    if item not in path:
        return ()
    return tuple(
        (node.tag, len(list(node.itersiblings(str(node.tag), preceding=True)))) for node in path[: path.index(item)]
    )
