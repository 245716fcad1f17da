"""One run, from opening the archive to its summary. However the run ends, the archive can be resumed."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crawler import events
from crawler.analysis.collapse_check import find_collapses
from crawler.archive.crawl_status import store_run_state
from crawler.archive.database import is_disk_full, is_storage_error
from crawler.archive.layout import TEMPORARY_FOLDER
from crawler.archive.reader import ArchiveReader
from crawler.archive.rows import PENDING_STATES, State
from crawler.archive.writer import ArchiveWriter
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.crawling.autoscaler import autoscale
from crawler.crawling.backend import Backend, backend_for
from crawler.crawling.engine import Engine
from crawler.crawling.fetchers import Fetchers
from crawler.crawling.offline_updater import OfflineUpdater
from crawler.crawling.processor import PageProcessor
from crawler.crawling.reporter import Reporter, RunState
from crawler.crawling.seeding import Seeder
from crawler.crawling.session_monitor import SessionMonitor
from crawler.errors import StopCrawl
from crawler.events import Events
from crawler.fetch.auth.session import check_environment
from crawler.fetch.browser.context_options import check_device
from crawler.fetch.browser.driver import Driver
from crawler.fetch.net.proxies import checked_proxy
from crawler.frontier.access import AccessRules
from crawler.frontier.seeds import seed_sites
from crawler.model import Summary

_MAX_OPEN_HTTP_PAGES = 32
# The name under which the archive keeps what was learnt about waiting.
_READINESS_VERDICTS = "readiness"
_LISTENER_SECONDS_AFTER_INTERRUPT = 10
_MIN_SECONDS_BETWEEN_INDEX_WRITES = 5
# The pause after writing index.html is this many times as long as the writing took, so it costs 2% of the time.
_INDEX_PAUSE_FACTOR = 50


class _Ending(NamedTuple):
    state: RunState
    reason: str | None = None


async def check_before_starting(config: Config) -> set[str]:
    """Raise ConfigError for mistakes that show only in the environment or the seed files. Return the seeds' sites."""
    check_environment(config)
    checked_proxy(config)
    backend_for(config).check()
    await check_device(config)
    return seed_sites(config)


async def run(
    config: Config, root: Path, emitter: Events, *, refresh: bool, retry_failed: bool, driver: Driver | None = None
) -> Summary:
    """`driver` is a Playwright driver that the caller has started already."""
    sites = await check_before_starting(config)
    backend = backend_for(config)
    was_interrupted = False
    try:
        async with backend.open(root, refresh=refresh) as (writer, thread):
            config = writer.config
            sites |= await thread.read(ArchiveReader.seed_hosts)
            async with Fetchers.open(config, sites) as fetchers:
                fetchers.browser.pool.driver = driver
                reporter = Reporter(config, emitter, writer, fetchers.redact)
                if not backend.is_local:
                    emitter.emit(events.SHARED_LOCATION, backend.location(root))
                emitter.emit(events.STARTED, root)
                ending = await _Run(config, backend, writer, thread, fetchers, reporter).to_end(retry_failed)
                was_interrupted = ending.state == "interrupted"
                summary = await thread.read(lambda archive: reporter.summary(archive, *ending))
    except StopCrawl:
        # A worker that has lost its database has no summary. Its caller must still see that it was interrupted.
        if was_interrupted:
            raise asyncio.CancelledError from None
        raise
    except Exception as error:
        if not is_storage_error(error):
            raise
        raise StopCrawl(_describe_storage_error(error)) from None
    await _wait_for_listeners(emitter, summary)
    emitter.emit(events.FINISHED, summary)
    await _wait_for_listeners(emitter, summary)
    if was_interrupted:
        raise asyncio.CancelledError
    return summary


async def _wait_for_listeners(emitter: Events, summary: Summary) -> None:
    """A resumed run does not repeat its events, so the listeners get some time even after an interruption."""
    limit = _LISTENER_SECONDS_AFTER_INTERRUPT if summary.state == "interrupted" else None
    try:
        await asyncio.wait_for(emitter.wait_for_complete(), limit)
    except TimeoutError:
        summary.problems.append("an event listener was cancelled before it had handled all its events")
    finally:
        emitter.cancel()
    summary.problems.extend(emitter.take_problems())


def _describe_storage_error(error: BaseException) -> str:
    cause = getattr(error, "orig", error)
    return f"the disk is full ({cause})" if is_disk_full(error) else f"the archive cannot be written: {cause}"


async def _unless_stopped(work: Awaitable[_Ending]) -> _Ending:
    """Turn the errors that stop a crawl, and leave it resumable, into an ending."""
    try:
        return await work
    except StopCrawl as stop:
        return _Ending("stopped", str(stop))
    except Exception as error:
        if not is_storage_error(error):
            raise
        return _Ending("stopped", _describe_storage_error(error))


