"""A detected value, together with the place that it came from."""

from dataclasses import dataclass
from typing import Any

from crawler.tree import Element


@dataclass(frozen=True)
class Detected:
    """`source` names the place for a person, such as `JSON-LD`. `element` is set if the page shows the value."""

    value: Any
    source: str
    element: Element | None = None


def first(*candidates: Detected | None) -> Detected | None:
    """Return the first candidate that has a value."""
    return next((found for found in candidates if found and found.value not in (None, "")), None)
