"""Returns a page to the state that it had before a click: the same tab, filter and page of its list."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from playwright.async_api import Error

from crawler import urls
from crawler.fetch.browser.controls import Control, Controls, ElementRef, Outcome
from crawler.fetch.browser.steps import StepFailed
from crawler.fetch.browser.tab import DocumentGone
from crawler.rules.control_labels import may_change_site

Step = Callable[[], Awaitable[object]]
Finder = Callable[[], Awaitable[list[Control]]]
Check = Callable[[], Awaitable[bool]]


class StatePath:
    """The steps that led from the loaded page to its present state. They are repeated if the state is lost."""

    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        # A step is repeated with the write guard as it was then: on for the crawler's clicks, off for the user's.
        self._steps: list[tuple[Step, bool]] = []
        self._start_url = ""

    async def start(self) -> None:
        """Call this before the first step."""
        if not self._start_url:
            self._start_url = (await self.position())[0]

    async def position(self) -> list[str]:
        """Returns the URL and the id of the history entry."""
        return await self._controls.call(self._controls.tab.frame_id, "controls.position") or ["", ""]

    def add(self, step: Step) -> None:
        self._steps.append((step, self._controls.guard.is_active))

    @contextmanager
    def branch(self, *steps: Step) -> Iterator[None]:
        """The given steps, and those added inside the block, are part of the path only until the block ends."""
        length = len(self._steps)
        for step in steps:
            self.add(step)
        try:
            yield
        finally:
            del self._steps[length:]

    async def close(self, opened: ElementRef) -> bool:
        """Close a dialog or a menu. Returns whether it is gone."""
        controls = self._controls

        async def is_closed() -> bool:
            return not await controls.call(opened.frame_id, "controls.isOpen", opened.id)

        if await is_closed():
            return True
        if buttons := await self._close_buttons(opened):
            await controls.click(buttons[0], kind="close")
            if await is_closed():
                return True
        await controls.operate(lambda: controls.tab.page.keyboard.press("Escape"), kind="close")
        if await is_closed():
            return True
        # The outermost element of a dialog is usually its backdrop.
        await controls.operate(lambda: controls.call(opened.frame_id, "controls.click", opened.id), kind="close")
        return await is_closed()

    async def _close_buttons(self, opened: ElementRef) -> list[Control]:
        """The same "×" may close a dialog or delete a file in it, so only a button's names can tell which it does."""
        buttons = await self._controls.controls_from("controls.closeButtons", opened)
        return [button for button in buttons if not may_change_site("", button.hints)]

    async def go_back(self, outcome: Outcome, position: list[str], is_back: Check) -> bool:
        """Undo a click by the cheapest way that works. `position` is the one from before the click."""
        controls = self._controls
        is_covered = bool(outcome.is_overlay and outcome.opened and not await self.close(outcome.opened))
        if not is_covered:
            if await is_back():
                return True
            if await self.position() != position:
                await self._navigate("history.back()")
            elif outcome.opened and (buttons := await self._close_buttons(outcome.opened)):
                await controls.click(buttons[-1], kind="back")
            if await is_back():
                return True
        await self.reload()
        return await is_back()

    async def reload(self) -> None:
        """Load the page again, and repeat the steps."""
        tab = self._controls.tab
        if urls.without_fragment((await self.position())[0]) == urls.without_fragment(self._start_url):
            await self._controls.call(tab.frame_id, "history.replaceState", None, "", self._start_url)
            await self._navigate("location.reload()")
        else:
            await self._controls.operate(lambda: tab.send("Page.navigate", url=self._start_url), kind="navigate")
        was_read_only = self._controls.guard.is_active
        for step, is_read_only in list(self._steps):
            await self._controls.set_read_only(is_read_only)
            # If a step cannot be repeated, the caller finds that its controls are missing.
            with suppress(StepFailed):
                await step()
        await self._controls.set_read_only(was_read_only)

    async def _navigate(self, script: str) -> None:
        async def run() -> None:
            with suppress(DocumentGone, Error):
                # The browser starts the navigation a moment after the call, and the page looks idle until then.
                await self._controls.tab.evaluate(f"{script}; tracker.sleep(100)")

        await self._controls.operate(run, kind="navigate")
