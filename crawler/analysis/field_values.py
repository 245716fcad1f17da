"""Testing and formatting the values of record fields."""

import json
import re
from typing import Any

_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(?::00|(:\d\d(?:\.\d+)?))?(Z|[-+]\d\d:\d\d)?")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def as_text(value: Any) -> str:
    """Return a string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def format_value(value: Any) -> str:
    """Format a value for people to read. For example, 4500.0 becomes "4,500.00"."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:,.2f}" if round(value, 2) == value else f"{value:,}"
    if isinstance(value, list):
        return " · ".join(map(format_value, value))
    if isinstance(value, str) and (time := _ISO_TIME.fullmatch(value)):
        return time.expand(r"\1 \2\3\4")
    return as_text(value)
