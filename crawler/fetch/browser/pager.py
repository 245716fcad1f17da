"""Turns the pages of a list, and finds the way back to one of them."""

from crawler.fetch.browser import steps
from crawler.fetch.browser.controls import Control, Controls, Outcome, Stay
from crawler.fetch.browser.state_path import Finder, StatePath


class Pager:
    """`find_next` finds the "next" or "more" button. `page` counts from the page that was shown at the start."""

    def __init__(self, controls: Controls, path: StatePath, find_next: Finder, kind: str, stay: Stay = None) -> None:
        self._controls = controls
        self._path = path
        self._find_next = find_next
        self._kind = kind
        self._stay = stay
        self._signatures: dict[str, int] = {}
        self.page = 1

    async def has_next(self) -> bool:
        buttons = await self._find_next()
        return bool(buttons) and not buttons[0].is_disabled

    async def turn(self) -> Outcome | None:
        """Go to the next page. Returns None if there is none, or if it shows what an earlier page did."""
        self._signatures.setdefault(await self._controls.signature(), self.page)
        outcome = await self._click_next()
        if outcome is None or await self._controls.signature() in self._signatures:
            return None
        self.page += 1
        return outcome

    async def _click_next(self) -> Outcome | None:
        button = next(iter(await self._find_next()), None)
        if button is None or button.is_disabled:
            return None
        if locator := button.locator:
            return await self._controls.operate(lambda: steps.click(locator), kind=self._kind, stay=self._stay)
        return await self._controls.click(button, kind=self._kind, stay=self._stay)

    async def return_to_page(self) -> None:
        """Go from the first page to `page`, by the pager's numbers where it has them."""
        if self.page == 1:
            return
        # The list may have kept its page, for example in the storage of the browser.
        shown = self._signatures.get(await self._controls.signature(), 1)
        while shown < self.page:
            buttons = await self._buttons()
            numbers = [number for number in buttons if isinstance(number, int) and shown < number <= self.page]
            if numbers:
                shown = max(numbers)
                await self._controls.click(buttons[shown], kind=self._kind)
            elif await self._click_next():
                shown += 1
            else:
                return

    async def rewind(self) -> None:
        """Go back to the first page. A pager that several tabs or filters share may not do that by itself."""
        if self.page == 1:
            return
        for _ in range(self.page):
            buttons = await self._buttons()
            button = buttons.get(1) or buttons.get("previous")
            if button is None:
                break
            await self._controls.click(button, kind=self._kind)
            if self._signatures.get(await self._controls.signature()) == 1:
                self.page = 1
                return
            if 1 in buttons:
                break
        self.page = 1
        await self._path.reload()

    async def _buttons(self) -> dict[int | str, Control]:
        next_button = next(iter(await self._find_next()), None)
        frame_id = next_button.frame_id if next_button else self._controls.tab.frame_id
        found = await self._controls.call(frame_id, "controls.pagerButtons", next_button.id if next_button else None)
        return {button["page"]: Control.of(frame_id, button) for button in found or ()}
