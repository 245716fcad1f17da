"""Deciding that a page is ready: no request, timer or change is still likely to add content."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from crawler import urls
from crawler.fetch.browser.navigation import NavigationTracker
from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.tab import DocumentGone, Tab
from crawler.fetch.browser.traffic import Traffic

# How long something may go on, with nothing gained, before it is taken never to end.
PATIENCE = 5.0
# How long a page may earn more patience by growing alone, as a live feed does for ever.
_LONGEST_GROWTH = 10.0
_SLICE = 0.5
Status = dict[str, Any]


class StuckOnOtherHost(Exception):
    """The page cannot be parsed on while a file from another host hangs. That file is now blocked."""


class ReadinessWaiter:
    def __init__(self, tab: Tab, documents: NavigationTracker, traffic: Traffic, habits: ReadinessStats) -> None:
        self._tab = tab
        self._documents = documents
        self._traffic = traffic
        self._habits = habits
        self.warnings: list[str] = []
        self.statuses: dict[str, Status] = {}

    @property
    def time_left(self) -> float:
        return self._documents.deadline - time.monotonic()

    def renew_deadline(self) -> None:
        self._documents.deadline = time.monotonic() + self._tab.config.browser.timeout

    async def pause(self, longest: float) -> None:
        """Until something happens on the network."""
        self._traffic.changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(longest):
                await self._traffic.changed.wait()
        if self._documents.error:
            raise self._documents.error

    async def settle(self) -> None:
        began = time.monotonic()
        while True:
            await self._network_quiet()
            activity = self._traffic.activity
            if not await self._ask_frames():
                continue
            if activity == self._traffic.activity and self._is_calm():
                break
            if self._is_out_of_time():
                self.warnings.append(f"not settled within browser.timeout ({self._tab.config.browser.timeout:g} s)")
                await self._give_up()
                break
            if self._has_lost_patience(began) and not await self._looks_unfinished():
                await self._give_up()
                break
        for status in self.statuses.values():
            self._habits.note_loops(status["review"]["useful"], [])
            self._habits.confirm(status["review"]["asking"])

    async def _network_quiet(self) -> None:
        documents, end = self._documents, time.monotonic() + _SLICE
        while (left := end - time.monotonic()) > 0:
            compiling = self._traffic.compiled_at - time.monotonic()
            if documents.is_navigating or documents.parsed_at is None or self._traffic.awaited():
                await self.pause(min(left, 0.25))
            elif compiling > 0:
                await self.pause(min(left, compiling))
            else:
                break
        if documents.error:
            raise documents.error

    async def _ask_frames(self) -> bool:
        """Whether the page could be asked. A frame that is going away is asked next time."""
        if self._documents.is_navigating and not self._is_out_of_time():
            # The browser holds back questions to a tab that is navigating.
            return False
        excused = self._habits.excused_loops()
        try:
            top = await self._tab.call("tracker.settle", excused, _SLICE * 1000, waits=_SLICE)
        except DocumentGone:
            await self.pause(0.02)
            return False
        self.statuses = {self._tab.frame_id: top}
        for frame in list(self._tab.frames):
            with suppress(DocumentGone):
                self.statuses[frame] = await self._tab.call("tracker.status", excused, frame=frame)
        if not top["busy"] and not self._traffic.awaited() and not self._is_calm():
            await self.pause(0.03)
        return True

    def _is_calm(self) -> bool:
        top = self.statuses[self._tab.frame_id]
        if top["loading"] != "loading" and self._documents.parsed_at is None and not self._traffic.awaited():
            # A page that stopped its own loading never says that it is parsed.
            self._documents.parsed_at = time.monotonic()
        has_loaded = top["loading"] == "complete" or (top["loading"] == "interactive" and bool(self._traffic.pending))
        is_busy = any(status["busy"] for status in self.statuses.values())
        return has_loaded and not (is_busy or self._documents.is_navigating or self._traffic.awaited())

    def _is_out_of_time(self) -> bool:
        return self.time_left <= 0 and not self._documents.is_at_the_gate

    def _has_lost_patience(self, began: float) -> bool:
        now, parsed_at = time.monotonic(), self._documents.parsed_at
        if parsed_at is None:
            self._block_what_holds_up_parsing(now)
            return False
        start = max(began, parsed_at)
        grew_at = max(
            (now - status["grewAgo"] for status in self.statuses.values() if status["grewAgo"] is not None), default=0
        )
        progress_at = max(start, self._traffic.progress_at, min(grew_at, start + _LONGEST_GROWTH))
        is_promised = any(status["promised"] for status in self.statuses.values())
        is_fresh = any(now - request.started < PATIENCE and request.is_first for request in self._traffic.awaited())
        is_expected = is_promised or is_fresh or self._documents.is_navigating or self._traffic.is_worth_more_time()
        return now - progress_at > PATIENCE and not is_expected

    def _block_what_holds_up_parsing(self, now: float) -> None:
        longest = min(2 * PATIENCE, self._tab.config.browser.timeout / 2)
        stuck = {
            request.url
            for request in self._traffic.pending.values()
            if request.kind in ("Script", "Stylesheet")
            and request.response is None
            and now - request.started > longest
            and urls.site(request.url) != urls.site(self._documents.url)
            and not self._habits.has_answered(request.url)
        }
        if stuck - set(self._tab.blocked):
            self._habits.unreachable |= stuck
            raise StuckOnOtherHost

    async def _looks_unfinished(self) -> bool:
        """A page that is empty, or says that it is loading, waits for a slow API and not for a long poll."""
        with suppress(DocumentGone):
            is_asking = any(request.kind != "Image" for request in self._traffic.awaited())
            return is_asking and bool(await self._tab.call("tracker.looksUnfinished"))
        return True

    async def _give_up(self) -> None:
        self._traffic.give_up()
        for frame, status in self.statuses.items():
            with suppress(DocumentGone):
                status["review"] = await self._tab.call("tracker.review", True, frame=frame)
                self._habits.note_loops([], status["review"]["endless"])

    async def wait_for_a_change(self) -> bool:
        """False once the time is up, or nothing is left that could change the page."""
        before, quiet_since = self._changes(), time.monotonic()
        while self.time_left > 0 and time.monotonic() - quiet_since < PATIENCE:
            await self.pause(0.1)
            await self._ask_frames()
            if self._changes() != before:
                return True
            if self._traffic.pending or any(status["alive"] for status in self.statuses.values()):
                quiet_since = time.monotonic()
        return False

    def _changes(self) -> object:
        return len(self._traffic.responses), [status["edits"] for status in self.statuses.values()]
