"""Reads one set of fields from several captures. A single value comes from the first that has it. Lists are joined."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from crawler.config import Field
from crawler.model import Row
from crawler.rules.fields import FieldResult, read_field
from crawler.rules.page import PageView


class MergedFields:
    """It keeps only values and no elements, so each capture can be dropped once it is read."""

    def __init__(self, fields: dict[str, Field]) -> None:
        self._fields = fields
        self._results: dict[str, FieldResult] = {}
        self._list_values: dict[str, Counter[str]] = defaultdict(Counter)

    def read(self, scope: Any, page: PageView) -> None:
        for name, spec in self._fields.items():
            found, kept = read_field(spec, scope, page), self._results.get(name)
            if kept is None or (kept.missing_reason and found.missing_reason is None):
                self._results[name] = replace(found, matches=[])
            elif found.missing_reason is None:
                kept.problems = list(dict.fromkeys([*kept.problems, *found.problems]))
                if spec.all or spec.table:
                    self._join(name, kept, found)

    def _join(self, name: str, kept: FieldResult, found: FieldResult) -> None:
        """Captures overlap, so a value is added only if this list holds it more often than any earlier one did."""
        seen = self._list_values[name]
        if not seen:
            seen.update(map(json.dumps, kept.value))
        counts: Counter[str] = Counter()
        for position, value in enumerate(found.value):
            identity = json.dumps(value)
            counts[identity] += 1
            if counts[identity] > seen[identity]:
                seen[identity] += 1
                kept.value.append(value)
                if isinstance(kept.currency, list):
                    kept.currency.append(found.currency[position])

    def row(self) -> Row:
        row: Row = {}
        for name, spec in self._fields.items():
            found = self._results.get(name, FieldResult())
            row[name] = found.value
            if spec.type == "price":
                row[f"{name}_currency"] = found.currency
        return row

    def problems(self) -> list[str]:
        return [f"{name}: {problem}" for name, found in self._results.items() for problem in found.problems]
