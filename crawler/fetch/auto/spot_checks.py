"""Holds the pages that a shortcut fetched in batches, until one page of the batch has passed a check."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from crawler.errors import FetchError, Refused, RetryWithoutPenalty
from crawler.fetch import FetchRequest
from crawler.fetch.auto.site_state import SiteState
from crawler.fetch.auto.templates import Shortcut, Template
from crawler.model import Fetched

# A template has small batches of its own until it trusts the shortcut. Then it shares its site's large ones.
_SMALL_BATCH_SIZE = 6
_LARGE_BATCH_SIZE = 20
# The check of a smaller batch costs more than the shortcut has saved, and holds the crawl up.
_MIN_USEFUL_BATCH_SIZE = 3
# A batch that is not full is checked once no page of its site has been loading for this long, or this many have begun.
_MAX_IDLE_SECONDS = 0.15
_MAX_PAGES_WAITED_FOR = 2 * _LARGE_BATCH_SIZE
_POLL_SECONDS = 0.03


@dataclass(frozen=True, eq=False)
class Candidate:
    """A page as a shortcut fetched it."""

    request: FetchRequest
    fetched: Fetched
    shortcut: Shortcut
    template: Template
    site: SiteState

    @property
    def is_allowed(self) -> bool:
        return self.template.allows(self.shortcut)


_BatchKey = tuple[SiteState, Shortcut, Template | None]


@dataclass
class _Batch:
    pages: list[Candidate] = field(default_factory=list)
    is_full: bool = False
    full_loads: dict[Candidate, Fetched] = field(default_factory=dict)


class SpotChecks:
    """`check` loads a page in full, and rejects the shortcut for the page's template if the two results differ."""

    def __init__(self, check: Callable[[Candidate], Awaitable[Fetched]], delay: float, per_host: int) -> None:
        self._check = check
        self._per_host = per_host
        self._max_idle_seconds = _MAX_IDLE_SECONDS + delay
        self._open_batches: dict[_BatchKey, tuple[_Batch, asyncio.Task[bool]]] = {}
        self._tasks: set[asyncio.Task[bool]] = set()

    async def hold(self, page: Candidate) -> Fetched:
        """Returns the result to commit. Raises RetryWithoutPenalty if the page has to be fetched again."""
        page.request.release_host_slot()
        is_trusted = page.template.trusts(page.shortcut)
        key = (page.site, page.shortcut, None if is_trusted else page.template)
        batch, verdict = self._open_batches.get(key) or self._open_batch(key)
        batch.pages.append(page)
        if len(batch.pages) >= (_LARGE_BATCH_SIZE if is_trusted else _SMALL_BATCH_SIZE):
            del self._open_batches[key]
            batch.is_full = True
        page.template.pages_since_check += 1
        budget = page.site.budgets[page.shortcut]
        budget.note_saved_load()
        has_passed = await asyncio.shield(verdict)
        if page in batch.full_loads:
            return batch.full_loads[page]
        if has_passed and page.is_allowed:
            return page.fetched
        budget.note_wasted()
        raise RetryWithoutPenalty("its shortcut failed a spot check")

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _open_batch(self, key: _BatchKey) -> tuple[_Batch, "asyncio.Task[bool]"]:
        batch = _Batch()
        verdict = asyncio.create_task(self._check_batch(key, batch))
        self._tasks.add(verdict)
        verdict.add_done_callback(self._tasks.discard)
        self._open_batches[key] = batch, verdict
        return batch, verdict

    async def _check_batch(self, key: _BatchKey, batch: _Batch) -> bool:
        await self._wait_for_more_pages(key[0], batch)
        if not batch.is_full:
            del self._open_batches[key]
        allowed = [page for page in batch.pages if page.is_allowed]
        if not allowed:
            return False
        site, shortcut, _ = key
        site.budgets[shortcut].note_wasted(max(0, _MIN_USEFUL_BATCH_SIZE - len(batch.pages)))
        # A template's last page is the most likely to show state that earlier routes have left.
        page = max(reversed(allowed), key=lambda page: page.template.pages_since_check)
        page.template.pages_since_check = 0
        site.running_spot_checks += 1
        try:
            async with page.request.host_slot():
                batch.full_loads[page] = await self._check(page)
        except (FetchError, Refused):
            return False
        finally:
            site.running_spot_checks -= 1
        return page.is_allowed

    async def _wait_for_more_pages(self, site: SiteState, batch: _Batch) -> None:
        last_page = site.started_pages + _MAX_PAGES_WAITED_FOR
        idle_seconds = 0.0
        while idle_seconds < self._max_idle_seconds and site.started_pages < last_page:
            if batch.is_full or not any(page.is_allowed for page in batch.pages):
                return
            await asyncio.sleep(_POLL_SECONDS)
            # No page can start while checks hold all the host's slots. One more check would only prolong that.
            is_busy = site.running_pages or site.running_spot_checks >= self._per_host
            idle_seconds = 0 if is_busy else idle_seconds + _POLL_SECONDS
