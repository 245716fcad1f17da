"""The frontier of one worker among several. The database gives out the leases, host slots and request permits."""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from crawler import urls
from crawler.config import Config
from crawler.distributed.hosts import LeasedPage, RequestPermit
from crawler.distributed.worker import Worker
from crawler.errors import FetchError, StopCrawl
from crawler.frontier.access import AccessRules
from crawler.frontier.frontier import Frontier
from crawler.model import Lease

# All idle workers together ask the database for a page about this often.
_POLLS_PER_SECOND = 50
# All workers together recount this many rows a second, about a hundredth of what one core of the database can do.
_ROWS_COUNTED_PER_SECOND = 25_000


class SharedFrontier(Frontier):
    def __init__(self, config: Config, worker: Worker, access: AccessRules, max_open_pages: int) -> None:
        super().__init__(config, worker, access, max_open_pages)
        self._worker = worker
        self._hosts = worker.hosts
        self._slots: dict[Lease, int] = {}
        self._permits: dict[Lease, RequestPermit] = {}
        # These two hold what the database has not been told yet: the host of each released slot, and responses.
        self._released_slots: dict[int, str] = {}
        self._answered_permits: list[RequestPermit] = []
        self._next_poll_at = 0.0
        self._recounted_at = time.monotonic()
        self._recounting: asyncio.Task[None] | None = None

    async def next(self) -> Lease | None:
        while True:
            self._changed.clear()
            await self._publish_changes()
            is_finished = self.time_left() <= 0
            if self._may_start_page() and time.monotonic() >= self._next_poll_at:
                answer = await self._worker.schedule(self._hosts.lease)
                if isinstance(answer, LeasedPage):
                    self._slots[answer.lease] = answer.slot
                    self._worker.slots.add(answer.slot)
                    self._worker.leases.add(answer.lease)
                    return self._start(answer.lease)
                is_finished = answer.is_finished
                # Wait even if one of our pages ends sooner. Otherwise the worker that frees a slot always gets it back.
                longest_wait = min(2 * self._worker.running_workers / _POLLS_PER_SECOND, 2)
                self._next_poll_at = time.monotonic() + random.uniform(0, longest_wait)
            if is_finished and not self._uncommitted:
                await self._load_final_state()
                return None
            wait = self._next_poll_at - time.monotonic()
            if wait <= 0:
                wait = 0 if self._may_start_page() else 0.5
            await self._wait_for_change(wait)

    def _may_start_page(self) -> bool:
        """The database checks `max_pages` and `max_bytes`, because they count the pages of all workers."""
        return self._open_pages.has_room() and not self._is_paused and self.time_left() > 0

    async def _publish_changes(self) -> None:
        while self._answered_permits:
            await self._worker.schedule(self._hosts.note_response, self._answered_permits.pop())
        released, self._released_slots = self._released_slots, {}
        if hosts := self._worker.take_hosts_with_new_pages() | set(released.values()):
            await self._worker.schedule(self._hosts.mark_ready, hosts, released)
            self._worker.slots -= released.keys()
        interval = max(5, self._worker.running_workers * self._worker.counts.total() / _ROWS_COUNTED_PER_SECOND)
        if time.monotonic() > self._recounted_at + interval:
            self._recounted_at = float("inf")
            self._recounting = asyncio.create_task(self._recount())

    async def _recount(self) -> None:
        """This also finds hosts whose pages were queued by a worker that died before it marked them ready."""
        with suppress(StopCrawl):
            await self._worker.recount()
        self._recounted_at = time.monotonic()

    async def _load_final_state(self) -> None:
        """The summary needs exact counts, and the hosts that any worker has given up on."""
        await self._publish_changes()
        await self._worker.recount()
        for host, error in (await self._worker.schedule(self._hosts.given_up)).items():
            self._pacers[host].given_up = error

    async def _wait_for_delay(self, url: str, lease: Lease | None) -> None:
        if lease:
            # If this is a redirect, the page's previous request has been answered.
            self.on_response(lease)
        host = urls.site(url)
        while True:
            permit_or_wait = await self._worker.schedule(self._hosts.request_permit, host, self._pacers[host].delay)
            if isinstance(permit_or_wait, RequestPermit):
                break
            await asyncio.sleep(permit_or_wait)
        if lease and permit_or_wait.number is not None:
            self._permits[lease] = permit_or_wait

    def on_response(self, lease: Lease) -> None:
        super().on_response(lease)
        if permit := self._permits.pop(lease, None):
            self._answered_permits.append(permit)
            self._changed.set()

    async def back_off(self, lease: Lease, error: FetchError, started: float) -> float:
        pause = await super().back_off(lease, error, started)
        given_up = self._pacers[lease.host].given_up
        await self._worker.schedule(
            self._hosts.pause, lease.host, pause, throttle=error.status == 429, given_up=given_up
        )
        return pause

    def release_host_slot(self, lease: Lease) -> None:
        self.on_response(lease)
        if lease in self._slots:
            self._released_slots[self._slots.pop(lease)] = lease.host
        super().release_host_slot(lease)

    @asynccontextmanager
    async def host_slot(self, host: str) -> AsyncIterator[None]:
        slot = await self._worker.schedule(self._hosts.request_slot, host)
        self._worker.slots.add(slot)
        try:
            while not await self._worker.schedule(self._hosts.is_slot_granted, host, slot):
                await asyncio.sleep(0.03)
            yield
        finally:
            self._released_slots[slot] = host
            self._changed.set()

    def done(self, lease: Lease) -> None:
        self._worker.leases.discard(lease)
        super().done(lease)
