"""Records grouped by one or two fields, with the range and median of a number."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product
from operator import itemgetter
from typing import Any

from crawler.analysis.field_values import as_text, is_number
from crawler.analysis.record_fields import check_field, field_names, number_fields
from crawler.errors import ConfigError
from crawler.model import Row

# A value as text, and whether it was a text already, so that 1 and "1" stay apart.
_Label = tuple[str, bool]


def group_records(records: Sequence[Row], by: str, of: str | None = None, then: str | None = None) -> list[Row]:
    """Check the fields' names, choose the number to summarise if `of` is None, and return `summarise_groups`."""
    if not records:
        return []
    numbers = number_fields(records)
    check_group_fields(field_names(records), numbers, by, of, then)
    return summarise_groups(records, by, of or default_number(numbers, by, then), then)


def check_group_fields(names: list[str], numbers: list[str], by: str, of: str | None, then: str | None) -> None:
    for name in filter(None, (by, then)):
        check_field(name, names)
    if of is not None and of not in numbers:
        raise ConfigError(f"the field {of!r} holds no numbers; those that do are {', '.join(numbers) or 'none'}")


def default_number(numbers: list[str], by: str, then: str | None) -> str | None:
    return next((name for name in numbers if name not in (by, then)), None)


def summarise_groups(records: Sequence[Row], by: str, of: str | None, then: str | None) -> list[Row]:
    """Group records by the field `by`, and within that by `then`. Summarise the number field `of`.

    The largest group comes first, and its subgroups stay together. A record whose field holds a list counts under each
    item. A group with several currencies gets a row for each.
    """
    members: dict[tuple[_Label, _Label], list[Row]] = defaultdict(list)
    values: dict[_Label, Any] = {}
    for record in records:
        groups, subgroups = _labels(record.get(by)), _labels(record.get(then) if then else None)
        values |= groups | subgroups
        for pair in product(groups, subgroups):
            members[pair].append(record)
    sizes: Counter[_Label] = Counter()
    for (group, _), found in members.items():
        sizes[group] += len(found)
    ordered = []
    for (group, subgroup), found in members.items():
        for summary in _summaries(found, of):
            row = {"group": values[group], **({"subgroup": values[subgroup]} if then else {}), **summary}
            size = sizes[group] if then else row["count"]
            ordered.append(((-size, group, -row["count"], subgroup), row))
    return [row for _, row in sorted(ordered, key=itemgetter(0))]


def _labels(value: Any) -> dict[_Label, Any]:
    """Return the groups that a value belongs to."""
    items = value if isinstance(value, list) else [value]
    return {("null" if item is None else as_text(item), isinstance(item, str)): item for item in items or [None]}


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
