"""A page's links, resolved as its browser would, with what the page and the rules say of following them."""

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
_LONGEST_TEXT = 500


def read_links(views: list[PageView], carried: Row | None) -> tuple[list[Link], list[str]]:
    found: dict[tuple[str, str, str], Link] = {}
    for page in views:
        limit = page.config.limits.links_per_page
        for link in (*(link for _, link in links_with_elements(page, carried)), *_unmarked_links(page)):
            mark = (link.target, link.text, link.rel)
            if mark not in found and len(found) == limit:
                return list(found.values()), [over_limit("the number of links", "links_per_page", limit)]
            if mark not in found or (found[mark].reason and not link.reason):
                found[mark] = link
    return list(found.values()), []


def links_with_elements(page: PageView, carried: Row | None = None) -> Iterator[tuple[Element, Link]]:
    follows = [rule.follow for rule in page.rules if rule.follow is not None]
    links = dict(_marked_links(page))
    chosen: set[Element] = set()
    for follow in (follow for some in follows for follow in some):
        selected = list(_selected(follow, page, links))
        carry = _carrier(follow, selected, page)
        for element, link in selected:
            chosen.add(element)
            # A listing's own fields beat those that it only passes on; ties go by URL, not by order of saving.
            rank = f"{0 if follow.carry else 1} {page.fetched.final_url}"
            yield element, _obeying(page, _as_followed(follow, link, (carried or {}) | carry(element), rank))
    for element, link in links.items():
        if element not in chosen:
            unselected = follows and not link.reason
            yield element, replace(link, reason=reasons.NOT_SELECTED) if unselected else _obeying(page, link)


def _marked_links(page: PageView) -> Iterator[tuple[Element, Link]]:
    resolved: dict[tuple[Element, str], str | None] = {}
    for element in page.root.iter("a", "area", "link", "meta", *_EMBEDS):
        rel = " ".join(element.get("rel", "").lower().split())
        if (reference := _reference(element, rel)) is None:
            continue
        # Anchors into one page are most of the links of many pages, and all lead to the same place.
        where = (page.document_of(element), urls.split_anchor(reference)[0])
        if where not in resolved:
            resolved[where] = _target(page, reference, element)
        if target := resolved[where]:
            is_inside = element.tag in _EMBEDS and any(tree.is_document(child) for child in element)
            reason = reasons.EMBEDDED if is_inside else None if urls.is_web(target) else reasons.NOT_WEB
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
    match = _REFRESH.match(content)
    return match and (match[1] or match[2] or match[3])


def _target(page: PageView, reference: str, element: Element) -> str | None:
    url = page.resolve(reference, element)
    if url is None or url.startswith(("javascript:", "data:", "blob:", "about:")):
        return None
    return page.split_anchor(url)[0]


def _text(element: Element) -> str:
    text = tree.text_of(element) or next((image.get("alt") for image in element.iter("img", "area")), None)
    return (text or element.get("aria-label") or element.get("title") or "")[:_LONGEST_TEXT]


def _unmarked_links(page: PageView) -> Iterator[Link]:
    """Where a click, a script or a header would have led."""
    refresh = refresh_target(page.fetched.document.headers.get("refresh", ""))
    restricted = any(rule.follow is not None for rule in page.rules)
    for reference in (*page.fetched.routes, *filter(None, [refresh])):
        if (url := _target(page, reference, page.root)) and urls.is_web(url):
            yield _obeying(page, Link(url, reason=reasons.NOT_SELECTED if restricted else None))


def _selected(follow: Follow, page: PageView, links: dict[Element, Link]) -> Iterator[tuple[Element, Link]]:
    matches = [element for selector in follow.css for element in selectors.select(page.root, selector)]
    for expression in follow.xpath:
        result = selectors.xpath(expression)(page.root)
        matches += result if isinstance(result, list) else [result]
    for match in matches:
        if not isinstance(match, Element) or follow.attr:
            holder = match if isinstance(match, Element) else page.root
            reference = holder.get(tree.xml_name(follow.attr or "")) if holder is match else str(match)
            if reference and (url := _target(page, reference, holder)):
                text = _text(holder) if holder is match else ""
                yield holder, Link(url, text, reason=None if urls.is_web(url) else reasons.NOT_WEB)
        else:
            inside = [element for element in match.iter() if element in links]
            for element in inside or [above for above in match.iterancestors("a") if above in links]:
                link = links[element]
                yield element, replace(link, reason=None) if link.reason == reasons.EMBEDDED else link


def _owners(selected: list[tuple[Element, Link]]) -> dict[Element, str | None]:
    """For each element around a selected link, the one page that it leads to, as a row or card does."""
    owners: dict[Element, str | None] = {}
    for element, link in selected:
        for node in (element, *element.iterancestors()):
            owners[node] = link.target if owners.get(node, link.target) == link.target else None
    return owners


def _carrier(follow: Follow, selected: list[tuple[Element, Link]], page: PageView) -> Callable[[Element], Row]:
    """Each field comes from the link's own card, or else from outside all cards, as a heading does."""
    owners = _owners(selected) if follow.carry else {}

    @cache
    def outside_the_cards(name: str) -> Row:
        spec = follow.carry[name]
        first = next(iter(read_field(spec, page.root, page).matches), None)
        in_a_card = isinstance(first, Element) and any(map(owners.get, (first, *first.iterancestors())))
        row = read_fields({name: spec}, page.root, page, [])
        return dict.fromkeys(row) if in_a_card else row

    def carry(element: Element) -> Row:
        row: Row = {}
        for name, spec in follow.carry.items():
            card = filter(owners.get, (element, *element.iterancestors()))
            scope = next((node for node in card if read_field(spec, node, page).lost is None), None)
            row |= outside_the_cards(name) if scope is None else read_fields({name: spec}, scope, page, [])
        return row

    return carry


def _as_followed(follow: Follow, link: Link, carried: Row, rank: str) -> Link:
    if follow.rewrite and not link.reason:
        rewritten = urls.resolve(regex(follow.rewrite.regex).sub(follow.rewrite.to, link.target), link.target)
        is_web = rewritten and urls.is_web(rewritten)
        link = replace(link, target=rewritten or link.target, reason=None if is_web else reasons.NOT_WEB)
    return replace(
        link, cost=0 if follow.pagination else 1, carried=carried or None, carried_rank=rank if carried else None
    )


def _obeying(page: PageView, link: Link) -> Link:
    if link.reason or not page.config.politeness.robots:
        return link
    return replace(link, reason=reasons.NOFOLLOW) if "nofollow" in link.rel or page.forbids_following else link