class _Run:
    """Builds the parts of a run, and starts them in the right order."""

    def __init__(
        self,
        config: Config,
        backend: Backend,
        writer: ArchiveWriter,
        thread: WriterThread,
        fetchers: Fetchers,
        reporter: Reporter,
    ) -> None:
        self._config = config
        self._writer = writer
        self._thread = thread
        self._fetchers = fetchers
        self._reporter = reporter
        uses_tab_count = config.render != "http" or config.browser.tabs
        self._frontier = backend.frontier(
            AccessRules(config, fetchers.scope, fetchers.robots, fetchers.network),
            fetchers.browser.pool.size if uses_tab_count else _MAX_OPEN_HTTP_PAGES,
            partial(reporter.notify, in_summary=False),
        )
        self._offline = OfflineUpdater(config, writer, fetchers.scope, fetchers.workers) if backend.is_local else None
        self._processor = PageProcessor(config, writer, fetchers.scope, self._offline, fetchers.workers)
        self._seeder = Seeder(config, writer, thread, fetchers, self._frontier, reporter)
        self._monitor = SessionMonitor(config, fetchers, self._frontier, reporter.notify) if config.login else None
        self._config_file = config.file_from(writer.root) if backend.is_local else None

    async def to_end(self, retry_failed: bool) -> _Ending:
        try:
            ending = await _unless_stopped(self._crawl(retry_failed))
        except asyncio.CancelledError:
            ending = _Ending("interrupted")
        after_closing = await _unless_stopped(self._close(ending))
        # A run that ended early keeps its first reason, also if closing then fails.
        return ending if ending.state in ("interrupted", "stopped") else after_closing

    async def _crawl(self, retry_failed: bool) -> _Ending:
        if self._offline:
            await self._thread.run(store_run_state, self._writer, "running")
            await self._thread.run(self._offline.write_pending)
        await self._seeder.apply_changed_settings(self._processor, self._config_file, retry_failed=retry_failed)
        background = [asyncio.create_task(self._report_progress())]
        pool, browser = self._fetchers.browser.pool, self._config.browser
        if self._config.render != "http" and not self._writer.was_finished:
            pool.start_driver()
        # The user's own browser may run on another machine, whose load we cannot see.
        if self._config.render != "http" and not (browser.tabs or browser.cdp_url):
            background.append(asyncio.create_task(autoscale(pool, self._frontier.open_pages)))
        try:
            return await self._seed_and_visit()
        finally:
            for task in background:
                task.cancel()
            for notice in self._fetchers.auto.notices():
                self._reporter.notify(notice)
            if self._monitor:
                self._monitor.close()

    async def _seed_and_visit(self) -> _Ending:
        config, writer, monitor = self._config, self._writer, self._monitor
        # A sitemap may need the login too. Otherwise we sign in only once we know that there are pages to visit.
        signs_in_first = not writer.was_finished and any(seed.sitemap for seed in config.seeds)
        if monitor and signs_in_first:
            await monitor.ensure_signed_in()
        await self._seeder.enqueue_seeds()
        # Once a limit is reached, queued pages are skipped. This worker must still wait for leased pages, because the
        # worker that leased them may have died.
        states_to_wait_for: tuple[State, ...] = ("leased",) if writer.limit_reached() else PENDING_STATES
        if not await self._thread.run(writer.has_visit_in, *states_to_wait_for):
            return _Ending("already finished" if writer.was_finished else "finished", writer.limit_reached())
        await self._thread.run(writer.update_crawl, finished_at=None)
        if monitor and not signs_in_first:
            await monitor.ensure_signed_in()
        temporary_folder = writer.root / TEMPORARY_FOLDER if self._offline else None
        fetch = self._fetchers.http.with_extra_assets(self._fetchers.fetch, self._thread.store_file, temporary_folder)
        histories = self._fetchers.browser.site_histories
        histories.load(await self._thread.read(lambda archive: archive.named_value(_READINESS_VERDICTS)))
        await Engine(config, self._thread, self._frontier, self._processor, self._reporter, fetch, monitor).run()
        await self._thread.run(writer.store_named_value, _READINESS_VERDICTS, histories.to_store(self._fetchers.redact))
        if await self._thread.run(writer.has_visit_in, *PENDING_STATES) and not writer.limit_reached():
            return _Ending("stopped", self._frontier.why_pages_are_left())
        return _Ending("finished", writer.limit_reached())

    async def _report_progress(self) -> None:
        """Also keeps index.html up to date, so that the archive can be browsed during the run or after a kill."""
        index_due_at = 0.0
        while True:
            self._reporter.progress()
            started = time.monotonic()
            if self._offline and started > index_due_at:
                with suppress(OSError):
                    await self._thread.run(self._offline.write_index)
                pause = _INDEX_PAUSE_FACTOR * (time.monotonic() - started)
                index_due_at = time.monotonic() + max(_MIN_SECONDS_BETWEEN_INDEX_WRITES, pause)
            await asyncio.sleep(1)

    async def _close(self, ending: _Ending) -> _Ending:
        await self._thread.close(is_finished=ending.state in ("finished", "already finished"))
        if ending.state == "finished":
            self._reporter.rows_lack_details(await self._thread.run(self._writer.rows_without_detail))
        if ending.state in ("finished", "already finished") and not self._thread.is_first_crawl:
            collapses = await self._thread.read(find_collapses)
            await self._thread.run(self._writer.store_collapses, collapses)
            self._reporter.collapses = collapses
        if self._offline:
            reason = ending.reason and self._reporter.redact(ending.reason)
            await self._thread.run(store_run_state, self._writer, ending.state, reason)
            for notice in self._offline.notices():
                self._reporter.notify(notice)
            await self._thread.run(self._offline.write_index)
        return ending
