"""Chooses the price, the currency and the stock, from the offers that a page declares and from what it shows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from crawler.rules.detect import money, vocabulary
from crawler.rules.detect.detected import Detected, first
from crawler.rules.detect.product_page import ProductPage
from crawler.rules.detect.shown_prices import ShownPrice, former_price
from crawler.rules.detect.structured import SchemaItem, local_name
from crawler.rules.detect.visible import Region, names_of

# A shown price needs the first score to be used at all, and the second to be used against a declared one.
_LIKELY, _CERTAIN = 2.3, 5.0
_AVAILABLE = ("instock", "limitedavailability", "onlineonly", "instoreonly", "preorder", "presale", "backorder")
_UNAVAILABLE = ("outofstock", "soldout", "discontinued", "oos")
_FORMER_PRICE_TYPES = ("listprice", "strikethroughprice", "msrp", "srp")
_STOCK_NAME = re.compile(r"^(?=.*\b(?:availability|stock)\b).*\b(?:(?:out ?of|in) ?stock|(?:un)?available)\b")
_MAX_STOCK_DISTANCE = 1200


@dataclass(frozen=True)
class Offer:
    """`item` holds the price. `product` is the product, or the variant of it, that is offered."""

    item: SchemaItem
    product: SchemaItem
    amounts: list[float]
    regular: float | None
    currency: str | None

    @property
    def in_stock(self) -> bool | None:
        name = re.sub("[ _-]", "", local_name(self.item.text("availability", inner=("@id",)) or ""))
        if name in _AVAILABLE or name in _UNAVAILABLE:
            return name in _AVAILABLE
        return None


class Pricing:
    """`offer` is the declared offer that the page is about, and `shown` is the price on the page that was chosen."""

    def __init__(self, page: ProductPage) -> None:
        self._page = page
        self._offers = sorted(_offers(page), key=lambda offer: (not self._is_selected(offer), offer.in_stock is False))
        self.offer, self.shown = self._choose()

    def _is_selected(self, offer: Offer) -> bool:
        """Whether the page's URL names this variant."""
        query = urlsplit(self._page.view.fetched.final_url).query
        addresses = offer.item.texts("url") + offer.product.texts("url")
        return bool(query) and any(address.partition("?")[2] == query for address in addresses)

    def _choose(self) -> tuple[Offer | None, ShownPrice | None]:
        prices = self._page.prices
        current = [price for price in prices if price.is_current]
        best = current[0] if current and current[0].score >= _LIKELY else None
        offers: dict[float, Offer] = {}
        for offer in self._offers:
            for amount in offer.amounts:
                offers.setdefault(amount, offer)
        if not offers:
            return next(iter(self._offers), None), best
        default = next(iter(offers.values()))
        if self._is_selected(default):
            return default, next((price for price in current if price.amount in default.amounts), None)
        confirmed = next((price for price in current if price.amount in offers), None)
        if confirmed and (best is None or best.score < _CERTAIN or confirmed.score > best.score - 4):
            return offers[confirmed.amount], confirmed
        if best:
            # Shops often declare the price before a discount, without tax, or in cents.
            former = former_price(best, prices)
            is_declared_shown = any(price.amount in offers and not price.is_other for price in prices)
            if (former and former.amount in offers) or (best.score >= _CERTAIN and not is_declared_shown):
                return default, best
            if round(best.amount * 100) in offers:
                return default, best
        return default, next((price for price in prices if price.amount in default.amounts), None)

    def price(self) -> Detected | None:
        offer, shown = self.offer, self.shown
        if shown and offer and shown.amount in offer.amounts:
            return Detected(shown.amount, f"{offer.item.source} and page", shown.element)
        if shown:
            return Detected(shown.amount, "page", shown.element)
        if offer and offer.amounts:
            return Detected(offer.amounts[0], offer.item.source)
        return self._state_price("price")

    def _state_price(self, name: str) -> Detected | None:
        """A whole number may count cents, so it is used only if the page shows it."""
        state = self._page.state
        shown = {price.amount for price in self._page.prices if not price.is_in_card}
        for value in state.values(name):
            for amount in money.declared_amounts(value)[:1]:
                if amount in shown or not isinstance(value, int) or amount < 100:
                    return Detected(amount, state.source)
                if amount / 100 in shown:
                    return Detected(amount / 100, state.source)
        return None

    def regular_price(self, price: float) -> Detected | None:
        same = [shown for shown in self._page.prices if shown.amount == price and not shown.is_in_card]
        for shown in same[:5]:
            if former := former_price(shown, self._page.prices):
                return Detected(former.amount, "page", former.element)
        candidates = [Detected(o.regular, o.item.source) for o in self._offers if o.regular and price in o.amounts]
        if (in_state := self._state_price("price")) and in_state.value == price:
            candidates += filter(None, [self._state_price("regularprice")])
        return next((found for found in candidates if found.value > price), None)

    def currency(self, price: float) -> Detected | None:
        offers = [offer for offer in (self.offer, *self._offers) if offer and offer.currency]
        declared = Detected(offers[0].currency, offers[0].item.source) if offers else None
        shown = Detected(self.shown.sign, "page", self.shown.element) if self.shown else None
        state = Detected(self._page.state.text("pricecurrency"), self._page.state.source)
        # A shop may convert its prices for the visitor, and still declare them in its own currency.
        is_converted = offers and price not in offers[0].amounts and shown and shown.value != "$"
        is_plain = shown and shown.value != "$"
        found = first(shown if is_converted else None, declared, shown if is_plain else None, state, shown)
        if found is None:
            return None
        return Detected(money.currency_code(found.value, self._page.language), found.source, found.element)

    def in_stock(self) -> Detected | None:
        for offer in (self.offer, *self._offers):
            if offer and offer.in_stock is not None:
                return Detected(offer.in_stock, offer.item.source)
        page, visible = self._page, self._page.visible
        statements = [
            (visible.distance(match.start()), is_available, element)
            for is_available, pattern in ((False, vocabulary.OUT_OF_STOCK), (True, vocabulary.IN_STOCK))
            for match in visible.matches(pattern)
            if visible.length_of(element := visible.element_at(match.start())) < 60
            if not visible.regions[element] & (Region.HIDDEN | Region.LINK) and not page.is_in_card(element)
            if not (is_available and vocabulary.STOCK_ALERT.search(visible.text_of(element)))
        ]
        controls = [
            control
            for control in page.buy_controls
            if not visible.regions[control] & Region.HIDDEN and not page.is_in_card(control)
        ]
        can_buy = bool(controls) and controls[0].get("disabled") is None
        for distance, is_available, element in sorted(statements, key=lambda statement: statement[:2]):
            # Themes keep a "Sold out" badge on every page and hide it with a style sheet.
            is_unused_badge = can_buy and not is_available and "badge" in element.get("class", "")
            if distance < _MAX_STOCK_DISTANCE and not is_unused_badge:
                return Detected(is_available, "page", element)
        if flags := [value for value in page.state.values("instock") if isinstance(value, bool)]:
            return Detected(flags[0], page.state.source)
        if can_buy:
            return Detected(True, "page", controls[0]) if self.price() else None
        # The class of the line about stock is in English, whatever the language of its text.
        for element in page.named(_STOCK_NAME):
            is_near = visible.distance(visible.spans[element][0]) < _MAX_STOCK_DISTANCE
            is_shown = 0 < visible.length_of(element) < 60 and not visible.regions[element] & Region.HIDDEN
            if is_near and is_shown and not page.is_in_card(element):
                return Detected(not re.search(r"\bout ?of|\bnot\b|unavailable", names_of(element)), "page", element)
        return None


