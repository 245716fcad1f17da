"""Tells a new row of a list from one that an earlier capture of the same page has shown.

Two equal rows in one capture are two rows. Between captures, rows with the same key, or else with the same fields, are
one row, unless their details or their states contradict each other.
"""

import hashlib
import json
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from crawler.model import Row


class Sighting(NamedTuple):
    """`position` is that of the row's record. `adds_fields` says that the record lacks this row's state or detail."""

    position: int
    adds_fields: bool
    has_other_detail: bool = False


class _Context(NamedTuple):
    """What is known of a row besides its own fields. One capture may show a row without it, and another with it."""

    state: frozenset[tuple[str, str]]
    detail: bytes | None


def _digest(value: Any) -> bytes:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=16).digest()


class SeenRows:
    """The rows of one rule. It keeps a digest and a position for each, and none of their text."""

    def __init__(self, key: list[str]) -> None:
        self._key = key
        self._positions: dict[bytes, dict[_Context, list[int]]] = defaultdict(dict)
        self._in_this_capture: Counter[tuple[bytes, _Context]] = Counter()

    def start_capture(self) -> None:
        self._in_this_capture.clear()

    def add(self, fields: Row, content: Any, state: Row, detail: Any, next_position: int) -> Sighting:
        """`content` identifies a row that has no key. A new row gets `next_position`."""
        key_values = [fields[name] for name in self._key if name in fields]
        has_key = any(value is not None for value in key_values)
        identity = _digest(key_values if has_key else content)
        context = _Context(
            frozenset((name, str(value)) for name, value in state.items()), None if detail is None else _digest(detail)
        )
        groups = self._positions[identity]
        for known in sorted(groups, key=lambda known: known != context):
            shown = self._in_this_capture[identity, known]
            if shown < len(groups[known]) and self._agree(known, context, has_key=has_key):
                position = groups[known][shown]
                merged = _Context(max(known.state, context.state, key=len), known.detail or context.detail)
                if merged != known:
                    del groups[known][shown]
                    self._insert(identity, merged, position)
                else:
                    self._in_this_capture[identity, known] += 1
                return Sighting(position, merged != known, context.detail not in (None, merged.detail))
        self._insert(identity, context, next_position)
        return Sighting(next_position, False)

    def _insert(self, identity: bytes, context: _Context, position: int) -> None:
        positions = self._positions[identity].setdefault(context, [])
        positions.insert(self._in_this_capture[identity, context], position)
        self._in_this_capture[identity, context] += 1

    def _agree(self, known: _Context, new: _Context, *, has_key: bool) -> bool:
        known_state = dict(known.state)
        differences = [name for name, value in new.state if known_state.get(name, value) != value]
        if has_key:
            return not any(name in self._key for name in differences)
        return not differences and (known.detail == new.detail or None in (known.detail, new.detail))
