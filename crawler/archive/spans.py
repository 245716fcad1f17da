"""Spans say where a visit's links, responses, captures or records are stored. docs/archive.md shows an example."""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Span(NamedTuple):
    """`length` rows of a visit, from `position` on. They are stored under `crawl` and the same URL, from `first` on.

    A span of one response may have a `blob`, which replaces that of the stored row.
    """

    crawl: int
    length: int
    first: int = 0
    position: int = 0
    blob: str | None = None

    @property
    def end(self) -> int:
        return self.position + self.length


def from_column(value: list[list[Any]]) -> list[Span]:
    return [Span(*span) for span in value]


def to_column(spans: Iterable[Span], own_crawl: int) -> list[list[Any]] | None:
    """Return None if the visit has stored all its rows itself. Default values at a span's end are left out."""
    spans = merged(spans)
    if all(span.crawl == own_crawl and not span.blob for span in spans):
        return None
    column = [list(span) for span in spans]
    for values in column:
        while not values[-1]:
            values.pop()
    return column


def covering(addresses: Iterable[tuple[int, int]], start: int, blobs: dict[int, str]) -> list[Span]:
    """Take the crawl and the stored position of each row from `start` on, and the replacing blobs by position."""
    return merged((crawl, 1, first, at, blobs.get(at)) for at, (crawl, first) in enumerate(addresses, start))


def merged(spans: Iterable[tuple[int, int, int, int, str | None]]) -> list[Span]:
    """Join each span with the next one, if their rows are stored next to each other."""
    result: list[list[Any]] = []
    next_row = None
    for crawl, length, first, position, blob in spans:
        if (crawl, first) == next_row and not blob:
            result[-1][1] += length
        else:
            result.append([crawl, length, first, position, blob])
        next_row = None if blob else (crawl, first + length)
    return from_column(result)


def between(spans: Iterable[Span], start: int, end: int) -> list[Span]:
    """Return the parts of the spans that hold the positions from `start` up to, but not including, `end`."""
    parts = []
    for span in spans:
        low, high = max(span.position, start), min(span.end, end)
        if low < high:
            parts.append(Span(span.crawl, high - low, span.first + low - span.position, low, span.blob))
    return parts
