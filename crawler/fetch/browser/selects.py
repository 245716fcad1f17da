"""Lists and chooses the options of a select, whether it is the browser's own or a component."""

import re
from collections.abc import AsyncIterator

from crawler.fetch.browser import steps
from crawler.fetch.browser.controls import Control, Controls, ElementRef, Outcome

_MAX_SCREENS_OF_OPTIONS = 200
# Such an option chooses nothing, so its rows would get its label in place of their own.
_NO_CHOICE = re.compile(
    r"(?i)\W*(all|any|select|choose|please (select|choose)\b.*|请选择.*|請選擇.*|全部|所有|不限)\W*"
)
# A real option may begin with these words too, as "Select Committee" and "全部退款" do, but it is rarely the first.
_NO_CHOICE_IF_FIRST = re.compile(r"(?i)\W*((select|choose)\b.*|全部.{1,4}|所有(?!权).{1,4})\W*")


class Selects:
    def __init__(self, controls: Controls) -> None:
        self._controls = controls

    async def labels(self, select: Control) -> list[str]:
        """Returns the labels of the options. Those such as "Choose…" and "All" are left out."""
        native = await self._controls.call(select.frame_id, "controls.nativeOptions", select.id)
        if native is not None:
            all_labels = [option["label"] for option in native]
            labels = [option["label"] for option in native if option["value"] and not option["disabled"]]
        else:
            all_labels = labels = [option.label async for option in self._options(await self._open(select))]
            await self._close(select)
        if all_labels and _NO_CHOICE_IF_FIRST.fullmatch(all_labels[0]):
            labels = [label for label in labels if label != all_labels[0]]
        return [label for label in dict.fromkeys(labels) if not _NO_CHOICE.fullmatch(label)]

    async def choose(self, select: Control, value: str, *, only_by_label: bool = False) -> bool:
        """Choose the option with this value, or else with this label. Returns whether there is one."""
        controls = self._controls
        native = await controls.call(select.frame_id, "controls.nativeOptions", select.id)
        if native is not None:
            # One option's label may be another's value, as with the months 1 to 12 and the values 0 to 11.
            keys = ("label",) if only_by_label else ("value", "label")
            matches = [i for key in keys for i, option in enumerate(native) if option[key] == value]
            if matches:
                await self.choose_native(select, matches[0])
            return bool(matches)
        async for option in self._options(await self._open(select)):
            if option.label == value:
                await controls.click(option, kind="option")
                return True
        await self._close(select)
        return False

    async def choose_native(self, select: Control, index: int, *, stays: bool = False) -> Outcome:
        return await self._controls.operate(
            lambda: self._controls.call(select.frame_id, "controls.chooseNativeOption", select.id, index),
            kind="option",
            stay="url" if stays else None,
            peers=[select],
        )

    async def _open(self, select: Control) -> ElementRef:
        """Returns the element that holds the options. Its id is empty if nothing was seen to open."""
        locator = select.locator
        assert locator
        # The first click closes a select that was left open, as one that takes several options is.
        for _ in range(2):
            outcome = await self._controls.operate(lambda: steps.click(locator), kind="select", peers=[select])
            if outcome.opened:
                return outcome.opened
        return ElementRef(select.frame_id, "")

    async def _close(self, select: Control) -> None:
        locator = select.locator
        assert locator
        # Escape would also close a dialog around the select.
        await self._controls.operate(lambda: steps.click(locator), kind="select")

    async def _options(self, opened: ElementRef) -> AsyncIterator[Control]:
        controls = self._controls
        options = await controls.controls_from("controls.shownOptions", opened)
        for screen in range(_MAX_SCREENS_OF_OPTIONS):
            for option in options:
                if not option.is_disabled:
                    yield option
            if not options:
                return
            # The list opens at the chosen option, so the first move is to its top.
            has_moved = await controls.call(opened.frame_id, "controls.scrollOptions", options[0].id, screen == 0)
            if screen and not has_moved:
                return
            options = await controls.controls_from("controls.shownOptions", opened)
