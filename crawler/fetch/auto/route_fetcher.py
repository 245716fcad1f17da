"""The `route` shortcut: an open application draws the page, while the page's own document is fetched over HTTP."""

import asyncio
from dataclasses import replace

from crawler.errors import FetchError
from crawler.fetch import FetchRequest
from crawler.fetch.browser.browser_fetcher import BrowserFetcher
from crawler.fetch.browser.routes import is_hash_route
from crawler.fetch.http.http_fetcher import HttpFetcher
from crawler.model import Fetched


class RouteFetcher:
    """Only the document shows that a URL is missing or has moved, and a player needs it to replay the page."""

    def __init__(self, browser: BrowserFetcher, http: HttpFetcher) -> None:
        self._browser = browser
        self._http = http

    async def fetch(self, request: FetchRequest) -> Fetched:
        """Raises NoOpenApplication if no tab can show the URL, and FetchError if the page needs a full load."""
        downloads: list[asyncio.Task[Fetched]] = []
        has_started = False

        async def gate(url: str) -> None:
            nonlocal has_started
            if has_started:
                # Only an error that is retryable ends the visit. Any other would leave it on the old page.
                raise FetchError("the application loads a document for this route", retryable=True)
            has_started = True
            await request.gate(url)
            if is_hash_route(request.url):
                # A hash route has the document that the tab holds already.
                request.on_response()
            else:
                downloads.append(asyncio.create_task(self._http.fetch_source(request)))

        try:
            drawn = await self._browser.change_route(replace(request, gate=gate))
            if not downloads:
                return drawn
            source = await downloads[0]
        finally:
            for download in downloads:
                # Reading a finished task's exception stops asyncio from logging it.
                if not download.cancel() and not download.cancelled():
                    download.exception()
        loaded = {response.url for response in drawn.responses}
        scripts = (response for response in source.responses if response.url not in loaded)
        return replace(drawn, document=source.document, responses=(*drawn.responses, *scripts), latency=source.latency)
