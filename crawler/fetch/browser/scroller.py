"""Scrolls a page: for the `scroll` action, and by default to load lazy content."""

import time
from contextlib import suppress

from crawler.config import Action
from crawler.fetch.browser import steps
from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.readiness import ReadinessWaiter
from crawler.fetch.browser.tab import DocumentGone, ScriptError, Tab

_MAX_SCROLLED_FRAMES = 5
_MAX_SCROLL_PASSES = 20
_MAX_SCROLL_SECONDS = 10.0
_MAX_SCROLL_PASS_SECONDS = 4


class Scroller:
    """Scrolls the page of one visit. It appends its warnings to the list that it is given."""

    def __init__(self, tab: Tab, waiter: ReadinessWaiter, deadline: Deadline, warnings: list[str]) -> None:
        self._tab = tab
        self._waiter = waiter
        self._deadline = deadline
        self._warnings = warnings
        self._ran_scroll_action = False

    async def scroll_one_screen(self, action: Action) -> bool:
        """Scrolls in the first frame that has a match. Returns whether anything moved."""
        self._ran_scroll_action = True
        for frame_id in (self._tab.frame_id, *self._tab.child_frames):
            with suppress(DocumentGone, ScriptError):
                moved = await self._tab.call(
                    "scrolling.scrollOneScreen", action.scroll, frame_id=frame_id, extra_seconds=1
                )
                if moved is not None:
                    return bool(moved)
        raise steps.StepFailed(action, "nothing matches")

    async def scroll_through(self) -> None:
        """Scroll through each frame that reacts to scrolling, unless a scroll action has done the scrolling."""
        if self._ran_scroll_action:
            return
        frame_ids = [frame_id for frame_id, status in self._waiter.statuses.items() if status["reactsToScrolling"]]
        for frame_id in frame_ids[:_MAX_SCROLLED_FRAMES]:
            with suppress(DocumentGone):
                await self._scroll_frame(frame_id)

    async def _scroll_frame(self, frame_id: str) -> None:
        self._deadline.restart()
        ends_at = time.monotonic() + _MAX_SCROLL_SECONDS
        passes = 0
        while await self._tab.call(
            "scrolling.scrollThroughUnseen",
            _MAX_SCROLL_PASS_SECONDS * 1000,
            frame_id=frame_id,
            extra_seconds=_MAX_SCROLL_PASS_SECONDS + 1,
        ):
            await self._waiter.wait_until_ready()
            passes += 1
            if passes == _MAX_SCROLL_PASSES or time.monotonic() > ends_at:
                self._warnings.append(
                    "the page still grew when scrolling stopped; for more, add the action scroll: body"
                )
                break
        if passes:
            rows_were_removed = await self._tab.call("scrolling.restorePositions", frame_id=frame_id, extra_seconds=2)
            if rows_were_removed:
                self._warnings.append("rows leave the page as it scrolls; to keep them all, add a scroll action")
            await self._waiter.wait_until_ready()
