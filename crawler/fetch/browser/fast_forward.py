"""Runs a page's timers early when it waits for nothing else. js/fast_forward.js is the part inside the page."""

import time
from collections.abc import Mapping
from contextlib import suppress

from crawler.fetch.browser.frame_status import FrameStatus
from crawler.fetch.browser.navigation_state import PendingNavigation
from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.tab import DocumentGone, Tab


class FastForwarder:
    def __init__(self, tab: Tab, navigation: PendingNavigation, stats: ReadinessStats) -> None:
        self._tab = tab
        self._navigation = navigation
        self._stats = stats
        self._skipped_seconds = 0.0
        self._moved_frames: set[str] = set()

    async def skip_to_next_timer(self, statuses: Mapping[str, FrameStatus]) -> bool:
        """Returns whether time was skipped. All frames move together, because one may be waiting for another."""
        busy = {frame_id: status for frame_id, status in statuses.items() if status["isBusy"]}
        milliseconds = min((status["skippableMs"] for status in busy.values()), default=0)
        if not milliseconds:
            return False
        # A page that makes a visitor wait before it navigates, as a bot check does, may be timed by its server.
        # This is set before the calls, because the page may navigate before they return.
        self._navigation.not_before = time.monotonic() + self._skipped_seconds + milliseconds / 1000
        empty_sources = self._stats.sources_with_empty_requests()
        skipped = [0]
        for frame_id, status in busy.items():
            with suppress(DocumentGone):
                arguments = milliseconds, status["runCount"], empty_sources
                skipped.append(await self._tab.call("fastForward.skip", *arguments, frame_id=frame_id))
                self._moved_frames.add(frame_id)
        self._skipped_seconds += max(skipped) / 1000
        self._navigation.not_before = time.monotonic() + self._skipped_seconds
        return any(skipped)

    async def finish(self) -> None:
        """Call this when the page is ready. What happens next was not caused by the timers, so nothing is held back."""
        self._skipped_seconds = 0
        self._navigation.not_before = 0
        while self._moved_frames:
            with suppress(DocumentGone):
                results = await self._tab.call("fastForward.finish", frame_id=self._moved_frames.pop())
                self._stats.record_timer_requests(results)
