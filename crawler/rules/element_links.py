"""The links of a page's elements, resolved as a browser would resolve them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from crawler import tree, urls
from crawler.config.rules import Follow
from crawler.config.values import regex
from crawler.model import Link
from crawler.rules.page import PageView
from crawler.tree import Element, selectors
from crawler.urls import reasons

_XLINK = tree.xml_name("xlink:href")
_EMBEDS = {"iframe": "src", "frame": "src", "embed": "src", "object": "data"}
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.+))""", re.IGNORECASE)
_MAX_TEXT_LENGTH = 500
# A page repeats many of its links, and most of the others are on every page. Finding one is quicker than making it.
_link = lru_cache(maxsize=4096)(Link)


def element_links(page: PageView) -> dict[Element, Link]:
    """Return the links that elements hold, or that a click on them opened, before any rule is applied."""
    if "element_links" not in page.cache:
        page.cache["element_links"] = dict(_held_links(page)) | dict(_opened_links(page))
    links: dict[Element, Link] = page.cache["element_links"]
    return links


def _opened_links(page: PageView) -> Iterator[tuple[Element, Link]]:
    if b" _opens=" in page.capture.xml:
        for element in page.root.iterfind(".//*[@_opens]"):
            target = element.get("_opens", "")
            if urls.is_web(target) and (link := link_to(page, target, element, _text(element))):
                yield element, link


def link_to(page: PageView, reference: str, at: Element, text: str) -> Link | None:
    """Return the link to a URL that is relative to the document of the element `at`."""
    url = _target(page, reference, at)
    return Link(url, text, reason=None if urls.is_web(url) else reasons.NOT_WEB) if url else None


def _held_links(page: PageView) -> Iterator[tuple[Element, Link]]:
    resolved: dict[tuple[Element, str], str | None] = {}
    for element in page.root.iter("a", "area", "link", "meta", *_EMBEDS):
        tag, rel = str(element.tag), element.get("rel", "")
        if rel:
            rel = " ".join(rel.lower().split())
        if (reference := _reference(element, tag, rel)) is None:
            continue
        # On many pages most links are anchors into one page, so each URL is resolved once, without its anchor.
        cache_key = (page.document_of(element), urls.split_anchor(reference)[0])
        if cache_key not in resolved:
            resolved[cache_key] = _target(page, reference, element)
        if target := resolved[cache_key]:
            reason = None
            if tag in _EMBEDS and any(tree.is_document(child) for child in element):
                reason = reasons.EMBEDDED
            elif not urls.is_web(target):
                reason = reasons.NOT_WEB
            yield element, _link(target, "" if tag in _EMBEDS else _text(element), rel, reason)


def _reference(element: Element, tag: str, rel: str) -> str | None:
    if tag in _EMBEDS:
        return element.get(_EMBEDS[tag]) or None
    if tag == "meta":
        is_refresh = element.get("http-equiv", "").lower() == "refresh"
        return refresh_target(element.get("content", "")) if is_refresh else None
    if tag == "link" and not {"next", "prev"} & set(rel.split()):
        return None
    reference = element.get("href")
    return element.get(_XLINK) if reference is None else reference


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


def selected_links(follow: Follow, page: PageView, scope: Element) -> Iterator[tuple[Element, Link]]:
    """Yield the links that one `follow` entry selects inside `scope`."""
    links = element_links(page)
    matches = [element for selector in follow.css for element in selectors.select(scope, selector)]
    for expression in follow.xpath:
        result = selectors.xpath(expression)(scope)
        if isinstance(result, list):
            matches += result
        else:
            matches.append(result)
    for match in matches:
        if not isinstance(match, Element) or follow.attr:
            holder = match if isinstance(match, Element) else page.root
            reference = holder.get(tree.xml_name(follow.attr or "")) if holder is match else str(match)
            if reference and (link := link_to(page, reference, holder, _text(holder) if holder is match else "")):
                yield holder, link
        else:
            inside = [element for element in match.iter() if element in links]
            for element in inside or [ancestor for ancestor in match.iterancestors() if ancestor in links]:
                link = links[element]
                yield element, replace(link, reason=None) if link.reason == reasons.EMBEDDED else link


def apply_rewrite(follow: Follow, link: Link) -> Link:
    if follow.rewrite and not link.reason:
        rewritten = urls.resolve(regex(follow.rewrite.regex).sub(follow.rewrite.to, link.target), link.target)
        is_web = rewritten and urls.is_web(rewritten)
        link = replace(link, target=rewritten or link.target, reason=None if is_web else reasons.NOT_WEB)
    return link
