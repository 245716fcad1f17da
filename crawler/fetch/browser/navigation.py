"""Follows the main frame's navigations, and records how each of them ended."""

import asyncio

from crawler import urls
from crawler.errors import CrawlerError, FetchError, Refused
from crawler.fetch import redirects, statuses
from crawler.fetch.browser.document_reader import size_error
from crawler.fetch.browser.navigation_state import MainDocument, PendingNavigation
from crawler.fetch.browser.tab import Event, Tab
from crawler.fetch.browser.traffic import Traffic
from crawler.model import Response


class NavigationTracker:
    """Updates `pending` and `document` from the browser's events.

    If the first navigation fails, `error` is set and the visit ends. If a later one fails, the tab usually stays on
    its page, and the URL that it tried is kept in `routes`.
    """

    def __init__(self, tab: Tab, traffic: Traffic, url: str, max_page_bytes: int) -> None:
        self._tab = tab
        self._traffic = traffic
        self._max_page_bytes = max_page_bytes
        self._received_bytes = 0
        self._body_task: asyncio.Task[None] | None = None
        self.pending = PendingNavigation(url)
        self.document = MainDocument(url)
        self.error: CrawlerError | None = None
        # True while the page's navigations are being stopped, so that one which is scheduled will never start.
        self.is_staying = False
        self.routes: list[str] = []
        self.warnings: list[str] = []

    def reuse_document(self, response: Response) -> None:
        """Start the visit in the document that the tab already shows, with no navigation."""
        self.pending.skip_first_request()
        self.document.reuse(response)

    def cancel(self, url: str, error: CrawlerError | None = None) -> None:
        """Record that the navigation to `url` will not replace the tab's document."""
        self.pending.cancel()
        should_retry = isinstance(error, FetchError) and error.retryable and not self.document.is_final
        if self.document.response is None or should_retry:
            self.error = error
        else:
            self.routes.append(url)
            if error:
                reason = error.reason if isinstance(error, Refused) else error
                self.warnings.append(f"the page tried to go to {url[:300]}, and stayed ({reason})")
        self._traffic.changed.set()

    def fail(self, error: CrawlerError) -> None:
        """End the visit, even if the tab already shows a page."""
        self.pending.cancel()
        self.error = error
        self._traffic.changed.set()

    def on_scheduled(self, event: Event) -> None:
        """A script or a refresh is about to navigate, so the current page must not be captured yet."""
        if event["frameId"] != self._tab.frame_id or event.get("disposition", "currentTab") != "currentTab":
            return
        if self.is_staying:
            return
        url, delay = event["url"], event.get("delay", 0)
        if self.document.response is None or not urls.is_web(url) or not redirects.follows_refresh_after(delay):
            return
        is_other_page = urls.without_fragment(url) != urls.without_fragment(self.document.url)
        is_immediate_reload = not delay and "#" not in url
        if is_other_page or is_immediate_reload:
            self.pending.schedule(delay)
            self._traffic.count_activity()

    def on_committed(self, frame: Event) -> bool:
        """Returns whether the main frame's new document is one that this visit accepted."""
        # The error page of a failed visit can arrive late, during the tab's next visit.
        if self.pending.response is None or "unreachableUrl" in frame:
            return False
        url = self.pending.restore_spelling(frame["url"] + frame.get("urlFragment", ""))
        self.document.commit(url, self.pending.response, self.pending.redirects)
        self.pending.commit()
        self._received_bytes = 0
        self._tab.is_blank = False
        return True

    def on_parsed(self, _: Event) -> None:
        if self.document.response is not None:
            self.document.mark_parsed()
            self._traffic.changed.set()

    def on_data(self, event: Event) -> None:
        self._received_bytes += event["dataLength"]
        if self._received_bytes > self._max_page_bytes:
            self.error = size_error("dom_bytes", self._max_page_bytes, 200)
            self._tab.is_broken = True
            self._traffic.changed.set()

    def on_finished(self, event: Event) -> None:
        response = self.document.response
        if response and response.body is None and not self.document.is_final:
            self._body_task = self._tab.spawn(self._read_body(event["requestId"], response))

    def on_failed(self, event: Event) -> None:
        if event.get("canceled"):
            self.pending.end_request()
        elif self.error is None:
            self.error = statuses.network_error(event["errorText"])
        self._traffic.changed.set()

    async def _read_body(self, request_id: str, response: Response) -> None:
        body, transcoded = await self._tab.response_body(request_id, response.headers)
        self.document.set_body(response, body, transcoded=transcoded)

    async def wait_for_body(self, timeout: float) -> None:
        """Wait until the document's body has been copied from the browser."""
        if self._body_task:
            await asyncio.wait([self._body_task], timeout=timeout)
