"""Reads JSON from a text, and finds the values at a path in it."""

import json
import re
from typing import Any


def parse_json(text: str) -> list[Any]:
    """Return a list of the one JSON value in `text`, or an empty list.

    The value may be wrapped in a call, an assignment or a comment.
    """
    starts = [position for position in (text.find("{"), text.find("[")) if position >= 0]
    for start in sorted(starts):
        try:
            decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
            value = decoder.raw_decode(text, start)[0]
        except (ValueError, RecursionError):
            continue
        # JSON allows half of a surrogate pair, but that cannot be stored or exported, so it is replaced.
        if "\\ud" in text.lower():
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        return [value]
    return []


def at_path(document: Any, path: str) -> list[Any]:
    """Return the values at a path. A name applied to a list applies to each item, and `*` means every item or value."""
    values = [document]
    if isinstance(document, dict) and document.get(path) is not None:
        # A key may look like a path, as the column name "No." does.
        return [document[path]]
    for step in filter(None, re.sub(r"\[(-?\d+|\*)\]", r".\1", path.removeprefix("$")).split(".")):
        values = [inner for value in values for inner in _step(value, step)]
    return [value for value in values if value is not None]


def _step(value: Any, step: str) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values()) if step == "*" else [value.get(step)]
    if not isinstance(value, list):
        return []
    if re.fullmatch(r"-?\d+", step):
        return value[int(step) :][:1]
    return value if step == "*" else [item.get(step) for item in value if isinstance(item, dict)]