def _offers(page: ProductPage) -> Iterator[Offer]:
    for main in page.products:
        for product in (main, *main.items("hasvariant")):
            for outer in product.items("offers") or [product]:
                for item in (*outer.items("offers"), outer):
                    yield _offer(item, product)
    if not any(product.items("offers") for product in page.products):
        # Microdata is often broken in such a way that the offer is outside its product.
        owned = {offer for item in page.items for offer in item.items("offers") if item.is_a("product")}
        loose = [item for item in page.items if item.source == "microdata" and item not in owned]
        loose = [item for item in loose if item.is_a("offer") or not item.texts("@type")]
        priced = [item for item in loose if item.values("price") and not item.is_mention]
        if len({text for item in priced for text in item.texts("price")}) == 1:
            yield _offer(priced[0], priced[0])
    yield _offer(page.open_graph, page.open_graph)


def _offer(item: SchemaItem, product: SchemaItem) -> Offer:
    holders, regular = [item], item.values("regularprice")
    for specification in item.items("pricespecification"):
        if local_name(specification.text("pricetype") or "") in _FORMER_PRICE_TYPES:
            regular += specification.values("price")
        else:
            holders.append(specification)
    written = [value for name in ("price", "lowprice") for holder in holders for value in holder.values(name)]
    amounts = next(filter(None, map(money.declared_amounts, written)), [])
    codes = [text.upper() for holder in holders for text in holder.texts("pricecurrency") if len(text) <= 3]
    currency = next(filter(None, [*codes, *map(money.currency_sign_of, written)]), None)
    former = next(filter(None, map(money.declared_amounts, regular)), None)
    return Offer(item, product, amounts, former[0] if former else None, currency)
