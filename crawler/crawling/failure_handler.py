"""Decides what a failed fetch costs: a free retry, one of the page's attempts, or a pause for its host."""

from collections import Counter

from crawler.archive.writer import Committed
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.crawling.outage_detector import OutageDetector
from crawler.crawling.reporter import Reporter
from crawler.errors import FetchError, RetryWithoutPenalty
from crawler.fetch.backoff import Backoff
from crawler.frontier.frontier import Frontier
from crawler.frontier.pacing import MAX_RETRY_AFTER_SECONDS
from crawler.model import Lease

_PAGE_BACKOFF = Backoff(initial=2, factor=2, maximum=60)
# If the browser dies or the session ends this many times while one page is open, that page is probably the cause.
_MAX_RETRIES_WITHOUT_PENALTY = 4
_MIN_REPORTED_PAUSE_SECONDS = 10


class FailureHandler:
    def __init__(
        self, config: Config, archive: WriterThread, frontier: Frontier, reporter: Reporter, outages: OutageDetector
    ) -> None:
        self._config = config
        self._archive = archive
        self._frontier = frontier
        self._reporter = reporter
        self._outages = outages
        self._retries_without_penalty: Counter[int] = Counter()

    def was_retried_without_penalty(self, lease: Lease) -> bool:
        return lease.url_id in self._retries_without_penalty

    async def handle(self, lease: Lease, error: FetchError, started: float) -> Committed:
        """`started` is the monotonic time at which the page was leased."""
        has_free_retries = self._retries_without_penalty[lease.url_id] < _MAX_RETRIES_WITHOUT_PENALTY
        if isinstance(error, RetryWithoutPenalty) and has_free_retries:
            self._retries_without_penalty[lease.url_id] += 1
            await self._archive.release(lease)
            return Committed()
        if error.retryable and not isinstance(error, RetryWithoutPenalty):
            if await self._is_outage(lease, error, started):
                await self._archive.release(lease)
                return Committed()
        elif error.status:
            # An error page, such as a 404, still shows that the host is working.
            self._frontier.note_success(lease, None)
        retry_in = None
        if error.retryable and lease.attempts < self._config.politeness.retries:
            retry_in = min(error.retry_after or _PAGE_BACKOFF.delay(lease.attempts), MAX_RETRY_AFTER_SECONDS)
        return await self._archive.fail(lease, self._reporter.redact(str(error)), error.status, retry_in)

    async def _is_outage(self, lease: Lease, error: FetchError, started: float) -> bool:
        """Whether the page failed because its whole host is down. This also pauses a host that is in trouble."""
        pacer = self._frontier.pacer(lease.host)
        if not error.is_host_error and pacer.last_success_at > started and not pacer.is_down:
            return False
        was_down = pacer.is_down
        if error.is_host_error or was_down:
            pause = await self._back_off(lease, error, started)
            # If this run cannot wait for the pause to end, the page stays in the queue for the next run.
            if pacer.given_up or pause > self._frontier.time_left():
                return True
        self._frontier.release_host_slot(lease)
        pacer.is_down = await self._outages.is_down(lease.host)
        if pacer.is_down and not (error.is_host_error or was_down):
            await self._back_off(lease, error, started)
        # If the host has only just come back, this page still failed during the outage.
        return pacer.is_down or was_down

    async def _back_off(self, lease: Lease, error: FetchError, started: float) -> float:
        pause = await self._frontier.back_off(lease, error, started)
        if pause >= _MIN_REPORTED_PAUSE_SECONDS:
            self._reporter.notify(f"{lease.host} gave {error}: pausing it for {pause:,.0f} s.", in_summary=False)
        return pause
