"""Filtering and sorting the rows of the records table."""

import operator
import re
from collections.abc import Callable
from typing import Any

from crawler.analysis.field_values import as_text, format_value, is_number
from crawler.model import Row
from crawler.rules.numbers import number as read_number
from crawler.text.tokens import fold

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}


def parse_filter(text: str) -> Callable[[Any], bool]:
    """Return a test for a field's value. `text` is `>100`, `100..200`, `=exactly`, or text that the value contains."""
    low_text, _, high_text = text.partition("..")
    low, high = _parse_number(low_text), _parse_number(high_text)
    if low is not None and high is not None:
        return lambda value: is_number(value) and low <= value <= high
    if symbol := re.match(r"[<>]=?|=", text):
        return _comparison(_COMPARISONS[symbol[0]], text.lstrip("<>").removeprefix("=").strip())
    folded = fold(text)
    return lambda value: value is not None and folded in fold(f"{as_text(value)} {format_value(value)}")


def _comparison(compare: Callable[[Any, Any], bool], operand: str) -> Callable[[Any], bool]:
    number = _parse_number(operand)

    def item_matches(value: Any) -> bool:
        if value is None:
            # A bare `=` selects the empty values.
            return compare is operator.eq and not operand
        if is_number(value):
            return number is not None and compare(value, number)
        return compare(as_text(value), operand)

    def matches(value: Any) -> bool:
        if isinstance(value, list):
            return any(map(item_matches, value or [None]))
        return item_matches(value)

    return matches


def _parse_number(text: str) -> float | None:
    try:
        return read_number(text, ".")
    except ValueError:
        return None


def contains_words(record: Row, fields: list[str], words: list[str]) -> bool:
    """Return whether every word is somewhere in these fields. The words have been through `fold`."""
    text = fold(" ".join(as_text(record[name]) for name in fields if record.get(name) is not None))
    return all(word in text for word in words)


def sort_records(records: list[Row], order: str) -> list[Row]:
    """Sort by the field `order`, descending if it starts with a minus. Empty values always come last."""
    name = order.removeprefix("-")

    def key(record: Row) -> tuple[int, Any]:
        return (0, record[name]) if is_number(record[name]) else (1, fold(format_value(record[name])))

    filled = [record for record in records if record.get(name) is not None]
    empty = [record for record in records if record.get(name) is None]
    return sorted(filled, key=key, reverse=order.startswith("-")) + empty
