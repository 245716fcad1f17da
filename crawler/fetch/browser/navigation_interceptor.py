"""Checks each of the main frame's requests before it is sent, and each response before the tab shows it."""

import asyncio
import time

from crawler.errors import CrawlerError
from crawler.fetch import FetchRequest, conditional, redirects, statuses
from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.document_reader import DocumentReader, FileResponse, PageResponse
from crawler.fetch.browser.interception import InterceptedRequest
from crawler.fetch.browser.navigation import NavigationTracker
from crawler.fetch.net.guard import PrivateAddressGuard
from crawler.model import Response

# A page may reload itself to pick up a cookie. If it keeps reloading, it is captured as it is.
_MAX_RELOADS = 2
# A chain of this many pages that is still going on at the deadline is taken to be endless.
_MIN_SLOW_CHAIN_PAGES = 4


class NavigationInterceptor:
    """Applies the crawl's rules to every navigation, including redirects and those that the page starts."""

    def __init__(
        self,
        request: FetchRequest,
        navigation: NavigationTracker,
        reader: DocumentReader,
        deadline: Deadline,
        guard: PrivateAddressGuard | None,
    ) -> None:
        self._request = request
        self._navigation = navigation
        self._pending = navigation.pending
        self._document = navigation.document
        self._reader = reader
        self._deadline = deadline
        self._guard = guard
        self._request_count = 0
        self._reload_count = 0
        self._sent_at = 0.0
        # The seconds between the latest request and its response headers.
        self.latency: float | None = None

    async def handle_request(self, intercepted: InterceptedRequest) -> None:
        if self._pending.is_from_previous_page(intercepted.url):
            self._pending.end_request()
            await intercepted.abort()
            return
        self._pending.adopt_request(intercepted.event.get("networkId", ""))
        url = self._pending.restore_spelling(intercepted.url + intercepted.event["request"].get("urlFragment", ""))
        self._request_count += 1
        if self._is_reload(url):
            self._reload_count += 1
        if self._reload_count > _MAX_RELOADS and url == self._document.url:
            await self._cancel(intercepted, url)
            return
        if self._is_endless_chain():
            # If the page were kept, its next URL would be queued, and the same chain would go on from there.
            self._navigation.fail(redirects.endless_script_redirect())
            await intercepted.abort()
            return
        try:
            with self._deadline.paused():
                await self._wait_for_permission(url)
        except CrawlerError as error:
            await self._cancel(intercepted, url, error)
            return
        self._sent_at = time.monotonic()
        stored = self._stored_response(intercepted)
        await intercepted.resume(conditional.request_headers(stored) if stored else None)

    def _is_reload(self, url: str) -> bool:
        if self._document.response is None or self._document.is_final or self._pending.redirects:
            return False
        return url == self._document.url

    def _is_endless_chain(self) -> bool:
        page_count = self._document.page_count
        if self._document.is_final or page_count < 2:
            return False
        if page_count > redirects.MAX_SCRIPT_REDIRECTS or self._request_count > redirects.MAX_REDIRECTS:
            return True
        return page_count >= _MIN_SLOW_CHAIN_PAGES and self._deadline.has_expired

    async def _wait_for_permission(self, url: str) -> None:
        """Returns when the request may be sent. Raises CrawlerError if it may not be sent at all."""
        if self._request_count > redirects.MAX_REDIRECTS and not self._document.is_final:
            raise redirects.too_many_redirects()
        if self._guard:
            await self._guard.check(url)
        await asyncio.sleep(self._pending.not_before - time.monotonic())
        await self._request.gate(url)

    def _stored_response(self, intercepted: InterceptedRequest) -> Response | None:
        """Returns what an earlier crawl got for this URL, if a conditional request can reuse it."""
        if intercepted.method != "GET":
            return None
        return self._request.conditional.get(intercepted.url)

    async def handle_response(self, intercepted: InterceptedRequest) -> None:
        self._request.on_response()
        if failure := intercepted.event.get("responseErrorReason"):
            if self._document.response is None:
                # The browser goes on to report the failure, with a more exact reason.
                await intercepted.resume()
            else:
                await self._cancel(intercepted, intercepted.url, statuses.network_error(failure))
            return
        self.latency = time.monotonic() - self._sent_at
        response = intercepted.response()
        if redirects.is_redirect(response):
            self._pending.add_redirect(response)
            await intercepted.resume()
        else:
            await self._handle_document(intercepted, response)

    async def _handle_document(self, intercepted: InterceptedRequest, response: Response) -> None:
        if response.status == 304 and (stored := self._stored_response(intercepted)):
            response = conditional.as_served(stored)
        try:
            result = await self._reader.read(intercepted, response, has_page=self._document.response is not None)
        except CrawlerError as error:
            await self._cancel(intercepted, intercepted.url, error)
            return
        if isinstance(result, PageResponse):
            self._pending.accept(result.response)
            if result.replacement:
                await intercepted.fulfil(result.replacement)
            else:
                await intercepted.resume()
            return
        if isinstance(result, FileResponse) and self._document.response is None:
            url = self._pending.restore_spelling(result.response.url)
            self._document.set_file(url, result.response, self._pending.redirects)
        await self._cancel(intercepted, intercepted.url)

    async def _cancel(self, intercepted: InterceptedRequest, url: str, error: CrawlerError | None = None) -> None:
        self._navigation.cancel(url, error)
        await intercepted.abort()
