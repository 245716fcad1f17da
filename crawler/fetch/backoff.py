"""Exponential back-off: how long to wait before trying again."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from crawler.errors import FetchError

T = TypeVar("T")


@dataclass(frozen=True)
class Backoff:
    """The first wait is `initial` seconds. Each later one is `factor` times as long, up to `maximum`."""

    initial: float
    factor: float
    maximum: float

    def delay(self, earlier_failures: int) -> float:
        # The exponent is limited because a float overflows after about a thousand doublings.
        return min(self.initial * self.factor ** min(earlier_failures, 100), self.maximum)


_REQUEST_BACKOFF = Backoff(initial=1, factor=2, maximum=60)


async def with_retries(request: Callable[[], Awaitable[T]], retries: int) -> T:
    """Repeat a request that is not in the queue, such as a sitemap's, while it fails with a retryable error."""
    for attempt in range(retries):
        try:
            return await request()
        except FetchError as error:
            if not error.retryable:
                raise
            await asyncio.sleep(min(error.retry_after or _REQUEST_BACKOFF.delay(attempt), _REQUEST_BACKOFF.maximum))
    return await request()
