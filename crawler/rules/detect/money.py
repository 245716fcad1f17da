"""Finds amounts of money in text, and names their currencies by ISO 4217 code."""

import math
import re
from contextlib import suppress

from crawler.rules import numbers

_CODES = (
    "AED|ARS|AUD|AZN|BDT|BGN|BHD|BRL|BYN|CAD|CHF|CLP|CNY|COP|CZK|DKK|DZD|EGP|EUR|GBP|GEL|HKD|HRK|HUF|IDR|ILS|INR|ISK|JOD"
    "|JPY|KES|KRW|KWD|KZT|LKR|MAD|MDL|MXN|MYR|NGN|NOK|NZD|OMR|PEN|PHP|PKR|PLN|QAR|RON|RSD|RUB|SAR|SEK|SGD|THB|TND|TRY"
    "|TWD|UAH|USD|UYU|UZS|VND|XAF|XOF|ZAR"
)
# fmt: off
_CODE_BY_SIGN = {
    "€": "EUR", "euro": "EUR", "euros": "EUR", "Euro": "EUR", "£": "GBP", "US$": "USD", "US $": "USD", "HK$": "HKD",
    "NT$": "TWD", "NZ$": "NZD", "AU$": "AUD", "A$": "AUD", "CA$": "CAD", "C$": "CAD", "CDN$": "CAD", "MX$": "MXN",
    "R$": "BRL", "S$": "SGD", "₩": "KRW", "원": "KRW", "₹": "INR", "₽": "RUB", "руб": "RUB", "₺": "TRY", "TL": "TRY",
    "₫": "VND", "đ": "VND", "VNĐ": "VND", "฿": "THB", "บาท": "THB", "₱": "PHP", "₪": "ILS", 'ש"ח': "ILS", "₴": "UAH",
    "грн": "UAH", "₦": "NGN", "₸": "KZT", "₾": "GEL", "₼": "AZN", "৳": "BDT", "円": "JPY", "日元": "JPY", "RMB": "CNY",
    "人民币": "CNY", "美元": "USD", "欧元": "EUR", "港币": "HKD", "港元": "HKD", "zł": "PLN", "Kč": "CZK", "Ft": "HUF",
    "lei": "RON", "Lei": "RON", "лв": "BGN", "kn": "HRK", "Rp": "IDR", "RM": "MYR", "S/": "PEN", "KSh": "KES",
    "ر.س": "SAR", "د.إ": "AED", "ج.م": "EGP", "د.ك": "KWD", "CN¥": "CNY", "JP¥": "JPY", "$US": "USD", "$ US": "USD",
    "$CA": "CAD", "$ CA": "CAD", "$AU": "AUD", "$NZ": "NZD", "$MX": "MXN", "£GB": "GBP",
}
# Several countries use these signs. The page's language may tell which one is meant.
_CODE_BY_LANGUAGE = {
    "¥": {"zh": "CNY", "ja": "JPY"},
    "元": {"zh-tw": "TWD", "zh-hant": "TWD", "zh-hk": "HKD", "zh-cn": "CNY", "zh-hans": "CNY"},
    "kr": {"sv": "SEK", "da": "DKK", "nb": "NOK", "nn": "NOK", "no": "NOK", "is": "ISK"},
    "р.": {"ru": "RUB"}, "$": {}, "Rs": {}, "ريال": {}, "تومان": {}, "Dhs": {},
}
# fmt: on
_THREE_DECIMALS = {"BHD", "JOD", "KWD", "OMR", "TND"}
_LETTER = "A-Za-zÀ-ÖØ-öø-ỹ"
_SIGNS = "|".join(
    rf"(?<![{_LETTER}])" * bool(re.match(f"[{_LETTER}]", sign))
    + re.escape(sign)
    + rf"(?![{_LETTER}])" * bool(re.match(f"[{_LETTER}]", sign[-1]))
    for sign in sorted([*_CODE_BY_SIGN, *_CODE_BY_LANGUAGE, *_CODES.split("|")], key=len, reverse=True)
)
NUMBER = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[ '’]\d{3}){1,3}(?!\d)(?:[.,]\d\d?)?|\d+(?:[.,]\d+)*)(?:[万萬](?!\d))?")
SIGN_BEFORE = re.compile(rf"({_SIGNS})\.?\s{{0,2}}\Z")
SIGN_AFTER = re.compile(rf"(?:[.,:][-–]{{1,2}})?\s{{0,2}}({_SIGNS})")
_SIGN = re.compile(_SIGNS)


def shown_amount(digits: str, sign: str | None = None) -> float | None:
    """Read a number that is written for people. A mark before three digits separates thousands."""
    decimal = None
    if grouped := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}", digits):
        has_decimals = _CODE_BY_SIGN.get(sign or "", sign) in _THREE_DECIMALS
        decimal = grouped[1] if has_decimals else {".": ",", ",": "."}[grouped[1]]
    with suppress(ValueError):
        return float(numbers.number(digits, decimal)) or None
    return None


def declared_amounts(value: object) -> list[float]:
    """Return the readings of a price that is written for programs. `1.299` has two, and the standard one is first."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return []
    text = str(value).strip()[:100]
    readings = []
    if re.fullmatch(r"\d+(\.\d+)?", text):
        readings.append(round(float(text), 4))
    if len(found := NUMBER.findall(text)) == 1 and not text.startswith("-") and not isinstance(value, float):
        readings.append(shown_amount(found[0]) or 0)
    return [amount for amount in dict.fromkeys(readings) if amount > 0 and math.isfinite(amount)]


def currency_sign_of(text: object) -> str | None:
    found = _SIGN.search(text[:100]) if isinstance(text, str) else None
    return found[0] if found else None


def currency_code(sign: str | None, language: str) -> str | None:
    """Return the ISO code for a sign. A sign that several currencies share, such as `$`, may stay as it is."""
    for prefix, code in _CODE_BY_LANGUAGE.get(sign or "", {}).items():
        if language.lower().startswith(prefix):
            return code
    return _CODE_BY_SIGN.get(sign or "", sign)
