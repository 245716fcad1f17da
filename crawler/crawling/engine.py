"""The crawl loop: lease, fetch, read, commit."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from crawler.archive.database import is_storage_error
from crawler.archive.writer import Committed
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.crawling.processor import PageProcessor
from crawler.crawling.reporter import Reporter
from crawler.crawling.session_monitor import SessionMonitor
from crawler.errors import FetchError, Refused, RetryWithoutPenalty, StopCrawl
from crawler.fetch import FetchRequest, conditional
from crawler.frontier.frontier import Frontier
from crawler.frontier.scope import Scope
from crawler.model import Fetched, Lease, Response
from crawler.rules import PageView
from crawler.rules.challenges import challenge_in_page
from crawler.urls import reasons

# A page that is always there when the browser dies or the session ends is to blame after all.
_FREE_ATTEMPTS = 4


@dataclass
class Engine:
    config: Config
    desk: WriterThread
    scope: Scope
    frontier: Frontier
    reader: PageProcessor
    reporter: Reporter
    fetch: Callable[[FetchRequest], Awaitable[Fetched]]
    watch: SessionMonitor | None
    _excused: Counter[int] = field(default_factory=Counter)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as visits:
                while lease := await self.frontier.next():
                    visits.create_task(self._visit(lease))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def _visit(self, lease: Lease) -> None:
        started = time.monotonic()
        try:
            outcome = await self._vouched_outcome(lease)
            if isinstance(outcome, Fetched):
                committed = await self._save(lease, outcome)
            elif isinstance(outcome, Refused):
                committed = await self._skip(lease, outcome)
            else:
                committed = await self._fail(lease, outcome, started)
            self.reporter.committed(committed, outcome if isinstance(outcome, Fetched) else None)
        finally:
            self.frontier.settled(lease)

    async def _vouched_outcome(self, lease: Lease) -> Fetched | Refused | FetchError:
        if self.watch is None:
            return await self._outcome(lease)
        epoch = self.watch.epoch
        outcome = await self._outcome(lease)
        self.frontier.leave_host(lease)
        if await self.watch.session_was_valid(lease.linked_as, outcome, epoch, alone=lease.url_id in self._excused):
            return outcome
        return RetryWithoutPenalty("the session ends whenever this page is open")

    async def _outcome(self, lease: Lease) -> Fetched | Refused | FetchError:
        try:
            if (
                self.reader.duplicates
                and not lease.is_seed
                and (reason := self.reader.duplicates.rejection_reason(lease.url))
            ):
                raise Refused(reason, lease.linked_as)
            await self.frontier.admit(lease)
            request = FetchRequest(
                lease.linked_as,
                partial(self.frontier.gate, lease=lease),
                is_last_attempt=lease.attempts >= self.config.politeness.retries,
                conditional=await self._earlier(lease),
                on_response=partial(self.frontier.answered, lease),
                release_host_slot=partial(self.frontier.leave_host, lease),
                host_slot=partial(self.frontier.at_host, lease.host),
            )
            fetched = await self.fetch(request)
            self.frontier.pace(lease.url).answered(fetched.latency)
            return self._if_content(fetched)
        except (Refused, FetchError) as error:
            return error

    async def _earlier(self, lease: Lease) -> dict[str, Response]:
        """A signed-in archive's bodies have had secrets taken out, and so are not what the server has."""
        if self.desk.ledger.crawl == 1 or self.config.signs_in:
            return {}
        return conditional.reusable(
            await self.desk.run(self.desk.ledger.read, lambda archive: archive.earlier_responses(lease.url_id))
        )

    def _if_content(self, fetched: Fetched) -> Fetched:
        if not self.scope.covers(fetched.final_url):
            raise Refused(reasons.OTHER_HOST, fetched.final_url)
        if blocked := challenge_in_page(fetched):
            raise FetchError(blocked, status=fetched.document.status)
        for page in PageView.of(self.config, fetched)[:1] if any(rule.gone_if for rule in self.config.rules) else ():
            if page.gone:
                raise FetchError(f"{reasons.GONE}: gone_if {page.gone} matches", status=fetched.document.status)
        return fetched

    async def _save(self, lease: Lease, fetched: Fetched) -> Committed:
        try:
            await self.desk.upload(fetched)
            committed = await self.desk.run(self.reader.save, lease, fetched)
            if self.desk.ledger.queue.carried_late:
                await self.desk.run(self.reader.pass_on_late_fields)
            return committed
        except Exception as error:
            if isinstance(error, StopCrawl) or is_storage_error(error):
                raise
            logging.getLogger("crawler").exception("could not read %s", lease.url)
            return await self.desk.run(self.desk.ledger.fail, lease, f"could not be read: {error!r}"[:500], None, None)

    async def _skip(self, lease: Lease, refusal: Refused) -> Committed:
        reason = refusal.reason
        if refusal.url.partition("#")[0] != lease.linked_as.partition("#")[0]:
            reason += f" (redirect to {self.reporter.redact(refusal.url[:500])})"
            if lease.is_seed and refusal.reason == reasons.OTHER_HOST:
                self.reporter.notify(
                    f"The seed {lease.url} redirects to {refusal.url}, on another host. "
                    "To crawl that, make it the seed or add its host to scope.hosts."
                )
        return await self.desk.run(self.desk.ledger.skip, lease, reason)

    async def _fail(self, lease: Lease, error: FetchError, started: float) -> Committed:
        ledger, pace = self.desk.ledger, self.frontier.pace(lease.url)
        if isinstance(error, RetryWithoutPenalty) and self._excused[lease.url_id] < _FREE_ATTEMPTS:
            self._excused[lease.url_id] += 1
            await self.desk.run(ledger.release, lease)
            return Committed()
        retry_in = None
        if error.retryable and lease.attempts < self.config.politeness.retries:
            retry_in = min(error.retry_after or min(2.0 ** (lease.attempts + 1), 60), 3600)
        if error.is_host_error:
            if (pause := await self.frontier.back_off(lease, error, started)) >= 10:
                self.reporter.notify(f"{lease.host} gave {error}: pausing it for {pause:,.0f} s.", lasting=False)
        elif error.status:
            pace.answered(None)
        return await self.desk.run(ledger.fail, lease, self.reporter.redact(str(error)), error.status, retry_in)
