"""Reads numbers and prices as sites write them. A text that is unclear raises ValueError, with the cause."""

import re
import unicodedata
from fractions import Fraction
from itertools import pairwise

# fmt: off
_SCALES = {
    "百": 10**2, "千": 10**3, "k": 10**3, "K": 10**3, "万": 10**4, "萬": 10**4, "w": 10**4, "百万": 10**6,
    "M": 10**6, "million": 10**6, "千万": 10**7, "亿": 10**8, "億": 10**8, "billion": 10**9, "bn": 10**9,
    "万亿": 10**12, "trillion": 10**12, "thousand": 10**3, "mio": 10**6, "mrd": 10**9,
}
_COMMA_LANGUAGES = {
    "bg", "cs", "da", "de", "el", "es", "et", "fi", "fr", "hr", "hu", "id", "it", "lt", "lv", "nb", "nl", "no",
    "pl", "pt", "ro", "ru", "sk", "sl", "sr", "sv", "tr", "uk", "vi",
}
_COMMA_CURRENCIES = {"€", "EUR", "R$", "kr", "zł", "Kč", "Ft", "₽", "₺", "₫", "Rp"}
# fmt: on
_SCALE_WORD = r" ?(?i:thousand|million|billion|trillion|mio|mrd|bn)\b\.?"
_SCALE = rf"万亿|[百千]万|[万萬亿億百]|千(?![克米瓦卡焦帕])|{_SCALE_WORD}|[kKMw](?![A-Za-z])"
_DIGITS = r"\d{1,3}(?:[ '’]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*(?:[eE][-+]?\d{1,2}(?!\w))?|(?<!\w)\.\d+"
_PART = re.compile(rf"({_DIGITS})(?: ?(?=[万萬亿億]))?({_SCALE})?")
_CURRENCY = (
    r"(?:US|HK|NT|NZ|AU|CA|MX|[ACRS])?\$|[¥€£₩₹₽₺₫฿₱₪₴₦]|人民币|[美欧日港澳加韩]元|港币|[元円원块]|руб"
    r"|(?<![A-Za-z])(?:CNY|RMB|USD|EUR|GBP|JPY|HKD|TWD|KRW|CHF|CAD|AUD|NZD|SGD|INR|BRL|MXN|RUB|SEK|NOK|DKK"
    r"|PLN|CZK|HUF|TRY|THB|VND|IDR|MYR|PHP|ZAR|AED|Rs|Rp|RM|kr|zł|Kč|Ft)(?![A-Za-z])"
)
_AMOUNT = re.compile(
    rf"(?P<minus>(?<![A-Za-z0-9])[-−])?(?:(?![元円원块美欧日港澳加韩])"
    rf"(?P<before>{_CURRENCY})\.? ?(?P<inner_minus>[-−])?)?"
    rf"(?P<number>(?:(?:{_DIGITS})[万萬亿億千])*(?:{_DIGITS})(?: ?(?=[万萬亿億]))?(?:{_SCALE})?|(?:{_DIGITS}))"
    rf"(?:(?:,-)? ?(?P<after>{_CURRENCY})(?:(?<=[元円원块])|(?! ?\d)))?"
)
_RANGE_SEPARATOR = re.compile(r"\s*([-–—~至到]|to)\s*")
_MAX_TEXT_LENGTH = 2000


def number(text: str, decimal: str | None = None, language: str = "") -> int | float:
    """Return the one number in the text. `decimal` is the decimal mark, if known, and `language` is the page's."""
    return _single_value(_amounts(text), decimal, language)[0]


def price(text: str, decimal: str | None = None, language: str = "") -> tuple[float, str | None]:
    """Return the amount, and its currency as it is written."""
    amounts = _amounts(text)
    # In ¥10-20, the currency belongs to the second number too.
    is_range = any(_RANGE_SEPARATOR.fullmatch(a.string[a.end() : b.start()]) for a, b in pairwise(amounts))
    # In 19,99 € 29,99 €, the first currency sign could belong to either number.
    shared = [a for a, b in pairwise(amounts) if b["before"] and not a.string[a.end() : b.start()].strip()]
    priced = [amount for amount in amounts if amount["before"] or amount["after"] or amount in shared or is_range]
    value, currency = _single_value(priced or amounts, decimal, language)
    return float(value), currency


def _amounts(text: str) -> list[re.Match[str]]:
    if len(text) > _MAX_TEXT_LENGTH:
        raise ValueError("too long to be one number")
    # Normalising would turn the ² of m² into a digit.
    return list(_AMOUNT.finditer(unicodedata.normalize("NFKC", re.sub("[²³]", "", text))))


def _single_value(amounts: list[re.Match[str]], decimal: str | None, language: str) -> tuple[int | float, str | None]:
    """Return the value and the currency of the amounts, which must all have the same value."""
    if not amounts:
        raise ValueError("no number in it")
    values = {_value(amount, decimal, language) for amount in amounts}
    if len(values) > 1:
        raise ValueError("several numbers in it; pick one with regex")
    value = values.pop()
    if abs(value) > 10**300:
        raise ValueError("too large")
    return int(value) if value == int(value) else float(value), amounts[0]["before"] or amounts[0]["after"]


def _value(amount: re.Match[str], decimal: str | None, language: str) -> Fraction:
    maybe_comma = (
        language.partition("-")[0].lower() in _COMMA_LANGUAGES
        or (amount["before"] or amount["after"]) in _COMMA_CURRENCIES
    )
    total, last_scale = Fraction(0), 1
    if amount["before"] and re.match(r"[Bbm]\b", amount.string[amount.end() :]):
        raise ValueError("the letter after it may be a scale; take the number with regex")
    for digits, unit in _PART.findall(amount["number"]):
        if unit:
            scale = _SCALES[unit.strip(" .").lower() if len(unit) > 1 else unit]
        elif len(digits) == 1:
            # In 1万2, which is 12000, the single last digit counts in the next smaller unit.
            scale = max(last_scale // 10, 1)
        else:
            scale = 1
        part = _parse_digits(digits, decimal, maybe_comma)
        total = (total + part) * scale if scale > last_scale else total + part * scale
        last_scale = scale
    return -total if amount["minus"] or amount["inner_minus"] else total


def _parse_digits(digits: str, decimal: str | None, maybe_comma: bool) -> Fraction:
    """Read digits with separators. `maybe_comma` says that the language or the currency may use a decimal comma."""
    separators = re.findall("[.,]", digits)
    if decimal is None and separators:
        if len(separators) == 1 and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
            if maybe_comma:
                raise ValueError(f"{digits} can be read two ways; set decimal to '.' or ','")
            decimal = "."
        elif separators.count(separators[-1]) == 1:
            decimal = separators[-1]
    whole, _, fraction = digits.partition(decimal) if decimal else (digits, "", "")
    is_grouped = re.search("[.,]", whole)
    if re.search("[.,]", fraction) or (is_grouped and not re.fullmatch(r"\d{1,3}([.,]\d{2,3})*[.,]\d{3}", whole)):
        raise ValueError(f"{digits} is not a number")
    return Fraction(re.sub("[., '’]", "", whole) + (f".{fraction}" if fraction else ""))
