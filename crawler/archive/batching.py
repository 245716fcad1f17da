"""Splitting a long sequence into batches, so that one statement or commit stays small."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """This is `itertools.batched`, which Python 3.11 does not have."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
