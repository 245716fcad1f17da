"""Finds the URLs that only a click reveals: those behind tabs, pagers, rows, menus and selects.

It clicks a state of the page only after that state has been captured, and the write guard is active while it does.
"""

import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from crawler.fetch.browser.control_list import ControlList
from crawler.fetch.browser.controls import Control, Controls, Outcome, safe_links
from crawler.fetch.browser.pager import Pager
from crawler.fetch.browser.selects import Selects
from crawler.fetch.browser.state_path import StatePath
from crawler.fetch.browser.tab import ScriptError
from crawler.rules.control_labels import may_change_site, only_shows

# A click that finds nothing new is called "empty". These limits count the empty ones that come in a row.
_MAX_EMPTY_CLICKS = 100
_MAX_EMPTY_ROWS = 3
_MAX_EMPTY_PAGES = 2
_MAX_PAGES = 200
_MAX_NESTING = 3
# A page of a list has at least this much new text. A calendar's next month has less.
_MIN_LETTERS_OF_A_PAGE = 20


@dataclass(frozen=True)
class Candidate:
    control: Control
    group: str
    """Equal for controls of one kind, such as the rows of a table."""
    is_command: bool
    """Whether it is a button that acts on an item, as "Edit" and "View" do, and is not the item or its title."""

    @property
    def key(self) -> tuple[str, str, str]:
        """It stays the same when the page is drawn again."""
        control = self.control
        return self.group, control.label, control.item_text if self.is_command or not control.label else ""

    @property
    def is_safe(self) -> bool:
        label, hints = self.control.label, self.control.hints
        return only_shows(label, hints) if self.is_command else not may_change_site(label, hints)


class _NothingNew(Exception):
    """Many clicks, or a long time, have passed since the last new URL."""


