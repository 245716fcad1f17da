"""For `snapshot.interactive`: operates a page's tabs, menus, dialogs and carousels, and records what each changes."""

import hashlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from lxml import etree

from crawler import tree
from crawler.config.schema import Limits
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.controls import CONTROL_SCRIPTS, Control, Controls, Outcome
from crawler.fetch.browser.tab import DocumentGone, ScriptError, read_scripts
from crawler.fetch.browser.widget_cache import WidgetCache
from crawler.model import Capture, Response
from crawler.rules.control_labels import may_change_site
from crawler.tree import Element, widgets

_PHONE_WIDTH = 390
_MAX_NESTING = 4
_MAX_STATES_PER_WIDGET = 40
# After this many controls of one shape have shown nothing, and none has shown anything, the rest are not tried.
_MAX_EMPTY_TRIES = 2


@dataclass(frozen=True)
class WidgetControl:
    """A control of a widget. `number` is its `_id` in the capture."""

    control: Control
    number: str

    @property
    def is_safe(self) -> bool:
        return not may_change_site(self.control.label, self.control.hints)


@dataclass(frozen=True)
class Widget:
    """What widget_finder.js has found.

    `index` names the widget in the page. `chosen` is the position of the tab that was open, or -1. Controls of one
    `shape` have the same tag and class. `repeat_key` is set for a control that other pages probably have too.
    """

    index: int
    kind: Literal["toggle", "hover", "choice", "carousel"]
    parts: list[WidgetControl]
    next: WidgetControl | None
    previous: WidgetControl | None
    chosen: int
    shape: str
    repeat_key: str | None


class _OutOfTime(Exception):
    pass


def _stayed(outcome: Outcome) -> bool:
    if outcome.kind == "document":
        raise DocumentGone
    return outcome.kind != "link"


