"""Reads the numbers and dates that a filter compares: those that people type, and those in records."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from crawler.analysis.field_values import is_number
from crawler.rules import numbers
from crawler.rules.detect.money import currency_code, currency_sign_of
from crawler.text.dates import read_date

# One number, with a currency before it or a short unit after it. Further words would change what the filter means.
_ONE_NUMBER = re.compile(
    r"[-−+]?(?P<before>[^\d\s.,+−-]{0,3})\.? ?[-−]?\.?\d(?:[\d.,'’千万萬亿億]| \d|[eE][-+]?\d)*"
    r"(?: ?[^\d\s<>=~.,;+-]{1,8}){0,2}"
)
# 1000,5000 is two numbers, - 500 may be an open range, and the words mean "about".
_NOT_ONE_NUMBER = re.compile(r",\d{4}|^[-−] |左右|上下|多")
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:\s*年|\s*[-/.年]\s*(\d\d?)\s*月?份?)?")
_MONTH_AND_YEAR = re.compile(r"(\d\d?|[a-z]{3,9})[-/., ]+(\d{4})")
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_name) if name}
_CLOCK = r"(?:[ t]*\d\d?[:时点]\d\d分?(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?:z|[-+]\d\d:\d\d)?)?"
# `read_date` finds a date inside any text, so it would read half of a range as if that were all of it.
_ONE_DAY = re.compile(
    r"(?:\d{1,4} ?[-/.年] ?\d\d? ?[-/.月] ?\d{1,4} ?[日号]?|\d{8}|[今昨前明]天|today|yesterday|tomorrow"
    rf"|\d+ ?(?:(?:day|week|month|year)s? ago|[个個]?[天日周月年]前)){_CLOCK}"
)
_DAY_WITH_MONTH_NAME = re.compile(
    r"(?:(\d\d?)(?:st|nd|rd|th)? )?([a-z]+)\.?(?: (\d\d?)(?:st|nd|rd|th)?)?,? (\d{4}),?(.*)"
)
_MONTHS_AGO = {"this month": 0, "本月": 0, "这个月": 0, "last month": 1, "上月": 1, "上个月": 1}
_YEARS_AGO = {"this year": 0, "今年": 0, "last year": 1, "去年": 1}
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:$|T)")
_DOLLARS = {"USD", "CAD", "AUD", "NZD", "HKD", "TWD", "SGD", "MXN"}
_CODES_BY_SHARED_SIGN = {"¥": {"CNY", "JPY"}, "元": {"CNY"}, "块": {"CNY"}, "$": _DOLLARS}
_MAX_LENGTH = 60


def read_number(text: str) -> float:
    """Read a text that is one number, such as `¥1,299` or `1.2万`. Raise ValueError for any other."""
    match = _ONE_NUMBER.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if not match or _NOT_ONE_NUMBER.search(text):
        raise ValueError("not a number")
    if match["before"] and not currency_sign_of(match["before"].upper()) and not currency_sign_of(match["before"]):
        raise ValueError("not a currency")
    with suppress(ValueError):
        return numbers.number(text)
    # Beside a euro sign, `1.299` and `1,299` could be read two ways. No price has three decimals.
    return numbers.number(text, "," if re.search(r"\.\d{3}", text) else ".")


def read_period(text: str) -> str:
    """Read a year, a month, a day or a time, and return the start that all its ISO 8601 dates share, such as `2024-03`.

    Raise ValueError for any other text.
    """
    text = text.lower()
    if match := _YEAR_OR_MONTH.fullmatch(text):
        return date(int(match[1]), int(match[2]), 1).isoformat()[:7] if match[2] else match[1]
    if match := _MONTH_AND_YEAR.fullmatch(text):
        return date(int(match[2]), _month(match[1]), 1).isoformat()[:7]
    now = datetime.now().astimezone()
    if text in _YEARS_AGO:
        return str(now.year - _YEARS_AGO[text])
    if text in _MONTHS_AGO:
        year, month = divmod(now.year * 12 + now.month - 1 - _MONTHS_AGO[text], 12)
        return f"{year}-{month + 1:02}"
    # `read_date` reads the names of months too, but far too slowly for a whole column.
    if match := _DAY_WITH_MONTH_NAME.fullmatch(text):
        text = f"{match[4]}-{_month(match[2])}-{match[1] or match[3]}{match[5]}"
    if not _ONE_DAY.fullmatch(text):
        raise ValueError("not a date")
    has_seconds = re.search(r":\d\d:\d\d", text)
    return read_date(text, now)[: 19 if has_seconds else 16]


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    for name, number in _MONTHS.items():
        if len(text) >= 3 and name.startswith(text):
            return number
    raise ValueError("not a month")


def number_in(value: Any) -> float | None:
    """Return a record's value as a number. A field with no `type` holds its numbers as text."""
    if is_number(value):
        return value  # type: ignore[no-any-return]
    return _number_in_text(value) if isinstance(value, str) and len(value) <= _MAX_LENGTH else None


@lru_cache(maxsize=100_000)
def _number_in_text(text: str) -> float | None:
    with suppress(ValueError):
        return read_number(unicodedata.normalize("NFKC", text.replace("²", "")).strip())
    return None


def date_in(value: Any) -> str | None:
    """Return a record's value as an ISO 8601 date, at the site's own time of day."""
    if not isinstance(value, str) or len(value) > _MAX_LENGTH:
        return None
    return value[:19] if _ISO_DAY.match(value) else _date_in_text(value)


@lru_cache(maxsize=100_000)
def _date_in_text(text: str) -> str | None:
    # A text such as "3 days ago" is left out, because it does not count from today.
    if re.search(r"(?<!\d)\d{4}(?!\d)", text):
        with suppress(ValueError):
            period = read_period(unicodedata.normalize("NFKC", text).strip("[]() "))
            return period if len(period) > len("2024") else None
    return None


@lru_cache(maxsize=256)
def currency_codes(sign: str) -> frozenset[str]:
    """Return the ISO 4217 codes that a sign or a code can stand for."""
    return frozenset(_CODES_BY_SHARED_SIGN.get(sign) or {currency_code(sign, "") or sign})
