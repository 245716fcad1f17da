"""Captures the states that actions take a page through, and adds them to the log or to the open detail."""

from collections.abc import Awaitable, Callable, Sequence

from crawler.fetch.browser.action_context import ActionContext
from crawler.fetch.browser.capture_log import CaptureLog, as_detail, loses_content
from crawler.fetch.browser.controls import Control, Controls, ElementRef
from crawler.fetch.browser.preparation import Preparer
from crawler.model import Capture


class StateCapturer:
    def __init__(
        self, controls: Controls, preparer: Preparer, log: CaptureLog, after_state: Callable[[], Awaitable[None]]
    ) -> None:
        self._controls = controls
        self._preparer = preparer
        self._log = log
        self._after_state = after_state
        # The elements of the dialog that was closed last. Captures leave them out.
        self.closed_details: list[ElementRef] = []

    async def capture(self, context: ActionContext, rows: Sequence[Control] = ()) -> Capture:
        marks: dict[ElementRef, dict[str, str]] = {row: {"_control": row.id} for row in rows}
        if context.detail:
            marks |= {part: {"_opened": ""} for part in context.detail.parts}
        hidden = list(self.closed_details)
        for tabs in context.tabs:
            hidden += await tabs.hidden_panels()
        async with self._controls.marked(marks, hidden):
            return await self._preparer.capture()

    async def keep(self, capture: Capture, context: ActionContext, *, may_start_part: bool = True) -> None:
        if context.detail:
            context.detail.captures.append(as_detail(capture, context.detail.id))
        else:
            await self._log.add(capture, context.fields, may_start_part=may_start_part)

    async def end_state(self, context: ActionContext) -> None:
        if not context.detail:
            await self._after_state()

    async def keep_if_replaced(
        self, earlier: Capture | None, context: ActionContext, *, may_start_part: bool
    ) -> Capture:
        """Returns a capture of the present state."""
        capture = await self.capture(context)
        if earlier and loses_content(earlier, capture):
            await self.keep(earlier, context, may_start_part=may_start_part)
        return capture
