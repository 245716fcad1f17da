"""Downloads robots.txt and sitemaps with the browser's network stack.

Chromium accepts servers that aiohttp refuses: it fetches a missing intermediate certificate, offers older ciphers, and
ignores a malformed header. If robots.txt could not be read on such a site, none of its pages could be crawled.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from playwright.async_api import Error

from crawler.config import Config
from crawler.errors import FetchError, RetryWithoutPenalty
from crawler.fetch import RequestGate, statuses
from crawler.fetch.browser.document_reader import check_length
from crawler.fetch.browser.interception import InterceptedRequest
from crawler.fetch.browser.pool import BrowserPool
from crawler.fetch.browser.tab import Event, Tab
from crawler.fetch.http.client import HttpResult, SizeLimit, follow_redirects
from crawler.fetch.net.network import Network
from crawler.model import Response

_MAX_BROWSER_FAILURES = 3


class BrowserDownloader:
    """A tab navigates to the URL, and the response is taken before the tab can show it. So no script of it runs."""

    def __init__(self, config: Config, network: Network, pool: BrowserPool) -> None:
        self._timeout = config.browser.timeout
        self._network = network
        self._pool = pool

    async def get(self, url: str, limit: SizeLimit, gate: RequestGate | None = None) -> HttpResult:
        """Do what `HttpClient.get` does, except that only a successful response has a body."""
        return await follow_redirects(url, partial(self._request, limit=limit), self._network.guard, gate)

    async def _request(self, url: str, limit: SizeLimit) -> tuple[Response, bool]:
        reason = ""
        for _ in range(_MAX_BROWSER_FAILURES):
            try:
                async with self._pool.extra_tab() as tab:
                    return await self._request_in_tab(tab, url, limit)
            except (Error, RetryWithoutPenalty) as error:
                reason = str(error).partition("\n")[0]
        raise FetchError(f"the browser failed: {reason}", retryable=True)

    async def _request_in_tab(self, tab: Tab, url: str, limit: SizeLimit) -> tuple[Response, bool]:
        try:
            async with asyncio.timeout(self._timeout) as deadline:

                def allow_time_for(received_bytes: int) -> None:
                    seconds = received_bytes / statuses.MIN_DOWNLOAD_BYTES_PER_SECOND
                    deadline.reschedule((deadline.when() or 0) + seconds)

                async with self._navigate(tab, url) as intercepted:
                    response = intercepted.response()
                    if response.status >= 300:
                        return response, False
                    max_bytes = limit(response.headers)
                    body = await intercepted.take_body(max_bytes, allow_time_for)
        except TimeoutError:
            raise statuses.timeout_error(self._timeout) from None
        if len(body) <= max_bytes:
            check_length(response, body)
        return replace(response, body=body), len(body) > max_bytes

    @asynccontextmanager
    async def _navigate(self, tab: Tab, url: str) -> AsyncIterator[InterceptedRequest]:
        """Yield the request, paused at its response's headers. It is aborted afterwards, so the tab stays blank."""
        # The queue gets each pause of the request, and None when the navigation has ended.
        pauses: asyncio.Queue[Event | None] = asyncio.Queue()
        tab.listeners = {"Fetch.requestPaused": pauses.put_nowait}
        # Without this, a retry could get the earlier error from the cache.
        await tab.send("Network.setCacheDisabled", cacheDisabled=True)
        navigation = tab.spawn(tab.send("Page.navigate", url=url))
        navigation.add_done_callback(lambda _: pauses.put_nowait(None))
        while event := await pauses.get():
            intercepted = InterceptedRequest(tab, self._network.session, event)
            if "responseStatusCode" in event:
                yield intercepted
                await intercepted.abort()
                await navigation
                return
            # A request that has failed is resumed too, because the navigation then gives the exact reason.
            await intercepted.resume()
        raise statuses.network_error(navigation.result().get("errorText", "net::ERR_FAILED"))
