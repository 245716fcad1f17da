"""`render: auto`: for each URL pattern, use the cheapest method that gives the same result as a full browser load.

There are two shortcuts. `http` fetches the page without a browser, and `route` changes the route of a single-page
application that is already open. The first pages of a pattern are trials: they are fetched both by the shortcuts and
in full, and a shortcut whose result differs is dropped. After that, pages fetched by a shortcut wait in a batch until
one of them has passed the same comparison (a spot check). If it fails, the whole batch is fetched again.
"""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from crawler import rules, tree
from crawler.config import Config
from crawler.errors import FetchError, Refused, RetryWithoutPenalty
from crawler.fetch import FetchRequest
from crawler.fetch.browser.routes import RouteChangeUnavailable
from crawler.fetch.not_found import PossibleRoute
from crawler.model import Fetched
from crawler.rules import PageView
from crawler.urls.patterns import UrlPattern

Fetch = Callable[[FetchRequest], Awaitable[Fetched]]
_REQUIRED_TRIALS = 3
_MAX_BATCH_SIZE = 20
# A batch that is not full is checked once no page of its pattern has been loading for this long.
_MAX_IDLE_SECONDS = 0.15
_POLL_SECONDS = 0.03
_MAX_REPORTED_PATTERNS = 8
_CONTAINER_TAGS = ("div", "section", "main", "ul", "ol", "p", "tbody", "span", "h1")


def _pattern_of(url: str) -> str:
    """For example, `/product/12?tab=2` has the pattern `/product/*?tab`."""
    return str(UrlPattern.of(url).without_values().with_first_folder())


@dataclass
class _Batch:
    """Pages that were fetched by a shortcut, and wait for the same spot check."""

    pages: list[tuple[FetchRequest, Fetched]] = field(default_factory=list)
    spot_check: "asyncio.Task[bool] | None" = None


@dataclass
class _PatternState:
    """What is known about the pages of one URL pattern."""

    # The number of trials that each shortcut has passed, cheapest shortcut first. One that fails is removed.
    passed_trials: dict[str, int] = field(default_factory=lambda: {"http": 0, "route": 0})
    # The dynamic parts of pages for which `http` gave the right result.
    verified_parts: set[str] = field(default_factory=set)
    batch: _Batch = field(default_factory=_Batch)
    running_trials: int = 0
    running_shortcuts: int = 0
    pages_by_method: Counter[str] = field(default_factory=Counter)

    @property
    def shortcut(self) -> str | None:
        """The cheapest remaining shortcut, if it has passed enough trials."""
        cheapest = next(iter(self.passed_trials), None)
        if cheapest and self.passed_trials[cheapest] >= _REQUIRED_TRIALS:
            return cheapest
        return None

    def allows(self, shortcut: str) -> bool:
        return shortcut in self.passed_trials

    def reject(self, shortcut: str) -> None:
        self.passed_trials.pop(shortcut, None)


