"""Telling a host's outage from a page's own error, so that an outage uses up no page's attempts.

The error itself does not tell: a 503 or a timeout may come from one broken page or from the whole site. So we request
a page of that host that this crawl has already saved. If that fails too, the host is down.
"""

import asyncio
from collections.abc import Awaitable, Callable

from crawler.archive.writer_thread import WriterThread
from crawler.errors import FetchError, Refused, RetryWithoutPenalty
from crawler.fetch import FetchRequest
from crawler.frontier.frontier import Frontier
from crawler.model import Fetched


class OutageDetector:
    def __init__(
        self, archive: WriterThread, frontier: Frontier, fetch: Callable[[FetchRequest], Awaitable[Fetched]]
    ) -> None:
        self._archive = archive
        self._frontier = frontier
        self._fetch = fetch
        self._probes: dict[str, asyncio.Task[bool]] = {}

    async def is_down(self, host: str) -> bool:
        """Test the host, after its pause. Pages that fail at about the same time share one test."""
        if host not in self._probes:
            self._probes[host] = asyncio.create_task(self._probe(host))
            self._probes[host].add_done_callback(lambda _: self._probes.pop(host))
        return await asyncio.shield(self._probes[host])

    async def _probe(self, host: str) -> bool:
        url = await self._archive.read(lambda reader: reader.first_saved_url(host))
        if url is None:
            # A host that has never worked in this crawl may not exist at all. Waiting for it would stall the crawl.
            return False
        try:
            async with self._frontier.host_slot(host):
                await self._fetch(FetchRequest(url, self._frontier.probe_gate, skip_actions=True))
        except FetchError as error:
            return error.retryable and not isinstance(error, RetryWithoutPenalty)
        except Refused:
            return False
        return False

    def close(self) -> None:
        for probe in list(self._probes.values()):
            probe.cancel()
