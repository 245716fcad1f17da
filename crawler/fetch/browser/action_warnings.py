"""The warnings of a page's actions."""

from collections.abc import Iterator

from crawler.config import Action
from crawler.fetch.browser import steps


class ActionWarnings:
    """Iterating gives each warning once, in the order in which they arose."""

    def __init__(self) -> None:
        self._warnings: dict[str, None] = {}
        self._ruled_out: set[str] = set()

    def __iter__(self) -> Iterator[str]:
        return iter(self._warnings)

    def step_failed(self, action: Action, failure: steps.StepFailed) -> None:
        if not action.optional:
            self._warnings[f"action {failure}"] = None

    def note_result(self, action: Action, problem: str, *, has_worked: bool) -> None:
        """Warn about a problem only if the action has it everywhere. One tab, for example, may have no rows."""
        warning = _message(action, problem)
        if has_worked:
            self._ruled_out.add(warning)
            self._warnings.pop(warning, None)
        elif warning not in self._ruled_out and not action.optional:
            self._warnings[warning] = None

    def reached_max(self, action: Action) -> None:
        self._warnings[_message(action, f"stopped at max ({action.max}); there may be more")] = None

    def lost_matches(self, action: Action) -> None:
        self._warnings[_message(action, "some matches were gone before their turn")] = None


def _message(action: Action, problem: str) -> str:
    return f"action {action.verb} {action.subject}: {problem}"
