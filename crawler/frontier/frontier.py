"""Hands out pages: breadth first within a host, hosts in turn, and never past a limit."""

import asyncio
import time
from collections import OrderedDict, defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from crawler import urls
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.errors import FetchError, Refused
from crawler.fetch.net.network import Network
from crawler.frontier.pacing import HostPacer
from crawler.frontier.robots import Robots
from crawler.frontier.scope import Scope
from crawler.model import Lease
from crawler.urls import reasons


class Frontier:
    def __init__(
        self, config: Config, desk: WriterThread, scope: Scope, robots: Robots, network: Network, width: int
    ) -> None:
        self._config = config
        self._desk = desk
        self._scope = scope
        self._robots = robots
        self._network = network
        self._width = width
        self._paces: dict[str, HostPacer] = defaultdict(lambda: HostPacer(config.politeness))
        # The hosts with queued pages, and from when one is due.
        self._due: OrderedDict[str, float] = OrderedDict()
        self._before_their_turn: set[Lease] = set()
        self._fetching: set[Lease] = set()
        self._unsettled = 0
        self._changed = asyncio.Event()
        self._started = time.monotonic()

    def pace(self, url: str) -> HostPacer:
        return self._paces[urls.site(url)]

    @property
    def is_fetching(self) -> bool:
        return bool(self._fetching)

    def why_pages_are_left(self) -> str:
        lost = [f"{host} keeps failing ({pace.given_up})" for host, pace in self._paces.items() if pace.given_up]
        return "scope.max_time is up" if self._time_left() <= 0 else "; ".join(lost[:3]) or "more pages were queued"

    def _time_left(self) -> float:
        budget = self._config.scope.max_time
        return 1e9 if budget is None else self._started + budget - time.monotonic()

    async def next(self) -> Lease | None:
        """Waits until a page may start. None when no more will."""
        while True:
            self._changed.clear()
            self._due.update(dict.fromkeys(self._desk.woken_hosts(), 0))
            is_over = self._desk.ledger.limit_reached() or self._time_left() <= 0
            host, wait = (None, None) if is_over or not self._has_room() else self._open_host()
            if host is not None:
                if lease := await self._lease(host):
                    return lease
            elif wait is None and not self._unsettled:
                return None
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait and min(wait, self._time_left())):
                        await self._changed.wait()

    def _has_room(self) -> bool:
        """Every lease reserves a place among `max_pages`, until it is settled."""
        most = self._config.scope.max_pages
        is_full = most is not None and self._desk.ledger.queue.counts["saved"] + self._unsettled >= most
        return len(self._fetching) < self._width and not is_full

    def _open_host(self) -> tuple[str | None, float | None]:
        """A host that can take a page now, or else the time until one can."""
        now, waits = time.monotonic(), []
        for host, due in self._due.items():
            if (opens := self._paces[host].opens_at()) is not None:
                if max(opens, due) <= now:
                    return host, None
                waits.append(max(opens, due) - now)
        return None, min(waits, default=None)

    async def _lease(self, host: str) -> Lease | None:
        lease = await self._desk.run(self._desk.ledger.lease, host)
        if lease is None:
            del self._due[host]
        elif not isinstance(lease, Lease):
            self._due[host] = time.monotonic() + lease
        else:
            self._due.move_to_end(host)
            return self._hand_out(lease)
        return None

    def _hand_out(self, lease: Lease) -> Lease:
        self._paces[lease.host].active += 1
        self._paces[lease.host].before_their_turn += 1
        self._before_their_turn.add(lease)
        self._fetching.add(lease)
        self._unsettled += 1
        return lease

    async def admit(self, lease: Lease) -> None:
        """Raises Refused before a tab is spent. The config may have changed since the URL was queued."""
        if not lease.is_seed and (reason := self._scope.rejection_reason(lease.linked_as, lease.growth)):
            raise Refused(reason, lease.linked_as)
        if self._network.guard:
            await self._network.guard.check(lease.linked_as)
        await self._ask_robots(lease.linked_as)

    async def gate(self, url: str, lease: Lease | None = None) -> None:
        """Before each request for a page, be it a first one, a redirect or a script's doing."""
        is_first = lease is None or urls.without_fragment(url) == urls.without_fragment(lease.linked_as)
        # Single sign-on passes through hosts that are not crawled, and whose robots.txt says so.
        if not is_first and self._network.session.is_login_host(url) and not self._scope.covers(url):
            return
        if not is_first and (reason := self._scope.redirect_rejection_reason(url)):
            raise Refused(reason, url)
        await self._ask_robots(url)
        await self._take_turn(url, lease)
        if lease:
            self._had_its_turn(lease)

    async def test_gate(self, url: str) -> None:
        """For the page that tests a session, which the user named and which is not saved."""
        if not self._network.session.is_trusted(url):
            raise Refused(reasons.OTHER_HOST, url)
        await self._take_turn(url, None)

    async def _take_turn(self, url: str, lease: Lease | None) -> None:
        await self.pace(url).take_turn()

    def answered(self, lease: Lease) -> None:
        """The page's request has reached its server."""

    async def back_off(self, lease: Lease, error: FetchError, started: float) -> float:
        """Pause the page's host. Returns for how long."""
        return self._paces[lease.host].refused(error, started, is_retry=lease.attempts > 0)

    async def _ask_robots(self, url: str) -> None:
        if self._config.politeness.robots:
            robots = await self._robots.of(url)
            self.pace(url).crawl_delay = robots.delay
            if not robots.allows(url):
                raise Refused(reasons.ROBOTS, url)

    def _had_its_turn(self, lease: Lease) -> None:
        if lease in self._before_their_turn:
            self._before_their_turn.remove(lease)
            self._paces[lease.host].before_their_turn -= 1
            self._changed.set()

    def leave_host(self, lease: Lease) -> None:
        self._had_its_turn(lease)
        if lease in self._fetching:
            self._fetching.remove(lease)
            self._paces[lease.host].active -= 1
            self._changed.set()

    @asynccontextmanager
    async def at_host(self, host: str) -> AsyncIterator[None]:
        """A place at the host for a request that is no lease. It goes before those that are."""
        pace = self._paces[host]
        pace.waiting += 1
        try:
            while pace.active >= self._config.politeness.per_host:
                await asyncio.sleep(0.01)
        finally:
            pace.waiting -= 1
        pace.active += 1
        try:
            yield
        finally:
            pace.active -= 1
            self._changed.set()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Meanwhile no page starts."""
        width, self._width = self._width, 0
        try:
            yield
        finally:
            self._width = width
            self._changed.set()

    def settled(self, lease: Lease) -> None:
        self.leave_host(lease)
        self._unsettled -= 1
        self._changed.set()
