"""Testing and formatting the values of record fields."""

import json
from collections.abc import Sequence
from typing import Any

from crawler.errors import ConfigError


def check_field(name: str, fields: Sequence[str]) -> None:
    if name not in fields:
        known = ", ".join(field for field in fields if not field.startswith("_"))
        raise ConfigError(f"No record has the field {name!r}. The fields are {known or 'none'}.")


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
    return as_text(value)
