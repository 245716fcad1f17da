"""Everything that a page says about its main product, before any field is chosen."""

import re
from contextlib import suppress
from functools import cached_property

from crawler.rules.detect import vocabulary
from crawler.rules.detect.app_state import state_item
from crawler.rules.detect.shown_prices import ShownPrice, shown_prices
from crawler.rules.detect.structured import SchemaItem, clean_text, schema_items
from crawler.rules.detect.visible import Region, VisibleText, names_of
from crawler.rules.page import PageView
from crawler.text.blocks import layout_of
from crawler.text.declared import Declarations
from crawler.text.headline import headline_of
from crawler.text.language import language_of
from crawler.tree import Element, selectors

_PRODUCT_TYPES = ("product", "productgroup", "productmodel", "individualproduct", "vehicle", "car")
# These are products only if they are offered for sale.
_SOLD_TYPES = ("book", "softwareapplication", "videogame", "musicalbum", "movie", "event", "musicevent", "course")
_OPEN_GRAPH = {
    "price": ("sale_price:amount", "price:amount", "price"),
    "regularprice": ("original_price:amount", "price:standard_amount", "price:amount"),
    "pricecurrency": ("sale_price:currency", "price:currency"),
    "sku": ("sku", "retailer_item_id", "retailer_part_no"),
    "gtin": ("gtin", "ean", "upc", "isbn"),
    "brand": ("brand",),
    "availability": ("availability",),
    "category": ("category",),
    "image": ("image", "image:secure_url"),
    "description": ("description",),
    "url": ("url",),
}
_BUY_NAME = re.compile(r"\badd ?(?:to ?)?(?:cart|basket|bag)|\bbuy ?(?:now|button|btn)")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_MAX_STRUCK_SELECTORS = 100


class ProductPage:
    def __init__(self, view: PageView) -> None:
        self.view = view
        self.declarations = Declarations(view.root)
        blocks = layout_of(view.root).blocks
        self.headline, block = headline_of(view.root, blocks, self.declarations)
        self.language = language_of(view.root, blocks, self.declarations) or ""
        self.visible = VisibleText(view.root, block.box.element if block else None)
        self.items = schema_items(view)

    @cached_property
    def addresses(self) -> list[str]:
        """The page's URL, and those that it declares for itself."""
        links = (link.get("href", "") for link in self.view.root.iter("link") if link.get("rel") == "canonical")
        declared = (self.view.resolve(address) for address in (*links, *self.open_graph.texts("url")) if address)
        return [self.view.fetched.final_url, *filter(None, declared)]

    @cached_property
    def open_graph(self) -> SchemaItem:
        properties = {
            name: self.declarations.meta(
                *(f"{prefix}:{key}" for key in keys for prefix in ("product", "og", "og:product"))
            )
            for name, keys in _OPEN_GRAPH.items()
        }
        return SchemaItem({name: values[:1] for name, values in properties.items()}, "Open Graph")

    @cached_property
    def state(self) -> SchemaItem:
        name = next((name for item in self.products if (name := item.text("name"))), self.headline)
        return state_item(self.view, clean_text(name)) if name else SchemaItem({}, "application state")

    @cached_property
    def products(self) -> list[SchemaItem]:
        """The items that describe the main product. Shops often declare it more than once."""
        variants = {variant for item in self.items for variant in item.items("hasvariant")}
        candidates = [
            item
            for item in self.items
            if item.is_a(*_PRODUCT_TYPES) or (item.is_a(*_SOLD_TYPES) and item.items("offers"))
            if not item.is_mention and item not in variants
            if item.element is None or self.visible.is_about_product(item.element)
        ]
        agreement = {item: self._agreement(item) for item in candidates}
        best = max(agreement.values(), default=0)
        names = {item.text("name") for item in candidates if item.text("name")}
        if len(names) > 2 and best < 0.75:
            return []
        return [item for item in candidates if agreement[item] >= best - 0.1 or len(names) == 1]

    def _agreement(self, item: SchemaItem) -> float:
        """Return how well an item fits the page's heading, from 0 to 1."""
        heading = self.visible.heading
        if heading is not None and item.element is not None and item.element in (heading, *heading.iterancestors()):
            return 1
        return similarity(item.text("name") or "", self.headline or "")

    @cached_property
    def buy_controls(self) -> list[Element]:
        """The buttons that buy something, with the one nearest to the heading first."""
        visible, controls = self.visible, []
        for element in visible.spans:
            if element.tag not in ("button", "a", "input") and not re.search("btn|button", element.get("class", "")):
                continue
            if visible.length_of(element) > 50 or element.get("type") == "hidden":
                continue
            label = visible.text_of(element) or element.get("value") or element.get("title") or ""
            if visible.is_about_product(element) and (
                vocabulary.BUY.search(label) or _BUY_NAME.search(names_of(element))
            ):
                controls.append(element)
        return sorted(controls, key=lambda element: visible.distance(visible.spans[element][0]))

    @cached_property
    def prices(self) -> list[ShownPrice]:
        shown = [control for control in self.buy_controls if not self.visible.regions[control] & Region.HIDDEN]
        positions = [self.visible.spans[control][0] for control in shown[:2]]
        return shown_prices(self.visible, struck_elements(self.view), positions)

    @cached_property
    def _cards(self) -> set[Element]:
        return {price.card for price in self.prices if price.card is not None}

    def is_in_card(self, element: Element) -> bool:
        """Whether the element belongs to the card of another product."""
        return not self._cards.isdisjoint(self.visible.below_heading_level(element))

    def named(self, pattern: re.Pattern[str]) -> list[Element]:
        """Return the elements about the main product whose class or id matches, nearest to the heading first."""
        visible = self.visible
        found = [e for e in visible.spans if pattern.search(names_of(e)) and visible.is_about_product(e)]
        return sorted(found, key=lambda element: visible.distance(visible.spans[element][0]))


def struck_elements(view: PageView) -> set[Element]:
    """Return the elements that the page's style sheets cross out."""
    struck: set[Element] | None = view.cache.get("struck")
    if struck is not None:
        return struck
    struck = view.cache["struck"] = set()
    sheets = [style.get("_css") or style.text or "" for style in view.root.iter("style")]
    sheets += [r.text for r in view.fetched.responses if r.body and "css" in r.headers.get("content-type", "")]
    rules = (rule.split("{") for sheet in sheets for rule in sheet.split("}") if "line-through" in rule)
    written = {parts[-2].rpartition("*/")[2].strip(): None for parts in rules if len(parts) > 1}
    classes = {name for element in view.root.iter("*") for name in element.get("class", "").split()}
    # Most rules are for other pages, and looking up a class is far cheaper than running a selector.
    used = [selector for selector in written if not classes.isdisjoint(re.findall(r"\.([\w-]+)", selector))]
    for selector in used[:_MAX_STRUCK_SELECTORS]:
        with suppress(ValueError):
            struck.update(selectors.select(view.root, selector))
    return struck


def similarity(a: str, b: str) -> float:
    """Return the share of words that two names have in common."""
    words_a, words_b = (set(_WORD.findall(text.casefold())) for text in (a, b))
    return 2 * len(words_a & words_b) / (len(words_a) + len(words_b) or 1)
