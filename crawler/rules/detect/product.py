"""Decides whether a page is about one product, and collects that product's fields."""

import re
from itertools import takewhile

from crawler import tree
from crawler.rules.detect import vocabulary
from crawler.rules.detect.breadcrumbs import category_of
from crawler.rules.detect.detected import Detected, first
from crawler.rules.detect.identifiers import gtin_of, is_in_address, sku_of
from crawler.rules.detect.offers import Pricing
from crawler.rules.detect.product_page import ProductPage, similarity
from crawler.rules.detect.structured import SchemaItem
from crawler.rules.detect.visible import Region
from crawler.rules.page import PageView
from crawler.tree import Element

_DESCRIPTION_NAME = re.compile(r"\bdesc(?:ription)?\b")
_BRAND_NAME = re.compile(r"\b(?:product (?:brand|vendor|manufacturer)|brand name)\b")
_ARTICLE_TYPES = ("article", "newsarticle", "blogposting", "discussionforumposting", "qapage")
_LIST_TYPES = ("collectionpage", "searchresultspage", "itemlist", "offercatalog")
_NO_OTHER_PAGE = re.compile(r"^(?:#|javascript:)|\.(?:jpe?g|png|webp|avif)(?:\?|$)", re.IGNORECASE)
_NEAR_HEADING = 2500


def detect_product(view: PageView) -> dict[str, Detected | None] | None:
    page = ProductPage(view)
    pricing = Pricing(page)
    items = [*page.products, page.open_graph]
    if pricing.offer and pricing.offer.product is not page.open_graph:
        items = [pricing.offer.product, pricing.offer.item, *items]
    name, price, sku, in_stock = _name(page), pricing.price(), sku_of(page, items), pricing.in_stock()
    if name is None or not _is_product(page, pricing, sku, in_stock):
        return None
    return {
        "name": name,
        "price": price,
        "price_currency": pricing.currency(price.value) if price else None,
        "regular_price": pricing.regular_price(price.value) if price else None,
        "sku": sku,
        "gtin": gtin_of(page, items),
        "brand": _declared([*items, page.state], "brand", "manufacturer") or _shown_brand(page),
        "in_stock": in_stock,
        "image": _image(page, items),
        "category": category_of(page, name.value) or _declared(page.products, "category"),
        "description": _description(page),
    }


def _is_product(page: ProductPage, pricing: Pricing, sku: Detected | None, in_stock: Detected | None) -> bool:
    """Weigh the signs of a product against those of a listing or an article. No single sign is reliable."""
    visible, shown = page.visible, pricing.shown
    has_price = shown is not None and shown.is_current
    has_offer = pricing.offer is not None and bool(pricing.offer.amounts)
    kind = " ".join(page.declarations.meta("og:type")).lower()
    is_named = any(similarity(item.text("name") or "", page.headline or "") > 0.4 for item in page.products)
    controls = [visible.spans[control][0] for control in page.buy_controls if not page.is_in_card(control)]
    near = [price for price in page.prices if 0 <= price.start - visible.heading_position < _NEAR_HEADING]
    can_buy = bool(controls) and visible.distance(controls[0]) < _NEAR_HEADING
    signs = [
        (2, bool(page.products)),
        (1, is_named),
        (2, "product" in kind and "group" not in kind),
        (1, has_offer),
        (1, has_price),
        (1, has_price and shown is not None and shown.score >= 4),
        (1, can_buy),
        (2, sku is not None and sku.source != "URL"),
        (1, sku is not None and is_in_address(page, sku.value)),
        (1, in_stock is not None and in_stock.element not in page.buy_controls),
        (1, bool(page.state.values("price"))),
        (-3, not (has_price or has_offer or can_buy) and len({price.card for price in near} - {None}) > 2),
        (-3, not page.products and sku is None and len({price.amount for price in near if price.is_current}) > 4),
        (-2, not page.products and sum(item.is_a("product") for item in page.items) > 5),
        (-2, any(item.is_a(*_ARTICLE_TYPES) and not item.is_mention for item in page.items)),
        (-1, any(item.is_a(*_LIST_TYPES) for item in page.items)),
    ]
    return sum(weight for weight, holds in signs if holds) >= 3


