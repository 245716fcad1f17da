"""Makes the clicks that send a request obey the host's delay."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager


class ClickPacer:
    """A click that sends no request need not wait. That is known only afterwards, so earlier clicks predict it.

    `wait_for_delay` returns when the host may get the next request.
    """

    def __init__(self, wait_for_delay: Callable[[], Awaitable[None]]) -> None:
        self._wait_for_delay = wait_for_delay
        self._has_request_since_wait = False
        self._kinds_with_requests: set[str] = set()

    def count_request(self) -> None:
        self._has_request_since_wait = True

    @asynccontextmanager
    async def turn(self, kind: str) -> AsyncIterator[None]:
        has_waited = self._has_request_since_wait or kind in self._kinds_with_requests
        if has_waited:
            await self._wait_for_delay()
            self._has_request_since_wait = False
        yield
        if not self._has_request_since_wait:
            self._kinds_with_requests.discard(kind)
            return
        self._kinds_with_requests.add(kind)
        if not has_waited:
            # This click sent a request without waiting. Wait now, so that the next request comes a whole delay later.
            await self._wait_for_delay()
