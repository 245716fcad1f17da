"""Preparing a settled page: the config's actions, and scrolling."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Error

from crawler.config import Action
from crawler.fetch.browser import steps
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.readiness import PATIENCE, ReadinessWaiter
from crawler.fetch.browser.tab import DocumentGone, ScriptError, Tab
from crawler.model import Capture
from crawler.tree.inner_text import lines_of
from crawler.tree.selectors import select

_SCROLL_ROUNDS = 20
_SCROLL_SECONDS = 10.0
_IS_DISABLED = """button => !!button.closest(':disabled, [disabled], [aria-disabled=true]')
    || [button, button.parentElement].some(one => /(^|[\\s_-])disabled(\\s|$)/i.test(one?.className))"""


class Preparer:
    """`earlier` holds the captures whose content an action has since taken off the page."""

    def __init__(self, tab: Tab, settler: ReadinessWaiter, capturer: Capturer) -> None:
        self._tab = tab
        self._settler = settler
        self._capturer = capturer
        self._browser = tab.config.browser
        self._has_scrolled = False
        self.earlier: list[Capture] = []
        self.warnings: list[str] = []

    async def capture(self) -> Capture:
        while True:
            try:
                return await self._capturer.capture()
            except DocumentGone:
                await self._settler.settle()

    async def capture_when(self, is_complete: Callable[[Capture], bool]) -> tuple[Capture, bool]:
        capture = await self.capture()
        if is_complete(capture):
            return capture, True
        while await self._settler.wait_for_a_change():
            if is_complete(capture := await self.capture()):
                await self._settler.settle()
                return await self.capture(), True
        return capture, False

    async def wait_for(self, selector: str, *, optional: bool = False) -> None:
        _, is_there = await self.capture_when(lambda capture: bool(select(capture.root, selector)))
        if not is_there and not optional:
            self.warnings.append(f"wait_for {selector}: it never matched")

    async def perform(self, action: Action) -> None:
        self._settler.renew_deadline()
        try:
            if action.wait_for is not None:
                await self.wait_for(action.wait_for, optional=action.optional)
            elif action.click_until_gone is not None:
                await self._repeat(action, lambda: self._click_again(action), until_unchanged=True)
            elif action.scroll is not None:
                self._has_scrolled = True
                await self._repeat(action, lambda: self._scroll_on(action), until_unchanged=False)
            else:
                await steps.perform(self._tab.page, action, min(self._browser.timeout, PATIENCE))
                await self._settler.settle()
        except steps.StepFailed as failure:
            self.warnings += [] if action.optional else [f"action {failure}"]
        await asyncio.sleep(self._browser.slow_motion if self._browser.headed else 0)

    async def _click_again(self, action: Action) -> bool:
        try:
            async with asyncio.timeout(self._browser.timeout + 5):
                button = await steps.visible_match(self._tab.page, action.subject, 0)
                if button is None or await button.evaluate(_IS_DISABLED):
                    return False
                await steps.click(button)
                return True
        except (Error, TimeoutError):
            raise steps.StepFailed(action, "it could not be clicked") from None

    async def _scroll_on(self, action: Action) -> bool:
        for frame in (self._tab.frame_id, *self._tab.frames):
            with suppress(DocumentGone, ScriptError):
                if (moved := await self._tab.call("scrolling.step", action.scroll, frame=frame, waits=1)) is not None:
                    return bool(moved)
        raise steps.StepFailed(action, "nothing matches")

    async def _repeat(self, action: Action, step: Callable[[], Awaitable[bool]], *, until_unchanged: bool) -> None:
        before = await self.capture()
        shown, seen = _content(before), set()
        for _ in range(action.max):
            seen.add(hash(frozenset(shown.items())))
            self._settler.renew_deadline()
            if not await step():
                return
            await self._settler.settle()
            now_shown = _content(after := await self.capture())
            if _is_lost(shown, now_shown):
                self.earlier.append(before)
            if until_unchanged and hash(frozenset(now_shown.items())) in seen:
                return
            before, shown = after, now_shown
        self.warnings.append(f"action {action.verb} {action.subject}: stopped at max ({action.max}); there may be more")

    async def scroll_through(self) -> None:
        frames = [frame for frame, status in self._settler.statuses.items() if status["scrolls"]]
        for frame in frames[:5] if not self._has_scrolled else ():
            with suppress(DocumentGone):
                await self._scroll_frame(frame)

    async def _scroll_frame(self, frame: str) -> None:
        self._settler.renew_deadline()
        end, rounds = asyncio.get_running_loop().time() + _SCROLL_SECONDS, 0
        while await self._tab.call("scrolling.sweep", 4000, frame=frame, waits=5):
            await self._settler.settle()
            if (rounds := rounds + 1) == _SCROLL_ROUNDS or asyncio.get_running_loop().time() > end:
                self.warnings.append(
                    "the page still grew when scrolling stopped; for more, add the action scroll: body"
                )
                break
        if rounds:
            if await self._tab.call("scrolling.goBack", frame=frame, waits=2):
                self.warnings.append("rows leave the page as it scrolls; to keep them all, add a scroll action")
            await self._settler.settle()


def _content(capture: Capture) -> Counter[str]:
    addresses = (node.get("href") or node.get("src") or "" for node in capture.root.iter("a", "img"))
    return Counter([*lines_of(capture.root), *addresses])


def _is_lost(before: Counter[str], after: Counter[str]) -> bool:
    """When a list only grows, its button and its count change too, and those are no loss."""
    lost, gained = before - after, after - before
    if after.total() <= before.total() - 2 or lost.total() > 2:
        return bool(lost)
    renumbered = {re.sub(r"\d+", "", line) for line in gained} if after.total() > before.total() else set()
    is_control = re.compile(r"(?i)more|next|load|更多|下一页|加载|^#?$").search
    return any(re.sub(r"\d+", "", line) not in renumbered and not is_control(line) for line in lost)
