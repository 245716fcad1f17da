"""The crawl loop: lease a page, fetch it, and commit its outcome. Many pages go through it at once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from crawler import urls
from crawler.archive.database import is_database_error, is_disk_full, is_storage_error
from crawler.archive.writer import Committed
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.crawling.commit_order import CommitOrder
from crawler.crawling.detail_rules import detail_actions
from crawler.crawling.failure_handler import FailureHandler
from crawler.crawling.outage_detector import OutageDetector
from crawler.crawling.page_analysis import Analysis
from crawler.crawling.part_saver import PartSaver
from crawler.crawling.processor import PageProcessor
from crawler.crawling.reporter import Reporter
from crawler.crawling.session_monitor import SessionMonitor
from crawler.errors import (
    CrawlerError,
    DamagedCatalogue,
    FetchError,
    HookError,
    Refused,
    RetryWithoutPenalty,
    StopCrawl,
    WorkerDied,
)
from crawler.fetch import FetchRequest, conditional
from crawler.frontier.frontier import Frontier
from crawler.model import Fetched, Lease, Response
from crawler.urls import reasons

# These pages no longer count as open, but they are still in memory.
_MAX_PAGES_AWAITING_SNAPSHOT = 8


class _Page(NamedTuple):
    """A long list has no analysis, because its parts are read one after another, in this process."""

    fetched: Fetched
    analysis: Analysis | None


@dataclass
class Engine:
    config: Config
    archive: WriterThread
    frontier: Frontier
    processor: PageProcessor
    reporter: Reporter
    fetch: Callable[[FetchRequest], Awaitable[Fetched]]
    session_monitor: SessionMonitor | None

    def __post_init__(self) -> None:
        self._outages = OutageDetector(self.archive, self.frontier, self._fetch_or_fail)
        self._failures = FailureHandler(self.config, self.archive, self.frontier, self.reporter, self._outages)
        self._order = CommitOrder(self.config, self.archive)
        self._commits: set[asyncio.Task[None]] = set()
        self._offline_slots = asyncio.Semaphore(_MAX_PAGES_AWAITING_SNAPSHOT)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as visits:
                while lease := await self.frontier.next():
                    visits.create_task(self._visit(lease))
                    await self.reporter.wait_for_listeners()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            self._outages.close()

    async def _visit(self, lease: Lease) -> None:
        started = time.monotonic()
        may_commit = partial(self._needs_no_session_check, lease)
        parts = PartSaver(lease, self.archive, self.processor, self.reporter, may_commit, self.frontier.wake)
        self._order.start(lease)
        try:
            result = await self._fetch_in_valid_session(lease, parts)
            if isinstance(result, _Page):
                await self._save(result, parts)
            elif isinstance(result, Refused):
                self.reporter.committed(await self._skip(parts.lease, result))
            else:
                self.reporter.committed(await self._failures.handle(parts.lease, result, started))
        finally:
            self._order.finish(lease)
            self.frontier.done(lease)

    def _needs_no_session_check(self, lease: Lease, part: Fetched) -> bool:
        return self.session_monitor is None or self.session_monitor.needs_no_check(lease.linked_as, part)

    async def _fetch_in_valid_session(self, lease: Lease, parts: PartSaver) -> _Page | Refused | FetchError:
        """In a signed-in crawl, a result counts only if the session was still valid when the page was fetched."""
        monitor = self.session_monitor
        if monitor is None:
            return await self._fetch(lease, parts)
        session_number = monitor.session_number
        result = await self._fetch(lease, parts)
        # The session check needs a slot at this host, so this page must not keep one while it waits.
        self.frontier.release_host_slot(lease)
        is_suspect = self._failures.was_retried_without_penalty(lease)
        outcome = result.fetched if isinstance(result, _Page) else result
        if await monitor.session_was_valid(lease.linked_as, outcome, session_number, check_now=is_suspect):
            return result
        return RetryWithoutPenalty("the session ends whenever this page is open")

    async def _fetch(self, lease: Lease, parts: PartSaver) -> _Page | Refused | FetchError:
        try:
            self.processor.check_section(lease)
            await self.frontier.check_allowed(lease)
            request = FetchRequest(
                lease.linked_as,
                partial(self.frontier.gate, lease=lease),
                is_last_attempt=lease.attempts >= self.config.politeness.retries,
                file_gate=self.frontier.gate,
                conditional=await self._conditional_responses(lease),
                on_response=partial(self.frontier.on_response, lease),
                release_host_slot=partial(self.frontier.release_host_slot, lease),
                host_slot=partial(self.frontier.host_slot, lease.host),
                save_part=parts.add,
                detail_of=lease.detail_of,
                detail_actions=detail_actions(self.config, lease.detail_of),
            )
            fetched = await self._fetch_or_fail(request)
            self.frontier.note_success(lease, fetched.latency)
            if parts.has_parts:
                self.processor.check_content(fetched)
                return _Page(fetched, None)
            controls = self.reporter.controls_to_find(fetched)
            return _Page(fetched, await self.processor.analyse(self.archive, lease, fetched, controls))
        except (Refused, FetchError) as error:
            return error
        except Exception as error:
            return _as_page_error(error, lease.url)

    async def _fetch_or_fail(self, request: FetchRequest) -> Fetched:
        try:
            return await self.fetch(request)
        except (Refused, FetchError):
            raise
        except Exception as error:
            raise _as_page_error(error, request.url) from None

    async def _conditional_responses(self, lease: Lease) -> dict[str, Response]:
        """Return the responses of an earlier crawl that a 304 would let us use again."""
        # A signed-in crawl stores bodies with their secrets redacted, so those differ from what the server has.
        if self.archive.is_first_crawl or self.config.signs_in:
            return {}
        return conditional.reusable(await self.archive.read(lambda reader: reader.previous_responses(lease.url_id)))

    async def _save(self, page: _Page, parts: PartSaver) -> None:
        try:
            if page.analysis is None:
                await parts.finish(page.fetched)
            else:
                await self.archive.upload_blobs(page.fetched)
                await self._order.wait_for_earlier_pages(parts.lease)
                # A shared crawl's commit may be waiting for its database, so an interruption must not wait for it.
                commit = self._commit_to_its_end if self.processor.writes_offline else self._commit
                await commit(parts.lease, page.fetched, page.analysis)
            if self.processor.has_outdated_records:
                changed = await self.archive.run(self.processor.update_outdated_records)
                # The event of a record's first version may still be waiting for its page's snapshot.
                if self._commits:
                    await asyncio.wait(self._commits)
                self.reporter.committed(Committed(records=tuple(changed)))
        except RetryWithoutPenalty:
            await self.archive.release(parts.lease)
        except HookError as error:
            self.reporter.committed(await self.archive.fail(parts.lease, self.reporter.redact(str(error)), None, None))
        except Exception as error:
            if isinstance(error, StopCrawl | DamagedCatalogue) or is_storage_error(error):
                raise
            logging.getLogger("crawler").exception("could not read %s", parts.lease.url)
            reason = f"could not be read: {error!r}"[:500]
            self.reporter.committed(await self.archive.fail(parts.lease, reason, None, None))

    async def _commit_to_its_end(self, lease: Lease, fetched: Fetched, analysis: Analysis) -> None:
        """Finish even if the run is interrupted, so that a committed page has its snapshot and its events."""
        task = asyncio.create_task(self._commit(lease, fetched, analysis))
        self._commits.add(task)
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            await asyncio.gather(task, return_exceptions=True)
            raise
        finally:
            self._commits.remove(task)

    async def _commit(self, lease: Lease, fetched: Fetched, analysis: Analysis) -> None:
        committed = await self.archive.run(self.processor.save, lease, fetched, analysis)
        self._order.finish(lease)
        if self.processor.writes_offline:
            async with self._offline_slots:
                # The page's links are in the queue, so the next page need not wait for this one's snapshot.
                self.frontier.release_host_slot(lease)
                await self.processor.write_offline(self.archive, lease, fetched, committed)
        self.reporter.committed(committed, fetched, analysis.controls)

    async def _skip(self, lease: Lease, refusal: Refused) -> Committed:
        reason = refusal.reason
        if urls.without_fragment(refusal.url) != urls.without_fragment(lease.linked_as):
            reason += f" (redirect to {self.reporter.redact(refusal.url[:500])})"
            if lease.is_seed and refusal.reason == reasons.OTHER_HOST:
                self.reporter.notify(
                    f"The seed {lease.url} redirects to {refusal.url}, on another host. "
                    "To crawl that, make it the seed or add its host to scope.hosts."
                )
        return await self.archive.skip(lease, reason)


def _as_page_error(error: Exception, url: str) -> FetchError:
    """An error that we did not expect fails only its page. One that concerns the whole run is raised again."""
    if isinstance(error, WorkerDied):
        return FetchError(f"could not be read: {error}")
    if isinstance(error, CrawlerError) or is_disk_full(error) or is_database_error(error):
        raise error
    logging.getLogger("crawler").error("could not fetch %s", url, exc_info=error)
    return FetchError(f"could not be fetched: {error!r}"[:500])