class Discoverer:
    """Adds what it finds to `controls.routes`. It gives up after `max_empty_seconds` with nothing new.

    `keep_state` captures the page after a tab or a pager has changed it, and returns whether its content was new.
    """

    def __init__(
        self, controls: Controls, path: StatePath, keep_state: Callable[[], Awaitable[bool]], max_empty_seconds: float
    ) -> None:
        self._controls = controls
        self._path = path
        self._keep_state = keep_state
        self._keeps_states = False
        self._max_empty_seconds = max_empty_seconds
        self._seen: set[tuple[str, ...]] = set()
        self._known_links: set[str] = set()
        self._empty_rows: Counter[str] = Counter()
        self._useful_groups: set[str] = set()
        self._empty_clicks = 0
        self._found_count = 0
        self._found_at = 0.0
        self.warnings: dict[str, None] = {}

    async def explore_state(self) -> None:
        """Click what is new in a state that the user's actions made, and then put that state back."""
        signature = await self._controls.signature()
        await self._run(is_whole_page=False)
        if await self._controls.signature() != signature:
            await self._path.reload()

    async def explore_page(self) -> None:
        """Click everything, in every tab and on every page of a list."""
        await self._run(is_whole_page=True)

    async def _run(self, *, is_whole_page: bool) -> None:
        await self._path.start()
        self._keeps_states = is_whole_page
        # The links that the page shows now are in its capture, where the config's rules choose among them.
        self._known_links.update(await self._links())
        self._empty_clicks, self._found_at = 0, time.monotonic()
        async with self._controls.read_only(stays_on=is_whole_page):
            try:
                await self._explore(0, turns_pages=is_whole_page, clicks_tabs=is_whole_page)
            except _NothingNew:
                self.warnings[f"discover stopped after {self._empty_clicks} clicks that found nothing new"] = None
            except ScriptError as error:
                # The page has been captured already, so it is still worth saving.
                self.warnings[f"discover stopped at an error: {error}"] = None

    async def _explore(self, depth: int, *, turns_pages: bool, clicks_tabs: bool = True) -> None:
        # The pager goes first, because any other control may replace its list. What is new on the later pages can
        # only be their rows.
        candidates = await self._take_new_candidates(with_tabs=clicks_tabs)
        if turns_pages:
            await self._turn_pages(depth)
        await self._click_all(candidates, depth, turns_pages=clicks_tabs)
        await self._try_jump_menus()

    async def _turn_pages(self, depth: int) -> None:
        pager = Pager(self._controls, self._path, self._next_button, "discover pager", stay="path")
        empty_pages = 0
        with self._path.branch(pager.return_to_page):
            while empty_pages < _MAX_EMPTY_PAGES and await pager.has_next():
                if pager.page > _MAX_PAGES:
                    advice = "for more, add the action click_until_gone with a larger max"
                    self.warnings[f"discover stopped after {_MAX_PAGES} pages of a list; {advice}"] = None
                    break
                count_before = len(self._controls.routes)
                if not (outcome := await pager.turn()):
                    break
                has_content = outcome.new_letters >= _MIN_LETTERS_OF_A_PAGE and await self._keep(outcome)
                await self._note_progress(has_content=has_content)
                await self._click_all(await self._take_new_candidates(with_tabs=False), depth, turns_pages=False)
                empty_pages = 0 if has_content or len(self._controls.routes) > count_before else empty_pages + 1
        await pager.rewind()

    async def _click_all(self, candidates: list[Candidate], depth: int, *, turns_pages: bool) -> None:
        groups: dict[str, list[Candidate]] = {}
        # A filter or a tab may replace the rows. So rows and cards go first, then short controls, and then tabs.
        for candidate in sorted(candidates, key=lambda c: (c.control.is_tab, len(c.control.item_text) < 16)):
            groups.setdefault(candidate.group, []).append(candidate)
        for group, members in groups.items():
            find = partial(self._controls_of, group)
            controls = ControlList(self._controls, self._path, find, [m.control for m in members], f"discover {group}")
            for index, member in enumerate(members):
                is_item = member.control.is_row or member.is_command
                if is_item and group not in self._useful_groups and self._empty_rows[group] >= _MAX_EMPTY_ROWS:
                    break
                outcome = await self._click(controls, index, depth, turns_pages=turns_pages and not is_item)
                if outcome is None:
                    break
                if outcome.kind == "link" or outcome.links:
                    self._useful_groups.add(group)
                self._empty_rows[group] += 1

    async def _click(self, controls: ControlList, index: int, depth: int, *, turns_pages: bool) -> Outcome | None:
        """Click one control, explore what it shows, and close that. Returns None if the control cannot be found."""
        control = controls.found[index]
        click = partial(controls.click, index, "path" if control.is_tab else "url")
        outcome = await click()
        if outcome is None:
            await self._path.reload()
            if (outcome := await click()) is None:
                return None
        await self._note_progress(has_content=control.is_tab and await self._keep(outcome))
        if outcome.kind in ("dialog", "change") and depth < _MAX_NESTING and not outcome.was_blocked:
            with self._path.branch(click):
                await self._explore(depth + 1, turns_pages=turns_pages and not outcome.is_overlay)
        if outcome.kind == "document" or (outcome.kind == "link" and outcome.opened):
            await controls.go_back(outcome)
        elif outcome.is_overlay and outcome.opened and not await self._path.close(outcome.opened):
            await self._path.reload()
        return outcome

    async def _try_jump_menus(self) -> None:
        controls = self._controls
        for menu in await self._found_by("discovery.jumpMenus"):
            if ("select", menu.label) in self._seen:
                continue
            self._seen.add(("select", menu.label))
            options = await controls.call(menu.frame_id, "controls.nativeOptions", menu.id) or ()
            indexes = [i for i, option in enumerate(options) if option["value"] and not option["disabled"]]
            empty_options = 0
            for index in indexes:
                if options[index]["selected"] or may_change_site(options[index]["label"], options[index]["value"]):
                    continue
                outcome = await Selects(controls).choose_native(menu, index, stays=True)
                has_found = await self._note_progress()
                empty_options = 0 if has_found or outcome.kind == "link" else empty_options + 1
                if outcome.was_blocked or empty_options == _MAX_EMPTY_ROWS:
                    break

    async def _keep(self, outcome: Outcome) -> bool:
        """A state for which a request was blocked lacks its content, so it is not worth keeping."""
        return self._keeps_states and outcome.kind == "change" and not outcome.was_blocked and await self._keep_state()

    async def _note_progress(self, *, has_content: bool = False) -> bool:
        """Collect the links that have appeared. Returns whether anything is new since the last call."""
        routes = self._controls.routes
        routes |= {url: None for url in await self._links() if url not in self._known_links}
        if has_content or len(routes) > self._found_count:
            self._found_count, self._empty_clicks, self._found_at = len(routes), 0, time.monotonic()
            return True
        self._empty_clicks += 1
        if self._empty_clicks >= _MAX_EMPTY_CLICKS or time.monotonic() - self._found_at > self._max_empty_seconds:
            raise _NothingNew
        return False

    async def _links(self) -> list[str]:
        by_frame = await self._controls.call_everywhere("discovery.links")
        return [url for links in by_frame.values() for url in safe_links(links or [])]

    async def _found_by(self, function: str) -> list[Control]:
        by_frame = await self._controls.call_everywhere(function)
        return [Control.of(frame_id, control) for frame_id, found in by_frame.items() for control in found or ()]

    async def _next_button(self) -> list[Control]:
        return await self._found_by("discovery.nextButton")

    async def _candidates(self) -> list[Candidate]:
        by_frame = await self._controls.call_everywhere("discovery.candidates")
        candidates = [
            Candidate(Control.of(frame_id, candidate), candidate["group"], candidate["is_command"])
            for frame_id, found in by_frame.items()
            for candidate in found or ()
        ]
        return [candidate for candidate in candidates if candidate.is_safe]

    async def _take_new_candidates(self, *, with_tabs: bool) -> list[Candidate]:
        candidates = await self._candidates()
        new = [c for c in candidates if c.key not in self._seen and (with_tabs or not c.control.is_tab)]
        self._seen.update(candidate.key for candidate in new)
        return new

    async def _controls_of(self, group: str) -> list[Control]:
        return [candidate.control for candidate in await self._candidates() if candidate.group == group]
