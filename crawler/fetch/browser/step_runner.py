"""Finds an action's elements, and performs an action that does not repeat."""

import asyncio
import time

from crawler.config import Action
from crawler.config.values import expand
from crawler.fetch.browser import steps
from crawler.fetch.browser.action_context import ActionContext
from crawler.fetch.browser.controls import Control, Controls
from crawler.fetch.browser.preparation import Preparer
from crawler.fetch.browser.selects import Selects


class StepRunner:
    """An action waits up to `element_timeout` seconds for its element, and then raises StepFailed."""

    def __init__(self, controls: Controls, preparer: Preparer, element_timeout: float) -> None:
        self._controls = controls
        self._preparer = preparer
        self._element_timeout = element_timeout
        self._selects = Selects(controls)

    async def perform(self, action: Action, context: ActionContext) -> None:
        controls = self._controls
        if action.wait_for is not None:
            async with controls.paced(pacing_kind(action)):
                await self._preparer.wait_for(action.wait_for, optional=action.optional)
        elif action.select is not None:
            select = (await self.wait_for_matches(action, context))[0]
            if not await self._selects.choose(select, expand(action.value or "")):
                raise steps.StepFailed(action, f"it has no option {action.value}")
        else:
            target = None
            if action.click or action.fill or (action.press and action.within):
                target = (await self.wait_for_matches(action, context))[0].locator
            async with controls.paced(pacing_kind(action)):
                await steps.perform(controls.tab.page, action, self._element_timeout, target)
                await controls.settle()

    async def find(self, action: Action, context: ActionContext) -> list[Control]:
        """In a dialog or a panel, a loop stays inside it. A single step may also use the rest of the page."""
        target = action.within or action.subject
        if context.detail:
            found = await self._controls.find(target, context.detail.parts)
            if found or action.repeats:
                return found
        return await self._controls.find(target)

    async def wait_for_matches(self, action: Action, context: ActionContext) -> list[Control]:
        ends_at = time.monotonic() + (self._element_timeout if not action.optional else 0)
        while not (found := await self.find(action, context)):
            if time.monotonic() >= ends_at:
                raise steps.StepFailed(action, "nothing visible matches")
            await asyncio.sleep(0.1)
        return found

    async def option_labels(self, action: Action, context: ActionContext) -> list[str]:
        return await self._selects.labels((await self.wait_for_matches(action, context))[0])

    async def choose_label(self, action: Action, label: str, context: ActionContext) -> None:
        select = (await self.wait_for_matches(action, context))[0]
        if not await self._selects.choose(select, label, only_by_label=True):
            raise steps.StepFailed(action, f"it has no option {label}")


def pacing_kind(action: Action) -> str:
    """`ClickPacer` predicts from the earlier clicks of the same kind whether a click will send a request."""
    return f"{action.verb} {action.subject}"
