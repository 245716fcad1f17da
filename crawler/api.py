"""The Python API. docs/api.md describes it. Every public name here must keep working in later releases."""

import asyncio
import os
import sys
import threading
from collections.abc import Coroutine, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NotRequired, Self, TypedDict, TypeVar, cast

from crawler import urls
from crawler.config import load_config
from crawler.config.load import Source
from crawler.errors import ArchiveError, ConfigError, CrawlerError
from crawler.events import Events
from crawler.model import Capture, Page, Response, Summary
from crawler.tree.markup import document_html

if TYPE_CHECKING:
    from crawler.archive.reader import ArchiveReader
    from crawler.commands.scrape import ScrapedPage
    from crawler.search.results import Hits
    from crawler.text.page_text import PageText

PathLike = str | os.PathLike[str]
_T = TypeVar("_T")


async def crawl_async(
    config: Source,
    out: PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    events: Events | None = None,
    refresh: bool = False,
    retry_failed: bool = False,
    hooks: object = None,
) -> Summary:
    """Crawl the site of a YAML file, a URL or a dict. Cancelling leaves an archive that can be resumed."""
    settings = load_config(config, overrides).with_hooks(hooks)
    root = Path("snapshots", settings.name or "crawl") if out is None else Path(out)
    async with AsyncExitStack() as stack:
        driver = None
        if settings.render != "http" and "crawler.crawling.run" not in sys.modules:
            from crawler.fetch.browser.driver import Driver

            # The driver starts on another core while the rest of the package is imported. Each takes half a second.
            driver = await Driver.launched()
            stack.push_async_callback(driver.stop)
        from crawler.crawling.run import run

        return await run(settings, root, events or Events(), refresh=refresh, retry_failed=retry_failed, driver=driver)


def crawl(
    config: Source,
    out: PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    events: Events | None = None,
    refresh: bool = False,
    retry_failed: bool = False,
    hooks: object = None,
) -> Summary:
    """`crawl_async`, for code that is not async."""
    work = crawl_async(
        config, out, overrides=overrides, events=events, refresh=refresh, retry_failed=retry_failed, hooks=hooks
    )
    if not _is_in_event_loop():
        return asyncio.run(work)
    # A notebook already runs an event loop in this thread, so the crawl gets another thread.
    with ThreadPoolExecutor(1) as thread:
        loop = asyncio.new_event_loop()
        task = loop.create_task(work)
        try:
            return thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.submit(loop.close)


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


class Scraper:
    """Keeps a browser open for many pages. Call `scrape` inside `with`, or `scrape_async` inside `async with`."""

    def __init__(
        self, config: Source | None = None, *, overrides: Mapping[str, Any] | None = None, hooks: object = None
    ) -> None:
        from crawler.commands.scrape import PageScraper

        self._scraper = PageScraper(config, overrides, hooks)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None

    async def scrape_async(self, url: str) -> "ScrapedPage":
        if self._loop is None:
            raise CrawlerError("this Scraper is not open; use it inside `with` or `async with`")
        if self._loop is asyncio.get_running_loop():
            return await self._scraper.scrape(url)
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._scraper.scrape(url), self._loop))

    def scrape(self, url: str) -> "ScrapedPage":
        """Several threads may call this at once."""
        if self._thread is None:
            raise CrawlerError("call scrape inside `with Scraper()`, or scrape_async inside `async with Scraper()`")
        return self._run(self._scraper.scrape(url))

    def _run(self, work: Coroutine[Any, Any, _T]) -> _T:
        assert self._loop
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._loop = None
        await self._scraper.close()

    def __enter__(self) -> Self:
        # The browser gets a thread of its own, because a notebook already runs an event loop in this one.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="scraper", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        assert self._loop and self._thread
        try:
            self._run(self._scraper.close())
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self._loop = self._thread = None


async def scrape_async(
    url: str, config: Source | None = None, *, overrides: Mapping[str, Any] | None = None, hooks: object = None
) -> "ScrapedPage":
    """Fetch one page, and keep no archive. Raise CrawlerError if the page fails. The config needs no seeds."""
    async with Scraper(config, overrides=overrides, hooks=hooks) as scraper:
        return await scraper.scrape_async(url)


