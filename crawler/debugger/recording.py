"""The steps that the user has recorded and not yet saved."""

import time
from dataclasses import dataclass, field
from itertools import count

from crawler.config.values import VARIABLE
from crawler.debugger import step_proposals
from crawler.debugger.rule_edits import Destination
from crawler.debugger.step_proposals import Step
from crawler.debugger.user_events import UserEvent
from crawler.errors import ConfigError
from crawler.rules.suggest.naming import free_name
from crawler.rules.suggest.proposals import Spec
from crawler.tree import Element, text_of

# If a detail closes this soon after a click, the click is taken to have closed it.
_CLOSING_SECONDS = 2.0


@dataclass
class RecordedStep:
    id: int
    step: Step
    is_detail: bool


@dataclass
class Recording:
    """The steps are for the page at `url`. `field_names` are the names that an `as` may not take."""

    url: str
    destination: Destination
    field_names: set[str]
    is_on: bool = True
    steps: list[RecordedStep] = field(default_factory=list)
    _ids: "count[int]" = field(default_factory=count)
    # The last event, and the step that it added.
    _last: tuple[UserEvent, RecordedStep | None] | None = None

    def add(self, event: UserEvent, items: list[Element], *, is_detail: bool) -> None:
        """`items` are those of the list that the event was in."""
        if VARIABLE.search(event.value or ""):
            raise ConfigError("a text with ${...} in it is not recorded: a crawl would read it from the environment")
        step = self._step_for(event, items, is_detail)
        recorded = None
        if step and not self._has_loop(step, is_detail):
            if "fill" in step.action and self.steps and self.steps[-1].step.action.get("fill") == step.action["fill"]:
                self.steps.pop()
            recorded = RecordedStep(next(self._ids), step, is_detail)
            self.steps.append(recorded)
        self._last = (event, recorded)

    def _step_for(self, event: UserEvent, items: list[Element], is_detail: bool) -> Step | None:
        if event.kind == "fill":
            return step_proposals.fill_step(event)
        if event.kind == "enter":
            return step_proposals.enter_step(event)
        if event.kind == "select":
            return step_proposals.select_step(event.element, event.value or "", self._free_name("option"))
        if event.kind != "click":
            return None
        if self._last:
            opener, opening_step = self._last
            if (option := step_proposals.chosen_option(event, opener)) is not None:
                if opening_step:
                    self.remove(opening_step.id)
                return step_proposals.select_step(opener.target, text_of(option), self._free_name("option"))
        return step_proposals.click_step(event, items, None if is_detail else self._free_name("category"))

    def _free_name(self, name: str) -> str:
        actions = (action for recorded in self.steps for action in (recorded.step.action, recorded.step.other or {}))
        return free_name(name, {*self.field_names, *(action.get("as", "") for action in actions)})

    def _has_loop(self, step: Step, is_detail: bool) -> bool:
        """Going to the third page, or opening a second row, is the same loop again."""
        return any(
            verb in step.action and recorded.step.action.get(verb) == step.action[verb]
            for recorded in self.steps
            if recorded.is_detail == is_detail
            for verb in ("click_each", "click_until_gone", "follow")
        )

    def on_detail_closed(self) -> None:
        """A crawl returns to the list by itself, so the click that closed the detail is no step."""
        if self._last is None:
            return
        event, recorded = self._last
        is_recent = time.monotonic() - event.time < _CLOSING_SECONDS
        if recorded and recorded.is_detail and "click" in recorded.step.action and is_recent:
            self.remove(recorded.id)

    def remove(self, step_id: int) -> None:
        self.steps = [recorded for recorded in self.steps if recorded.id != step_id]

    def toggle(self, step_id: int) -> None:
        for recorded in self.steps:
            if recorded.id == step_id:
                recorded.step.toggle()

    def actions(self, *, is_detail: bool) -> list[Spec]:
        steps = (recorded.step for recorded in self.steps if recorded.is_detail == is_detail)
        return [step.action for step in steps if step.href is None]
