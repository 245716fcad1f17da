"""Operates one control, waits until the page has settled, and says what happened.

Actions and `discover` both click through this module. `state_path.py` returns to the state before a click.
"""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from playwright.async_api import Error, Locator

from crawler.fetch.browser import steps
from crawler.fetch.browser.click_pacer import ClickPacer
from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.navigation import NavigationTracker
from crawler.fetch.browser.readiness import ReadinessWaiter
from crawler.fetch.browser.tab import DocumentGone, Tab, read_scripts
from crawler.fetch.browser.write_guard import WriteGuard
from crawler.rules.control_labels import may_change_site, only_shows

# Which navigations are stopped, so that only their URL is learnt. With "url", all are. With "path", a script may
# still change the query or the anchor, as tabs and pagers do. With None, the page goes wherever the click leads.
Stay = Literal["url", "path"] | None

# Playwright's elements cannot be passed to our isolated world, so each one is sent there as the target of an event.
_SEND_MATCHES = """elements => { for (const element of elements)
    element.dispatchEvent(new Event('snapshot-crawler-match', {composed: true})); return elements.length }"""
CONTROL_SCRIPTS = ("elements", "staying", "controls", "discovery")
_NOT_LOADED = "the scripts are not loaded"


@dataclass(frozen=True)
class ElementRef:
    """An element of one document. The id means nothing once the frame has loaded another."""

    frame_id: str
    id: str


@dataclass(frozen=True)
class Control(ElementRef):
    label: str
    item_text: str
    """The text of the control's row or card, by which it is known after the page has been drawn again."""
    hints: str
    """The class names, titles and handlers of the control and its icon."""
    is_tab: bool
    is_row: bool
    """Whether the control is a table's row, or is the only match in one."""
    is_disabled: bool
    locator: Locator | None = None

    @classmethod
    def of(cls, frame_id: str, found: dict[str, Any], locator: Locator | None = None) -> "Control":
        names = ("id", "label", "item_text", "hints", "is_tab", "is_row", "is_disabled")
        return cls(frame_id, **{name: found[name] for name in names}, locator=locator)


@dataclass(frozen=True)
class Outcome:
    """What an operation did.

    - `link`: it led to `url`, by a route, a navigation or a new window. The page was kept from going there.
    - `dialog`: a dialog, a drawer or a menu now lies over the page.
    - `change`: content appeared in the page, as it does in a panel or a tab.
    - `document`: the frame has loaded another document.
    """

    kind: Literal["link", "dialog", "change", "document", "nothing"]
    url: str | None = None
    parts: tuple[ElementRef, ...] = ()
    """The elements that hold what appeared. The one that holds most is first."""
    is_overlay: bool = False
    links: tuple[str, ...] = ()
    """The targets of the links that became visible."""
    new_letters: int = 0
    was_blocked: bool = False
    """Whether the guard blocked a request, so that what appeared may be incomplete."""

    @property
    def opened(self) -> ElementRef | None:
        return next(iter(self.parts), None)


def safe_links(links: list[list[str]]) -> list[str]:
    """Returns the targets of the links, each given with its label and hints, that do not seem to change the site."""
    return [url for url, label, hints in links if url.startswith("http") and not may_change_site(label, hints)]


