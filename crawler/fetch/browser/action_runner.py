"""Runs a config's actions, which may nest, and captures each state that they take the page through."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from playwright.async_api import Error

from crawler.config import Action
from crawler.config.actions import with_nested
from crawler.fetch.browser import steps
from crawler.fetch.browser.action_context import ActionContext
from crawler.fetch.browser.action_warnings import ActionWarnings
from crawler.fetch.browser.capture_log import CaptureLog
from crawler.fetch.browser.control_list import ControlList
from crawler.fetch.browser.controls import Controls
from crawler.fetch.browser.pager import Pager
from crawler.fetch.browser.preparation import Preparer
from crawler.fetch.browser.row_clicker import RowClicker
from crawler.fetch.browser.state_capturer import StateCapturer
from crawler.fetch.browser.state_path import StatePath, Step
from crawler.fetch.browser.step_runner import StepRunner, pacing_kind
from crawler.model import Capture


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
        self._before_step = before_step
        self._outermost = ActionContext()
        self.warnings = ActionWarnings()
        self._steps = StepRunner(controls, preparer, element_timeout)
        self._states = StateCapturer(controls, preparer, log, after_state)
        self._rows = RowClicker(
            controls,
            path,
            log,
            self._states,
            self.warnings,
            before_step=before_step,
            run_and_capture=self._run_and_capture,
        )

    async def run(self, actions: Sequence[Action], detail_actions: Sequence[Action] | None) -> bool:
        """Returns whether the page's last state is in the log. `detail_actions` is None if no rule has a `detail`."""
        self._rows.detail_actions = detail_actions
        await self._path.start()
        return await self._run_all(actions, self._outermost)

    async def keep_last(self, capture: Capture) -> None:
        """Add the page's last state to the log, if `run` has not."""
        await self._states.keep(capture, self._outermost, may_start_part=False)

    async def _run_all(self, actions: Sequence[Action], context: ActionContext) -> bool:
        """Like each method that runs an action, this returns whether the state that it ends in has been captured."""
        is_captured = False
        for action in actions:
            await self._before_step(action, "")
            if action.as_ and action.value is not None:
                context.fields[action.as_] = action.value
            try:
                is_captured = await self._run(action, context)
            except steps.StepFailed as failure:
                self.warnings.step_failed(action, failure)
        return is_captured

    async def _run(self, action: Action, context: ActionContext) -> bool:
        try:
            if action.click_each is not None:
                return await self._click_each(action, context)
            if action.click_until_gone is not None:
                return await self._turn_pages(action, context)
            if action.values is not None:
                return await self._for_each_value(action, context)
            if action.scroll is not None:
                return await self._scroll(action, context)
            await self._steps.perform(action, context)
        except Error as error:
            if self._controls.tab.page.is_closed():
                raise
            raise steps.StepFailed(action, steps.reason_of(error)) from None
        self._path.add(partial(self._steps.perform, action, context))
        return False

    async def _run_and_capture(self, actions: Sequence[Action], context: ActionContext) -> None:
        if not await self._run_all(actions, context):
            await self._states.keep(await self._states.capture(context), context)
            await self._states.end_state(context)

    # Pagers and scrolling. They keep a state only if the next one lacks some of its content, and leave the last
    # state to the enclosing action.

    async def _scroll(self, action: Action, context: ActionContext) -> bool:
        pace = partial(self._controls.paced, pacing_kind(action))
        has_virtual_list = await self._preparer.scroller.start_action(action, pace)
        capture = await self._states.capture(context)
        if has_virtual_list:
            # A later action may fill the same pane with other rows.
            await self._states.keep(capture, context, may_start_part=False)
        for _ in range(action.max):
            async with self._controls.paced(pacing_kind(action)):
                if not await self._preparer.scroller.scroll_one_screen():
                    return False
                await self._controls.settle()
            capture = await self._states.keep_if_replaced(capture, context, may_start_part=False)
        self.warnings.reached_max(action)
        return False

    async def _turn_pages(self, action: Action, context: ActionContext) -> bool:
        pager = Pager(self._controls, self._path, partial(self._steps.find, action, context), pacing_kind(action))
        context.pagers.append(pager)
        self._path.add(pager.return_to_page)
        context = replace(context, earlier_rows={})
        has_inner_loop = any(step.repeats for step in with_nested(action.do))
        capture = None
        while True:
            with self._path.branch():
                is_captured = await self._run_all(action.do, replace(context, fields=dict(context.fields)))
                if not is_captured:
                    capture = await self._states.keep_if_replaced(capture, context, may_start_part=True)
                    if has_inner_loop:
                        # The loop found nothing here. If it captures the next page, the two are never compared.
                        await self._states.keep(capture, context)
                    await self._states.end_state(context)
            if not await pager.has_next():
                return is_captured
            if pager.page > action.max:
                self.warnings.reached_max(action)
                return is_captured
            await self._before_step(action, f"page {pager.page + 1}")
            if not await pager.turn():
                # The click may still have replaced the content, by going round to the first page.
                if not is_captured:
                    await self._states.keep_if_replaced(capture, context, may_start_part=True)
                return is_captured

    # Tabs and values

    @asynccontextmanager
    async def _choice(
        self, action: Action, label: str, context: ActionContext, repeat: Step, *, is_last: bool
    ) -> AsyncIterator[ActionContext]:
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

    async def _for_each_value(self, action: Action, context: ActionContext) -> bool:
        values = action.texts
        if action.selects_all:
            labels = await self._steps.option_labels(action, context)
            if not labels:
                raise steps.StepFailed(action, "it has no options")
            # A label comes from the page, so `${NAME}` in it must not be read from the environment.
            choices = [partial(self._steps.choose_label, action, label, context) for label in labels]
            values = labels
        else:
            singles = [action.model_copy(update={"value": value, "values": None}) for value in values]
            choices = [partial(self._steps.perform, single, context) for single in singles]
        is_captured = False
        for number, (value, choose) in enumerate(zip(values, choices, strict=True), 1):
            await self._before_step(action, f"{value} ({number} of {len(values)})")
            try:
                # The previous value may have led to a page of results, which lacks the field.
                if number > 1 and not await self._steps.find(action, context):
                    await self._path.reload()
                await choose()
            except steps.StepFailed as failure:
                self.warnings.step_failed(action, failure)
                continue
            async with self._choice(action, value, context, choose, is_last=number == len(values)) as inner:
                await self._run_and_capture(action.do, inner)
            is_captured = True
        return is_captured

    async def _click_each(self, action: Action, context: ActionContext) -> bool:
        is_nested = bool(context.pagers or context.tabs or context.fields or context.detail)
        found = await (
            self._steps.find(action, context) if is_nested else self._steps.wait_for_matches(action, context)
        )
        self.warnings.note_result(action, "nothing visible matches", has_worked=bool(found))
        if not found:
            return False
        controls = ControlList(
            self._controls, self._path, partial(self._steps.find, action, context), found, pacing_kind(action)
        )
        has_loop = any(step.repeats for step in with_nested(action.do))
        if found[0].is_tab or context.detail or ((action.as_ or has_loop) and not found[0].is_row):
            return await self._click_tabs(action, controls, context)
        return await self._rows.click_rows(action, controls, context)

    async def _click_tabs(self, action: Action, tabs: ControlList, context: ActionContext) -> bool:
        """Each control chooses what the page shows, so the page may go wherever the click leads."""
        if action.as_ or action.do:
            context = replace(context, tabs=(*context.tabs, tabs))
        indexes = [index for index, tab in enumerate(tabs.found) if not tab.is_disabled]
        if len(indexes) > action.max:
            self.warnings.reached_max(action)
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
                self.warnings.lost_matches(action)
                continue
            async with self._choice(action, label, context, click, is_last=index == indexes[-1]) as inner:
                await self._run_and_capture(action.do, inner)
            if outcome.is_overlay and outcome.opened:
                await self._path.close(outcome.opened)
            is_captured = True
        return is_captured
