"""Records what a page waited for, and for how long."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from crawler.model import Wait

_MAX_WAITS = 5
_MIN_SECONDS = 0.05
_MAX_CAUSE_LENGTH = 200


class WaitLog:
    """Each moment of waiting counts for one cause, so the times add up. A cause reads the same on every page."""

    def __init__(self) -> None:
        self._seconds: defaultdict[str, float] = defaultdict(float)

    def add(self, cause: str, seconds: float) -> None:
        self._seconds[cause[:_MAX_CAUSE_LENGTH]] += seconds

    @contextmanager
    def timing(self, cause: str) -> Iterator[None]:
        started_at = time.monotonic()
        try:
            yield
        finally:
            self.add(cause, time.monotonic() - started_at)

    def longest(self) -> tuple[Wait, ...]:
        longest_first = sorted(self._seconds.items(), key=lambda item: -item[1])[:_MAX_WAITS]
        return tuple(Wait(cause, round(seconds, 2)) for cause, seconds in longest_first if seconds >= _MIN_SECONDS)