class AutoFetcher:
    """The fetcher for `render: auto`."""

    def __init__(self, config: Config, full: Fetch, http: Fetch, route: Fetch) -> None:
        self._config = config
        self._full_load = full
        self._shortcuts = {"http": http, "route": route}
        self._patterns: dict[str, _PatternState] = defaultdict(_PatternState)

    async def fetch(self, request: FetchRequest) -> Fetched:
        if request.skip_actions or request.detail_actions or self._needs_full_load(request.url):
            return await self._full_load(request)
        state = self._patterns[_pattern_of(request.url)]
        if shortcut := state.shortcut:
            fetched = await self._fetch_by_shortcut(state, shortcut, request)
        else:
            fetched = await self._run_trial(state, request)
        state.pages_by_method[fetched.via] += 1
        return fetched

    def notices(self) -> list[str]:
        """Return a notice for each of the most common patterns, which says how its pages were fetched."""
        by_page_count = sorted(self._patterns.items(), key=lambda item: -item[1].pages_by_method.total())
        notices = []
        for pattern, state in by_page_count[:_MAX_REPORTED_PATTERNS]:
            if state.pages_by_method:
                counts = ", ".join(f"{count:,} by {method}" for method, count in state.pages_by_method.most_common())
                notices.append(f"render: auto chose {state.shortcut or 'browser'} for {pattern} ({counts})")
        return notices

    def close(self) -> None:
        for state in self._patterns.values():
            if state.batch.spot_check:
                state.batch.spot_check.cancel()

    def _needs_full_load(self, url: str) -> bool:
        config = self._config
        if config.actions or config.discover or config.snapshot.screenshot or config.snapshot.interactive:
            return True
        return config.has_page_hook or any(rule.actions for rule in config.rules_for(url))

    async def _try_shortcut(self, shortcut: str, request: FetchRequest) -> Fetched | None:
        """Return None if the shortcut failed in a way that a full load might not."""
        try:
            return await self._shortcuts[shortcut](request)
        except (RouteChangeUnavailable, PossibleRoute):
            return None
        except FetchError as error:
            # The browser may connect where the HTTP client cannot, as when the server has only older ciphers.
            is_client_limit = shortcut == "http" and error.status is None
            if (error.is_host_error and not is_client_limit) or error.status in (404, 410):
                raise
            return None

    async def _run_trial(self, state: _PatternState, request: FetchRequest) -> Fetched:
        """Load the page in full, and compare it with each shortcut that still needs a trial."""
        shortcuts = [
            shortcut
            for shortcut, passed in state.passed_trials.items()
            if passed + state.running_trials < _REQUIRED_TRIALS
        ]
        if not shortcuts:
            return await self._full_load(request)
        state.running_trials += 1
        try:
            results = {shortcut: await self._try_shortcut(shortcut, request) for shortcut in shortcuts}
            full = await self._full_load(request)
        finally:
            state.running_trials -= 1
        for shortcut, fetched in results.items():
            if fetched is None and shortcut == "http":
                state.reject(shortcut)
            elif fetched and self._verify(state, shortcut, fetched, full) and state.allows(shortcut):
                state.passed_trials[shortcut] += 1
        return full

    def _verify(self, state: _PatternState, shortcut: str, fetched: Fetched, full: Fetched) -> bool:
        """Return whether a shortcut gave the same content as the full load. If it did not, reject the shortcut."""
        # Only a full load can tell whether a 404 is a route or a missing page.
        if full.document.status == 404 or self._content(fetched) != self._content(full):
            state.reject(shortcut)
            return False
        if shortcut == "http":
            state.verified_parts |= _dynamic_parts(fetched)
        return True

    def _content(self, fetched: Fetched) -> object:
        """Return all that must be equal for two fetches of a page to count as the same."""
        extraction = rules.read(self._config, fetched)
        text_and_image_counts = [
            (tree.text_of(capture.root), len(list(capture.root.iter("img", "canvas")))) for capture in fetched.captures
        ]
        return (
            fetched.final_url,
            fetched.title,
            text_and_image_counts or fetched.document.digest,
            {link.target for link in extraction.links},
            extraction.records,
        )

    async def _fetch_by_shortcut(self, state: _PatternState, shortcut: str, request: FetchRequest) -> Fetched:
        state.running_shortcuts += 1
        try:
            fetched = await self._try_shortcut(shortcut, request)
            if fetched is None:
                return await self._full_load(request)
            views = PageView.of(self._config, fetched)
            lacks_required_field = any(rules.missing_required(page, request.detail_of) for page in views)
            has_new_parts = shortcut == "http" and not _dynamic_parts(fetched) <= state.verified_parts
            if lacks_required_field or has_new_parts:
                full = await self._full_load(request)
                self._verify(state, shortcut, fetched, full)
                if lacks_required_field:
                    state.reject(shortcut)
                return full
        finally:
            state.running_shortcuts -= 1
        request.release_host_slot()
        batch = state.batch
        batch.pages.append((request, fetched))
        if batch.spot_check is None:
            batch.spot_check = asyncio.create_task(self._spot_check(state, shortcut, batch))
        if await asyncio.shield(batch.spot_check) and state.allows(shortcut):
            return fetched
        raise RetryWithoutPenalty("its shortcut failed a spot check")

    async def _spot_check(self, state: _PatternState, shortcut: str, batch: _Batch) -> bool:
        """Wait until the batch is full or has stopped growing, then compare one of its pages with a full load."""
        idle_seconds = 0.0
        while len(batch.pages) < _MAX_BATCH_SIZE and idle_seconds < _MAX_IDLE_SECONDS + self._config.politeness.delay:
            await asyncio.sleep(_POLL_SECONDS)
            idle_seconds = 0 if state.running_shortcuts else idle_seconds + _POLL_SECONDS
        state.batch = _Batch()
        # The last page is checked because it is the most likely to show state left over from earlier routes.
        request, fetched = batch.pages[-1]
        try:
            async with request.host_slot():
                if not state.allows(shortcut):
                    return False
                return self._verify(state, shortcut, fetched, await self._full_load(request))
        except (FetchError, Refused):
            state.reject(shortcut)
            return False


def _dynamic_parts(fetched: Fetched) -> set[str]:
    """Return a key for each script of a page, and for each empty element that a script might fill.

    A page with a key that has not been seen before may behave differently, so it needs a full load.
    """
    parts = set()
    for capture in fetched.captures:
        for element in capture.root.iter("script", *_CONTAINER_TAGS):
            if element.tag == "script":
                parts.add(_script_key(element))
            elif not len(element) and not (element.text or "").strip():
                element_id = None if element.tag == "span" else element.get("id")
                parts.add(_without_digits(f"{element.tag!s} {element.get('class')} {element_id}"))
    return parts


def _script_key(script: tree.Element) -> str:
    if source := script.get("src"):
        return source
    if "json" in script.get("type", ""):
        return "data"
    return str(hash(_without_digits(script.text or "")))


def _without_digits(text: str) -> str:
    return re.sub(r"\d+", "", text)
