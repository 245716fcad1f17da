"""Chooses the name and the type of a field from its label, its markup and its values."""

import re
from collections.abc import Container
from itertools import count

from crawler.rules import numbers
from crawler.tree import Element

# fmt: off
# A class gives a field its name only if it has one of these words. Any other class may describe only how the element
# looks, and no list of such classes could be complete.
_MEANINGS = {
    **{word: word for word in (
        "title", "subtitle", "price", "date", "author", "description", "category", "brand", "sku", "code", "rating",
        "reviews", "comments", "views", "likes", "score", "rank", "votes", "stock", "sold", "discount", "shipping",
        "location", "address", "city", "country", "region", "company", "salary", "phone", "email", "status", "source",
        "publisher", "seller", "buyer", "duration", "year", "language", "department", "deadline", "budget", "amount",
        "total", "quantity", "model", "version", "genre", "venue", "tag", "badge", "count",
    )},
    "headline": "title", "heading": "title", "name": "title", "subject": "title", "time": "date", "published": "date",
    "pubdate": "date", "byline": "author", "username": "author", "desc": "description", "excerpt": "description",
    "summary": "description", "snippet": "description", "abstract": "description", "intro": "description",
    "vendor": "brand", "manufacturer": "brand", "stars": "rating", "review": "reviews", "availability": "stock",
    "tags": "tag", "cat": "category", "topic": "category", "employer": "company", "tel": "phone",
    "tit": "title",
}
# fmt: on
# These words also appear in the names of other things, as in `company-name` and `review-count`.
_WEAK_WORDS = ("name", "count", "time", "badge", "total", "amount", "heading")
_NAMING_ATTRIBUTES = ("itemprop", "data-field", "data-testid", "data-test", "name", "class", "id")
# A class such as `text-title` or `md:font-heading` sets a font.
_TYPOGRAPHY = re.compile(r"^(text|font|bg|color|is|has|u)-|[:\[]|(?i:typography)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"(?i)\d{{4}}[-/.年]\d{{1,2}}[-/.月]\d{{1,2}}|\b{_MONTH} {_DAY},? \d{{4}}|\b{_DAY} {_MONTH},? \d{{4}}"
    r"|\b\d{1,2}[/.]\d{1,2}[/.]\d{4}|\d+ ?(?:分钟|小时|天|周|个月)前$|\d+ (?:minute|hour|day|week|month|year)s? ago$"
)
PRICE = re.compile(r"(?:[¥￥$€£₹₩]|\b(?:USD|EUR|GBP|CHF|Rs\.?)) ?\d|\d ?(?:[€元円]|(?:USD|EUR|kr|zł|Kč)\b)")
# An amount with a scale or a unit, such as 3.5万元 or $20/hour, stays text, as the page wrote it.
_SCALED = re.compile(r"\d ?(?:[万萬亿億]|[kKMB]\b|million|billion)|/ ?\D")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,8})(?:\.\d+)?")
IDENTIFIER_NAME = re.compile(r"(?i)(?:^|_)(?:id|code|no|number|sku|ref|isbn|uuid)$|[编代单证案文]号|[编代]码")
_DIGITS_AS_TEXT = re.compile(r"(?i)phone|tel|fax|zip|postal|version|电话|手机|邮编|号|码")
_MAX_TYPED_LENGTH = 40


def meaning_of(element: Element) -> str | None:
    """Return what the element's attributes say that it holds, such as `price` for `class="Card_salePrice__3xK9a"`."""
    for attribute in _NAMING_ATTRIBUTES:
        for name in element.get(attribute, "").split():
            if _TYPOGRAPHY.search(name):
                continue
            words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name)]
            known = [word for word in words if word in _MEANINGS]
            strong = [word for word in known if word not in _WEAK_WORDS]
            if known:
                return _MEANINGS[(strong or known)[-1]]
    return None


def name_from_label(label: str) -> str:
    """Turn a header or a label into the name of a field: `Unit price (€):` gives `unit_price`."""
    # Chinese labels are often padded with spaces to a common width.
    label = re.sub(r"(?<=[\u4e00-\u9fff])\s+(?=[\u4e00-\u9fff])", "", label)
    return re.sub(r"[\W_]+", "_", label).strip("_").lower()[:40] or "text"


def name_from_key(path: str) -> str:
    """Turn a path in JSON into the name of a field: `buyer.fullName` gives `buyer_full_name`."""
    return name_from_label(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", path))


def is_id(name: str) -> bool:
    return bool(re.search(r"(?:^|_)(?:id|uuid|guid|slug)$", name_from_key(name)))


def free_name(name: str, taken: Container[str]) -> str:
    """Return the name, with a number after it if it is taken. A price fills `NAME_currency`, so that is avoided."""
    if name not in taken and name.removesuffix("_currency") not in taken:
        return name
    return next(f"{name}_{number}" for number in count(2) if f"{name}_{number}" not in taken)


def likely_type(name: str, texts: list[str]) -> str | None:
    """Return the type that all these values look like, or None if they should stay text."""
    if not texts or any(len(text) > _MAX_TYPED_LENGTH for text in texts):
        return None
    if all(len(DATE.findall(text)) == 1 for text in texts):
        return "date"
    if all(is_price(text) and not _SCALED.search(text) for text in texts):
        return "price"
    is_quantity = not IDENTIFIER_NAME.search(name) and not _DIGITS_AS_TEXT.search(name)
    if is_quantity and all(_PLAIN_NUMBER.fullmatch(text) for text in texts):
        return "number"
    return None


def is_price(text: str) -> bool:
    """Whether the text is one amount of money, with at most a few words around it."""
    if len(text) > _MAX_TYPED_LENGTH or not PRICE.search(text) or len(re.findall(r"[^\W\d]", text)) > 16:
        return False
    try:
        numbers.price(text, ".")
    except ValueError:
        return len(re.findall(r"\d[\d.,]*", text)) == 1
    return True
