"""Saves a long list part by part, while its visit goes on."""

from collections.abc import Callable
from dataclasses import replace

from crawler.archive.part_marks import marked
from crawler.archive.writer import Part
from crawler.archive.writer_thread import WriterThread
from crawler.crawling.list_reader import ListReader
from crawler.crawling.processor import PageProcessor
from crawler.crawling.reporter import Reporter
from crawler.errors import RetryWithoutPenalty
from crawler.model import Fetched, Lease


class PartSaver:
    """Belongs to one visit. `may_commit` says whether a part is known to come from a valid session."""

    def __init__(
        self,
        lease: Lease,
        archive: WriterThread,
        processor: PageProcessor,
        reporter: Reporter,
        may_commit: Callable[[Fetched], bool],
        on_queued: Callable[[], None],
    ) -> None:
        # If the page redirects, the first part moves the lease to the final URL.
        self.lease = lease
        self._archive = archive
        self._processor = processor
        self._reporter = reporter
        self._may_commit = may_commit
        self._on_queued = on_queued
        self._reader: ListReader | None = None
        self._stored_captures = 0
        self._first: Fetched | None = None
        self._waiting: list[Fetched] = []
        self._routes: set[str] = set()
        self._warnings: dict[str, None] = {}

    @property
    def has_parts(self) -> bool:
        """Whether this visit, or an earlier attempt, has handed over a part."""
        return self._first is not None or self.lease.has_parts

    async def add(self, part: Fetched) -> None:
        part = self._as_part(part)
        self._processor.check_content(part)
        self._waiting.append(part)
        if self._may_commit(part):
            await self._commit_waiting()

    async def finish(self, rest: Fetched) -> None:
        """Save what the visit returned in the end, and mark the page as saved."""
        rest = self._as_part(rest)
        await self._commit_waiting()
        await self._commit(replace(rest, warnings=tuple(self._warnings)), is_last=True)

    def _as_part(self, part: Fetched) -> Fetched:
        """A pager may change the address bar, but all parts are stored as one page."""
        if self._first is None:
            self._first = replace(part, captures=(), responses=())
        routes = tuple(route for route in part.routes if route not in self._routes)
        self._routes.update(routes)
        self._warnings |= dict.fromkeys(part.warnings)
        return marked(replace(part, final_url=self._first.final_url, redirects=self._first.redirects, routes=routes))

    async def _commit_waiting(self) -> None:
        while self._waiting:
            await self._commit(self._waiting.pop(0), is_last=False)

    async def _commit(self, part: Fetched, *, is_last: bool) -> None:
        archive, processor = self._archive, self._processor
        await archive.upload_blobs(part)
        reader = self._reader = self._reader or await self._open(part)
        # The rules run outside the commit. A shared crawl may repeat a commit, and a second reading would skip the
        # rows as already seen.
        extraction = await archive.run(reader.read, part, is_last=is_last)
        new = replace(part, captures=(), responses=()) if reader.is_stored(part, extraction) else part
        committed = await archive.run(
            processor.save_part, self.lease, Part(new, extraction, self._stored_captures, is_last)
        )
        if committed is None:
            raise RetryWithoutPenalty("another visit has taken over this list")
        self._stored_captures += len(new.captures)
        if is_last:
            await archive.run(processor.finish_list, self.lease, reader)
        else:
            self._reporter.part_saved(await archive.read(lambda stored: stored.page_by_id(self.lease.url_id)), part)
        self._reporter.committed(committed, part)
        if committed.queued:
            self._on_queued()
        await self._reporter.wait_for_listeners()

    async def _open(self, first: Fetched) -> ListReader:
        self.lease, redirect = await self._archive.run(self._processor.start_list, self.lease, first)
        self._reporter.committed(redirect)
        reader = await self._archive.run(self._processor.open_list, self.lease)
        if reader is None:
            raise RetryWithoutPenalty("another visit has this list")
        self._stored_captures = await self._archive.read(lambda stored: stored.capture_count(self.lease.url_id))
        return reader
