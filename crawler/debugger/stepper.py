"""Holds a visit before each of its steps, so that the user can watch the crawl's own code run a config's actions."""

import asyncio
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from crawler.config import Action
from crawler.config.yaml_edits import one_line

# With "prepare", steps run until one would take the page through many states, such as a click on each row.
Mode = Literal["prepare", "step", "run"]


class Stepper:
    """`action` is the step that is next, or is running. `position` says which turn of a loop it is."""

    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        self.action: Action | None = None
        self.position = ""
        self.has_repeated = False
        self.has_begun = asyncio.Event()
        self._may_go_on = asyncio.Event()
        self._may_go_on.set()

    @property
    def is_paused(self) -> bool:
        return not self._may_go_on.is_set()

    def pauses_at(self, action: Action, position: str) -> bool:
        """Note that the visit has come to this step, and return whether it should wait there."""
        self.action, self.position = action, position
        self.has_begun.set()
        is_loop = action.repeats and (action.click_until_gone is None or bool(action.do))
        self.has_repeated |= is_loop
        return self.mode == "step" or (self.mode == "prepare" and is_loop)

    async def wait_for_user(self) -> None:
        self._may_go_on.clear()
        await self._may_go_on.wait()

    def go_on(self, mode: Mode) -> None:
        self.mode = mode
        self._may_go_on.set()


def steps_report(actions: list[Action], detail_actions: list[Action], stepper: Stepper | None) -> dict[str, Any]:
    """Return the steps as the panel lists them. `stepper` is None unless a visit is under way."""
    rows = [*_with_depths(actions, 0), *_with_depths(detail_actions, 0)]
    first_of_detail = len(list(_with_depths(actions, 0)))
    steps = [
        {"text": _text_of(action), "depth": depth, "isDetail": index >= first_of_detail}
        for index, (action, depth) in enumerate(rows)
    ]
    if stepper is None:
        return {"steps": steps, "status": "done" if steps else "", "isRunning": False}
    # Two steps may be equal. They are other objects than the visit's only if the file has been read again since.
    same = [index for index, (action, _) in enumerate(rows) if action is stepper.action]
    equal = [index for index, (action, _) in enumerate(rows) if action == stepper.action]
    return {
        "steps": steps,
        "status": "paused" if stepper.is_paused else "running",
        "isRunning": not stepper.is_paused,
        "next": next(iter(same or equal), None),
        "position": stepper.position,
    }


def _with_depths(actions: Iterable[Action], depth: int) -> Iterator[tuple[Action, int]]:
    for action in actions:
        yield action, depth
        yield from _with_depths(action.do, depth + 1)


def _text_of(action: Action) -> str:
    options = action.model_dump(by_alias=True, exclude_unset=True, exclude={"do", action.verb})
    return one_line({action.verb: action.subject, **options})[1:-1]
