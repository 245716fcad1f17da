"""Finds the prices that a page shows, and scores how likely each is to be what the main product costs now."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from crawler.rules.detect import money, vocabulary
from crawler.rules.detect.visible import CENTS_NAME, Region, VisibleText, names_of
from crawler.tree import Element
from crawler.tree.inner_text import STRUCK_TAGS

_PRICE_NAME = re.compile(r"price|prix|preis|precio|prezzo|preco|prijs|\bpris|\bcena|fiyat|jiage|\bamount|\bmoney")
_CURRENT_NAME = re.compile(r"\b(?:sale|sales|special|current|final|now|new|our|ourprice|actual|promo|offer|main)\b")
_FORMER_NAME = re.compile(
    r"\b(?:old|was|strike\w*|crossed|line through|compare|rrp|msrp|uvp|previous|before|origin|original|market|del)\b"
    r"|(?:old|list|was|retail) ?price|price list\b"
)
_OTHER_AMOUNT_NAME = re.compile(
    r"\b(?:saving\w*|save|shipping|delivery|instal\w*|parcel\w*|monthly|financ\w*|per unit|unit price|coupon|warranty"
    r"|points|deposit|subtotal|ex(?:cl\w*)? (?:vat|tax))\b"
)
_MAX_PRICE_BOX = 80
_MAX_CARD = 500
# Two prices that are at most this many characters apart are a price and the one that it replaces.
_NEIGHBOUR_DISTANCE = 45
_MAX_PRICES = 2000


@dataclass
class ShownPrice:
    """`is_former` marks a crossed-out or list price. `is_other` marks a saving, instalment, fee or unit price."""

    amount: float
    sign: str | None
    element: Element
    start: int
    end: int
    score: float = 0
    is_former: bool = False
    is_other: bool = False
    is_in_card: bool = False
    card: Element | None = None

    @property
    def is_current(self) -> bool:
        return not (self.is_former or self.is_other or self.is_in_card)


def shown_prices(page: VisibleText, struck: set[Element], buy_positions: list[int]) -> list[ShownPrice]:
    """Return the prices with the best first. `struck` holds the elements that a style sheet crosses out."""
    prices = list(islice(_amounts(page), _MAX_PRICES))
    cards = _cards(page, prices)
    for number, price in enumerate(prices):
        earliest = prices[number - 1].end if number else 0
        latest = prices[number + 1].start if number + 1 < len(prices) else len(page.text)
        _classify_and_score(price, page, struck, earliest, latest)
        holders = [holder for holder in page.below_heading_level(price.element) if holder in cards]
        price.card = holders[-1] if holders else None
        price.is_in_card = bool(holders) or not page.is_about_product(price.element)
        if any(-100 < position - price.start < 400 for position in buy_positions):
            price.score += 1
    _prefer_lower_neighbours(page, prices)
    for a, b in pairwise(price for price in prices if not price.is_other):
        former, current = (a, b) if a.is_former else (b, a)
        is_pair = former.is_former and current.is_current and b.start - a.end < _NEIGHBOUR_DISTANCE
        if is_pair and 0.2 * former.amount < current.amount < former.amount:
            current.score += 1.5
    repeats = Counter(price.amount for price in prices if price.is_current)
    for price in prices:
        price.score += 0.3 * min(repeats[price.amount] - 1, 2)
    return sorted(prices, key=lambda price: -price.score)


def former_price(current: ShownPrice, prices: list[ShownPrice]) -> ShownPrice | None:
    """Return the higher price that the current one replaces, if the page shows it near that one."""
    near = [
        price
        for price in prices
        if price.is_former and not price.is_in_card and not price.is_other and price.amount > current.amount
        if abs(price.start - current.start) < 2 * _NEIGHBOUR_DISTANCE
    ]
    return min(near, key=lambda price: abs(price.start - current.start), default=None)


def _amounts(page: VisibleText) -> Iterator[ShownPrice]:
    """Yield each number that has a currency, or that stands alone after a label or in an element named as a price."""
    text, used = page.text, 0
    for number in money.NUMBER.finditer(text):
        start, end = number.span()
        if start < used or re.match(r" ?[%折]", text[end : end + 2]):
            continue
        digits, element, sign = number[0], page.element_at(start), None
        if before := money.SIGN_BEFORE.search(text, max(used, start - 8), start):
            sign, start = before[1], before.start()
        after = money.SIGN_AFTER.match(text, end)
        if after and (sign is None or after[1] == "元") and not _starts_next_price(page, after):
            sign, end = sign or after[1], after.end()
        if sign and (cents := re.match(r"\s?(\d\d)(?![\d.,%]| ?\w)", text[end : end + 6])) and digits.isdigit():
            # In `19€99` and `$19 99`, the cents have an element of their own or follow the sign directly.
            holder = page.element_at(end + cents.start(1))
            if not cents[0][0].isspace() or holder.tag == "sup" or CENTS_NAME.search(names_of(holder)):
                digits, end = f"{digits}.{cents[1]}", end + cents.end()
        if (sign or _is_bare_price(page, element, start, end)) and (amount := money.shown_amount(digits, sign)):
            used = end
            yield ShownPrice(amount, sign, element, start, end)


def _starts_next_price(page: VisibleText, sign: re.Match[str]) -> bool:
    """In `Size 42 $19`, the sign belongs to the second number. In `19 € 29 €` and `19€99`, it belongs to the first."""
    following = re.compile(r"\.?\s?\d[\d.,]*").match(page.text, sign.end())
    if following is None or money.SIGN_AFTER.match(page.text, following.end()):
        return False
    if sign[1] in ("元", "円", "원") or (sign[0] == "€" and re.fullmatch(r"\d\d", following[0])):
        return False
    return "\n" not in following[0] or "\n" in sign[0]


def _is_bare_price(page: VisibleText, element: Element, start: int, end: int) -> bool:
    if page.text[end : end + 2].strip()[:1].isalpha() and "\n" not in page.text[end : end + 2]:
        return False
    if vocabulary.PRICE_LABEL.search(page.text, max(0, start - 20), start):
        return True
    holders = (element, *islice(element.iterancestors(), 1))
    return any(page.length_of(holder) <= end - start + 3 and _PRICE_NAME.search(names_of(holder)) for holder in holders)


def _classify_and_score(price: ShownPrice, page: VisibleText, struck: set[Element], earliest: int, latest: int) -> None:
    """Set the score and the kind of a price. Its labels lie between the positions `earliest` and `latest`."""
    text = page.text
    holders = [price.element, *islice(price.element.iterancestors(), 4)]
    # A class on an element that holds two prices describes neither of them.
    own = [
        holder
        for holder in holders
        if (span := page.spans.get(holder)) and earliest <= span[0] + 1 and span[1] <= latest + 1
        if span[1] - span[0] <= _MAX_PRICE_BOX
    ]
    names = " ".join(map(names_of, own))
    before = text[max(earliest, price.start - 40) : price.start].rstrip()
    before = before.rpartition("\n")[2] if len(before.rpartition("\n")[2]) < 30 or text[price.start - 1] != "\n" else ""
    after = text[price.end : min(latest, price.end + 25)].partition("\n")[0]
    price.is_former = bool(
        any(h.tag in STRUCK_TAGS or h in struck or "line-through" in h.get("style", "") for h in holders)
        or _FORMER_NAME.search(names)
        or vocabulary.FORMER_PRICE_LABEL.search(before)
    )
    price.is_other = bool(
        _OTHER_AMOUNT_NAME.search(names)
        or vocabulary.OTHER_AMOUNT_BEFORE.search(before)
        or vocabulary.OTHER_AMOUNT_AFTER.match(after)
        or (text[price.start - 1 : price.start] in ("-", "−", "+", "=") and price.start - earliest > 2)
    )
    price.score = 3 - math.log2(1 + page.distance(price.start) / 250)
    if any(_PRICE_NAME.search(names_of(holder)) for holder in holders[:3] if page.length_of(holder) < 200):
        price.score += 2
    if _CURRENT_NAME.search(names) or vocabulary.CURRENT_PRICE_LABEL.search(before):
        price.score += 0.7
    if vocabulary.PRICE_LABEL.search(before):
        price.score += 1
    if price.sign is None:
        price.score -= 1
    elif page.length_of(price.element) <= price.end - price.start + 2:
        price.score += 0.7
    if page.length_of(price.element) > 60:
        # The amount is part of a sentence.
        price.score -= 2.5
    region = page.regions[price.element]
    if region & Region.HIDDEN:
        price.score -= 2.5
    if region & Region.LINK:
        price.score -= 2


def _cards(page: VisibleText, prices: list[ShownPrice]) -> set[Element]:
    """Return the cards of other products. A card has a price and a link, and a linked picture or siblings like it."""
    cards: set[Element] = set()
    alike: dict[object, dict[str | None, list[Element]]] = defaultdict(lambda: defaultdict(list))
    for price in prices:
        for depth, holder in enumerate(page.below_heading_level(price.element)):
            if page.length_of(holder) >= _MAX_CARD:
                break
            if links := _links(page, holder):
                shape = (holder.getparent(), holder.tag, depth, price.element.get("class"), links[0].get("class"))
                alike[shape][links[0].get("href")].append(holder)
                if _links_picture_and_name(page, links):
                    cards.add(holder)
    for by_address in alike.values():
        if len(by_address) > 1:
            cards.update(*by_address.values())
    return cards


def _links(page: VisibleText, holder: Element) -> list[Element]:
    return [link for link in islice(holder.iter("a"), 10) if page.regions.get(link, Region.NONE) & Region.LINK]


def _links_picture_and_name(page: VisibleText, links: list[Element]) -> bool:
    pictured = {link.get("href") for link in links if link.find(".//img") is not None}
    return any(link.get("href") in pictured and page.length_of(link) > 8 for link in links)


def _prefer_lower_neighbours(page: VisibleText, prices: list[ShownPrice]) -> None:
    """Of two prices side by side, the higher is the former one, even if nothing that we can read crosses it out."""
    for a, b in pairwise(price for price in prices if price.is_current):
        low, high = sorted((a, b), key=lambda price: price.amount)
        between = page.text[a.end : b.start] if b.start - a.end < _NEIGHBOUR_DISTANCE else None
        if between is None or a.sign != b.sign or not 0.2 * high.amount < low.amount < high.amount:
            continue
        if page.regions[low.element] != page.regions[high.element]:
            continue
        if re.fullmatch(r"\s*(?:[-–—~至到]|to)\s*", between):
            # This is a range, and its lower end is the price.
            high.is_other = True
        elif not re.search(r"\w", between) or vocabulary.CURRENT_PRICE_LABEL.search(_label_of(low, page)):
            high.is_former = True
            low.score = max(low.score, high.score)


def _label_of(price: ShownPrice, page: VisibleText) -> str:
    return page.text[max(0, price.start - 25) : price.start].rstrip()
