"""What `render: auto` knows about one site, and which shortcut it tries there next."""

import asyncio
from dataclasses import dataclass, field

from crawler.fetch.auto.templates import SHORTCUTS, Shortcut, Template, Templates
from crawler.urls.parts import UrlParts

_INITIAL_BUDGET = 6.0
_MAX_BUDGET = 20.0
_EARNED_BY_SAVED_LOAD = 0.25
_EARNED_BY_FULL_LOAD = 0.05
# A shortcut that has never passed a check on a site is unlikely to, so its failures count for more.
_COST_OF_EARLY_FAILURE = 3


@dataclass
class Budget:
    """How many more fetches by a shortcut may be wasted, because their pages are loaded in full as well.

    It keeps `auto` from costing much more than `browser` on a site where a shortcut does not work, or where pages are
    found one at a time, so that each would need a check of its own.
    """

    left: float = _INITIAL_BUDGET
    has_given_page: bool = False
    has_passed: bool = False
    # Until the shortcut has given a page, it is tried on one page at a time.
    first_attempt: asyncio.Lock = field(default_factory=asyncio.Lock)

    def note_saved_load(self) -> None:
        self.left = min(self.left + _EARNED_BY_SAVED_LOAD, _MAX_BUDGET)

    def note_full_load(self) -> None:
        if self.left < _INITIAL_BUDGET:
            self.left += _EARNED_BY_FULL_LOAD

    def note_wasted(self) -> None:
        self.left -= 1

    def note_check(self, *, has_passed: bool) -> None:
        self.has_passed |= has_passed
        self.left -= 1 if self.has_passed else _COST_OF_EARLY_FAILURE


class SiteState:
    def __init__(self) -> None:
        self.templates = Templates()
        self.budgets = {shortcut: Budget() for shortcut in SHORTCUTS}
        self.started_pages = 0
        # The pages that are being fetched. Those that only wait for a spot check do not count.
        self.running_pages = 0

    def choose_shortcut(self, url: str) -> Shortcut | None:
        template = self.templates.predict(url)
        if self.budgets["http"].left >= 1 and self._expects_http_to_work(template):
            return "http"
        if self.budgets["route"].left < 1 or UrlParts.of(url).names_a_file:
            return None
        return "route" if template is None or template.allows("route") else None

    def _expects_http_to_work(self, template: Template | None) -> bool:
        if template:
            return template.has_passed("http")
        passed = sum(other.has_passed("http") for other in self.templates.all)
        return passed > sum(not other.allows("http") for other in self.templates.all)
