"""Runs a config's actions, which may nest, and captures each state that they take the page through."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from playwright.async_api import Error

from crawler.config import Action
from crawler.config.actions import with_nested
from crawler.config.values import expand
from crawler.fetch.browser import steps
from crawler.fetch.browser.capture_log import CaptureLog, as_detail, loses_content, with_opens
from crawler.fetch.browser.control_list import ControlList
from crawler.fetch.browser.controls import Control, Controls, ElementRef, Outcome
from crawler.fetch.browser.pager import Pager
from crawler.fetch.browser.preparation import Preparer
from crawler.fetch.browser.selects import Selects
from crawler.fetch.browser.state_path import StatePath, Step
from crawler.model import Capture


@dataclass(frozen=True)
class _Detail:
    """An open dialog or panel. Its captures are collected here, because they must come after that of its list."""

    id: str
    parts: tuple[ElementRef, ...]
    captures: list[Capture] = field(default_factory=list)


@dataclass(frozen=True)
class _Context:
    """What the enclosing actions have done to the page."""

    fields: dict[str, str] = field(default_factory=dict)
    """The fields that the enclosing actions have named with `as`, such as the label of the chosen tab."""
    tabs: tuple[ControlList, ...] = ()
    """The sets of tabs whose hidden panels are left out of captures."""
    detail: _Detail | None = None
    pagers: list[Pager] = field(default_factory=list)
    """The pagers that were turned in this tab, or for this value."""
    earlier_rows: dict[str, dict[tuple[str, int], str]] = field(default_factory=dict)
    """For each `click_each`, what its rows opened on the pager's previous page. A list that grows still shows them."""


