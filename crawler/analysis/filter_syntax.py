"""Reads a filter on numbers or dates as people type it: `1000-5000`, `>100 <500`, `..500`, `1万以上`, `2024-03`."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from crawler.analysis.filter_operands import read_number

# A Chinese keyboard types 》 for >, 。 for a full stop and —— for a dash.
_SIGNS = str.maketrans(
    {"》": ">", "〉": ">", "《": "<", "〈": "<", "≥": ">=", "≧": ">=", "⩾": ">=", "≤": "<=", "≦": "<=", "⩽": "<="}
    | {"≠": "!=", "。": ".", "〜": "~", "–": "~", "—": "~", "\u2010": "-", "ー": "-"}
)
_OPERATOR_SPELLINGS = {"=>": ">=", "=<": "<=", "<>": "!=", "==": "="}
_WORDS_BEFORE = {
    ">=": r"at least|min(?:imum)?|from|since|大于等于|不[低少小早]于|至少|最[少低]|[从自]",
    "<=": r"at most|max(?:imum)?|up to|until|小于等于|不[高多大晚]于|不超过|最[多高]|截[至止]",
    ">": r"over|above|after|(?:more|greater) than|[大高多晚]于|超过",
    "<": r"under|below|before|less than|[小低少早]于|不到",
    "!=": r"not|不等于",
    "=": r"等于",
}
_WORDS_AFTER = {
    ">=": r"\+(?!\d)|及?以上|起|以来|至今|[以之]后|(?:or|and) (?:more|over|above|up|later)",
    "<=": r"及?以下|[以之]内|(?:or|and) (?:less|under|below|earlier)",
    "<": r"[以之]前",
}
_VALUE_AND_WORD = re.compile(rf"([^<>=]+?) ?({'|'.join(_WORDS_AFTER.values())})", re.IGNORECASE | re.ASCII)
_OPERATOR = re.compile(r"(>=|<=|!=|>|<|=)")
_OR = re.compile(
    r"(?i)\|+|、|或者?|\bor\b(?! (?:more|over|above|up|later|less|under|below|earlier))|, (?=\D?\d+(?:,|$))"
)
_AND = re.compile(r"(?i)(?:[\s,;&]|\band\b|并?且)+$")
_RANGE_SIGN = re.compile(r"(?i)\.{2,}|~+|-{2,}|(?<!截)至(?![少今])|(?<!不)到|(?<!up )\b(?:to|through)\b")
_BETWEEN = re.compile(r"(?i)between (.+) and (.+)")
_AROUND_A_NAME = re.compile(r"([^<>=]+)<(=?) ?[^\W\d]+ ?(<[^<>]+)")
_RECENT = re.compile(r"(?i)(?:last|past) (\d+ [a-z]+)|(?:最?近|过去)(\d+个?[天日周月年])")
# In 2024年3-5月 and 2024年3月1日至15日, the end takes its year and month from the start.
_SHORT_CHINESE_RANGE = re.compile(
    r"(\d{4}年)(\d\d?)(?:月(?:(\d\d?)[日号]?)?)? ?[-~至到]+ ?(\d\d?月(?:\d\d?[日号]?)?|\d\d?[日号])"
)
_SCALE = re.compile(r"(?i)(?<=\d) ?(?:[百千]?[万萬]|[千亿億kw]|million)")
_MAX_LENGTH = 200


class Condition(NamedTuple):
    operator: str
    operand: Any


# It reads one operand, and raises ValueError if the text is not one.
Reader = Callable[[str], Any]


def normalize(text: str) -> str:
    """Replace full-width characters and the other ways to write an operator."""
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_SIGNS).split())
    text = re.sub(r"([<>!]) =", r"\1=", text)
    return re.sub("|".join(_OPERATOR_SPELLINGS), lambda match: _OPERATOR_SPELLINGS[match[0]], text)


def parse(text: str, read: Reader) -> list[list[Condition]]:
    """Return alternatives. A value matches if it passes all the conditions of one. Raise ValueError if unreadable."""
    if len(text) > _MAX_LENGTH:
        raise ValueError("too long")
    return [_conditions(part.strip(), read) for part in _OR.split(normalize(text))]


def _conditions(text: str, read: Reader) -> list[Condition]:
    if match := _AROUND_A_NAME.fullmatch(text):
        text = f">{match[2]}{match[1]} {match[3]}"
    elif match := _BETWEEN.fullmatch(text):
        text = f"{match[1]}..{match[2]}"
    elif match := _RECENT.fullmatch(text):
        text = f"{match[1]} ago..today" if match[1] else f"{match[2]}前..today"
    if not _OPERATOR.search(text.removeprefix("=")) and (found := _range(text.removeprefix("="), read)):
        return found
    first, *rest = _OPERATOR.split(_words_as_operators(text))
    if not rest:
        return [Condition("=", read(first.strip()))]
    # A name may stand before the operator, as in price>100.
    if re.search(r"[\d\W]", first.strip()):
        raise ValueError("a value has no operator before it")
    pairs = zip(rest[::2], rest[1::2], strict=True)
    return [Condition(operator, read(_AND.sub("", operand).strip())) for operator, operand in pairs]


def _words_as_operators(text: str) -> str:
    def move_to_front(match: re.Match[str]) -> str:
        operator = next(operator for operator, words in _WORDS_AFTER.items() if re.fullmatch(words, match[2].lower()))
        return f"{operator}{match[1]} "

    text = _VALUE_AND_WORD.sub(move_to_front, text)
    for operator, words in _WORDS_BEFORE.items():
        text = re.sub(rf"(?i)(?<![a-z])(?:{words})(?![a-z])", operator, text)
    return text


def _range(text: str, read: Reader) -> list[Condition] | None:
    """A hyphen is also a minus and a part of a date, so each one is tried in turn."""
    text = re.sub(r"(?i)^(?:from |[从自])|之间$", "", text.strip())
    if match := _SHORT_CHINESE_RANGE.fullmatch(text):
        year, month, day, end = match.groups()
        start = f"{year}{month}月{day}日" if day else f"{year}{month}月"
        text = f"{start}~{year}{end}" if "月" in end or not day else f"{start}~{year}{month}月{end}"
    if sign := _RANGE_SIGN.search(text):
        return _between(text[: sign.start()].strip(), text[sign.end() :].strip(), read)
    with suppress(ValueError):
        read(text)
        return None
    for hyphen in re.finditer(r"(?<=.)[-−]", text):
        with suppress(ValueError):
            return _between(text[: hyphen.start()].strip(), text[hyphen.end() :].strip(), read)
    return None


def _between(low_text: str, high_text: str, read: Reader) -> list[Condition]:
    if not high_text:
        return [Condition(">=", read(low_text))]
    if not low_text:
        return [Condition("<=", read(high_text))]
    low, high = read(low_text), read(high_text)
    scale = _SCALE.search(high_text) if read is read_number and low_text[-1].isdigit() else None
    # In 1-2万 the scale belongs to both numbers, but in 5000-2万 it does not.
    if scale and (scaled := read_number(low_text + scale[0])) <= high:
        low = scaled
    # The period 2024 does not end before the period 2024-03, although it sorts first.
    if low > high and not (isinstance(low, str) and low.startswith(high)):
        low, high = high, low
    return [Condition(">=", low), Condition("<=", high)]
