"""How gently one host is treated: pages at once, time between them, and backing off."""

import asyncio
import statistics
import time
from collections import deque

from crawler.config.schema import Politeness
from crawler.errors import FetchError

# A page is handed to a tab this long before its turn, since the tab takes a moment to ask.
_HEAD_START = 0.25
# Requests reach the server a little unevenly, and none may seem early there.
_MARGIN = 0.02
_LONGEST_PAUSE = 20.0
_LONGEST_RETRY_AFTER = 3600.0
_MOST_STRIKES = 30


class HostPacer:
    def __init__(self, politeness: Politeness) -> None:
        self._politeness = politeness
        self._turn = asyncio.Lock()
        self._last_start = -1e9
        self._paused_at = 0.0
        self._paused_until = 0.0
        self._penalty = 0.0
        self._strikes = 0
        self._latencies: deque[float] = deque(maxlen=5)
        self._usual_latency = 1e9
        self.crawl_delay = 0.0
        self.active = 0
        self.waiting = 0
        self.before_their_turn = 0
        self.given_up: str | None = None

    @property
    def delay(self) -> float:
        latency = statistics.median(self._latencies) if len(self._latencies) > 2 else 0
        has_slowed = latency > max(0.5, 4 * self._usual_latency)
        slowdown = min(latency, _LONGEST_PAUSE) if has_slowed else 0
        return max(self._politeness.delay, self.crawl_delay, self._penalty, slowdown)

    def _next_turn(self) -> float:
        return max(self._paused_until, self._last_start + (delay + _MARGIN if (delay := self.delay) else 0))

    def opens_at(self) -> float | None:
        """When another page may be started, or None until one that is under way moves on."""
        if (
            self.given_up
            or self.active + self.waiting >= self._politeness.per_host
            or (self.before_their_turn and self.delay)
        ):
            return None
        return self._next_turn() - _HEAD_START

    async def take_turn(self) -> None:
        async with self._turn:
            while (wait := self._next_turn() - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._last_start = time.monotonic()

    def answered(self, latency: float | None) -> None:
        self._strikes = 0
        self._penalty = self._penalty * 0.9 if self._penalty > 0.05 else 0
        if latency is not None:
            self._latencies.append(latency)
            self._usual_latency = min(self._usual_latency, statistics.median(self._latencies))

    def refused(self, error: FetchError, started: float, *, is_retry: bool) -> float:
        """The host is overloaded or out of reach: pause all its pages. Returns for how long."""
        now = time.monotonic()
        # Pages that were already under way tell nothing new, and a retry may fail for its own reasons.
        if started > self._paused_at:
            self._paused_at = now
            self._strikes += not is_retry
            if error.status == 429:
                self._penalty = min(max(2 * self._penalty, 0.25), 10)
        pause = 1.0 if is_retry else min(1.5 ** (self._strikes - 1), _LONGEST_PAUSE)
        pause = pause if error.retry_after is None else max(error.retry_after, 0.5)
        if self._strikes >= _MOST_STRIKES or pause > _LONGEST_RETRY_AFTER:
            self.given_up = str(error)
        else:
            self._paused_until = max(self._paused_until, now + pause)
        return pause
