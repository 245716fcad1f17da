"""The frontier of one worker among many. Hosts' turns, places and pauses are the database's to give."""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from crawler import urls
from crawler.config import Config
from crawler.distributed.hosts import Granted, Turn
from crawler.distributed.shared_backend import SharedWriterThread
from crawler.errors import FetchError, StopCrawl
from crawler.fetch.net.network import Network
from crawler.frontier.frontier import Frontier
from crawler.frontier.robots import Robots
from crawler.frontier.scope import Scope
from crawler.model import Lease

# Workers with nothing to do ask about this often, all together.
_ASKS_PER_SECOND = 50
# By all workers together, on average: about a hundredth of what one core of the database can count.
_ROWS_COUNTED_PER_SECOND = 25_000


class SharedFrontier(Frontier):
    _desk: SharedWriterThread

    def __init__(
        self, config: Config, desk: SharedWriterThread, scope: Scope, robots: Robots, network: Network, width: int
    ) -> None:
        super().__init__(config, desk, scope, robots, network, width)
        self._hosts = desk.hosts
        self._places: dict[Lease, int] = {}
        self._turns: dict[Lease, Turn] = {}
        self._left: dict[int, str] = {}
        self._arrived: list[Turn] = []
        self._ask_at = 0.0
        self._recounted_at = time.monotonic()
        self._recounting: asyncio.Task[None] | None = None

    async def next(self) -> Lease | None:
        while True:
            self._changed.clear()
            await self._tell_the_others()
            is_over = self._time_left() <= 0
            if self._may_ask and time.monotonic() >= self._ask_at:
                answer = await self._desk.ask(self._hosts.lease)
                if isinstance(answer, Granted):
                    self._places[answer.lease] = answer.place
                    self._desk.places.add(answer.place)
                    self._desk.leases.add(answer.lease)
                    return self._hand_out(answer.lease)
                is_over = not answer
                # Even if a page of ours ends sooner: whoever frees a place would otherwise always take it again.
                self._ask_at = time.monotonic() + random.uniform(0, min(2 * self._desk.workers / _ASKS_PER_SECOND, 2))
            if is_over and not self._unsettled:
                await self._take_stock()
                return None
            wait = self._ask_at - time.monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(wait if wait > 0 else 0 if self._may_ask else 0.5):
                    await self._changed.wait()

    @property
    def _may_ask(self) -> bool:
        return len(self._fetching) < self._width and self._time_left() > 0

    async def _tell_the_others(self) -> None:
        while self._arrived:
            await self._desk.ask(self._hosts.arrived, self._arrived.pop())
        left, self._left = self._left, {}
        if woken := self._desk.woken_hosts() | {*left.values()}:
            await self._desk.ask(self._hosts.wake, woken, left)
            self._desk.places -= left.keys()
        rows = self._desk.ledger.queue.counts.total()
        if time.monotonic() > self._recounted_at + max(5, self._desk.workers * rows / _ROWS_COUNTED_PER_SECOND):
            self._recounted_at = float("inf")
            self._recounting = asyncio.create_task(self._recount())

    async def _recount(self) -> None:
        """Also wakes a host whose pages were queued by a worker that died before it could."""
        with suppress(StopCrawl):
            await self._desk.run(self._desk.ledger.recount)
        self._recounted_at = time.monotonic()

    async def _take_stock(self) -> None:
        await self._tell_the_others()
        await self._desk.run(self._desk.ledger.recount)
        for host, why in (await self._desk.ask(self._hosts.given_up)).items():
            self._paces[host].given_up = why

    async def _take_turn(self, url: str, lease: Lease | None) -> None:
        if lease:
            self.answered(lease)
        host = urls.site(url)
        while not isinstance(turn := await self._desk.ask(self._hosts.take_turn, host, self.pace(url).delay), Turn):
            await asyncio.sleep(turn)
        if lease and turn.number is not None:
            self._turns[lease] = turn

    def answered(self, lease: Lease) -> None:
        if turn := self._turns.pop(lease, None):
            self._arrived.append(turn)
            self._changed.set()

    async def back_off(self, lease: Lease, error: FetchError, started: float) -> float:
        pause, given_up = await super().back_off(lease, error, started), self._paces[lease.host].given_up
        await self._desk.ask(self._hosts.pause, lease.host, pause, slows=error.status == 429, given_up=given_up)
        return pause

    def leave_host(self, lease: Lease) -> None:
        self.answered(lease)
        if lease in self._places:
            self._left[self._places.pop(lease)] = lease.host
        super().leave_host(lease)

    @asynccontextmanager
    async def at_host(self, host: str) -> AsyncIterator[None]:
        self._desk.places.add(place := await self._desk.ask(self._hosts.queue_for_place, host))
        try:
            while not await self._desk.ask(self._hosts.is_let_in, host, place):
                await asyncio.sleep(0.03)
            yield
        finally:
            self._left[place] = host
            self._changed.set()

    def settled(self, lease: Lease) -> None:
        self._desk.leases.discard(lease)
        super().settled(lease)
