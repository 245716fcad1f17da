"""Makes the clicks that ask the server obey the host's delay."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager


class ClickPacer:
    """A click that asks nothing should not wait, but that is known only afterwards, so earlier clicks predict it.

    `wait_for_delay` returns when the host may be asked again.
    """

    def __init__(self, wait_for_delay: Callable[[], Awaitable[None]]) -> None:
        self._wait_for_delay = wait_for_delay
        self._has_asked_since_wait = False
        self._asking_kinds: set[str] = set()

    def count_request(self) -> None:
        self._has_asked_since_wait = True

    @asynccontextmanager
    async def turn(self, kind: str) -> AsyncIterator[None]:
        has_waited = self._has_asked_since_wait or kind in self._asking_kinds
        if has_waited:
            await self._wait_for_delay()
            self._has_asked_since_wait = False
        yield
        if not self._has_asked_since_wait:
            self._asking_kinds.discard(kind)
            return
        self._asking_kinds.add(kind)
        if not has_waited:
            # Take the turn now, so that the host's next request is a whole delay after this one.
            await self._wait_for_delay()
