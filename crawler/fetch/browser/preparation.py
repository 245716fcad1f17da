"""Waits for a loaded page's content, scrolls to load more of it, and captures the page."""

from collections.abc import Callable

from crawler.config.actions import split_target
from crawler.config.schema import Limits
from crawler.fetch.browser import steps
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.readiness import ReadinessWaiter
from crawler.fetch.browser.scroller import Scroller
from crawler.fetch.browser.tab import DocumentGone, Tab
from crawler.model import Capture
from crawler.tree.selectors import select


class Preparer:
    def __init__(
        self, tab: Tab, waiter: ReadinessWaiter, capturer: Capturer, deadline: Deadline, limits: Limits
    ) -> None:
        self._tab = tab
        self._waiter = waiter
        self._capturer = capturer
        self._limits = limits
        self.warnings: list[str] = []
        self.scroller = Scroller(tab, waiter, deadline, self.warnings)

    async def send_first_input(self) -> None:
        """Move the mouse if the page holds back its scripts until the reader does something."""
        status = self._waiter.statuses.get(self._tab.frame_id)
        if not status or not status["awaitsFirstInput"]:
            return
        # Some pages ignore the first move. The last one leaves the window, so that nothing stays hovered.
        for position in (0, 1, 2, -1):
            await self._tab.send("Input.dispatchMouseEvent", type="mouseMoved", x=position, y=position)
        await self._waiter.wait_until_ready()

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
        kind, expression = split_target(selector)
        if kind == "css":
            _, has_matched = await self.capture_when(lambda capture: bool(select(capture.root, expression)))
        else:
            has_matched = await self._wait_until_visible(selector)
        if not has_matched and not optional:
            self.warnings.append(f"wait_for {selector}: it never matched")

    async def _wait_until_visible(self, target: str) -> bool:
        while not await steps.visible_match(self._tab.page, target, 0):
            if not await self._waiter.wait_for_change():
                return False
        await self._waiter.wait_until_ready()
        return True

    async def scroll_through(self) -> None:
        await self.scroller.scroll_through()
