"""Waits until a page is ready, which means that no request, timer or animation is likely to add more content."""

import asyncio
import time
from contextlib import suppress

from crawler import urls
from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.fast_forward import FastForwarder
from crawler.fetch.browser.frame_status import FrameStatus
from crawler.fetch.browser.navigation import NavigationTracker
from crawler.fetch.browser.readiness_limits import ReadinessLimits
from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.response_recorder import ResponseRecorder
from crawler.fetch.browser.tab import DocumentGone, Tab
from crawler.fetch.browser.traffic import Traffic
from crawler.fetch.browser.wait_log import WaitLog

# The longest single wait for the network or for the page, after which the time limits are checked again.
_CHECK_INTERVAL_SECONDS = 0.5


class StuckOnOtherHost(Exception):
    """A script or style sheet from another host hangs, so the HTML cannot be parsed. A new visit will block it."""


class ReadinessWaiter:
    """Combines what the network shows (Traffic) with what happens inside the page (tracker.js)."""

    def __init__(
        self,
        tab: Tab,
        navigation: NavigationTracker,
        traffic: Traffic,
        recorder: ResponseRecorder,
        stats: ReadinessStats,
        deadline: Deadline,
        limits: ReadinessLimits,
    ) -> None:
        self._tab = tab
        self._navigation = navigation
        self._document = navigation.document
        self._traffic = traffic
        self._recorder = recorder
        self._stats = stats
        self._deadline = deadline
        self._limits = limits
        self._skips_endless_sources = True
        self._has_given_up = False
        self._fast_forwarder = FastForwarder(tab, navigation.pending, stats)
        self.log = WaitLog()
        self.warnings: list[str] = []
        # The latest status of each frame, by frame id.
        self.statuses: dict[str, FrameStatus] = {}

    async def wait_until_ready(self) -> None:
        """Returns when the page is idle, when it has stopped making progress, or when the deadline has passed."""
        started_at = time.monotonic()
        while True:
            await self._wait_for_idle_network()
            activity_before = self._traffic.activity_count
            if not await self._update_statuses():
                continue
            is_network_unchanged = activity_before == self._traffic.activity_count
            if is_network_unchanged and self._is_idle():
                if not await self._needs_skipped_sources():
                    break
                self._skips_endless_sources = False
            elif is_network_unchanged:
                await self._wait_for_frames()
            if self._deadline.has_expired:
                self.warnings.append(f"not settled within browser.timeout ({self._deadline.timeout:g} s)")
                await self._give_up()
                break
            if self._document.parsed_at is None:
                self._raise_if_stuck_on_other_host()
            elif self._has_stalled(max(started_at, self._document.parsed_at)) and not await self._awaits_slow_api():
                await self._give_up()
                break
        self._skips_endless_sources = True
        await self._fast_forwarder.finish()
        for status in self.statuses.values():
            self._stats.record_useful_runs(status["sources"]["useful"])
            if any(self._stats.may_bring_content(name) for name in status["sources"]["skipped"]):
                self.warnings.append("not waited for (it did not end on other pages): a timer or a connection")

    async def wait_for_network_event(self, timeout: float) -> None:
        """Returns when the network becomes idle or a navigation moves on. Raises the navigation's error, if any."""
        self._traffic.changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._traffic.changed.wait()
        if self._navigation.error:
            raise self._navigation.error

    async def wait_for_change(self) -> bool:
        """Returns True when the DOM changes or a response arrives, and False once neither can be expected in time."""
        counts_before = self._change_counts()
        idle_since = time.monotonic()
        while self._deadline.seconds_left > 0 and time.monotonic() - idle_since < self._limits.no_progress_timeout:
            with self.log.timing("a required field or wait_for"):
                await self.wait_for_network_event(0.1)
            await self._update_statuses()
            if self._change_counts() != counts_before:
                return True
            if self.has_background_work:
                idle_since = time.monotonic()
        return False

    @property
    def has_background_work(self) -> bool:
        """Whether the page has any request or timer left, including those that are not waited for."""
        return bool(self._traffic.pending) or any(status["hasBackgroundWork"] for status in self.statuses.values())

    def _change_counts(self) -> tuple[int, list[int]]:
        return len(self._recorder.responses), [status["edits"] for status in self.statuses.values()]

    async def _wait_for_idle_network(self) -> None:
        ends_at = time.monotonic() + _CHECK_INTERVAL_SECONDS
        while (seconds_left := ends_at - time.monotonic()) > 0:
            compile_seconds = self._traffic.scripts_compiled_at - time.monotonic()
            if cause := self._network_wait_cause():
                with self.log.timing(cause):
                    await self.wait_for_network_event(min(seconds_left, 0.25))
            elif compile_seconds > 0:
                with self.log.timing("scripts to compile"):
                    await self.wait_for_network_event(min(seconds_left, compile_seconds))
            else:
                break
        if self._navigation.error:
            raise self._navigation.error

    def _network_wait_cause(self) -> str | None:
        if self._navigation.pending.is_active:
            return "a redirect"
        if awaited := self._traffic.awaited():
            return f"a request for {awaited[0].endpoint}"
        if self._document.parsed_at is None:
            return "the page to load"
        return None

    async def _wait_for_frames(self) -> None:
        """Skip to the next timer if the page waits for nothing else."""
        is_network_quiet = self._has_loaded() and not self._traffic.has_recent_request
        if is_network_quiet and await self._fast_forwarder.skip_to_next_timer(self.statuses):
            return
        main_status = self.statuses[self._tab.frame_id]
        has_waited = main_status["isBusy"] and not main_status["skippableMs"]
        if not has_waited and not self._traffic.awaited():
            # The main frame has answered at once, for example because only a child frame is busy. Avoid a tight loop.
            with self.log.timing("a frame or a background request"):
                await self.wait_for_network_event(0.03)

    async def _update_statuses(self) -> bool:
        """Ask each frame for its status. Returns False if the main frame could not be asked."""
        if self._navigation.pending.is_active and not self._deadline.has_expired:
            # The browser does not answer calls to a tab while it is navigating.
            return False
        endless = self._stats.endless_sources() if self._skips_endless_sources else {}
        try:
            main_status: FrameStatus = await self._tab.call(
                "tracker.waitUntilIdle", endless, _CHECK_INTERVAL_SECONDS * 1000, extra_seconds=_CHECK_INTERVAL_SECONDS
            )
        except DocumentGone:
            await self.wait_for_network_event(0.02)
            return False
        self.statuses = {self._tab.frame_id: main_status}
        for cause, seconds in main_status["waits"]:
            self.log.add(cause, seconds)
        for frame_id in list(self._tab.child_frames):
            # A frame that is replacing its document is asked again in the next round.
            with suppress(DocumentGone):
                self.statuses[frame_id] = await self._tab.call("tracker.status", endless, frame_id=frame_id)
        return True

    def _is_idle(self) -> bool:
        return self._has_loaded() and not any(status["isBusy"] for status in self.statuses.values())

    def _has_loaded(self) -> bool:
        """Whether the document has loaded, and no navigation or request is being waited for."""
        ready_state = self.statuses[self._tab.frame_id]["readyState"]
        if ready_state != "loading" and self._document.parsed_at is None and not self._traffic.awaited():
            # A page that has stopped its own loading never sends DOMContentLoaded.
            self._document.mark_parsed()
        # A request that is not awaited, such as an image that hangs, keeps the state from becoming "complete".
        has_loaded = ready_state == "complete" or (ready_state == "interactive" and bool(self._traffic.pending))
        return has_loaded and not (self._navigation.pending.is_active or self._traffic.awaited())

    def _has_stalled(self, started_at: float) -> bool:
        """Whether the page has made no progress for too long, and nothing suggests that it will."""
        now = time.monotonic()
        growth_ages = [status["secondsSinceGrowth"] for status in self.statuses.values()]
        last_growth_at = max((now - age for age in growth_ages if age is not None), default=0)
        last_growth_at = min(last_growth_at, started_at + self._limits.max_growth_time)
        last_progress_at = max(started_at, self._traffic.last_progress_at, last_growth_at)
        # If the next timer is due only after the limit, waiting until the limit would bring nothing.
        next_event_at = now + self._seconds_to_next_timer()
        return next_event_at - last_progress_at > self._limits.no_progress_timeout and not self._expects_content()

    def _seconds_to_next_timer(self) -> float:
        """Returns 0 unless the page waits only for timers."""
        if self._traffic.pending:
            return 0
        return min((status["secondsToNextTimer"] for status in self.statuses.values() if status["isBusy"]), default=0)

    def _expects_content(self) -> bool:
        has_new_timer = any(status["hasNewTimer"] for status in self.statuses.values())
        has_new_request = any(
            request.is_first_to_endpoint and request.age < self._limits.no_progress_timeout
            for request in self._traffic.awaited()
        )
        is_navigating = self._navigation.pending.is_active
        return has_new_timer or has_new_request or is_navigating or self._traffic.awaits_reliable_endpoint()

    def _raise_if_stuck_on_other_host(self) -> None:
        max_age = min(2 * self._limits.no_progress_timeout, self._deadline.timeout / 2)
        hung_urls = {
            request.url
            for request in self._traffic.pending.values()
            if request.resource_type in ("Script", "Stylesheet")
            and request.response is None
            and request.age > max_age
            and urls.site(request.url) != urls.site(self._document.url)
            and not self._stats.always_responds(request.url)
        }
        if hung_urls - set(self._tab.blocked_patterns):
            self._stats.block(hung_urls)
            raise StuckOnOtherHost

    async def _awaits_slow_api(self) -> bool:
        """If the page is empty or says that it is loading, its open request is a slow API and not a long poll."""
        if all(request.resource_type == "Image" for request in self._traffic.awaited()):
            return False
        return await self._looks_unfinished()

    async def _needs_skipped_sources(self) -> bool:
        """If the page is empty or says that it is loading, what never ended on other pages may be what fills it."""
        if self._has_given_up or not any(status["sources"]["skipped"] for status in self.statuses.values()):
            return False
        return await self._looks_unfinished()

    async def _looks_unfinished(self) -> bool:
        try:
            return bool(await self._tab.call("tracker.looksUnfinished"))
        except DocumentGone:
            return True

    async def _give_up(self) -> None:
        """Stop waiting, and record what did not end, so that the site's later pages do not wait for it."""
        self._has_given_up = True
        self._traffic.abandon_awaited()
        for frame_id, status in self.statuses.items():
            with suppress(DocumentGone):
                status["sources"] = await self._tab.call("sourceReport.make", True, frame_id=frame_id)
                self._stats.record_endless_sources(status["sources"]["endless"])
                if status["sources"]["hasLateTimer"]:
                    self.warnings.append("the page was too busy to run all of its timers")
