"""Scrolls a page: for the `scroll` action, and by default to load lazy content."""

import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from typing import Any

from crawler.config import Action
from crawler.config.actions import split_target
from crawler.fetch.browser import steps
from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.readiness import ReadinessWaiter
from crawler.fetch.browser.tab import DocumentGone, ScriptError, Tab, read_scripts

_MAX_SCROLLED_FRAMES = 5
_MAX_PASS_SECONDS = 4
# These two limit a page that keeps growing. One that is only long has an end, so it gets more time.
_MAX_GROWING_PASSES = 20
_MAX_GROWING_SECONDS = 10.0
_MAX_SECONDS = 60.0
# How much of a virtual list is read without a `scroll` action.
_DEFAULT_SCREENS = 30
_ADVICE = "for more, add the action scroll: body"

# Wraps each move of a virtual list, so that the requests which it causes can keep to the host's delay.
Pace = Callable[[], AbstractAsyncContextManager[object]]


class Scroller:
    """Scrolls the page of one visit. It appends its warnings to the list that it is given."""

    def __init__(self, tab: Tab, waiter: ReadinessWaiter, deadline: Deadline, warnings: list[str]) -> None:
        self._tab = tab
        self._waiter = waiter
        self._deadline = deadline
        self._warnings = warnings
        # The frame in which the last `scroll` action found its element.
        self._action_frame_id: str | None = None

    async def start_action(self, action: Action, pace: Pace) -> bool:
        """Find the action's element, and read its virtual lists whole. Returns whether there are any.

        `scroll_one_screen` then moves the other panes.
        """
        self._action_frame_id = await self._frame_with(action)
        warning = f"action scroll {action.scroll}: stopped at max ({action.max}); there may be more"
        with suppress(DocumentGone):
            return await self._read_virtual_lists(self._action_frame_id, action.max, warning, pace)
        return False

    async def _frame_with(self, action: Action) -> str:
        for frame_id in (self._tab.frame_id, *self._tab.child_frames):
            with suppress(DocumentGone, ScriptError):
                if await self._tab.call("scrolling.chooseTarget", *split_target(action.subject), frame_id=frame_id):
                    return frame_id
        raise steps.StepFailed(action, "nothing matches")

    async def scroll_one_screen(self) -> bool:
        """Returns whether anything moved."""
        with suppress(DocumentGone):
            if await self._tab.call("scrolling.scrollOneScreen", frame_id=self._action_frame_id, extra_seconds=5):
                return True
            await self._tab.call("seen.restore", frame_id=self._action_frame_id)
        return False

    async def scroll_through(self) -> None:
        """Scroll through each frame that reacts to scrolling, unless a scroll action has done the scrolling."""
        if self._action_frame_id:
            return
        frame_ids = [frame_id for frame_id, status in self._waiter.statuses.items() if status["reactsToScrolling"]]
        for frame_id in frame_ids[:_MAX_SCROLLED_FRAMES]:
            with suppress(DocumentGone):
                await self._scroll_frame(frame_id)

    async def _scroll_frame(self, frame_id: str) -> None:
        started_at = time.monotonic()
        passes = growing_passes = size = 0
        while True:
            self._deadline.restart()
            with self._waiter.log.timing("scrolling"):
                result = await self._tab.call(
                    "scrolling.scrollThroughUnseen",
                    _MAX_PASS_SECONDS * 1000,
                    frame_id=frame_id,
                    extra_seconds=_MAX_PASS_SECONDS + 1,
                )
            if not result["moved"] and not result["mayBeVirtual"]:
                break
            passes += 1
            await self._waiter.wait_until_ready()
            if result["mayBeVirtual"]:
                warning = f"rows leave the page as it scrolls, and only the first were kept; {_ADVICE}"
                await self._read_virtual_lists(frame_id, _DEFAULT_SCREENS, warning, nullcontext)
                continue
            is_only_long = result["timedOut"] and not 0 < size < result["size"]
            size = result["size"]
            if not is_only_long:
                growing_passes += 1
            max_seconds = _MAX_SECONDS if is_only_long else _MAX_GROWING_SECONDS
            if growing_passes == _MAX_GROWING_PASSES or time.monotonic() - started_at > max_seconds:
                self._warnings.append(f"the page still grew when scrolling stopped; {_ADVICE}")
                break
        if passes:
            if await self._tab.call("scrolling.restorePositions", frame_id=frame_id, extra_seconds=2):
                self._warnings.append(f"rows leave the page as it scrolls; {_ADVICE}")
            await self._waiter.wait_until_ready()
            await self._tab.call("seen.restore", frame_id=frame_id)

    async def _read_virtual_lists(self, frame_id: str, max_screens: int, warning: str, pace: Pace) -> bool:
        """Scroll through each virtual list, so that captures hold all its items. Returns whether there are any.

        `warning` is given if a list is longer than `max_screens`.
        """

        async def call(function: str, *arguments: int) -> Any:
            self._deadline.restart()
            timeout = self._deadline.timeout
            return await self._tab.call(
                f"virtualLists.{function}", *arguments, frame_id=frame_id, extra_seconds=timeout
            )

        # Few pages need these scripts, so they are not added to every document.
        await self._tab.evaluate(read_scripts("list_items", "virtual_lists") + ";null", frame_id=frame_id)
        grid_count: int = await call("find")
        for grid in range(grid_count):
            await self._waiter.wait_until_ready()
            for _ in range(max_screens):
                await call("readScreen", grid)
                async with pace():
                    if not await call("nextScreen", grid):
                        break
                    await self._waiter.wait_until_ready()
            else:
                self._warnings.append(warning)
            await call("rewind", grid)
            await self._waiter.wait_until_ready()
            await call("keep", grid)
        return grid_count > 0
