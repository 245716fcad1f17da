"""Finds the fields of a product or an article in one part of a page: a list's card, or a dialog."""

import re
from dataclasses import asdict

from crawler import tree
from crawler.config.rules import DETECTED_FIELDS
from crawler.rules.detect import money, vocabulary
from crawler.rules.detect.detected import Detected, first
from crawler.rules.detect.product_page import struck_elements
from crawler.rules.detect.shown_prices import former_price, shown_prices
from crawler.rules.detect.visible import Region, VisibleText, names_of
from crawler.rules.page import PageView
from crawler.text.blocks import picture_of
from crawler.text.metadata import metadata_of
from crawler.tree import Element
from crawler.tree.inner_text import HEADING_TAGS

_TITLE_NAME = re.compile(r"\b(?:title|name|headline)\b")


def product_in(card: Element, view: PageView) -> dict[str, Detected | None]:
    title = _title(card)
    visible = VisibleText(card, title)
    prices = shown_prices(visible, struck_elements(view), [])
    # A card is about one product, so the links in it do not make it a recommendation.
    price = next((price for price in prices if not (price.is_former or price.is_other)), None)
    found: dict[str, Detected | None] = dict.fromkeys(DETECTED_FIELDS["product"])
    found |= {"name": _text(title), "in_stock": _in_stock(visible)}
    if price:
        found["price"] = Detected(price.amount, "page", price.element)
        if price.sign:
            currency = money.currency_code(price.sign, view.root.get("lang", ""))
            found["price_currency"] = Detected(currency, "page", price.element)
        if former := former_price(price, prices):
            found["regular_price"] = Detected(former.amount, "page", former.element)
    for name, pattern, group in (("sku", vocabulary.SKU, "code"), ("brand", vocabulary.BRAND, "name")):
        if match := pattern.search(visible.text):
            found[name] = Detected(match[group].strip(), "page", visible.element_at(match.start(group)))
    pictures = (Detected(picture[1], "page", image) for image in card.iter("img") if (picture := picture_of(image)))
    return found | {"image": next(pictures, None)}


def article_in(card: Element) -> dict[str, Detected | None]:
    found = {name: first(Detected(value, "page")) for name, value in asdict(metadata_of(card)).items()}
    return found | {"headline": _text(_title(card))}


def _text(element: Element | None) -> Detected | None:
    return None if element is None else Detected(" ".join(tree.text_of(element).split()), "page", element)


def _title(card: Element) -> Element | None:
    """Return the card's heading, or else the longest element that is named as a title, or else its longest link."""
    visible = VisibleText(card, None)
    shown = [
        element
        for element in card.iter("*")
        if re.search(r"[^\W\d]{2}", visible.text_of(element)) and not visible.regions[element] & Region.HIDDEN
    ]
    if headings := [element for element in shown if element.tag in HEADING_TAGS]:
        return min(headings, key=lambda element: str(element.tag))
    named = [element for element in shown if _TITLE_NAME.search(names_of(element))]
    links = [element for element in shown if visible.regions[element] & Region.LINK]
    # An element that holds others with text may hold the price too.
    parents = {element.getparent() for element in shown if not (element.tail or "").strip()}
    parents = {parent for parent in parents if parent is not None and not (parent.text or "").strip()}
    for candidates in (named, links, shown):
        if innermost := [element for element in candidates if element not in parents or candidates is named]:
            return max(innermost, key=visible.length_of)
    return None


def _in_stock(visible: VisibleText) -> Detected | None:
    for value, pattern in ((False, vocabulary.OUT_OF_STOCK), (True, vocabulary.IN_STOCK), (True, vocabulary.BUY)):
        for match in pattern.finditer(visible.text):
            element = visible.element_at(match.start())
            if not visible.regions[element] & Region.HIDDEN and element.get("disabled") is None:
                return Detected(value, "page", element)
    return None
