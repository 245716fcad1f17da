"""Records grouped by a field, with the range and median of a number."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from crawler.analysis.field_values import as_text, is_number
from crawler.errors import ConfigError
from crawler.model import Row


def field_names(records: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def number_fields(records: Sequence[Row]) -> list[str]:
    """Return the names of the fields that hold numbers, with prices first."""
    names = dict.fromkeys(name for row in records for name, value in row.items() if is_number(value) and name[0] != "_")
    all_names = field_names(records)
    return sorted(names, key=lambda name: (f"{name}_currency" not in all_names, "price" not in name))


def group_records(records: Sequence[Row], by: str, of: str | None = None) -> list[Row]:
    """Group records by the field `by`, and summarise the number field `of`. The largest group comes first.

    A record whose field holds a list counts under each item. A group with several currencies gets a row for each.
    """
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
        for key, label in _labels(record.get(by)).items():
            labels[key] = label
            members[key].append(record)
    rows = [{"group": labels[key], **row} for key, group in members.items() for row in _summaries(group, of)]
    return sorted(rows, key=lambda row: (-row["count"], as_text(row["group"])))


def _labels(value: Any) -> dict[str, Any]:
    """Return the groups that a value belongs to. The keys are JSON, so that 1 and "1" stay apart."""
    items = value if isinstance(value, list) else [value]
    return {as_text([item]): item for item in items or [None]}


def _summaries(records: list[Row], of: str | None) -> list[Row]:
    currency_field = f"{of}_currency"
    currencies = Counter(filter(None, (record.get(currency_field) for record in records)))
    # If the group has only one currency, a record that names none is assumed to use it.
    default_currency = next(iter(currencies)) if len(currencies) == 1 else None
    by_currency: dict[str | None, list[Any]] = defaultdict(list)
    for record in records:
        by_currency[record.get(currency_field) or default_currency].append(record.get(of or ""))
    rows = []
    for currency, values in by_currency.items():
        numbers = list(filter(is_number, values))
        median = round(statistics.median(numbers), 10) if numbers else None
        figures = {"min": min(numbers, default=None), "median": median, "max": max(numbers, default=None)}
        rows.append({"count": len(values), "of": of, **figures, "currency": currency})
    return rows
