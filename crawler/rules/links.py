"""Finds a page's links, resolves them as a browser would, and notes whether the page and the rules allow following
them.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from crawler import tree, urls
from crawler.config.rules import Follow
from crawler.config.values import regex
from crawler.errors import over_limit
from crawler.model import Link, Row
from crawler.rules.fields import read_field, read_fields
from crawler.rules.page import PageView
from crawler.tree import Element, selectors
from crawler.urls import reasons

_XLINK = tree.xml_name("xlink:href")
_EMBEDS = {"iframe": "src", "frame": "src", "embed": "src", "object": "data"}
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.+))""", re.IGNORECASE)
_MAX_TEXT_LENGTH = 500


def read_links(views: list[PageView], carried: Row | None) -> tuple[list[Link], list[str]]:
    """Return the distinct links of all captures of a page, and any warnings."""
    found: dict[tuple[str, str, str], Link] = {}
    for page in views:
        limit = page.config.limits.links_per_page
        links = [link for _, link in links_with_elements(page, carried)]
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
    follows = [follow for rule in page.rules for follow in rule.follow or ()]
    restricted = _has_follow_rules(page)
    links = dict(_element_links(page))
    chosen: set[Element] = set()
    for follow in follows:
        selected = list(_selected(follow, page, links))
        carry = _carry_reader(follow, selected, page)
        for element, link in selected:
            chosen.add(element)
            # When several pages link to one URL, the carried fields with the lowest rank are used. Fields read on a
            # listing win over fields that a page only passes on. The URL breaks ties, so the order of the crawl does
            # not matter.
            rank = f"{0 if follow.carry else 1} {page.fetched.final_url}"
            yield element, _apply_nofollow(page, _apply_follow(follow, link, (carried or {}) | carry(element), rank))
    for element, link in links.items():
        if element in chosen:
            continue
        if restricted and not link.reason:
            yield element, replace(link, reason=reasons.NOT_SELECTED)
        else:
            yield element, _apply_nofollow(page, link)


def _has_follow_rules(page: PageView) -> bool:
    """Whether only the links that a rule's `follow` selects may be followed."""
    return any(rule.follow is not None for rule in page.rules)


def _element_links(page: PageView) -> Iterator[tuple[Element, Link]]:
    """Yield the links that elements hold, before any rule is applied."""
    resolved: dict[tuple[Element, str], str | None] = {}
    for element in page.root.iter("a", "area", "link", "meta", *_EMBEDS):
        rel = " ".join(element.get("rel", "").lower().split())
        if (reference := _reference(element, rel)) is None:
            continue
        # On many pages most links are anchors into one page, so each URL is resolved once, without its anchor.
        cache_key = (page.document_of(element), urls.split_anchor(reference)[0])
        if cache_key not in resolved:
            resolved[cache_key] = _target(page, reference, element)
        if target := resolved[cache_key]:
            reason = None
            if element.tag in _EMBEDS and any(tree.is_document(child) for child in element):
                reason = reasons.EMBEDDED
            elif not urls.is_web(target):
                reason = reasons.NOT_WEB
            yield element, Link(target, "" if element.tag in _EMBEDS else _text(element), rel, reason)


def _reference(element: Element, rel: str) -> str | None:
    if element.tag in _EMBEDS:
        return element.get(_EMBEDS[str(element.tag)]) or None
    if element.tag == "meta":
        is_refresh = element.get("http-equiv", "").lower() == "refresh"
        return refresh_target(element.get("content", "")) if is_refresh else None
    if element.tag == "link" and not {"next", "prev"} & set(rel.split()):
        return None
    return element.get("href", element.get(_XLINK))


def refresh_target(content: str) -> str | None:
    """Return the URL in the value of a Refresh header or meta tag, if it has one."""
    match = _REFRESH.match(content)
    if match is None:
        return None
    return match[1] or match[2] or match[3]


def _target(page: PageView, reference: str, element: Element) -> str | None:
    url = page.resolve(reference, element)
    if url is None or url.startswith(("javascript:", "data:", "blob:", "about:")):
        return None
    return page.split_anchor(url)[0]


def _text(element: Element) -> str:
    text = tree.text_of(element) or next((image.get("alt") for image in element.iter("img", "area")), None)
    return (text or element.get("aria-label") or element.get("title") or "")[:_MAX_TEXT_LENGTH]


def _links_without_elements(page: PageView) -> Iterator[Link]:
    """Yield the links that have no element: routes that a click or a script led to, and the Refresh header."""
    references = list(page.fetched.routes)
    if refresh := refresh_target(page.fetched.document.headers.get("refresh", "")):
        references.append(refresh)
    restricted = _has_follow_rules(page)
    for reference in references:
        if (url := _target(page, reference, page.root)) and urls.is_web(url):
            yield _apply_nofollow(page, Link(url, reason=reasons.NOT_SELECTED if restricted else None))


def _selected(follow: Follow, page: PageView, links: dict[Element, Link]) -> Iterator[tuple[Element, Link]]:
    """Yield the links that one `follow` entry selects."""
    matches = [element for selector in follow.css for element in selectors.select(page.root, selector)]
    for expression in follow.xpath:
        result = selectors.xpath(expression)(page.root)
        if isinstance(result, list):
            matches += result
        else:
            matches.append(result)
    for match in matches:
        if not isinstance(match, Element) or follow.attr:
            holder = match if isinstance(match, Element) else page.root
            reference = holder.get(tree.xml_name(follow.attr or "")) if holder is match else str(match)
            if reference and (url := _target(page, reference, holder)):
                text = _text(holder) if holder is match else ""
                yield holder, Link(url, text, reason=None if urls.is_web(url) else reasons.NOT_WEB)
        else:
            inside = [element for element in match.iter() if element in links]
            for element in inside or [ancestor for ancestor in match.iterancestors("a") if ancestor in links]:
                link = links[element]
                yield element, replace(link, reason=None) if link.reason == reasons.EMBEDDED else link


def _card_targets(selected: list[tuple[Element, Link]]) -> dict[Element, str | None]:
    """Map each element around a selected link to the link's target, or to None if it holds links to several targets.

    An element with one target is that link's card, such as its row in a table or its tile in a list of products.
    """
    card_targets: dict[Element, str | None] = {}
    for element, link in selected:
        for node in (element, *element.iterancestors()):
            card_targets[node] = link.target if card_targets.get(node, link.target) == link.target else None
    return card_targets


def _carry_reader(follow: Follow, selected: list[tuple[Element, Link]], page: PageView) -> Callable[[Element], Row]:
    """Return a function that reads the `carry` fields for a link's element.

    A field is read in the link's own card (see `_card_targets`). If it is not there, it is read from the whole page, as
    the heading of a list would be, but never from the card of another link.
    """
    card_targets = _card_targets(selected) if follow.carry else {}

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
    if follow.rewrite and not link.reason:
        rewritten = urls.resolve(regex(follow.rewrite.regex).sub(follow.rewrite.to, link.target), link.target)
        is_web = rewritten and urls.is_web(rewritten)
        link = replace(link, target=rewritten or link.target, reason=None if is_web else reasons.NOT_WEB)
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
