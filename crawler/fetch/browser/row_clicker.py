"""Runs `click_each` on the rows of a list, and notes which page or dialog each row opens."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from crawler.config import Action
from crawler.fetch.browser.action_context import ActionContext, DetailCaptures
from crawler.fetch.browser.action_warnings import ActionWarnings
from crawler.fetch.browser.capture_log import CaptureLog, with_opens
from crawler.fetch.browser.control_list import ControlList
from crawler.fetch.browser.controls import Controls, Outcome
from crawler.fetch.browser.state_capturer import StateCapturer
from crawler.fetch.browser.state_path import StatePath, Step
from crawler.model import Capture


class RowClicker:
    """`run_and_capture` runs the actions that are nested in a click, and captures the state that they end in."""

    def __init__(
        self,
        controls: Controls,
        path: StatePath,
        log: CaptureLog,
        states: StateCapturer,
        warnings: ActionWarnings,
        *,
        before_step: Callable[[Action, str], Awaitable[None]],
        run_and_capture: Callable[[Sequence[Action], ActionContext], Awaitable[None]],
    ) -> None:
        self._controls = controls
        self._path = path
        self._log = log
        self._states = states
        self._warnings = warnings
        self._before_step = before_step
        self._run_and_capture = run_and_capture
        self._lists_with_one_url: set[str] = set()
        # This is None if no rule has a `detail`.
        self.detail_actions: Sequence[Action] | None = None

    async def click_rows(self, action: Action, rows: ControlList, context: ActionContext) -> bool:
        """Each control opens something. The list is captured first, and its `_opens` are added afterwards."""
        listing = await self._states.capture(context, rows.found)
        keys = rows.keys()
        earlier = context.earlier_rows.get(action.subject, {})
        has_grown = len(keys) > len(earlier) and earlier.keys() <= set(keys)
        targets = dict(earlier) if has_grown else {}
        indexes = [i for i, key in enumerate(keys) if key not in targets and not rows.found[i].is_disabled]
        if len(indexes) > action.max:
            self._warnings.reached_max(action)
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
                self._warnings.lost_matches(action)
                continue
            has_opened |= outcome.kind != "nothing"
            targets[keys[index]] = outcome.url or ""
            if outcome.kind == "link":
                if turn == 1 and outcome.url == targets.get(keys[pending[0]]) and self.detail_actions is not None:
                    # Two rows have one URL, so the URL does not say which row it shows. Each row's detail must be
                    # captured in this visit, and these two rows are clicked again for that.
                    self._lists_with_one_url.add(action.subject)
                    self._controls.routes.pop(outcome.url or "")
                    pending += indexes[:2]
            elif outcome.kind == "nothing":
                # A panel beside the list often shows the first row from the start, so its click changes nothing yet.
                if turn == 0 and len(pending) > 1:
                    pending.append(index)
            elif outcome.kind == "dialog" or self.detail_actions is not None:
                detail = await self._capture_detail(action, outcome, click)
                targets[keys[index]] = f"capture:{detail.id}"
                details += detail.captures
            else:
                # With no `detail` to read, what the click showed is one more state of the page.
                await self._states.keep(with_opens(listing, {}), context)
                with self._path.branch(click):
                    await self._run_and_capture(action.do, context)
            if not await rows.go_back(outcome):
                self._warnings.lost_matches(action)
                break
        context.earlier_rows[action.subject] = targets
        self._warnings.note_result(action, "the clicks opened nothing", has_worked=has_opened)
        by_id = {row.id: targets.get(key, "") for row, key in zip(rows.found, keys, strict=True)}
        await self._states.keep(with_opens(listing, by_id), context)
        self._log.add_details(details)
        return True

    async def _capture_detail(self, action: Action, outcome: Outcome, repeat: Step) -> DetailCaptures:
        detail = DetailCaptures(self._log.new_detail_id(), outcome.parts)
        self._states.closed_details = []
        with self._path.branch(repeat):
            await self._run_and_capture([*action.do, *(self.detail_actions or ())], ActionContext(detail=detail))
        # A closed dialog often stays in the page, where its tables would be taken for rows of the list.
        self._states.closed_details = list(outcome.parts) if outcome.is_overlay else []
        return detail
