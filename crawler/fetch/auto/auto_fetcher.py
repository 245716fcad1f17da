"""Chooses how each page is fetched, and checks the shortcuts against full loads.

There are two shortcuts. `http` fetches the page without a browser, and `route` changes the route of a single-page
application that is already open. A check loads the same page in full, and a shortcut whose result differs is rejected
for the page's template. A page that brings something new is checked at once. The others wait for a spot check.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from cachetools import LRUCache

from crawler import rules, urls
from crawler.config import Config
from crawler.errors import FetchError, Refused, RetryWithoutPenalty
from crawler.fetch import FetchRequest
from crawler.fetch.auto.comparison import as_served, dynamic_parts, has_same_content, has_same_document, structure_of
from crawler.fetch.auto.site_state import Budget, SiteState
from crawler.fetch.auto.spot_checks import Candidate, SpotChecks
from crawler.fetch.auto.templates import SHORTCUTS, Shortcut, Template
from crawler.fetch.browser.routes import NoOpenApplication
from crawler.fetch.not_found import PossibleRoute
from crawler.model import Fetched
from crawler.rules import PageView

Fetch = Callable[[FetchRequest], Awaitable[Fetched]]
_MAX_REMEMBERED_SITES = 200
_MAX_REPORTED_TEMPLATES = 8
# A page waits only this long to learn whether a shortcut works on its site. Then it is loaded in full.
_MAX_FIRST_ATTEMPT_SECONDS = 2


class AutoFetcher:
    """The fetcher for `render: auto`."""

    def __init__(self, config: Config, full: Fetch, http: Fetch, route: Fetch) -> None:
        self._config = config
        self._full_load = full
        self._shortcuts = {"http": http, "route": route}
        self._sites: LRUCache[str, SiteState] = LRUCache(_MAX_REMEMBERED_SITES)
        self._spot_checks = SpotChecks(self._check, config.politeness.delay, config.politeness.per_host)

    async def fetch(self, request: FetchRequest) -> Fetched:
        if request.skip_actions or request.detail_actions or self._needs_full_load(request.url):
            return await self._full_load(request)
        site = self._sites.setdefault(urls.site(request.url), SiteState())
        site.started_pages += 1
        site.running_pages += 1
        try:
            result, template = await self._fetch_page(site, request)
        finally:
            site.running_pages -= 1
        fetched = await self._spot_checks.hold(result) if isinstance(result, Candidate) else result
        if template:
            template.pages_by_method[fetched.via] += 1
        return fetched

    def notices(self) -> list[str]:
        """Return a notice for each of the most common templates, which says how its pages were fetched."""
        used = [
            template for site in self._sites.values() for template in site.templates.all if template.pages_by_method
        ]
        used.sort(key=lambda template: -template.pages_by_method.total())
        notices = []
        for template in used[:_MAX_REPORTED_TEMPLATES]:
            methods = template.pages_by_method
            chosen = next((name for name in SHORTCUTS if methods[name] and template.allows(name)), "browser")
            counts = ", ".join(f"{count:,} by {method}" for method, count in methods.most_common())
            notices.append(f"render: auto chose {chosen} for {template.pattern} ({counts})")
        return notices

    def close(self) -> None:
        self._spot_checks.close()

    def _needs_full_load(self, url: str) -> bool:
        config = self._config
        if config.actions or config.discover or config.snapshot.screenshot or config.snapshot.interactive:
            return True
        return config.has_page_hook or any(rule.actions for rule in config.rules_for(url))

    async def _fetch_page(self, site: SiteState, request: FetchRequest) -> tuple[Fetched | Candidate, Template | None]:
        """Returns a final result, or one that has yet to pass a spot check. A file has no template."""
        shortcut, fetched = await self._try_shortcut(site, request)
        if shortcut is None or fetched is None:
            return await self._load_in_full(site, request, failed_shortcut=shortcut)
        if not fetched.captures:
            return fetched, None
        template, was_covered = site.templates.add_page(request.url, structure_of(fetched))
        page = Candidate(request, fetched, shortcut, template, site)
        if self._is_familiar(page):
            site.budgets[shortcut].is_promising = True
            if was_covered and shortcut in template.tried and not self._lacks_required_field(page):
                return page, template
        template.tried.add(shortcut)
        return await self._check(page), template

    async def _try_shortcut(self, site: SiteState, request: FetchRequest) -> tuple[Shortcut | None, Fetched | None]:
        """Returns the shortcut that was tried, if any. Its result is None if it failed where a full load might not."""
        while shortcut := site.choose_shortcut(request.url):
            async with _turn_to_try(site.budgets[shortcut]) as has_turn:
                if not has_turn:
                    break
                # The page that had its turn before this one may have changed the choice.
                if shortcut == site.choose_shortcut(request.url):
                    try:
                        return shortcut, await self._fetch_by(shortcut, site.budgets[shortcut], request)
                    except NoOpenApplication:
                        break
        return None, None

    async def _fetch_by(self, shortcut: Shortcut, budget: Budget, request: FetchRequest) -> Fetched | None:
        try:
            return await self._shortcuts[shortcut](request)
        except FetchError as error:
            if shortcut == "http" and error.status in (404, 410) and not isinstance(error, PossibleRoute):
                raise
            budget.note_check(has_passed=False)
            # An error with no status may be the HTTP client's own, as when the server has only older ciphers.
            if error.is_host_error and error.status:
                raise
            return None

    async def _load_in_full(
        self, site: SiteState, request: FetchRequest, failed_shortcut: Shortcut | None
    ) -> tuple[Fetched, Template | None]:
        full = await self._full_load(request)
        for budget in site.budgets.values():
            budget.note_full_load()
        if not full.captures:
            return full, None
        template, _ = site.templates.add_page(request.url, structure_of(full))
        if failed_shortcut and not template.trusts(failed_shortcut) and not full.redirects:
            template.record_check(failed_shortcut, has_passed=False)
        self._check_served_document(site, template, full)
        return full, template

    def _is_familiar(self, page: Candidate) -> bool:
        """Whether nothing in the page suggests that the shortcut has missed something."""
        if not page.is_allowed or page.shortcut == "route":
            return page.is_allowed
        parts = dynamic_parts(page.fetched)
        if page.template.has_passed("http"):
            return parts <= page.template.verified_parts
        return page.site.knows_parts(parts)

    def _lacks_required_field(self, page: Candidate) -> bool:
        views = PageView.of(self._config, page.fetched)
        return any(rules.missing_required(view, page.request.detail_of) for view in views)

    async def _check(self, page: Candidate) -> Fetched:
        """Load the page in full, and reject the shortcut for the page's template if the result is another."""
        budget = page.site.budgets[page.shortcut]
        budget.running_checks += 1
        try:
            full = await self._full_load(page.request)
        except (FetchError, Refused) as error:
            budget.note_wasted()
            if isinstance(error, Refused) or not (error.retryable or isinstance(error, RetryWithoutPenalty)):
                page.template.record_check(page.shortcut, has_passed=False)
            raise
        finally:
            budget.running_checks -= 1
        has_passed = has_same_content(self._config, page.fetched, full)
        if page.shortcut == "route":
            has_passed = has_passed and has_same_document(self._config, page.fetched, full)
        budget.note_check(has_passed=has_passed)
        page.template.record_check(page.shortcut, has_passed=has_passed)
        if page.shortcut == "route":
            self._check_served_document(page.site, page.template, full)
        elif has_passed:
            page.template.add_verified_parts(dynamic_parts(page.fetched))
        return full

    def _check_served_document(self, site: SiteState, template: Template, full: Fetched) -> None:
        """A full load holds the document as it was served, so it can check `http` with no further request."""
        if not site.is_http_worth_checking(template):
            return
        served = as_served(self._config, full)
        has_passed = served is not None and has_same_content(self._config, served, full)
        template.record_check("http", has_passed=has_passed)
        if served and has_passed:
            template.add_verified_parts(dynamic_parts(served))


@asynccontextmanager
async def _turn_to_try(budget: Budget) -> AsyncIterator[bool]:
    """Yields whether the page may try the shortcut. One that is not promising yet is tried on one page at a time."""
    async with AsyncExitStack() as turn:
        has_lock = False
        if not budget.is_promising:
            with suppress(TimeoutError):
                async with asyncio.timeout(_MAX_FIRST_ATTEMPT_SECONDS):
                    await turn.enter_async_context(budget.first_attempt)
                    has_lock = True
        if budget.is_promising:
            await turn.aclose()
        yield has_lock or budget.is_promising