def scrape(
    url: str, config: Source | None = None, *, overrides: Mapping[str, Any] | None = None, hooks: object = None
) -> "ScrapedPage":
    """`scrape_async`, for code that is not async."""
    with Scraper(config, overrides=overrides, hooks=hooks) as scraper:
        return scraper.scrape(url)


class Change(TypedDict):
    """One line of `crawler diff --json`."""

    url: str
    change: Literal["added", "removed", "changed", "collapsed"]
    diff: NotRequired[str]
    rule: NotRequired[str]
    key: NotRequired[str]
    fields: NotRequired[dict[str, list[Any]]]
    field: NotRequired[str | None]
    before: NotRequired[float]
    after: NotRequired[float]


class Archive:
    """One crawl of an archive, for reading. Made by `open_archive`."""

    def __init__(self, archive_reader: "ArchiveReader") -> None:
        from crawler.archive.last_good import LastGoodReader

        self._reader = archive_reader
        self._last_good = LastGoodReader(archive_reader)
        self.path = archive_reader.root

    def pages(self) -> Iterator[Page]:
        return self._reader.pages()

    def links(self) -> Iterator[dict[str, Any]]:
        return self._reader.links()

    def records(self, rule: str | None = None) -> Iterator[dict[str, Any]]:
        return self._reader.records(rule)

    def html(self, url: str) -> str:
        """Return the page's DOM as it was captured. Of several states, this is the first."""
        digests = self._last_good.capture_blobs(self._saved_id(url))
        if not digests:
            raise ArchiveError(f"{url} is a file and not a page; responses(url) has its body")
        return document_html(Capture(self._reader.blobs.get(digests[0])).root)

    def text(self, url: str) -> str:
        """Return the main text of a page or a file."""
        return self._page_text(url).text

    def markdown(self, url: str) -> str:
        return self._page_text(url).markdown

    def responses(self, url: str) -> Iterator[Response]:
        """Yield the page's own response, and then each one that it loaded."""
        return self._last_good.each_response(self._saved_id(url))

    def search(self, query: str, *, limit: int = 10, page: int = 1) -> "Hits":
        """Return one page of `limit` hits, as `crawler search` does. The first call builds the index."""
        from crawler.search.index import Index
        from crawler.search.results import Hits

        if limit < 1 or page < 1:
            raise ConfigError("limit and page must be at least 1")
        with closing(Index(self.path)) as index:
            index.update(self._reader, lambda label, total: nullcontext(lambda: None))
            return Hits(index.search(query, limit, (page - 1) * limit).with_dates(self._reader))

    def diff(self, since: int | None = None) -> Iterator[Change]:
        """Yield what has changed since the crawl with this number. The default is the crawl before this one."""
        from crawler.analysis.diff_report import changes

        archive = self._reader
        numbers = [crawl.id for crawl in archive.crawls()]
        if since is None:
            since = archive.previous_crawl()
        elif since not in numbers:
            raise ArchiveError(f"{self.path} has no crawl {since}: its crawls are {', '.join(map(str, numbers))}")
        if since is None:
            return iter(())
        return cast(Iterator[Change], changes(archive, since, archive.crawl, archive.config.diff.ignore))

    def _saved_id(self, url: str) -> int:
        """Return the id of the saved page that the URL is, or redirects to."""
        address = urls.resolve(url) or ""
        visit = self._last_good.visit_by_url(address) if urls.is_web(address) else None
        if visit is None:
            raise ArchiveError(f"{url} is not in {self.path}")
        if visit.final_id is None:
            raise ArchiveError(f"{url} was not saved: {visit.reason or 'it is still queued'}")
        return visit.final_id

    def _page_text(self, url: str) -> "PageText":
        from crawler.text.files import UnreadableFile, read_document
        from crawler.text.page_text import page_text_of

        if digests := self._last_good.capture_blobs(self._saved_id(url)):
            return page_text_of([Capture(self._reader.blobs.get(digest)) for digest in digests])
        try:
            return read_document(next(self.responses(url)), self._reader.config.limits)
        except UnreadableFile as error:
            raise ArchiveError(f"the text of {url} cannot be read: {error}") from None

    def close(self) -> None:
        self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_archive(path: PathLike, *, crawl: int | None = None) -> Archive:
    """Open the latest crawl, or the one with this number. A crawl may be writing to it meanwhile."""
    from crawler.archive.reader import ArchiveReader

    return Archive(ArchiveReader.open(path, crawl))