class Controls:
    """The controls of one visit's page. `routes` collects every URL that they have led to."""

    def __init__(
        self,
        tab: Tab,
        navigation: NavigationTracker,
        waiter: ReadinessWaiter,
        deadline: Deadline,
        pacer: ClickPacer,
        guard: WriteGuard,
    ) -> None:
        self.tab = tab
        self.guard = guard
        self.routes: dict[str, None] = {}
        self._navigation = navigation
        self._waiter = waiter
        self._deadline = deadline
        self._pacer = pacer

    @property
    def frame_ids(self) -> list[str]:
        return [self.tab.frame_id, *self.tab.child_frames]

    async def call(self, frame_id: str, function: str, *arguments: Any) -> Any:
        """Call a function of the `CONTROL_SCRIPTS`. Returns None if the frame's document is gone."""
        expression = f"{function}(...{json.dumps(arguments)})"
        with suppress(DocumentGone):
            if_loaded = f"Object.hasOwn(globalThis, 'controls') ? {expression} : '{_NOT_LOADED}'"
            result = await self.tab.evaluate(if_loaded, frame_id=frame_id)
            if result != _NOT_LOADED:
                return result
            return await self.tab.evaluate(f"{read_scripts(*CONTROL_SCRIPTS)};{expression}", frame_id=frame_id)
        return None

    async def call_everywhere(self, function: str, *arguments: Any) -> dict[str, Any]:
        return {frame_id: await self.call(frame_id, function, *arguments) for frame_id in self.frame_ids}

    async def controls_from(self, function: str, element: ElementRef) -> list[Control]:
        found = await self.call(element.frame_id, function, element.id)
        return [Control.of(element.frame_id, control) for control in found or ()]

    async def find(self, target: str, scope: Sequence[ElementRef] = ()) -> list[Control]:
        """Returns the visible matches of an action's target, in the first frame that has any.

        With `scope`, only matches inside those elements count, and those in the frames that they hold.
        """
        await self.call_everywhere("controls.takeMatches", [])
        for frame in self.tab.page.frames:
            matches = steps.locate(frame, target).filter(visible=True)
            try:
                if not await matches.evaluate_all(_SEND_MATCHES):
                    continue
            except Error as error:
                if self.tab.page.is_closed() or "selector" in error.message:
                    raise
                continue
            by_frame = await self.call_everywhere("controls.takeMatches", [part.id for part in scope])
            for frame_id, found in by_frame.items():
                is_outside = bool(scope) and frame_id == self.tab.frame_id and scope[0].frame_id != frame_id
                if found and not is_outside:
                    return [Control.of(frame_id, control, matches.nth(control["position"])) for control in found]
        return []

    async def click(self, control: Control, *, kind: str, stay: Stay = None, peers: Sequence[Control] = ()) -> Outcome:
        """Click the control itself, and never a button inside it. The other parameters are those of `operate`."""

        async def press() -> None:
            parts = await self.controls_from("controls.clickableParts", control)
            part = next((part for part in parts if not may_change_site(part.label, part.hints)), control)
            await self.call(control.frame_id, "controls.click", part.id)

        return await self.operate(press, kind=kind, stay=stay, peers=peers or [control])

    async def opener_in(self, row: Control) -> Control | None:
        """Returns the link or button in a row that opens it: one that says "View", or else the row's title."""
        buttons = await self.controls_from("controls.innerButtons", row)
        titles = await self.controls_from("controls.titleButtons", row)
        safe_titles = [title for title in titles if not may_change_site(title.label, title.hints)]
        return next(iter([button for button in buttons if only_shows(button.label, button.hints)] + safe_titles), None)

    async def operate(
        self, act: Callable[[], Awaitable[object]], *, kind: str, stay: Stay = None, peers: Sequence[Control] = ()
    ) -> Outcome:
        """Run `act`, and wait until the page has settled.

        Operations of one `kind`, such as the clicks of one action, are expected to all send requests, or none.
        `peers` are the controls of the same list: what was opened is looked for outside them.
        """
        async with self.paced(kind):
            blocked_before = self.guard.blocked_count
            begun = await self.call_everywhere("controls.begin", stay)
            self.routes |= {url: None for routes in begun.values() for url in routes or ()}
            self._navigation.is_staying = stay is not None
            try:
                await act()
                await self.settle()
            finally:
                self._navigation.is_staying = False
            reports = await self.call_everywhere("controls.end", [peer.id for peer in peers])
        was_blocked = self.guard.blocked_count > blocked_before
        own_frame_id = peers[0].frame_id if peers else self.tab.frame_id
        for frame_id in (self.tab.frame_id, own_frame_id):
            if frame_id in reports and reports[frame_id] is None:
                body = ElementRef(frame_id, await self.call(frame_id, "controls.body"))
                return Outcome("document", parts=(body,), was_blocked=was_blocked)
        return self._outcome({frame_id: report for frame_id, report in reports.items() if report}, was_blocked)

    def _outcome(self, reports: dict[str, Any], was_blocked: bool) -> Outcome:
        urls = [url for report in reports.values() for url in report["urls"] if url.startswith("http")]
        self.routes |= dict.fromkeys(urls)
        links = tuple(link for report in reports.values() for link in safe_links(report["links"]))
        changed = [frame_id for frame_id, report in reports.items() if report["opened"]]
        if not changed:
            return Outcome("link" if urls else "nothing", next(iter(urls), None), links=links, was_blocked=was_blocked)
        frame_id = max(changed, key=lambda frame_id: (reports[frame_id]["isDialog"], reports[frame_id]["newLetters"]))
        report = reports[frame_id]
        kind: Literal["link", "dialog", "change"] = "dialog" if report["isDialog"] else "change"
        return Outcome(
            kind="link" if urls else kind,
            url=next(iter(urls), None),
            parts=tuple(ElementRef(frame_id, part) for part in report["opened"]),
            is_overlay=report["isDialog"],
            links=links,
            new_letters=report["newLetters"],
            was_blocked=was_blocked,
        )

    @asynccontextmanager
    async def paced(self, kind: str) -> AsyncIterator[None]:
        """Wait for the host's delay if the block is likely to send a request. The timeout starts again for it."""
        async with self._pacer.turn(kind):
            self._deadline.restart()
            self.guard.is_learning = False
            await self._sync_guard()
            yield
            await self._sync_guard()
            self._deadline.restart()

    @asynccontextmanager
    async def marked(
        self, marks: Mapping[ElementRef, dict[str, str]], hidden: Sequence[ElementRef]
    ) -> AsyncIterator[None]:
        """Captures in this block add the `marks` as attributes, and leave out what is in the `hidden` elements."""
        frame_ids = {element.frame_id for element in (*marks, *hidden)}
        attributes = {element.id: values for element, values in marks.items()}
        for frame_id in frame_ids:
            await self.call(frame_id, "controls.mark", attributes, [element.id for element in hidden])
        yield
        for frame_id in frame_ids:
            await self.call(frame_id, "controls.mark", {}, [])

    async def settle(self) -> None:
        await self._waiter.wait_until_ready()

    async def signature(self) -> str:
        """Returns a value that changes when the page's visible text, links or images do."""
        return " ".join(map(str, (await self.call_everywhere("controls.signature")).values()))

    @asynccontextmanager
    async def read_only(self, *, stays_on: bool = False) -> AsyncIterator[None]:
        """The guard is active in this block. With `stays_on`, it also blocks what the page sends later."""
        was_active = self.guard.is_active
        await self.set_read_only(True)
        yield
        await self.set_read_only(was_active or stays_on)

    async def set_read_only(self, is_read_only: bool) -> None:
        self.guard.is_active = is_read_only
        if is_read_only:
            self.guard.is_learning = False
            await self.tab.intercept(all_requests=True)
        for blocked in (await self.call_everywhere("staying.setReadOnly", is_read_only)).values():
            for description in blocked or ():
                self.guard.record_blocked(description)

    async def _sync_guard(self) -> None:
        """Tell new documents that the guard is active, and collect what the others have blocked."""
        if self.guard.is_active:
            await self.set_read_only(True)