class ActionRunner:
    """An action that fails gives a warning, and does not fail the page.

    An action waits up to `element_timeout` seconds for its element. `before_step` is awaited before each action and
    each turn of a loop, with the turn's description. `after_state` is awaited once a state has been captured.
    """

    def __init__(
        self,
        controls: Controls,
        path: StatePath,
        preparer: Preparer,
        log: CaptureLog,
        *,
        element_timeout: float,
        before_step: Callable[[Action, str], Awaitable[None]],
        after_state: Callable[[], Awaitable[None]],
    ) -> None:
        self._controls = controls
        self._path = path
        self._preparer = preparer
        self._log = log
        self._element_timeout = element_timeout
        self._before_step = before_step
        self._after_state = after_state
        self._selects = Selects(controls)
        self._detail_actions: Sequence[Action] | None = None
        self._closed_details: list[ElementRef] = []
        self._lists_with_one_url: set[str] = set()
        self._warnings_ruled_out: set[str] = set()
        self._outermost = _Context()
        self.warnings: dict[str, None] = {}

    async def run(self, actions: Sequence[Action], detail_actions: Sequence[Action] | None) -> bool:
        """Returns whether the page's last state is in the log. `detail_actions` is None if no rule has a `detail`."""
        self._detail_actions = detail_actions
        await self._path.start()
        return await self._run_all(actions, self._outermost)

    async def keep_last(self, capture: Capture) -> None:
        """Add the page's last state to the log, if `run` has not."""
        await self._keep(capture, self._outermost, may_start_part=False)

    async def _run_all(self, actions: Sequence[Action], context: _Context) -> bool:
        """Like each method that runs an action, this returns whether the state that it ends in has been captured."""
        is_captured = False
        for action in actions:
            await self._before_step(action, "")
            if action.as_ and action.value is not None:
                context.fields[action.as_] = action.value
            try:
                is_captured = await self._run(action, context)
            except steps.StepFailed as failure:
                if not action.optional:
                    self.warnings[f"action {failure}"] = None
        return is_captured

    async def _run(self, action: Action, context: _Context) -> bool:
        try:
            if action.click_each is not None:
                return await self._click_each(action, context)
            if action.click_until_gone is not None:
                return await self._turn_pages(action, context)
            if action.values is not None:
                return await self._for_each_value(action, context)
            if action.scroll is not None:
                return await self._scroll(action, context)
            await self._perform(action, context)
        except Error as error:
            if self._controls.tab.page.is_closed():
                raise
            raise steps.StepFailed(action, steps.reason_of(error)) from None
        self._path.add(partial(self._perform, action, context))
        return False

    async def _run_and_capture(self, actions: Sequence[Action], context: _Context) -> None:
        if not await self._run_all(actions, context):
            await self._keep(await self._capture(context), context)
            await self._end_state(context)

    # Single steps

    async def _perform(self, action: Action, context: _Context) -> None:
        controls = self._controls
        if action.wait_for is not None:
            async with controls.paced(_pacing_kind(action)):
                await self._preparer.wait_for(action.wait_for, optional=action.optional)
        elif action.select is not None:
            select = (await self._wait_for_matches(action, context))[0]
            if not await self._selects.choose(select, expand(action.value or "")):
                raise steps.StepFailed(action, f"it has no option {action.value}")
        else:
            target = None
            if action.click or action.fill or (action.press and action.within):
                target = (await self._wait_for_matches(action, context))[0].locator
            async with controls.paced(_pacing_kind(action)):
                await steps.perform(controls.tab.page, action, self._element_timeout, target)
                await controls.settle()

    async def _find(self, action: Action, context: _Context) -> list[Control]:
        """In a dialog or a panel, a loop stays inside it. A single step may also use the rest of the page."""
        target = action.within or action.subject
        if context.detail:
            found = await self._controls.find(target, context.detail.parts)
            if found or action.repeats:
                return found
        return await self._controls.find(target)

    async def _wait_for_matches(self, action: Action, context: _Context) -> list[Control]:
        ends_at = time.monotonic() + (self._element_timeout if not action.optional else 0)
        while not (found := await self._find(action, context)):
            if time.monotonic() >= ends_at:
                raise steps.StepFailed(action, "nothing visible matches")
            await asyncio.sleep(0.1)
        return found

    # Captures

    async def _capture(self, context: _Context, rows: Sequence[Control] = ()) -> Capture:
        marks: dict[ElementRef, dict[str, str]] = {row: {"_control": row.id} for row in rows}
        if context.detail:
            marks |= {part: {"_opened": ""} for part in context.detail.parts}
        hidden = list(self._closed_details)
        for tabs in context.tabs:
            hidden += await tabs.hidden_panels()
        async with self._controls.marked(marks, hidden):
            return await self._preparer.capture()

    async def _keep(self, capture: Capture, context: _Context, *, may_start_part: bool = True) -> None:
        if context.detail:
            context.detail.captures.append(as_detail(capture, context.detail.id))
        else:
            await self._log.add(capture, context.fields, may_start_part=may_start_part)

    async def _end_state(self, context: _Context) -> None:
        if not context.detail:
            await self._after_state()

    def _note_result(self, action: Action, problem: str, *, has_worked: bool) -> None:
        """Warn about a problem only if the action has it everywhere. One tab, for example, may have no rows."""
        warning = f"action {action.verb} {action.subject}: {problem}"
        if has_worked:
            self._warnings_ruled_out.add(warning)
            self.warnings.pop(warning, None)
        elif warning not in self._warnings_ruled_out and not action.optional:
            self.warnings[warning] = None

    def _warn_at_max(self, action: Action) -> None:
        self.warnings[f"action {action.verb} {action.subject}: stopped at max ({action.max}); there may be more"] = None

    # Pagers and scrolling. They keep a state only if the next one lacks some of its content, and leave the last
    # state to the enclosing action.

    async def _scroll(self, action: Action, context: _Context) -> bool:
        pace = partial(self._controls.paced, _pacing_kind(action))
        has_virtual_list = await self._preparer.scroller.start_action(action, pace)
        capture = await self._capture(context)
        if has_virtual_list:
            # A later action may fill the same pane with other rows.
            await self._keep(capture, context, may_start_part=False)
        for _ in range(action.max):
            async with self._controls.paced(_pacing_kind(action)):
                if not await self._preparer.scroller.scroll_one_screen():
                    return False
                await self._controls.settle()
            capture = await self._keep_if_replaced(capture, context, may_start_part=False)
        self._warn_at_max(action)
        return False

    async def _keep_if_replaced(self, earlier: Capture | None, context: _Context, *, may_start_part: bool) -> Capture:
        """Returns a capture of the present state."""
        capture = await self._capture(context)
        if earlier and loses_content(earlier, capture):
            await self._keep(earlier, context, may_start_part=may_start_part)
        return capture

    async def _turn_pages(self, action: Action, context: _Context) -> bool:
        pager = Pager(self._controls, self._path, partial(self._find, action, context), _pacing_kind(action))
        context.pagers.append(pager)
        self._path.add(pager.return_to_page)
        context = replace(context, earlier_rows={})
        has_inner_loop = any(step.repeats for step in with_nested(action.do))
        capture = None
        while True:
            with self._path.branch():
                is_captured = await self._run_all(action.do, replace(context, fields=dict(context.fields)))
                if not is_captured:
                    capture = await self._keep_if_replaced(capture, context, may_start_part=True)
                    if has_inner_loop:
                        # The loop found nothing here. If it captures the next page, the two are never compared.
                        await self._keep(capture, context)
                    await self._end_state(context)
            if not await pager.has_next():
                return is_captured
            if pager.page > action.max:
                self._warn_at_max(action)
                return is_captured
            await self._before_step(action, f"page {pager.page + 1}")
            if not await pager.turn():
                # The click may still have replaced the content, by going round to the first page.
                if not is_captured:
                    await self._keep_if_replaced(capture, context, may_start_part=True)
                return is_captured

    # Tabs and values

    @asynccontextmanager
    async def _choice(
        self, action: Action, label: str, context: _Context, repeat: Step, *, is_last: bool
    ) -> AsyncIterator[_Context]:
        """The block works in one tab, or with one value. `repeat` chooses it again after a reload."""
        fields = context.fields | ({action.as_: label} if action.as_ else {})
        inner = replace(context, fields=fields, pagers=[], earlier_rows={})
        with self._path.branch(repeat):
            with self._path.branch():
                yield inner
            if inner.pagers and not is_last:
                await inner.pagers[0].rewind()
                # The first page has been loaded again, and its rows must not get the next tab's fields.
                await self._log.add_responses_to_last()

    async def _for_each_value(self, action: Action, context: _Context) -> bool:
        values = action.texts
        if action.selects_all:
            labels = await self._selects.labels((await self._wait_for_matches(action, context))[0])
            if not labels:
                raise steps.StepFailed(action, "it has no options")
            # A label comes from the page, so `${NAME}` in it must not be read from the environment.
            choices = [partial(self._choose_label, action, label, context) for label in labels]
            values = labels
        else:
            singles = [action.model_copy(update={"value": value, "values": None}) for value in values]
            choices = [partial(self._perform, single, context) for single in singles]
        is_captured = False
        for number, (value, choose) in enumerate(zip(values, choices, strict=True), 1):
            await self._before_step(action, f"{value} ({number} of {len(values)})")
            try:
                # The previous value may have led to a page of results, which lacks the field.
                if number > 1 and not await self._find(action, context):
                    await self._path.reload()
                await choose()
            except steps.StepFailed as failure:
                if not action.optional:
                    self.warnings[f"action {failure}"] = None
                continue
            async with self._choice(action, value, context, choose, is_last=number == len(values)) as inner:
                await self._run_and_capture(action.do, inner)
            is_captured = True
        return is_captured

    async def _choose_label(self, action: Action, label: str, context: _Context) -> None:
        select = (await self._wait_for_matches(action, context))[0]
        if not await self._selects.choose(select, label, only_by_label=True):
            raise steps.StepFailed(action, f"it has no option {label}")

    async def _click_each(self, action: Action, context: _Context) -> bool:
        is_nested = bool(context.pagers or context.tabs or context.fields or context.detail)
        found = await (self._find(action, context) if is_nested else self._wait_for_matches(action, context))
        self._note_result(action, "nothing visible matches", has_worked=bool(found))
        if not found:
            return False
        controls = ControlList(
            self._controls, self._path, partial(self._find, action, context), found, _pacing_kind(action)
        )
        has_loop = any(step.repeats for step in with_nested(action.do))
        if found[0].is_tab or context.detail or ((action.as_ or has_loop) and not found[0].is_row):
            return await self._click_tabs(action, controls, context)
        return await self._click_rows(action, controls, context)

    async def _click_tabs(self, action: Action, tabs: ControlList, context: _Context) -> bool:
        """Each control chooses what the page shows, so the page may go wherever the click leads."""
        if action.as_ or action.do:
            context = replace(context, tabs=(*context.tabs, tabs))
        indexes = [index for index, tab in enumerate(tabs.found) if not tab.is_disabled]
        if len(indexes) > action.max:
            self._warn_at_max(action)
        is_captured = False
        for index in indexes[: action.max]:
            label = tabs.found[index].label
            await self._before_step(action, f"{label} ({index + 1} of {len(tabs.found)})")
            # A dialog is lost if its page is left.
            click = partial(tabs.click, index, "path" if context.detail else None)
            outcome = await click()
            if outcome is None and not context.detail:
                await self._path.reload()
                outcome = await click()
            if outcome is None:
                self._warn_lost(action)
                continue
            async with self._choice(action, label, context, click, is_last=index == indexes[-1]) as inner:
                await self._run_and_capture(action.do, inner)
            if outcome.is_overlay and outcome.opened:
                await self._path.close(outcome.opened)
            is_captured = True
        return is_captured

    # Rows

    async def _click_rows(self, action: Action, rows: ControlList, context: _Context) -> bool:
        """Each control opens something. The list is captured first, and its `_opens` are added afterwards."""
        listing = await self._capture(context, rows.found)
        keys = rows.keys()
        earlier = context.earlier_rows.get(action.subject, {})
        has_grown = len(keys) > len(earlier) and earlier.keys() <= set(keys)
        targets = dict(earlier) if has_grown else {}
        indexes = [i for i, key in enumerate(keys) if key not in targets and not rows.found[i].is_disabled]
        if len(indexes) > action.max:
            self._warn_at_max(action)
        indexes = indexes[: action.max]
        pending = list(indexes)
        details: list[Capture] = []
        has_opened = False
        # The loop appends to `pending` the rows that need a second click.
        for turn, index in enumerate(pending):
            await self._before_step(action, f"{index + 1} of {len(keys)}")
            click = partial(rows.open, index, None if action.subject in self._lists_with_one_url else "url")
            outcome = await click()
            if outcome is None:
                self._warn_lost(action)
                continue
            has_opened |= outcome.kind != "nothing"
            targets[keys[index]] = outcome.url or ""
            if outcome.kind == "link":
                if turn == 1 and outcome.url == targets.get(keys[pending[0]]) and self._detail_actions is not None:
                    # Two rows have one URL, so the URL does not say which row it shows. Each row's detail must be
                    # captured in this visit, and these two rows are clicked again for that.
                    self._lists_with_one_url.add(action.subject)
                    self._controls.routes.pop(outcome.url or "")
                    pending += indexes[:2]
            elif outcome.kind == "nothing":
                # A panel beside the list often shows the first row from the start, so its click changes nothing yet.
                if turn == 0 and len(pending) > 1:
                    pending.append(index)
            elif outcome.kind == "dialog" or self._detail_actions is not None:
                detail = await self._capture_detail(action, outcome, click)
                targets[keys[index]] = f"capture:{detail.id}"
                details += detail.captures
            else:
                # With no `detail` to read, what the click showed is one more state of the page.
                await self._keep(with_opens(listing, {}), context)
                with self._path.branch(click):
                    await self._run_and_capture(action.do, context)
            if not await rows.go_back(outcome):
                self._warn_lost(action)
                break
        context.earlier_rows[action.subject] = targets
        self._note_result(action, "the clicks opened nothing", has_worked=has_opened)
        by_id = {row.id: targets.get(key, "") for row, key in zip(rows.found, keys, strict=True)}
        await self._keep(with_opens(listing, by_id), context)
        self._log.add_details(details)
        return True

    async def _capture_detail(self, action: Action, outcome: Outcome, repeat: Step) -> _Detail:
        detail = _Detail(self._log.new_detail_id(), outcome.parts)
        self._closed_details = []
        with self._path.branch(repeat):
            await self._run_and_capture([*action.do, *(self._detail_actions or ())], _Context(detail=detail))
        # A closed dialog often stays in the page, where its tables would be taken for rows of the list.
        self._closed_details = list(outcome.parts) if outcome.is_overlay else []
        return detail

    def _warn_lost(self, action: Action) -> None:
        self.warnings[f"action click_each {action.subject}: some matches were gone before their turn"] = None


def _pacing_kind(action: Action) -> str:
    """`ClickPacer` predicts from the earlier clicks of the same kind whether a click will send a request."""
    return f"{action.verb} {action.subject}"