class WidgetRecorder:
    """Records one page. It clicks under the read-only guard, and for at most `max_seconds`."""

    def __init__(
        self, controls: Controls, capturer: Capturer, cache: WidgetCache, limits: Limits, max_seconds: float
    ) -> None:
        self._controls = controls
        self._tab = controls.tab
        self._capturer = capturer
        self._cache = cache
        self._limits = limits
        self._max_seconds = max_seconds
        self._recorded = etree.Element("_widgets")
        # The elements by id: those of the capture, and then also those that states have added.
        self._page: dict[str, Element] = {}
        self._known: dict[str, Element] = {}
        self._empty_tries: Counter[str] = Counter()
        self._useful_shapes: set[str] = set()
        self._ends_at = 0.0

    async def capture_and_record(self) -> Capture:
        """Return the page as it is now, with the content that its widgets reveal. The widgets become a response."""
        await self._tab.evaluate(read_scripts(*CONTROL_SCRIPTS, "widget_finder", "widget_recorder") + ";0")
        await self._call("start")
        root = tree.parse((await self._capturer.capture(self._limits)).xml)
        self._page = widgets.index_by_id(root)
        self._known = dict(self._page)
        self._ends_at = time.monotonic() + self._max_seconds
        try:
            await self._record_on_both_screens()
            self._recorded.append(await self._captured("finish"))
        except DocumentGone:
            self._capturer.warnings.append(
                "snapshot.interactive: a click left the page, so some controls were not recorded"
            )
        widgets.add_revealed_content(root, self._recorded)
        widgets.remove_unused_ids(root, self._recorded)
        if self._recorded.find("_widget") is not None:
            body = tree.serialise(self._recorded)
            name = f"widgets:{hashlib.sha256(body).hexdigest()[:16]}"
            self._capturer.made_responses[name] = Response(name, 200, {"content-type": "text/xml"}, "Widgets", body)
            root.set("_widgets", name)
        return Capture(tree.serialise(root))

    async def _record_on_both_screens(self) -> None:
        try:
            await self._controls.set_read_only(True)
            await self._record_visible(depth=0)
            unknown = [widget for widget in await self._widgets("phoneWidgets") if not await self._reuse(widget)]
            if unknown:
                async with self._tab.at_width(_PHONE_WIDTH):
                    await self._controls.settle()
                    await self._record_visible(depth=0)
                await self._controls.settle()
                self._remember_untried(unknown)
        except ScriptError as error:
            # The page has been captured already, so it is still worth saving.
            self._capturer.warnings.append(f"snapshot.interactive stopped at an error: {error}")
        except _OutOfTime:
            self._capturer.warnings.append(
                f"snapshot.interactive: some controls were not recorded within {self._max_seconds:g} s "
                "(twice browser.timeout)"
            )

    def _remember_untried(self, hidden: list[Widget]) -> None:
        """A control that a phone does not show either is no reason to change the width on later pages."""
        recorded = {element.get("_controls") for element in self._recorded}
        for widget in hidden:
            number = widget.parts[0].number
            if widget.repeat_key and number in self._page and number not in recorded:
                self._cache.put(widget.repeat_key, self._page[number], [], self._page)

    async def _record_visible(self, depth: int) -> None:
        found = await self._widgets("findWidgets")
        # A tab may remove its panel and draw a new one later. So the controls inside a panel, which come later in the
        # document, go before the tabs.
        found.reverse()
        for widget in sorted(found, key=lambda widget: widget.kind == "choice"):
            is_given_up = (
                widget.shape not in self._useful_shapes and self._empty_tries[widget.shape] >= _MAX_EMPTY_TRIES
            )
            if is_given_up or await self._reuse(widget):
                continue
            count_before = len(self._recorded)
            await self._record(widget, depth)
            recorded = list(self._recorded)[count_before:]
            if recorded:
                self._useful_shapes.add(widget.shape)
            elif widget.kind == "hover" or not widget.shape.endswith("."):
                # A shape that ends with a dot has no class, so its controls may have nothing in common.
                self._empty_tries[widget.shape] += 1
            if widget.repeat_key and (control := self._page.get(widget.parts[0].number)) is not None:
                self._cache.put(widget.repeat_key, control, recorded, self._page)

    async def _reuse(self, widget: Widget) -> bool:
        control = self._page.get(widget.parts[0].number) if widget.repeat_key else None
        recorded = self._cache.get(widget.repeat_key, control) if widget.repeat_key and control is not None else None
        if recorded is None:
            return False
        self._recorded.extend(recorded)
        await self._call("markTried", widget.index)
        return True

    async def _record(self, widget: Widget, depth: int) -> None:
        if widget.kind == "toggle" and not widget.parts[0].is_safe:
            return
        if not await self._call("begin", widget.index):
            return
        element = etree.SubElement(self._recorded, "_widget", _kind=widget.kind)
        # The first state is the one in the capture, so it changes nothing.
        etree.SubElement(element, "_state")
        by_kind = {
            "toggle": self._record_toggle,
            "hover": self._record_hover,
            "choice": self._record_choice,
            "carousel": self._record_carousel,
        }
        try:
            await by_kind[widget.kind](widget, element, depth)
        finally:
            if not any(len(state) for state in element):
                self._recorded.remove(element)
        await self._call("end")

    async def _record_toggle(self, widget: Widget, element: Element, depth: int) -> None:
        element.set("_controls", widget.parts[0].number)
        has_stayed = await self._press(widget.parts[0].control, widget)
        if (state := await self._state()) is None:
            if await self._call("mayOpenOnHover"):
                await self._record_hover(widget, element, depth)
            return
        # A click also brings the pointer to its control, and that alone may have opened the menu.
        if has_stayed and await self._closes_when_pointer_leaves(widget):
            await self._call("leaveState")
            await self._record_hover(widget, element, depth)
            if len(element) == 1:
                element.append(state)
            return
        if has_stayed:
            element.append(state)
            await self._record_revealed(depth)
        for way in await self._call("waysToClose"):
            if way == "escape":
                await self._operate(lambda: self._tab.page.keyboard.press("Escape"), widget)
            else:
                await self._press(Control.of(self._tab.frame_id, way), widget)
            if not await self._call("isStillOpen"):
                break
        for other in await self._call("closedByThisWidget"):
            await self._press(Control.of(self._tab.frame_id, other), widget)

    async def _closes_when_pointer_leaves(self, widget: Widget) -> bool:
        if not await self._call("mayOpenOnHover"):
            return False
        await self._operate(partial(self._call, "hover", False), widget)
        return not await self._call("isStillOpen")

    async def _record_hover(self, widget: Widget, element: Element, depth: int) -> None:
        """A menu that only CSS opens changes nothing in the DOM, and works offline without a recording."""
        element.attrib.update({"_kind": "hover", "_controls": widget.parts[0].number})
        await self._operate(partial(self._call, "hover", True), widget)
        if (state := await self._state()) is not None:
            element.append(state)
            await self._record_revealed(depth)
        await self._operate(partial(self._call, "hover", False), widget)

    async def _record_choice(self, widget: Widget, element: Element, depth: int) -> None:
        first = widget.parts[max(widget.chosen, 0)]
        element[0].set("_controls", first.number)
        for part in widget.parts[:_MAX_STATES_PER_WIDGET]:
            # A tab is safe whatever it is called. Any other control is judged by its label.
            is_safe = part.control.is_tab or part.is_safe
            if part is first or not is_safe or not await self._press(part.control, widget):
                continue
            if (state := await self._state()) is not None:
                state.set("_controls", part.number)
                element.append(state)
                await self._record_revealed(depth)
            await self._call("leaveState")
        if len(element) > 1:
            await self._press(first.control, widget)

    async def _record_carousel(self, widget: Widget, element: Element, depth: int) -> None:
        """The states are the slides in order. The carousel may have moved by itself, so it is first taken back."""
        # An arrow is found by a name such as "right", which a Delete button beside the carousel may have too.
        if not all(part.is_safe for part in (widget.next, widget.previous, *widget.parts) if part):
            return
        for part, name in ((widget.next, "_next"), (widget.previous, "_previous")):
            if part:
                element.set(name, part.number)
        # Dots are not always clickable, so the arrows are preferred.
        dots = widget.parts[:_MAX_STATES_PER_WIDGET]
        back = widget.previous or widget.next
        steps_back = [back] * _MAX_STATES_PER_WIDGET if back else dots[:1]
        for part in steps_back:
            if (await self._call("slide", widget.index))["isFirst"]:
                break
            await self._press(part.control, widget)
        positions = [(await self._call("slide", widget.index))["position"]]
        for part in [widget.next] * _MAX_STATES_PER_WIDGET if widget.next else dots[1:]:
            await self._press(part.control, widget)
            position = (await self._call("slide", widget.index, positions))["position"]
            if position in positions or (state := await self._state()) is None:
                break
            positions.append(position)
            element.append(state)
            await self._call("leaveState")
        if len(dots) == len(element):
            for dot, state in zip(dots, element, strict=True):
                state.set("_controls", dot.number)

    async def _record_revealed(self, depth: int) -> None:
        if depth < _MAX_NESTING:
            await self._record_visible(depth + 1)

    async def _press(self, control: Control, widget: Widget) -> bool:
        """Return whether the click stayed on the page. A control that leads to another URL is no widget."""
        self._check_time()
        self._controls.guard.is_opening_tab = control.is_tab
        try:
            return _stayed(await self._controls.click(control, kind=widget.shape, stay="path"))
        finally:
            self._controls.guard.is_opening_tab = False

    async def _operate(self, act: Callable[[], Awaitable[object]], widget: Widget) -> None:
        self._check_time()
        _stayed(await self._controls.operate(act, kind=widget.shape, stay="path"))

    def _check_time(self) -> None:
        if time.monotonic() > self._ends_at:
            raise _OutOfTime

    async def _state(self) -> Element | None:
        observed = await self._captured("captureState")
        return None if observed is None else widgets.state_from(observed, self._known)

    async def _captured(self, function: str) -> Any:
        xml = await self._capturer.capture_part(f"widgetRecorder.{function}", self._limits)
        return None if xml is None else tree.parse(xml)

    async def _widgets(self, function: str) -> list[Widget]:
        def part(found: dict[str, Any]) -> WidgetControl:
            return WidgetControl(Control.of(self._tab.frame_id, found), found["number"])

        return [
            Widget(
                index=found["index"],
                kind=found["kind"],
                parts=[part(control) for control in found["controls"]],
                next=part(found["next"]) if found.get("next") else None,
                previous=part(found["previous"]) if found.get("previous") else None,
                chosen=found["chosen"],
                shape=found["shape"],
                repeat_key=found["repeatKey"],
            )
            for found in await self._call(function)
        ]

    async def _call(self, function: str, *arguments: Any) -> Any:
        return await self._tab.call(f"widgetRecorder.{function}", *arguments)