def _declared(items: list[SchemaItem], *names: str) -> Detected | None:
    return first(*(Detected(item.text(*names), item.source) for item in items))


def _name(page: ProductPage) -> Detected | None:
    heading = Detected(page.headline, "page" if page.visible.heading is not None else "title", page.visible.heading)
    declared = _declared(page.products, "name")
    return heading if declared and declared.value == heading.value else first(declared, heading)


def _as_written(page: ProductPage, match: re.Match[str], group: str) -> Detected:
    """If the match is a whole element, return that element's own text, which keeps its full-width punctuation."""
    element, text = page.visible.element_at(match.start(group)), match[group].strip()
    is_whole = page.visible.text_of(element, len(text) + 2) == text
    return Detected(tree.text_of(element) if is_whole else text, "page", element)


def _shown_brand(page: ProductPage) -> Detected | None:
    visible = page.visible
    for match in visible.matches(vocabulary.BRAND):
        return _as_written(page, match, "name")
    for element in page.named(_BRAND_NAME):
        if 1 < visible.length_of(element) < 40 and visible.distance(visible.spans[element][0]) < 300:
            return Detected(tree.text_of(element), "page", element)
    return None


def _image(page: ProductPage, items: list[SchemaItem]) -> Detected | None:
    written = (Detected(item.text("image", inner=("url", "contenturl")), item.source) for item in items)
    found = first(*written) or _shown_image(page)
    return found and first(Detected(page.view.resolve(found.value), found.source, found.element))


def _shown_image(page: ProductPage) -> Detected | None:
    """Return the picture that has the product's name, or else the first one near the heading that is no icon."""
    visible, candidates = page.visible, []
    for image in page.view.root.iter("img"):
        addresses = (image.get(name, "") for name in ("_src", "data-src", "data-original", "src"))
        address = next((address for address in addresses if address and not address.startswith("data:")), None)
        if address is None or not visible.is_about_product(image) or re.fullmatch(r"\d\d?", image.get("width", "")):
            continue
        is_named = similarity(image.get("alt", ""), page.headline or "") > 0.6
        is_near = abs(visible.spans[image][0] - visible.heading_position) < 300
        is_icon = re.search(r"(?i)logo|icon|sprite|\.gif", f"{address} {image.get('class')}")
        if is_named or (
            is_near and not is_icon and not visible.regions[image] & Region.HIDDEN and not _leads_away(image)
        ):
            candidates.append((not is_named, Detected(address, "page", image)))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _leads_away(image: Element) -> bool:
    """Whether the picture links to another page. A gallery's picture often links to its own larger file."""
    addresses = (link.get("href", "#") for link in image.iterancestors("a"))
    return any(not _NO_OTHER_PAGE.search(address) for address in addresses)


def _description(page: ProductPage) -> Detected | None:
    if declared := _declared(page.products, "description"):
        return declared
    for element in page.named(_DESCRIPTION_NAME):
        if page.visible.length_of(element) > 20 and element not in page.visible.around_heading:
            return Detected(tree.text_of(element), "page", element)
    for match in page.visible.matches(vocabulary.DESCRIPTION):
        return _with_further_paragraphs(_as_written(page, match, "text"))
    summary = next(iter(page.declarations.meta("description")), None)
    return first(_declared([page.state, page.open_graph], "description"), Detected(summary, "meta tag"))


def _with_further_paragraphs(found: Detected) -> Detected:
    if found.element is None or found.element.tag != "p":
        return found
    further = takewhile(lambda element: element.tag in ("p", "ul", "ol"), found.element.itersiblings("*"))
    return Detected("\n".join(filter(None, [found.value, *map(tree.text_of, further)])), found.source, found.element)
