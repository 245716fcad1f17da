"""Politeness that needs no queue: robots.txt, and each host's delay and slots."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from crawler import urls
from crawler.config import Config
from crawler.errors import Refused
from crawler.frontier.access import AccessRules
from crawler.frontier.pacing import HostPacer
from crawler.model import Lease
from crawler.urls import reasons


class HostGate:
    """`scrape` uses this alone. A crawl uses the `Frontier`, which adds the queue."""

    def __init__(self, config: Config, access: AccessRules) -> None:
        self._config = config
        self._access = access
        self._pacers: dict[str, HostPacer] = defaultdict(lambda: HostPacer(config.politeness))
        self._changed = asyncio.Event()
        self._is_paused = False

    @property
    def is_fetching(self) -> bool:
        return any(pacer.slots_in_use for pacer in self._pacers.values())

    async def gate(self, url: str, lease: Lease | None = None) -> None:
        """Raise Refused if robots.txt forbids the URL, or else wait until the host's delay has passed."""
        await self._check_robots(url)
        await self._wait_for_delay(url, lease)

    async def probe_gate(self, url: str) -> None:
        """The gate for a page that is only loaded as a test: of the login session, or of whether the host is up."""
        self._access.check_probe_url(url)
        await self._wait_for_delay(url, None)

    async def _wait_for_delay(self, url: str, lease: Lease | None) -> None:
        await self._pacers[urls.site(url)].wait_for_delay()

    async def _check_robots(self, url: str) -> None:
        if robots := await self._access.robots_for(url):
            self._pacers[urls.site(url)].crawl_delay = robots.delay
            if not robots.allows(url):
                raise Refused(reasons.ROBOTS, url)

    @asynccontextmanager
    async def host_slot(self, host: str) -> AsyncIterator[None]:
        """Hold a slot for a request that has no lease, such as a session check. It goes before queued pages."""
        pacer = self._pacers[host]
        pacer.slots_wanted += 1
        try:
            while pacer.slots_in_use >= self._config.politeness.per_host:
                await asyncio.sleep(0.01)
        finally:
            pacer.slots_wanted -= 1
        pacer.slots_in_use += 1
        try:
            yield
        finally:
            pacer.slots_in_use -= 1
            self._changed.set()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Start no page inside this block."""
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False
            self._changed.set()
