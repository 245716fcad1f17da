"""Decides which page is fetched next, and when. Hosts take turns, and no limit of the config is passed.

A page goes through these calls, in this order:

1. `next` leases it, and gives it one of its host's slots. A host has `politeness.per_host` slots.
2. `check_allowed` may refuse it before a tab is used.
3. `gate` runs before each of its document requests, and waits for the host's delay.
4. `release_host_slot` lets another page of the host start. It may come early, if the page has to wait for a check.
5. `done` says that its outcome is committed.
"""

import asyncio
import time
from collections import OrderedDict
from contextlib import suppress

from crawler import urls
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.errors import FetchError
from crawler.frontier.access import AccessRules
from crawler.frontier.host_gate import HostGate
from crawler.frontier.open_pages import OpenPages
from crawler.frontier.pacing import HostPacer
from crawler.model import Lease

_NO_TIME_LIMIT = 1e9


class Frontier(HostGate):
    def __init__(self, config: Config, archive: WriterThread, access: AccessRules, max_open_pages: int) -> None:
        super().__init__(config, access)
        self._archive = archive
        # The hosts that have queued pages, each with the time at which its first page is due.
        self._due_at: OrderedDict[str, float] = OrderedDict()
        self._not_yet_requested: set[Lease] = set()
        self._uncommitted = 0
        self._open_pages = OpenPages(max_open_pages, self._changed.set)
        self._started = time.monotonic()

    @property
    def is_fetching(self) -> bool:
        return bool(self._open_pages)

    @property
    def open_pages(self) -> OpenPages:
        return self._open_pages

    def why_pages_are_left(self) -> str:
        if self.time_left() <= 0:
            return "scope.max_time is up"
        failing = [f"{host} keeps failing ({pacer.given_up})" for host, pacer in self._pacers.items() if pacer.given_up]
        return "; ".join(failing[:3]) or "more pages were queued"

    def time_left(self) -> float:
        max_time = self._config.scope.max_time
        return _NO_TIME_LIMIT if max_time is None else self._started + max_time - time.monotonic()

    async def next(self) -> Lease | None:
        """Wait until a page may start, and lease it. Return None when no more pages will start."""
        while True:
            self._changed.clear()
            self._due_at.update(dict.fromkeys(self._archive.take_hosts_with_new_pages(), 0))
            host, wait = self._next_host() if self._may_start_page() else (None, None)
            if host is not None:
                if lease := await self._lease(host):
                    return lease
            elif wait is None and not self._uncommitted:
                return None
            else:
                await self._wait_for_change(None if wait is None else min(wait, self.time_left()))

    async def _wait_for_change(self, timeout: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._changed.wait()

    def _may_start_page(self) -> bool:
        if self._archive.limit_reached() or self.time_left() <= 0:
            return False
        # Every open page may yet be saved, so it counts toward `max_pages` until it is committed.
        max_pages = self._config.scope.max_pages
        if max_pages is not None and self._archive.counts["saved"] + self._uncommitted >= max_pages:
            return False
        return self._open_pages.has_room() and not self._is_paused

    def _next_host(self) -> tuple[str | None, float | None]:
        """Return a host that can take a page now. If there is none, return the seconds until one can, if known."""
        now, waits = time.monotonic(), []
        for host, due_at in self._due_at.items():
            ready_at = self._pacers[host].ready_at()
            if ready_at is None or not self._open_pages.has_room(host):
                continue
            wait = max(ready_at, due_at) - now
            if wait <= 0:
                return host, None
            waits.append(wait)
        return None, min(waits, default=None)

    async def _lease(self, host: str) -> Lease | None:
        lease_or_wait = await self._archive.lease(host)
        if isinstance(lease_or_wait, Lease):
            self._due_at.move_to_end(host)
            return self._start(lease_or_wait)
        if lease_or_wait is None:
            del self._due_at[host]
        else:
            self._due_at[host] = time.monotonic() + lease_or_wait
        return None

    def _start(self, lease: Lease) -> Lease:
        self._pacers[lease.host].slots_in_use += 1
        self._pacers[lease.host].pages_not_yet_requested += 1
        self._not_yet_requested.add(lease)
        self._open_pages.add(lease)
        self._uncommitted += 1
        return lease

    async def check_allowed(self, lease: Lease) -> None:
        """Raise Refused if the page may not be requested."""
        await self._access.check_queued(lease)
        self._open_pages.start_waiting(lease)
        await self._check_robots(lease.linked_as)
        self._open_pages.stop_waiting(lease)

    async def gate(self, url: str, lease: Lease | None = None) -> None:
        """Call this before each request for a document: the first, a redirect, or a navigation by a script.

        It raises Refused, or else waits until the host's delay has passed. A sitemap's request has no lease.
        """
        if lease and urls.without_fragment(url) != urls.without_fragment(lease.linked_as):
            if self._access.is_single_sign_on(url):
                return
            self._access.check_redirect(url, lease)
        await super().gate(url, lease)
        if lease:
            self._note_requested(lease)
            self._open_pages.start_waiting(lease)

    def _note_requested(self, lease: Lease) -> None:
        if lease in self._not_yet_requested:
            self._not_yet_requested.remove(lease)
            self._pacers[lease.host].pages_not_yet_requested -= 1
            self._changed.set()

    def on_response(self, lease: Lease) -> None:
        """The server has begun to answer the page's request."""
        self._open_pages.stop_waiting(lease)

    def note_success(self, lease: Lease, latency: float | None) -> None:
        self._pacers[urls.site(lease.url)].note_success(latency)

    def pacer(self, host: str) -> HostPacer:
        return self._pacers[host]

    async def back_off(self, lease: Lease, error: FetchError, started: float) -> float:
        """Pause the page's host, and return the pause in seconds. `started` is when the page was leased."""
        return self._pacers[lease.host].back_off(error, started, is_retry=lease.attempts > 0)

    def release_host_slot(self, lease: Lease) -> None:
        self._note_requested(lease)
        if lease in self._open_pages:
            self._open_pages.remove(lease)
            self._pacers[lease.host].slots_in_use -= 1
            self._changed.set()

    def wake(self) -> None:
        """Call this when a page that is still open has queued others."""
        self._changed.set()

    def done(self, lease: Lease) -> None:
        self.release_host_slot(lease)
        self._uncommitted -= 1
        self._changed.set()
