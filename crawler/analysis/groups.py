"""Records grouped by a field, with the range and median of a number."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from crawler.errors import ConfigError
from crawler.export.tables import as_text
from crawler.model import Row


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def field_names(records: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def number_fields(records: Sequence[Row]) -> list[str]:
    """Prices first."""
    names = dict.fromkeys(name for row in records for name, value in row.items() if is_number(value) and name[0] != "_")
    known = field_names(records)
    return sorted(names, key=lambda name: (f"{name}_currency" not in known, "price" not in name))


def grouped(records: Sequence[Row], by: str, of: str | None = None) -> list[Row]:
    """The largest group first. A record with a list counts under each item, and currencies are never mixed."""
    if not records:
        return []
    if by not in (names := field_names(records)):
        raise ConfigError(f"no record has the field {by!r}; the fields are {', '.join(names)}")
    numbers = number_fields(records)
    if of is not None and of not in numbers:
        raise ConfigError(f"the field {of!r} holds no numbers; those that do are {', '.join(numbers) or 'none'}")
    of = of or next((name for name in numbers if name != by), None)
    members: dict[str, list[Row]] = defaultdict(list)
    labels: dict[str, Any] = {}
    for record in records:
        value = record.get(by)
        for key, label in {
            as_text([one]): one for one in (value or [None] if isinstance(value, list) else [value])
        }.items():
            labels[key] = label
            members[key].append(record)
    rows = [{"group": labels[key], **row} for key, some in members.items() for row in _summaries(some, of)]
    return sorted(rows, key=lambda row: (-row["count"], as_text(row["group"])))


def _summaries(records: list[Row], of: str | None) -> list[Row]:
    currency = f"{of}_currency"
    usual = Counter(filter(None, (record.get(currency) for record in records)))
    by_currency: dict[str | None, list[Any]] = defaultdict(list)
    for record in records:
        by_currency[record.get(currency) or (next(iter(usual)) if len(usual) == 1 else None)].append(
            record.get(of or "")
        )
    rows = []
    for name, values in by_currency.items():
        numbers = list(filter(is_number, values))
        middle = round(statistics.median(numbers), 10) if numbers else None
        spread = {"min": min(numbers, default=None), "median": middle, "max": max(numbers, default=None)}
        rows.append({"count": len(values), "of": of, **spread, "currency": name})
    return rows


def spelled(value: Any) -> str:
    """A field's value, for people."""
    if isinstance(value, float):
        return f"{value:,.2f}" if round(value, 2) == value else f"{value:,}"
    if isinstance(value, list):
        return " · ".join(map(spelled, value))
    return "" if value is None else as_text(value)
