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
# Once this many templates of a site have rejected `http`, it is checked only for those with this many pages.
_MAX_HTTP_REJECTIONS = 3
_MIN_PAGES_WORTH_CHECKING = 3


@dataclass
class Budget:
    """How many more fetches by a shortcut may be wasted, because their pages are loaded in full as well.

    It keeps `auto` from costing much more than `browser` on a site where a shortcut does not work, or where pages are
    found one at a time, so that each would need a check of its own.
    """

    left: float = _INITIAL_BUDGET
    has_passed: bool = False
    has_failed: bool = False
    # Until the shortcut has given a page that looks right, it is tried on one page at a time.
    is_promising: bool = False
    first_attempt: asyncio.Lock = field(default_factory=asyncio.Lock)
    running_checks: int = 0

    @property
    def allows_attempt(self) -> bool:
        expected_cost = 0 if self.is_promising else self.running_checks * _COST_OF_EARLY_FAILURE
        return self.left - expected_cost >= 1

    def note_saved_load(self) -> None:
        self.left = min(self.left + _EARNED_BY_SAVED_LOAD, _MAX_BUDGET)

    def note_full_load(self) -> None:
        if self.left < _INITIAL_BUDGET:
            self.left += _EARNED_BY_FULL_LOAD

    def note_wasted(self, count: int = 1) -> None:
        self.left -= count

    def note_check(self, *, has_passed: bool) -> None:
        self.has_passed |= has_passed
        self.has_failed |= not has_passed
        self.is_promising |= has_passed
        self.left -= 1 if self.has_passed else _COST_OF_EARLY_FAILURE


class SiteState:
    def __init__(self) -> None:
        self.templates = Templates()
        self.budgets = {shortcut: Budget() for shortcut in SHORTCUTS}
        self.started_pages = 0
        # The pages that are being fetched. Those that only wait for a spot check do not count.
        self.running_pages = 0
        self.running_spot_checks = 0

    def choose_shortcut(self, url: str) -> Shortcut | None:
        template, route_budget = self.templates.predict(url), self.budgets["route"]
        may_route = route_budget.allows_attempt and not UrlParts.of(url).names_a_file
        if template and not template.allows("route"):
            may_route = False
        if self.budgets["http"].allows_attempt:
            if template and template.has_passed("http"):
                return "http"
            # A route change that does not work shows it at once, while a wrong page by HTTP takes a check to find.
            is_route_first = may_route and (route_budget.is_promising or not route_budget.has_failed)
            if not is_route_first and self._expects_http_to_work(template):
                return "http"
        return "route" if may_route else None

    def knows_parts(self, parts: set[int]) -> bool:
        """Whether `http` has given the right result for pages with these dynamic parts, of whatever template."""
        return not parts.difference(*(other.verified_parts for other in self.templates.all if other.allows("http")))

    def is_http_worth_checking(self, template: Template) -> bool:
        if not template.allows("http"):
            return False
        return template.page_count >= _MIN_PAGES_WORTH_CHECKING or self._http_rejections() < _MAX_HTTP_REJECTIONS

    def _expects_http_to_work(self, template: Template | None) -> bool:
        """Guess from the site's other templates, for a page whose own template is unknown or has had no check."""
        if template and not (template.allows("http") and self.budgets["http"].is_promising):
            return False
        return sum(other.has_passed("http") for other in self.templates.all) > self._http_rejections()

    def _http_rejections(self) -> int:
        return sum(not template.allows("http") for template in self.templates.all)
