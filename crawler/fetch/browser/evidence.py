"""A bounded record of observations, each of which is forgotten after a while."""

import time
from collections.abc import Callable

from cachetools import TTLCache

MAX_KEYS = 2000
# After this long, the next pages wait again, and so find out whether the observation is still true.
LIFETIME_SECONDS = 300
_MAX_VALUES_PER_KEY = 20


class Evidence:
    """For each key, the distinct values that were seen with it, such as the pages on which a request hung."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._values: TTLCache[str, set[str]] = TTLCache(MAX_KEYS, LIFETIME_SECONDS, clock)

    def add(self, key: str, value: str) -> None:
        values = self._values.get(key, set())
        if len(values) >= _MAX_VALUES_PER_KEY:
            values.pop()
        self._values[key] = values | {value}

    def remove(self, key: str, value: str) -> None:
        self.values_of(key).discard(value)

    def forget(self, key: str) -> None:
        self._values.pop(key, None)

    def values_of(self, key: str) -> set[str]:
        return self._values.get(key, set())

    def all_keys(self) -> list[str]:
        return list(self._values)
