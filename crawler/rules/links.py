"""Finds a page's links, and notes whether the page and the rules allow following them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from crawler.config import Rule
from crawler.config.rules import Follow
from crawler.errors import over_limit
from crawler.model import Link, Row
from crawler.rules.element_links import apply_rewrite, element_links, link_to, refresh_target, selected_links
from crawler.rules.fields import read_field, read_fields
from crawler.rules.item_links import built_link, detail_links
from crawler.rules.items import read_items, reads_items_from_responses
from crawler.rules.page import PageView
from crawler.tree import Element
from crawler.urls import reasons


def read_links(views: list[PageView], carried: Row | None) -> tuple[list[Link], list[str]]:
    """Return the distinct links of all captures of a page, and any warnings."""
    found: dict[tuple[str, str, str], Link] = {}
    rules_read_once: set[str] = set()
    for page in views:
        limit = page.config.limits.links_per_page
        links = [link for _, link in links_with_elements(page, carried)]
        for rule in filter(reads_items_from_responses, page.rules):
            if rule.name not in rules_read_once:
                rules_read_once.add(rule.name)
                links += [link for _, link in _links_of_items(rule, page, carried)]
        links += _links_without_elements(page)
        for link in links:
            key = (link.target, link.text, link.rel)
            if key not in found and len(found) == limit:
                return list(found.values()), [over_limit("the number of links", "links_per_page", limit)]
            if key not in found or (found[key].reason and not link.reason):
                found[key] = link
    return list(found.values()), []


def links_with_elements(page: PageView, carried: Row | None = None) -> Iterator[tuple[Element, Link]]:
    """Yield each link with its element. A link that is not to be followed has a `reason`."""
    follows = [follow for rule in page.rules for follow in rule.follow or () if not follow.url]
    restricted = _has_follow_rules(page)
    links = element_links(page)
    chosen: set[Element] = set()
    for follow in follows:
        selected = list(selected_links(follow, page, page.root))
        carry = carry_reader(follow, selected, page)
        for element, link in selected:
            chosen.add(element)
            fields = (carried or {}) | carry(element)
            yield element, _apply_nofollow(page, _apply_follow(follow, link, fields, _rank(follow, page)))
    chosen_links: set[tuple[str, str]] = set()
    for rule in page.rules:
        if not reads_items_from_responses(rule):
            for element, link in _links_of_items(rule, page, carried):
                chosen_links.add((link.target, link.text))
                yield element, link
    field_files = {response.url for response in page.fetched.responses if response.kind == "File"}
    for element, link in links.items():
        if element in chosen or (link.target, link.text) in chosen_links:
            continue
        if link.target in field_files:
            yield element, replace(link, reason=reasons.FIELD_FILE)
        elif restricted and not link.reason:
            yield element, replace(link, reason=reasons.NOT_SELECTED)
        else:
            yield element, _apply_nofollow(page, link)


def _links_of_items(rule: Rule, page: PageView, carried: Row | None) -> Iterator[tuple[Element, Link]]:
    """Yield the links that `follow.url` builds, and those to the details. Each comes with its item's element."""
    templates = [follow for follow in rule.follow or () if follow.url]
    if page.dialog_id is not None or not (templates or rule.detail):
        return
    items = read_items(rule, page)
    details = detail_links(rule, page) if rule.detail else [None] * len(items)
    for item, detail in zip(items, details, strict=True):
        element = page.root if item.element is None else item.element
        if detail:
            yield element, _apply_nofollow(page, detail)
        for follow in templates:
            if link := built_link(follow, item, page):
                fields = (carried or {}) | read_fields(follow.carry, item.node, page, [])
                yield element, _apply_nofollow(page, _apply_follow(follow, link, fields, _rank(follow, page)))


def _rank(follow: Follow, page: PageView) -> str:
    """When several pages link to one URL, the carried fields with the lowest rank are used.

    Fields read on a listing win over fields that a page only passes on. The URL breaks ties, so the order of the crawl
    does not matter.
    """
    return f"{0 if follow.carry else 1} {page.fetched.final_url}"


def _has_follow_rules(page: PageView) -> bool:
    """Whether only the links that a rule's `follow` selects may be followed."""
    return any(rule.follow is not None for rule in page.rules)


def _links_without_elements(page: PageView) -> Iterator[Link]:
    """Yield the links that have no element: routes that a click or a script led to, and the Refresh header."""
    references = list(page.fetched.routes)
    if refresh := refresh_target(page.fetched.document.headers.get("refresh", "")):
        references.append(refresh)
    restricted = _has_follow_rules(page)
    for reference in references:
        if (link := link_to(page, reference, page.root, "")) and not link.reason:
            yield _apply_nofollow(page, replace(link, reason=reasons.NOT_SELECTED) if restricted else link)


def card_targets_of(selected: list[tuple[Element, Link]]) -> dict[Element, str | None]:
    """Map each element around a selected link to the link's target, or to None if it holds links to several targets.

    An element with one target is that link's card, such as its row in a table or its tile in a list of products.
    """
    card_targets: dict[Element, str | None] = {}
    for element, link in selected:
        for node in (element, *element.iterancestors()):
            card_targets[node] = link.target if card_targets.get(node, link.target) == link.target else None
    return card_targets


def carry_reader(follow: Follow, selected: list[tuple[Element, Link]], page: PageView) -> Callable[[Element], Row]:
    """Return a function that reads the `carry` fields for a link's element.

    A field is read in the link's own card (see `card_targets_of`). If it is not there, it is read from the whole page,
    as the heading of a list would be, but never from the card of another link.
    """
    card_targets = card_targets_of(selected) if follow.carry else {}

    @cache
    def outside_the_cards(name: str) -> Row:
        spec = follow.carry[name]
        first = next(iter(read_field(spec, page.root, page).matches), None)
        in_a_card = isinstance(first, Element) and any(map(card_targets.get, (first, *first.iterancestors())))
        row = read_fields({name: spec}, page.root, page, [])
        return dict.fromkeys(row) if in_a_card else row

    def carry(element: Element) -> Row:
        row: Row = {}
        for name, spec in follow.carry.items():
            card = filter(card_targets.get, (element, *element.iterancestors()))
            scope = next((node for node in card if read_field(spec, node, page).missing_reason is None), None)
            row |= outside_the_cards(name) if scope is None else read_fields({name: spec}, scope, page, [])
        return row

    return carry


def _apply_follow(follow: Follow, link: Link, carried: Row, rank: str) -> Link:
    """Apply the `rewrite` and `pagination` options to a link, and attach the fields that it carries."""
    link = apply_rewrite(follow, link)
    return replace(
        link, cost=0 if follow.pagination else 1, carried=carried or None, carried_rank=rank if carried else None
    )


def _apply_nofollow(page: PageView, link: Link) -> Link:
    """Mark the link as not to be followed if `nofollow` applies to it."""
    if link.reason or not page.config.politeness.obeys_nofollow:
        return link
    if "nofollow" in link.rel or page.forbids_following:
        return replace(link, reason=reasons.NOFOLLOW)
    return link
