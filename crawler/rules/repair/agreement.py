"""Counts how well the values that a selector reads now agree with the old ones."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from crawler.rules.fields import is_empty

# Values do change between crawls, so a good selector need not read all of the old ones. But it must read a value nearly
# wherever there was one.
_MIN_EQUAL = 0.3
_MIN_FILLED = 0.7
# A text of this length is compared by its parts, so that an article with one new line is still recognised.
_LONG_TEXT = 200
_PART_LENGTH = 8


def similarity(old: Any, new: Any) -> float:
    """Return 1 for equal values, and for lists, mappings and long texts the share of parts that both have."""
    if old == new:
        return 1
    if type(old) is not type(new):
        return 0
    before, after = _parts(old), _parts(new)
    return (before & after).total() / max((before | after).total(), 1)


def _parts(value: Any, key: str = "") -> Counter[str]:
    parts: Counter[str] = Counter()
    if isinstance(value, dict):
        for name, inner in value.items():
            parts.update(_parts(inner, name))
    elif isinstance(value, list):
        for inner in value:
            parts.update(_parts(inner, key))
    elif isinstance(value, str) and len(value) >= _LONG_TEXT:
        text = "".join(value.split())
        parts.update(text[start : start + _PART_LENGTH] for start in range(len(text)))
    elif value is not None:
        parts[json.dumps([key, value])] = 1
    return parts


@dataclass
class Agreement:
    """Each old value is now `equal`, `changed` or `missing`. `added` counts the values where there was none."""

    equal: int = 0
    changed: int = 0
    missing: int = 0
    added: int = 0
    similarity: float = 0
    example: tuple[Any, Any] | None = None
    _first: tuple[Any, Any] | None = None
    _old_varies: bool = False
    _new_varies: bool = False

    def add(self, old: Any, new: Any) -> None:
        if is_empty(old):
            self.added += not is_empty(new)
        elif is_empty(new):
            self.missing += 1
        else:
            self.similarity += similarity(old, new)
            self._first = self._first or (old, new)
            self._old_varies |= old != self._first[0]
            self._new_varies |= new != self._first[1]
            if old == new:
                self.equal += 1
            else:
                self.changed += 1
                self.example = self.example or (old, new)

    @property
    def total(self) -> int:
        return self.equal + self.changed + self.missing

    @property
    def score(self) -> float:
        return round(self.similarity - (self.missing + self.added) / 2, 6)

    @property
    def is_good(self) -> bool:
        # Such a selector reads a part of the template, which the old values only happen to resemble.
        if self._old_varies and not self._new_varies:
            return False
        # One equal value among several may be chance.
        needed = max(_MIN_EQUAL * self.total, 1.5 if self.total > 2 else 0.7)
        is_filled = self.equal + self.changed >= _MIN_FILLED * self.total
        return self.similarity >= needed and is_filled and self.added <= self.total

    def __str__(self) -> str:
        text = f"{self.equal:,} of {self.total:,} values agree"
        if self.example:
            old, new = (json.dumps(value, ensure_ascii=False)[:40] for value in self.example)
            text += f", {self.changed:,} changed (such as {old} to {new})"
        if self.missing:
            text += f", {self.missing:,} missing"
        if self.added:
            text += f", {self.added:,} new"
        return text
