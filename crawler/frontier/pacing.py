"""The load that we put on one host: how many pages are open, the delay between requests, and backing off."""

import asyncio
import statistics
import time
from collections import deque
from collections.abc import Callable

from crawler.config.schema import Politeness
from crawler.errors import FetchError
from crawler.fetch.backoff import Backoff

MAX_RETRY_AFTER_SECONDS = 3600.0
# After a 429, the delay between requests doubles, within these bounds. Each good answer then shortens it again.
MIN_THROTTLE_SECONDS, MAX_THROTTLE_SECONDS = 0.25, 10.0
THROTTLE_DECAY, NEGLIGIBLE_THROTTLE_SECONDS = 0.9, 0.05
_HOST_BACKOFF = Backoff(initial=1, factor=1.5, maximum=20)
_MAX_FAILURES_IN_A_ROW = 30
# A page gets its tab this long before the delay is over, because the tab takes a moment to send the request.
_HEAD_START_SECONDS = 0.25
# Requests take different times to reach the server. This margin keeps the delay true as the server sees it.
_MARGIN_SECONDS = 0.02
# A host is taken to be overloaded when it answers this many times more slowly than it did at its best.
_SLOWDOWN_FACTOR = 4
_MIN_SLOW_LATENCY_SECONDS = 0.5


class HostPacer:
    def __init__(self, politeness: Politeness, clock: Callable[[], float] = time.monotonic) -> None:
        self._politeness = politeness
        self._clock = clock
        self._request_lock = asyncio.Lock()
        self._last_request_at = float("-inf")
        self._last_failure_at = 0.0
        self._paused_until = 0.0
        self._throttle_delay = 0.0
        self._failures_in_a_row = 0
        self._latencies: deque[float] = deque(maxlen=5)
        self._best_latency = float("inf")
        # The Crawl-delay of the host's robots.txt.
        self.crawl_delay = 0.0
        self.slots_in_use = 0
        self.slots_wanted = 0
        self.pages_not_yet_requested = 0
        self.last_success_at = float("-inf")
        # Whether a page that worked before fails too, and none has worked since.
        self.is_down = False
        # The last error of a host that this run no longer tries.
        self.given_up: str | None = None

    @property
    def delay(self) -> float:
        """The seconds between two requests. An overloaded host gets as long a delay as it takes to answer."""
        delay = max(self._politeness.delay, self.crawl_delay, self._throttle_delay)
        if len(self._latencies) >= 3:
            latency = statistics.median(self._latencies)
            if latency > max(_MIN_SLOW_LATENCY_SECONDS, _SLOWDOWN_FACTOR * self._best_latency):
                delay = max(delay, min(latency, _HOST_BACKOFF.maximum))
        return delay

    def _next_request_at(self) -> float:
        delay = self.delay
        return max(self._paused_until, self._last_request_at + (delay + _MARGIN_SECONDS if delay else 0))

    def ready_at(self) -> float | None:
        """Return when another page may start, or None if that depends on a page that is already open."""
        is_full = self.slots_in_use + self.slots_wanted >= self._politeness.per_host
        # With a delay, a second page would only hold a tab while it waits behind the first.
        if self.given_up or is_full or (self.pages_not_yet_requested and self.delay):
            return None
        return self._next_request_at() - _HEAD_START_SECONDS

    async def wait_for_delay(self) -> None:
        async with self._request_lock:
            while (wait := self._next_request_at() - self._clock()) > 0:
                await asyncio.sleep(wait)
            self._last_request_at = self._clock()

    def note_success(self, latency: float | None) -> None:
        self._failures_in_a_row = 0
        self.last_success_at, self.is_down = self._clock(), False
        if self._throttle_delay > NEGLIGIBLE_THROTTLE_SECONDS:
            self._throttle_delay *= THROTTLE_DECAY
        else:
            self._throttle_delay = 0
        if latency is not None:
            self._latencies.append(latency)
            self._best_latency = min(self._best_latency, statistics.median(self._latencies))

    def back_off(self, error: FetchError, started: float, *, is_retry: bool) -> float:
        """Pause all pages of a host that is overloaded or unreachable, and return the pause in seconds."""
        now = self._clock()
        is_retry = is_retry and not self.is_down
        # A page that started before the last failure tells nothing new about the host.
        if started > self._last_failure_at:
            self._last_failure_at = now
            # A page that fails again may have a problem of its own, so it does not count against the host.
            if not is_retry:
                self._failures_in_a_row += 1
            if error.status == 429:
                self._throttle_delay = min(max(2 * self._throttle_delay, MIN_THROTTLE_SECONDS), MAX_THROTTLE_SECONDS)
        if error.retry_after is not None:
            pause = max(error.retry_after, 0.5)
        else:
            pause = _HOST_BACKOFF.delay(0 if is_retry else self._failures_in_a_row - 1)
        if self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW or pause > MAX_RETRY_AFTER_SECONDS:
            self.given_up = str(error)
        else:
            self._paused_until = max(self._paused_until, now + pause)
        return pause
