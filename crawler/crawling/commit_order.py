"""Makes a crawl that `scope.max_pages` cuts short choose the same pages each time.

The first pages fill the queue, and so decide which pages fit into the limit. If they were committed as they finish, the
choice would depend on which page a worker happens to read fastest.
"""

import asyncio
import time
from contextlib import suppress

from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.model import Lease

_FIRST_PAGES = 50
# A page that takes longer than this no longer holds up those that were leased after it.
_MAX_SECONDS = 1.0


class CommitOrder:
    def __init__(self, config: Config, archive: WriterThread) -> None:
        # A browser's pages differ by seconds, and their tabs are too costly to keep waiting.
        self._max_pages = config.scope.max_pages if config.render == "http" else None
        self._archive = archive
        self._open: dict[Lease, tuple[float, asyncio.Event]] = {}

    def start(self, lease: Lease) -> None:
        if self._order_matters():
            self._open[lease] = time.monotonic() + _MAX_SECONDS, asyncio.Event()

    def finish(self, lease: Lease) -> None:
        if lease in self._open:
            self._open.pop(lease)[1].set()

    async def wait_for_earlier_pages(self, lease: Lease) -> None:
        for other, (deadline, finished) in list(self._open.items()):
            if other == lease or not self._order_matters():
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(finished.wait(), deadline - time.monotonic())

    def _order_matters(self) -> bool:
        counts = self._archive.counts
        if self._max_pages is None or counts["saved"] >= _FIRST_PAGES:
            return False
        return counts["saved"] + counts["leased"] + counts["queued"] < self._max_pages
