"""Controls that are clicked in turn, such as rows or tabs."""

from collections import Counter
from collections.abc import Sequence

from crawler.fetch.browser.controls import Control, Controls, ElementRef, Outcome, Stay
from crawler.fetch.browser.state_path import Finder, StatePath


class ControlList:
    """`found` are the controls as they were at first. `find` finds them again, as the page may draw them anew."""

    def __init__(self, controls: Controls, path: StatePath, find: Finder, found: Sequence[Control], kind: str) -> None:
        self._controls = controls
        self._path = path
        self._find = find
        self._kind = kind
        self._position: list[str] = []
        self._uses_inner_button = False
        self.found = found
        self.current = found

    def keys(self) -> list[tuple[str, int]]:
        """Returns each control's text, with its number among those that have the same text."""
        counts: Counter[str] = Counter()
        keys = []
        for control in self.found:
            keys.append((control.item_text, counts[control.item_text]))
            counts[control.item_text] += 1
        return keys

    async def locate(self, index: int) -> Control | None:
        self.current = await self._find()
        wanted = self.found[index]
        same_text = [control for control in self.current if control.item_text == wanted.item_text]
        if same_text:
            same_text_before = sum(control.item_text == wanted.item_text for control in self.found[:index])
            return same_text[min(same_text_before, len(same_text) - 1)]
        # The text may have changed, as a tab's count or a row's "unread" mark does.
        if same_element := next((control for control in self.current if control.id == wanted.id), None):
            return same_element
        return self.current[index] if len(self.current) == len(self.found) else None

    async def click(self, index: int, stay: Stay) -> Outcome | None:
        """Returns None if the control is no longer there."""
        control = await self.locate(index)
        if control is None:
            return None
        self._position = await self._path.position()
        return await self._controls.click(control, kind=self._kind, stay=stay, peers=self.current)

    async def open(self, index: int, stay: Stay) -> Outcome | None:
        """Click a row. If that does nothing, click the row's title or its "View" button."""
        outcome = None
        for uses_inner_button in (self._uses_inner_button, not self._uses_inner_button):
            control = await self.locate(index)
            if control and uses_inner_button:
                control = await self._controls.opener_in(control)
            if control is None:
                continue
            self._position = await self._path.position()
            outcome = await self._controls.click(control, kind=self._kind, stay=stay, peers=self.current)
            if outcome.kind != "nothing":
                self._uses_inner_button = uses_inner_button
                break
        return outcome

    async def hidden_panels(self) -> list[ElementRef]:
        """For a set of tabs, returns the panels of those that are not chosen."""
        if not (tabs := await self._find()):
            return []
        ids = await self._controls.call(tabs[0].frame_id, "controls.hiddenPanels", [tab.id for tab in tabs])
        return [ElementRef(tabs[0].frame_id, panel_id) for panel_id in ids or ()]

    async def is_shown(self) -> bool:
        """Whether the page shows this list, and not another page of it. A click may have changed one row's text."""
        current = await self._find()
        if len(self.found) == 1 and [control.id for control in current] == [self.found[0].id]:
            return True
        missing = Counter(control.item_text for control in self.found)
        missing -= Counter(control.item_text for control in current)
        if not missing:
            return True
        # Rows that have grown, as an accordion's do, still begin with their old text.
        texts = [control.item_text for control in current]
        lost = sum(count for old, count in missing.items() if not any(text.startswith(old) for text in texts))
        return len(current) >= len(self.found) and 2 * lost <= len(self.found)

    async def go_back(self, outcome: Outcome) -> bool:
        return await self._path.go_back(outcome, self._position, self.is_shown)
