"""Fetching a page without a browser. The capture is the HTML as it was served, and no script runs."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from crawler.config import Config
from crawler.errors import FetchError, over_limit
from crawler.fetch import FetchRequest, not_found, statuses
from crawler.fetch.http.asset_loader import AssetDownloader, PageAssets
from crawler.fetch.http.client import HttpClient, HttpResult
from crawler.fetch.http.extra_assets import ExtraAssets
from crawler.fetch.http.media import MediaDownloader, StoreFile
from crawler.fetch.http.served_page import ServedPage, read_page
from crawler.fetch.net.network import Network
from crawler.fetch.redirects import MAX_REDIRECTS, too_many_redirects
from crawler.model import Fetched, Response, timestamp
from crawler.workers.worker_pool import WorkerPool

_MAX_WARNINGS = 50


class HttpFetcher:
    """The fetcher for `render: http`."""

    def __init__(self, config: Config, network: Network, client: HttpClient, workers: WorkerPool) -> None:
        self._network = network
        self._config = config
        self._client = client
        self._workers = workers
        self._downloader = AssetDownloader(config, client)

    async def fetch(self, request: FetchRequest) -> Fetched:
        fetched_at = timestamp()
        result, page, latency = await self._fetch_document(request)
        assets = PageAssets(self._config, self._downloader, self._workers, request.conditional)
        capture = page.capture if page else None
        if page and not request.skip_actions:
            capture = await assets.load(page)
        fetched = Fetched(
            document=result.response,
            final_url=result.url,
            fetched_at=fetched_at,
            captures=(capture,) if capture else (),
            responses=(*result.redirects, *assets.responses),
            redirects=tuple(redirect.url for redirect in result.redirects),
            redirect_status=result.redirects[0].status if result.redirects else None,
            warnings=tuple(dict.fromkeys(assets.warnings))[:_MAX_WARNINGS],
            via="http",
            latency=latency,
        )
        return self._network.session.redactor.redact_page(fetched, self._client.cookies_for(result.url))

    async def fetch_source(self, request: FetchRequest) -> Fetched:
        """Fetch the document and the scripts of a page that has passed the gate, and is drawn without loading them.

        Raises FetchError unless the URL itself answers with a web page.
        """
        requested_urls: list[str] = []

        async def refuse_redirects(url: str) -> None:
            if requested_urls:
                raise FetchError("the page has moved")
            requested_urls.append(url)

        fetched_at = timestamp()
        result, page, latency = await self._fetch_document(replace(request, gate=refuse_redirects, skip_actions=True))
        if page is None:
            raise FetchError("it is not a web page")
        assets = PageAssets(self._config, self._downloader, self._workers, request.conditional)
        if self._config.snapshot.assets and self._config.snapshot.replay:
            await assets.load_scripts(page)
        fetched = Fetched(
            result.response, result.url, fetched_at, (page.capture,), tuple(assets.responses), latency=latency
        )
        return self._network.session.redactor.redact_page(fetched, self._client.cookies_for(result.url))

    def with_extra_assets(
        self, fetch: Callable[[FetchRequest], Awaitable[Fetched]], store: StoreFile, temporary_folder: Path | None
    ) -> Callable[[FetchRequest], Awaitable[Fetched]]:
        """Wrap any fetcher, so that its pages also get their media files and their images for other screens."""
        media = MediaDownloader(self._client, self._config.limits.media_bytes, store, temporary_folder)
        redact = self._network.session.redactor.redact
        return ExtraAssets(self._config, fetch, self._downloader, media, redact, self._workers).fetch

    def close(self) -> None:
        self._downloader.close()

    async def _fetch_document(self, request: FetchRequest) -> tuple[HttpResult, ServedPage | None, float]:
        """Follow redirects and refreshes. Returns the result, its page, and the last request's time in seconds."""
        url = request.url
        redirects: list[Response] = []
        sent_at = 0.0

        async def gate(url: str) -> None:
            nonlocal sent_at
            await request.gate(url)
            sent_at = time.monotonic()

        while len(redirects) <= MAX_REDIRECTS:
            result = await self._client.get(url, self._max_bytes, gate, request.conditional)
            request.on_response()
            latency = time.monotonic() - sent_at
            redirects += result.redirects
            page = await self._read(result, chooses_images=not request.skip_actions)
            if page is None or page.refresh_url is None:
                return replace(result, redirects=tuple(redirects)), page, latency
            redirects.append(result.response)
            url = page.refresh_url
        raise too_many_redirects()

    def _max_bytes(self, headers: dict[str, str]) -> int:
        limits = self._config.limits
        return limits.dom_bytes if statuses.is_page(headers) else limits.file_bytes

    async def _read(self, result: HttpResult, *, chooses_images: bool) -> ServedPage | None:
        """Return None for a file that is not a web page. Raises FetchError for an error status or a body too large."""
        response, limits = result.response, self._config.limits
        if not_found.may_draw_route(response):
            raise not_found.PossibleRoute
        if response.status in (204, 205) or response.status >= 400:
            body = (response.body or b"")[: statuses.MAX_ERROR_BODY_BYTES]
            raise statuses.status_error(response.status, response.headers, body)
        is_page = statuses.is_page(response.headers) or statuses.is_untyped_markup(response)
        if result.is_truncated:
            key = "dom_bytes" if is_page else "file_bytes"
            raise FetchError(over_limit("its size", key, getattr(limits, key)), status=response.status)
        if not is_page:
            return None
        url = result.url
        return await self._workers.run(url, read_page, response, url, limits.dom_depth, chooses_images=chooses_images)
