"""Loading the stylesheets, images and frames of a page that was fetched without a browser."""

import asyncio
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from crawler import urls
from crawler.config import Config
from crawler.errors import FetchError, Refused, over_limit
from crawler.fetch import RequestGate, statuses
from crawler.fetch.asset_cache import AssetCache
from crawler.fetch.http import served_html
from crawler.fetch.http.client import HttpClient
from crawler.fetch.http.served_page import Frame, ServedPage, read_page, with_frames
from crawler.model import Capture, Response
from crawler.workers.worker_pool import WorkerPool

# The redirects that led to an asset, followed by the asset's own response.
ResponseChain = tuple[Response, ...]

_MAX_DOWNLOADS_PER_SITE = 6
_MAX_ASSETS_PER_PAGE = 2000
_MAX_FRAME_DEPTH = 3
_MAX_PARSED_STYLESHEETS = 500


class AssetDownloader:
    """Downloads assets for all pages of a run. An asset that many pages name is requested only once."""

    def __init__(self, config: Config, client: HttpClient) -> None:
        self._config = config
        self._client = client
        self._cache = AssetCache()
        self._downloads: dict[str, asyncio.Future[ResponseChain]] = {}
        self._site_slots: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_MAX_DOWNLOADS_PER_SITE))
        self._references_by_digest: LRUCache[str | None, list[tuple[str, str]]] = LRUCache(_MAX_PARSED_STYLESHEETS)

    async def get(
        self,
        url: str,
        kind: str,
        conditional: dict[str, Response],
        page_url: str | None = None,
        gate: RequestGate | None = None,
    ) -> ResponseChain:
        if cached := self._cache.get(url):
            return (cached,)
        if url not in self._downloads:
            self._downloads[url] = asyncio.ensure_future(self._download(url, kind, conditional, page_url, gate))
            self._downloads[url].add_done_callback(partial(self._on_download_done, url))
        # Other pages may wait for the same download, so cancelling this page must not cancel it.
        return await asyncio.shield(self._downloads[url])

    def references_in(self, stylesheet: Response) -> list[tuple[str, str]]:
        """Return the address and resource type of each asset that a stylesheet names."""
        if stylesheet.digest not in self._references_by_digest:
            self._references_by_digest[stylesheet.digest] = list(served_html.css_asset_references(stylesheet.css))
        return self._references_by_digest[stylesheet.digest]

    def close(self) -> None:
        for download in list(self._downloads.values()):
            download.cancel()

    async def _download(
        self, url: str, kind: str, conditional: dict[str, Response], page_url: str | None, gate: RequestGate | None
    ) -> ResponseChain:
        max_bytes = self._config.limits.asset_bytes
        # A gate paces its requests itself, and the assets of other pages must not queue behind its waits.
        async with nullcontext() if gate else self._site_slots[urls.site(url)]:
            result = await self._client.get(url, lambda _: max_bytes, gate, conditional, page_url=page_url)
        if result.is_truncated:
            raise FetchError(over_limit("its size", "asset_bytes", max_bytes))
        response = replace(result.response, kind=kind)
        if response.status < 500 and response.status != 429:
            self._cache.put(response)
        return (*result.redirects, response)

    def _on_download_done(self, url: str, download: asyncio.Future[ResponseChain]) -> None:
        del self._downloads[url]
        if not download.cancelled():
            # Reading the exception stops asyncio from logging it when no page is waiting any more.
            download.exception()


class PageAssets:
    """Loads the assets of one page and of its frames, and collects their responses and warnings."""

    def __init__(
        self, config: Config, downloader: AssetDownloader, workers: WorkerPool, conditional: dict[str, Response]
    ) -> None:
        self._config = config
        self._downloader = downloader
        self._workers = workers
        self._conditional = conditional
        # A chain is empty while its asset is loading, and stays empty if the request fails.
        self._chains: dict[str, ResponseChain] = {}
        self.warnings: list[str] = []

    @property
    def responses(self) -> list[Response]:
        return [response for chain in self._chains.values() for response in chain]

    async def load(self, page: ServedPage, frame_depth: int = 0) -> Capture:
        """Load what a document names. Returns its capture, with each frame's document inside."""
        if self._config.snapshot.assets:
            await self._load_all(page.references, page.base, page.charset)
        documents: dict[int, Capture] = {}
        for position, frame in enumerate(page.frames if frame_depth < _MAX_FRAME_DEPTH else ()):
            response = await self._frame_response(frame, page)
            if response and statuses.is_page(response.headers) and len(self._chains) < _MAX_ASSETS_PER_PAGE:
                max_depth = self._config.limits.dom_depth
                document = await self._workers.run(page.url, read_page, response, response.url, max_depth)
                documents[position] = await self.load(document, frame_depth + 1)
        return await self._workers.run(page.url, with_frames, page.capture, documents) if documents else page.capture

    async def load_scripts(self, page: ServedPage) -> None:
        """Load what a player needs to start the document's scripts."""
        await self._load_all(page.scripts, page.base, page.charset)

    async def _frame_response(self, frame: Frame, page: ServedPage) -> Response | None:
        if frame.html:
            return Response(page.base or "", 200, {"content-type": "text/html; charset=utf-8"}, "", frame.html.encode())
        if urls.resolve(frame.source, page.base) == page.url:
            return None
        return await self._load_asset(frame.source, "Document", page.base, page.charset)

    async def _load_all(self, references: list[tuple[str, str]], base: str | None, charset: str) -> None:
        await asyncio.gather(*(self._load_asset(reference, kind, base, charset) for reference, kind in references))

    async def _load_asset(self, reference: str, kind: str, base: str | None, charset: str) -> Response | None:
        url = urls.without_fragment(urls.resolve(reference.strip(), base, charset) or "")
        if url in self._chains:
            return self._chains[url][-1] if self._chains[url] else None
        if not urls.is_web(url) or reference.startswith("#") or self._config.browser.is_blocked(url):
            return None
        self._chains[url] = ()
        try:
            if len(self._chains) > _MAX_ASSETS_PER_PAGE:
                raise FetchError(f"the page names over {_MAX_ASSETS_PER_PAGE} assets")
            self._chains[url] = await self._downloader.get(url, kind, self._conditional)
            response = self._chains[url][-1]
            if response.status >= 400:
                raise FetchError(f"HTTP {response.status}")
        except (FetchError, Refused) as error:
            # A stylesheet names many images that no page shows, so their loss is not worth a warning.
            if kind != "Other":
                reason = error.reason if isinstance(error, Refused) else error
                self.warnings.append(f"not loaded ({reason}): {url[:300]}")
            return None
        if kind == "Stylesheet":
            await self._load_all(self._downloader.references_in(response), response.url, charset)
        return response
