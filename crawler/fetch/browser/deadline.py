"""The time by which the current step of a visit must end."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Deadline:
    """Loading a page may take `timeout` seconds. Each action after that restarts the deadline."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self._ends_at = time.monotonic() + timeout
        self._is_paused = False

    @property
    def seconds_left(self) -> float:
        return self._ends_at - time.monotonic()

    @property
    def has_expired(self) -> bool:
        return self.seconds_left <= 0 and not self._is_paused

    async def wait_until_overdue(self, seconds: float) -> None:
        """Returns once the deadline has been past for this long. Every restart or extension puts that moment off."""
        while self._is_paused or self.seconds_left > -seconds:
            await asyncio.sleep(max(self.seconds_left + seconds, 0.1))

    def restart(self) -> None:
        self._ends_at = time.monotonic() + self.timeout

    def extend(self, seconds: float) -> None:
        self._ends_at += seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time inside this block does not count. It is for waits that the crawler causes, such as a host's delay."""
        paused_at = time.monotonic()
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False
            self.extend(time.monotonic() - paused_at)
