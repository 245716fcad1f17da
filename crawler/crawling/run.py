"""One run, from opening the archive to its summary. However it ends, the archive can be resumed."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from crawler import events
from crawler.archive.database import is_disk_full, is_storage_error
from crawler.archive.reader import Archive
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.crawling import seeding
from crawler.crawling.engine import Engine
from crawler.crawling.fetchers import Fetchers
from crawler.crawling.processor import PageProcessor
from crawler.crawling.reporter import Reporter, State
from crawler.crawling.session_monitor import SessionMonitor
from crawler.errors import StopCrawl
from crawler.events import Events
from crawler.fetch.auth.session import check_environment
from crawler.fetch.browser.pool import check_device
from crawler.fetch.net.network import checked_proxy
from crawler.frontier.frontier import Frontier
from crawler.frontier.seeds import seed_sites
from crawler.model import Summary
from crawler.offline.index_page import write_index


async def check_before_starting(config: Config) -> set[str]:
    """Raises ConfigError for what only the environment and the seed files can tell. Returns the seeds' sites."""
    check_environment(config)
    checked_proxy(config)
    if config.storage:
        from crawler.distributed.connection import database_url
        from crawler.distributed.object_store import open_store

        database_url(config.storage)
        open_store(config)
    await check_device(config)
    return seed_sites(config)


async def run(config: Config, root: Path, emitter: Events, *, refresh: bool, retry_failed: bool) -> Summary:
    sites = await check_before_starting(config)
    state: State | None = None
    try:
        async with _desk_for(config).open(root, config, refresh=refresh) as desk:
            sites |= await desk.run(desk.ledger.read, Archive.seed_hosts)
            async with Fetchers.open(config, sites) as fetchers:
                reporter = Reporter(config, emitter, desk.ledger, fetchers.network.session.secrets.redact)
                emitter.emit(events.STARTED, root)
                state, reason = await _ending(_Run(config, desk, fetchers, reporter), retry_failed)
                summary = await desk.run(desk.ledger.read, lambda archive: reporter.summary(archive, state, reason))
    except StopCrawl:
        # Without its database a worker has no summary, but it was interrupted all the same.
        if state == "interrupted":
            raise asyncio.CancelledError from None
        raise
    except Exception as error:
        if not is_storage_error(error):
            raise
        raise StopCrawl(_storage_reason(error)) from None
    emitter.emit(events.FINISHED, summary)
    if state == "interrupted":
        raise asyncio.CancelledError
    return summary


def _desk_for(config: Config) -> type[WriterThread]:
    if config.storage is None:
        return WriterThread
    from crawler.distributed.shared_backend import SharedWriterThread

    return SharedWriterThread


def _storage_reason(error: BaseException) -> str:
    cause = getattr(error, "orig", error)
    return f"the disk is full ({cause})" if is_disk_full(error) else f"the archive cannot be written: {cause}"


async def _ending(this: "_Run", retry_failed: bool) -> tuple[State, str | None]:
    ending: tuple[State, str | None]
    try:
        ending = await this.crawl(retry_failed)
    except asyncio.CancelledError:
        ending = "interrupted", None
    except StopCrawl as stop:
        ending = "stopped", str(stop)
    except Exception as error:
        if not is_storage_error(error):
            raise
        ending = "stopped", _storage_reason(error)
    try:
        await this.close(is_over=ending[0] == "finished" or ending[0] == "already finished")
    except StopCrawl as stop:
        ending = ending if ending[0] in ("interrupted", "stopped") else ("stopped", str(stop))
    except Exception as error:
        if not is_storage_error(error):
            raise
        ending = "stopped", _storage_reason(error)
    return ending


class _Run:
    def __init__(self, config: Config, desk: WriterThread, fetchers: Fetchers, reporter: Reporter) -> None:
        self._config = config
        self._desk = desk
        self._outfit = fetchers
        self._reporter = reporter

    async def crawl(self, retry_failed: bool) -> tuple[State, str | None]:
        config, desk, fetchers, reporter = self._config, self._desk, self._outfit, self._reporter
        ledger, pool = desk.ledger, fetchers.browser.pool
        width = pool.size if config.render != "http" or config.browser.tabs else 32
        frontier = self._frontier(width)
        reader = PageProcessor(config, ledger, fetchers.scope)
        watch = (
            SessionMonitor(config, fetchers.network, pool, frontier, fetchers.fetch, reporter.notify)
            if config.login
            else None
        )
        await seeding.catch_up(config, desk, reader, reporter.notify, retry_failed=retry_failed)
        ticker = asyncio.create_task(self._tick())
        if config.render != "http" and not ledger.was_finished:
            pool.start_driver()
        try:
            # A sitemap may be behind the login too.
            signs_in_first = watch and not ledger.was_finished and any(seed.sitemap for seed in config.seeds)
            if watch and signs_in_first:
                await watch.begin()
            await seeding.sow(config, desk, fetchers.scope, fetchers.client, fetchers.robots, frontier, reporter.notify)
            if not ledger.pages_left or ledger.limit_reached():
                return "already finished" if ledger.was_finished else "finished", ledger.limit_reached()
            await desk.run(ledger.note, finished_at=None)
            if watch and not signs_in_first:
                await watch.begin()
            await Engine(config, desk, fetchers.scope, frontier, reader, reporter, fetchers.fetch, watch).run()
        finally:
            ticker.cancel()
            for choice in fetchers.auto.choices():
                reporter.notify(choice)
            if watch:
                watch.close()
        if ledger.pages_left and not ledger.limit_reached():
            return "stopped", frontier.why_pages_are_left()
        return "finished", ledger.limit_reached()

    def _frontier(self, width: int) -> Frontier:
        fetchers = self._outfit
        if self._config.storage is None:
            return Frontier(self._config, self._desk, fetchers.scope, fetchers.robots, fetchers.network, width)
        from crawler.distributed.shared_backend import SharedWriterThread
        from crawler.distributed.shared_frontier import SharedFrontier

        assert isinstance(self._desk, SharedWriterThread)
        self._desk.patience.notify = partial(self._reporter.notify, lasting=False)
        return SharedFrontier(self._config, self._desk, fetchers.scope, fetchers.robots, fetchers.network, width)

    async def _tick(self) -> None:
        """Keeps the index fresh enough to browse during the run, or after a kill."""
        due = 0.0
        while True:
            self._reporter.progress()
            if (began := time.monotonic()) > due:
                with suppress(OSError):
                    await self._write_index()
                due = time.monotonic() + max(5, 50 * (time.monotonic() - began))
            await asyncio.sleep(1)

    async def _write_index(self) -> None:
        if self._config.storage is None:
            await self._desk.run(self._desk.ledger.read, lambda archive: write_index(archive, archive.root))

    async def close(self, *, is_over: bool) -> None:
        if not is_over:
            self._desk.hurry()
        await self._desk.run(self._desk.ledger.close, is_over=is_over)
        await self._write_index()
