"""Finds a product's SKU and GTIN."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from crawler.rules.detect import vocabulary
from crawler.rules.detect.detected import Detected, first
from crawler.rules.detect.product_page import ProductPage
from crawler.rules.detect.structured import SchemaItem

_SKU_NAME = re.compile(r"\bsku\b|\b(?:product|item|article) (?:code|number|reference|ref)\b")
_SKU_FIELD = re.compile(r"(?i)(?:data-)?(?:(?:product|item|goods|article)[_-]?(?:sku|id|code)?|sku(?:[_-]?id)?)|id")
_CODE = re.compile(r"(?=.*\d)[A-Za-z0-9][\w./-]{2,39}")
_NEAR_HEADING = 3000
# A page with more codes than this lists several products or variants, so none of them is the page's own.
_MAX_CODES = 4
_GTIN_PROPERTIES = ("gtin", "gtin13", "gtin12", "gtin14", "gtin8", "isbn", "ean")


def sku_of(page: ProductPage, items: list[SchemaItem]) -> Detected | None:
    """Return the shop's own code for the product. `items` describe the product, and the most specific is first."""
    declared = [found for item in items if (found := _declared(item, "sku"))]
    labelled = list(_labelled(page, vocabulary.SKU))
    shown = {found.value for found in labelled}
    if len(shown) > _MAX_CODES:
        labelled = [found for found in labelled if is_in_address(page, found.value)]
    return first(
        *(found for found in declared if found.value in shown),
        *(found for found in labelled if is_in_address(page, found.value)),
        *(found for found in labelled[:1] if _is_near_heading(page, found)),
        *declared,
        *labelled,
        _named(page),
        *(_declared(item, "productid") for item in items),
        _declared(page.state, "sku"),
        _from_address(page),
        *(_declared(item, "mpn") for item in items),
        *_labelled(page, vocabulary.MODEL),
        *_labelled(page, vocabulary.OWN_BARCODE),
    )


def _declared(item: SchemaItem, name: str) -> Detected | None:
    text = re.sub(r"(?i)^(?:sku|mpn|isbn|upc|ref)\s*[:#]\s*", "", item.text(name) or "")
    return Detected(text, item.source) if 0 < len(text) <= 64 and text != "0" else None


def _labelled(page: ProductPage, pattern: re.Pattern[str]) -> Iterator[Detected]:
    visible = page.visible
    for match in visible.matches(pattern):
        element = visible.element_at(match.start("code"))
        # A word before the label makes it another one, as in "discount code" or "zip code".
        follows_word = re.search(r"[A-Za-z] \Z", visible.text[max(0, match.start() - 2) : match.start()])
        is_vague = follows_word and re.match(r"(?i)c[óo]d\w*\W+\S+$", match[0])
        # A code with no digit counts only after the label "SKU", and only if it does not look like a word.
        is_no_word = match["code"].isupper() or "-" in match["code"]
        is_code = _CODE.fullmatch(match["code"]) or (is_no_word and match[0].upper().startswith("SKU"))
        if is_code and not is_vague and match["code"].upper() != "N/A" and not page.is_in_card(element):
            yield Detected(match["code"], "page", element)


def _is_near_heading(page: ProductPage, found: Detected) -> bool:
    return found.element is not None and page.visible.distance(page.visible.spans[found.element][0]) < _NEAR_HEADING


def _named(page: ProductPage) -> Detected | None:
    for element in page.named(_SKU_NAME):
        if _CODE.fullmatch(text := page.visible.text_of(element)) and not page.is_in_card(element):
            return Detected(text, "page", element)
    return None


def is_in_address(page: ProductPage, code: str) -> bool:
    pattern = re.compile(rf"(?<!\d){re.escape(code)}(?![A-Za-z0-9])", re.IGNORECASE)
    return len(code) >= 4 and any(pattern.search("?".join(urlsplit(address)[2:4])) for address in page.addresses)


def _from_address(page: ProductPage) -> Detected | None:
    """Return a code that is in the page's URL, and that a form's field or an attribute names as a product's."""
    for element in page.visible.spans:
        pairs = [(name, value) for name, value in element.items() if name.startswith("data-")]
        if element.tag == "input":
            pairs.append((element.get("name", ""), element.get("value", "")))
        for name, value in pairs:
            if _SKU_FIELD.fullmatch(name) and _CODE.fullmatch(value) and is_in_address(page, value):
                return Detected(value, "URL")
    return None


def gtin_of(page: ProductPage, items: list[SchemaItem]) -> Detected | None:
    """Return the first GTIN whose check digit is right."""
    candidates = [found for item in items for name in _GTIN_PROPERTIES if (found := _declared(item, name))]
    candidates += _labelled(page, vocabulary.GTIN)
    candidates += filter(None, [_declared(page.state, "gtin")])
    for found in candidates:
        digits = re.sub("[ -]", "", found.value)
        if re.fullmatch(r"[0-9]{8}|[0-9]{12,14}", digits) and int(digits):
            total = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(reversed(digits)))
            if total % 10 == 0:
                return Detected(digits, found.source, found.element)
    return None
