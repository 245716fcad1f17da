"""Reads a product's category from the page's breadcrumbs."""

import re
from collections.abc import Iterator

from crawler.rules.detect import vocabulary
from crawler.rules.detect.detected import Detected
from crawler.rules.detect.product_page import ProductPage, similarity
from crawler.rules.detect.structured import SchemaItem
from crawler.rules.detect.visible import names_of
from crawler.tree import Element

_BREADCRUMB_NAME = re.compile(r"(?i)bread ?crumb|\bcrumbs?\b|\bbread\b|ariane|brotkr|面包屑|麵包屑|パンくず")
_ARROW = re.compile(r"\s?[>›»]")
_SEPARATORS = " >›»/|→\n"
_MAX_LENGTH = 400

# A crumb's text, and the address that it links to.
Crumb = tuple[str, str | None]


def category_of(page: ProductPage, name: str) -> Detected | None:
    """Return the path from the widest category to the narrowest, without the home page and the product itself."""
    for crumbs, source, element in _trails(page):
        path = [text for text, address in crumbs if text and not _is_home(page, text, address)]
        if path and _is_product(page, path[-1], crumbs[-1][1], name):
            path.pop()
        if path:
            return Detected(re.sub(" ?[›»] ?", " > ", " > ".join(dict.fromkeys(path))), source, element)
    return None


def _trails(page: ProductPage) -> Iterator[tuple[list[Crumb], str, Element | None]]:
    for item in page.items:
        if item.is_a("breadcrumblist"):
            entries = sorted(item.items("itemlistelement"), key=_position)
            crumbs = [(_name(entry), entry.text("item", inner=("@id", "url"))) for entry in entries]
            yield crumbs, f"breadcrumbs in {item.source}", item.element
    visible = page.visible
    named = [e for e in visible.spans if _BREADCRUMB_NAME.search(f"{names_of(e)} {e.get('aria-label', '')}")]
    # A trail with no telling name is a short row of links with arrows between them, above the heading.
    parents = dict.fromkeys(
        e.getparent() for e in visible.spans if e.tag == "a" and _ARROW.match(visible.text, visible.spans[e][1])
    )
    unnamed = [e for e in parents if e in visible.spans and visible.spans[e][0] <= visible.heading_position]
    for element in (*sorted(named, key=lambda e: -visible.length_of(e)), *unnamed):
        if element is not None and visible.length_of(element) < _MAX_LENGTH:
            links = element.iter("a")
            yield [(visible.text_of(a).strip(_SEPARATORS), a.get("href")) for a in links], "breadcrumbs", element


def _position(entry: SchemaItem) -> int:
    written = entry.text("position") or ""
    return int(written) if re.fullmatch(r"\d{1,4}", written) else 0


def _name(entry: SchemaItem) -> str:
    names = entry.texts("name") + [text for item in entry.items("item") for text in item.texts("name")]
    return names[0].strip(_SEPARATORS) if names else ""


def _is_home(page: ProductPage, text: str, address: str | None) -> bool:
    is_root = re.fullmatch(r"/(?:index\.\w+)?|(?:https?:)?//[^/]+/?", address or "")
    return bool(is_root or vocabulary.HOME.fullmatch(text) or text in page.declarations.meta("og:site_name"))


def _is_product(page: ProductPage, text: str, address: str | None, name: str) -> bool:
    if similarity(text, name) > 0.9:
        return True
    if address and not address.startswith("#"):
        return page.view.resolve(address) in page.addresses
    return similarity(text, name) > 0.5
