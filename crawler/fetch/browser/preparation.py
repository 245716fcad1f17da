"""Prepares a loaded page for its capture: runs the config's actions, and scrolls to load lazy content."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable

from playwright.async_api import Error

from crawler.config import Action
from crawler.config.schema import Limits
from crawler.fetch.browser import steps
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.readiness import ReadinessWaiter
from crawler.fetch.browser.scroller import Scroller
from crawler.fetch.browser.tab import DocumentGone, Tab
from crawler.model import Capture
from crawler.tree.inner_text import lines_of
from crawler.tree.selectors import select

_IS_DISABLED = """button => !!button.closest(':disabled, [disabled], [aria-disabled=true]')
    || [button, button.parentElement].some(element => /(^|[\\s_-])disabled(\\s|$)/i.test(element?.className))"""
# Matches the text of a "load more" or "next" control, and an empty link target.
_PAGER_CONTROL = re.compile(r"(?i)more|next|load|更多|下一页|加载|^#?$")


class Preparer:
    """Works on the page, and waits after each step until the page is ready again.

    An action waits up to `element_timeout` seconds for its element. `pause_after_action` lets a user follow the
    actions in a browser window.
    """

    def __init__(
        self,
        tab: Tab,
        waiter: ReadinessWaiter,
        capturer: Capturer,
        deadline: Deadline,
        limits: Limits,
        *,
        element_timeout: float,
        pause_after_action: float,
    ) -> None:
        self._tab = tab
        self._waiter = waiter
        self._capturer = capturer
        self._deadline = deadline
        self._limits = limits
        self._element_timeout = element_timeout
        self._pause_after_action = pause_after_action
        # Captures with content that an action then removed from the page, such as the earlier pages of a list.
        self.earlier_captures: list[Capture] = []
        self.warnings: list[str] = []
        self._scroller = Scroller(tab, waiter, deadline, self.warnings)

    async def capture(self) -> Capture:
        """Capture the page. If it navigates during the capture, wait for the new document and capture that."""
        while True:
            try:
                return await self._capturer.capture(self._limits)
            except DocumentGone:
                await self._waiter.wait_until_ready()

    async def capture_when(self, is_complete: Callable[[Capture], bool]) -> tuple[Capture, bool]:
        """Capture after each change until `is_complete` holds. Returns the last capture, and whether it ever held."""
        capture = await self.capture()
        if is_complete(capture):
            return capture, True
        while await self._waiter.wait_for_change():
            capture = await self.capture()
            if is_complete(capture):
                await self._waiter.wait_until_ready()
                return await self.capture(), True
        return capture, False

    async def wait_for(self, selector: str, *, optional: bool = False) -> None:
        _, has_matched = await self.capture_when(lambda capture: bool(select(capture.root, selector)))
        if not has_matched and not optional:
            self.warnings.append(f"wait_for {selector}: it never matched")

    async def perform(self, action: Action) -> None:
        """An action that fails gives a warning, and does not fail the page."""
        self._deadline.restart()
        try:
            if action.wait_for is not None:
                await self.wait_for(action.wait_for, optional=action.optional)
            elif action.click_until_gone is not None:
                await self._repeat(action, self._click_if_enabled, stop_at_seen_content=True)
            elif action.scroll is not None:
                await self._repeat(action, self._scroller.scroll_one_screen, stop_at_seen_content=False)
            else:
                await steps.perform(self._tab.page, action, self._element_timeout)
                await self._waiter.wait_until_ready()
        except steps.StepFailed as failure:
            if not action.optional:
                self.warnings.append(f"action {failure}")
        await asyncio.sleep(self._pause_after_action)

    async def _click_if_enabled(self, action: Action) -> bool:
        """Returns whether there was a button to click."""
        try:
            async with asyncio.timeout(self._deadline.timeout + 5):
                button = await steps.visible_match(self._tab.page, action.subject, 0)
                if button is None or await button.evaluate(_IS_DISABLED):
                    return False
                await steps.click(button)
                return True
        except (Error, TimeoutError):
            raise steps.StepFailed(action, "it could not be clicked") from None

    async def _repeat(
        self, action: Action, step: Callable[[Action], Awaitable[bool]], *, stop_at_seen_content: bool
    ) -> None:
        """Run `step` until it returns False, and keep each capture whose content the next step removes."""
        capture = await self.capture()
        content = _content_of(capture)
        seen_hashes = set()
        for _ in range(action.max):
            seen_hashes.add(_hash_of(content))
            self._deadline.restart()
            if not await step(action):
                return
            await self._waiter.wait_until_ready()
            next_capture = await self.capture()
            next_content = _content_of(next_capture)
            if _was_content_removed(content, next_content):
                self.earlier_captures.append(capture)
            if stop_at_seen_content and _hash_of(next_content) in seen_hashes:
                return
            capture, content = next_capture, next_content
        self.warnings.append(f"action {action.verb} {action.subject}: stopped at max ({action.max}); there may be more")

    async def scroll_through(self) -> None:
        await self._scroller.scroll_through()


def _content_of(capture: Capture) -> Counter[str]:
    """Counts the page's lines of text, link targets and image URLs."""
    addresses = (node.get("href") or node.get("src") or "" for node in capture.root.iter("a", "img"))
    return Counter([*lines_of(capture.root), *addresses])


def _hash_of(content: Counter[str]) -> int:
    return hash(frozenset(content.items()))


def _was_content_removed(before: Counter[str], after: Counter[str]) -> bool:
    """When a list only grows, its button may go and a count such as "Showing 20" may change. Neither is content."""
    removed, added = before - after, after - before
    if after.total() <= before.total() - 2 or removed.total() > 2:
        return bool(removed)
    added_without_digits = set()
    if after.total() > before.total():
        added_without_digits = {_without_digits(line) for line in added}
    return any(
        _without_digits(line) not in added_without_digits and not _PAGER_CONTROL.search(line) for line in removed
    )


def _without_digits(line: str) -> str:
    return re.sub(r"\d+", "", line)
