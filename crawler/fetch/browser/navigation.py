"""The main frame's navigations: each is put to the gate before it is sent, and judged when it is answered."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from crawler import urls
from crawler.errors import CrawlerError, FetchError, Refused, over_limit
from crawler.fetch import FetchRequest, conditional, statuses
from crawler.fetch.browser.interception import InterceptedRequest, Subrequests
from crawler.fetch.browser.tab import Event, Tab
from crawler.fetch.browser.traffic import Traffic, read_body
from crawler.model import Response

_LONGEST_REFRESH = 5
# A page may load itself again to pick up a cookie. One that keeps doing so is kept as it stands.
_MOST_RELOADS = 2
_SMALL = 5_000_000


class NavigationTracker:
    """`error` or `file` ends a visit that has no page yet. Later, a navigation that fails leaves the page be."""

    def __init__(self, tab: Tab, traffic: Traffic, subrequests: Subrequests, request: FetchRequest) -> None:
        self._tab = tab
        self._traffic = traffic
        self._request = request
        self._subrequests = subrequests
        self._limits = tab.config.limits
        self._expected: str | None = urls.without_fragment(request.url)
        self._arriving: Response | None = None
        self._chain: list[Response] = []
        self._key = ""
        self._requests = 0
        self._reloads = 0
        self._size = 0
        self._sent_at = 0.0
        self._is_asking = False
        self._expecting_until = 0.0
        self._reading: asyncio.Task[None] | None = None
        self.deadline = time.monotonic() + tab.config.browser.timeout
        self.url = request.url
        self.latency: float | None = None
        self.document: Response | None = None
        self.hops: list[Response] = []
        self.file: Response | None = None
        self.error: CrawlerError | None = None
        self.parsed_at: float | None = None
        self.is_at_the_gate = False
        self.is_frozen = False
        self.routes: list[str] = []
        self.warnings: list[str] = []

    def listen(self) -> None:
        traffic = self._traffic
        self._tab.listeners = {
            "Fetch.requestPaused": self.on_paused,
            "Network.requestWillBeSent": self._on_request,
            "Network.requestServedFromCache": traffic.on_cached,
            "Network.responseReceived": traffic.on_response,
            "Network.dataReceived": self._on_data,
            "Network.loadingFinished": self._on_finished,
            "Network.loadingFailed": self._on_failed,
            "Page.frameNavigated": self._on_navigated,
            "Page.frameRequestedNavigation": self._on_intent,
            "Page.frameScheduledNavigation": self._on_intent,
            "Page.frameDetached": lambda event: traffic.drop(frame=event["frameId"]),
            "Page.domContentEventFired": self._on_parsed,
        }

    def go_on_with(self, document: Response) -> None:
        """The tab stays in this document."""
        self.document, self._expected, self.parsed_at = document, None, time.monotonic()

    @property
    def is_navigating(self) -> bool:
        return self._is_asking or time.monotonic() < self._expecting_until

    @property
    def was_asked(self) -> bool:
        """Whether the wait is for the server, and not for the tab."""
        return self._expected is None and self._arriving is None

    def on_paused(self, event: Event) -> None:
        paused = InterceptedRequest(self._tab, event)
        if not paused.is_main:
            self._tab.spawn(self._subrequests.handle(paused))
        else:
            self._is_asking |= not paused.is_answered
            self._tab.spawn(self._answered(paused) if paused.is_answered else self._asking(paused))

    async def _asking(self, paused: InterceptedRequest) -> None:
        if self._expected and not urls.equal_after_unescaping(self._expected, paused.url):
            # The tab's last page is still trying to go somewhere.
            self._is_asking = False
            return await paused.abort()
        self._expected, self._key = None, paused.event.get("networkId", "")
        url, began = self._as_linked(paused.url + paused.event["request"].get("urlFragment", "")), time.monotonic()
        self._requests += 1
        self._reloads += self.document is not None and url == self.url and not (self._chain or self.is_frozen)
        if self._reloads > _MOST_RELOADS and url == self.url:
            self._end_navigation(url, None)
            return await paused.abort()
        self.is_at_the_gate = True
        try:
            if self._requests > statuses.MOST_HOPS and not self.is_frozen:
                raise FetchError(f"more than {statuses.MOST_HOPS} redirects")
            if self._tab.network.guard:
                await self._tab.network.guard.check(url)
            await self._request.gate(url)
        except CrawlerError as error:
            self._end_navigation(url, error)
            return await paused.abort()
        finally:
            self.is_at_the_gate = False
            self._sent_at = time.monotonic()
            self.deadline += self._sent_at - began
        known = self._known(paused)
        return await paused.go_on(conditional.conditions(known) if known else None)

    def _as_linked(self, url: str) -> str:
        return self._request.url if urls.equal_after_unescaping(url, self._request.url) and not self._chain else url

    def _known(self, paused: InterceptedRequest) -> Response | None:
        return self._request.conditional.get(paused.url) if paused.method == "GET" else None

    def _end_navigation(self, url: str, error: CrawlerError | None) -> None:
        self._is_asking, self._expecting_until, self._key = False, 0, ""
        if self.document is None or (isinstance(error, FetchError) and error.retryable and not self.is_frozen):
            self.error = error
        else:
            self.routes.append(url)
            why = error.reason if isinstance(error, Refused) else error
            self.warnings += [f"the page tried to go to {url[:300]}, and stayed ({why})"] if error else []
            self._chain.clear()
        self._traffic.changed.set()

    async def _answered(self, paused: InterceptedRequest) -> None:
        self._request.on_response()
        if failure := paused.event.get("responseErrorReason"):
            if self.document is None:
                return await paused.go_on()
            self._end_navigation(paused.url, statuses.network_error(failure))
            return await paused.abort()
        self.latency, response = time.monotonic() - self._sent_at, paused.response()
        if response.status in statuses.REDIRECTS and "location" in response.headers:
            self._chain.append(response)
            return await paused.go_on()
        error = None
        try:
            if await self._show(paused, response):
                return None
        except CrawlerError as failed:
            error = failed
        self._end_navigation(paused.url, error)
        return await paused.abort()

    async def _show(self, paused: InterceptedRequest, response: Response) -> bool:
        """Let the tab show a page. A file is kept instead, unless it is only a page's download."""
        if response.status == 304 and (known := self._known(paused)):
            response = conditional.as_served(known)
        if response.status in (204, 205) and self.document is not None:
            return False
        if response.status in (204, 205) or response.status >= 400:
            body = b""
            with suppress(FetchError, TimeoutError):
                body = await asyncio.wait_for(paused.take(statuses.ERROR_BODY_BYTES), 3)
            raise statuses.status_error(response.status, response.headers, body)
        if statuses.is_page(response.headers) or response.status == 304:
            await self._pass_on(paused, response)
            return True
        if self.document is not None and response.media_type:
            return False
        response = replace(response, body=response.body or await self._whole(paused, response, "file_bytes"))
        if statuses.is_untyped_markup(response):
            self._arriving = response
            await paused.fulfil(replace(response, headers=response.headers | {"content-type": "text/html"}))
            return True
        if self.document is None:
            self.file, self.hops, self.url = response, self._chain, self._as_linked(response.url)
        return False

    async def _pass_on(self, paused: InterceptedRequest, response: Response) -> None:
        """Only here can the bytes of a page that is not UTF-8 be had as they were served."""
        headers, size = response.headers, self._declared_size(response, "dom_bytes")
        if response.body is None and ("utf-8" in headers.get("content-type", "").lower() or response.status == 304):
            self._arriving = response
        elif response.body is None and 0 < size < _SMALL and "content-encoding" not in headers:
            self._arriving = replace(response, body=await paused.peek())
        else:
            self._arriving = replace(response, body=response.body or await self._whole(paused, response, "dom_bytes"))
            return await paused.fulfil(self._arriving)
        return await paused.go_on()

    def _declared_size(self, response: Response, key: str) -> int:
        declared = response.headers.get("content-length", "")
        size = int(declared[:20]) if declared.isdecimal() else 0
        if size > getattr(self._limits, key):
            raise self._too_large(key, response.status)
        return size

    def _too_large(self, key: str, status: int | None) -> FetchError:
        return FetchError(over_limit("its size", key, getattr(self._limits, key)), status=status)

    async def _whole(self, paused: InterceptedRequest, response: Response, key: str) -> bytes:
        def allow_time(received: int) -> None:
            self.deadline += received / statuses.SLOWEST_DOWNLOAD

        size = self._declared_size(response, key)
        body = await paused.take(getattr(self._limits, key), allow_time)
        if len(body) > getattr(self._limits, key):
            raise self._too_large(key, response.status)
        if len(body) < size and "content-encoding" not in response.headers:
            raise FetchError("the connection broke in mid-download", retryable=True)
        return body

    def _on_request(self, event: Event) -> None:
        if event.get("type") != "Document" or event.get("frameId") != self._tab.frame_id:
            self._traffic.on_request(event)

    def _on_intent(self, event: Event) -> None:
        is_elsewhere = urls.without_fragment(event["url"]) != urls.without_fragment(self.url)
        is_here = event["frameId"] == self._tab.frame_id and event.get("disposition", "currentTab") == "currentTab"
        delay = event.get("delay", 0)
        is_due = delay <= _LONGEST_REFRESH and (is_elsewhere or (not delay and "#" not in event["url"]))
        if is_here and self.document and is_due and urls.is_web(event["url"]):
            self._expecting_until = time.monotonic() + delay + 1.5
            self._traffic.activity += 1

    def _on_navigated(self, event: Event) -> None:
        frame = event["frame"]
        if frame["id"] != self._tab.frame_id:
            return self._traffic.drop(frame=frame["id"], except_loader=frame["loaderId"])
        if self._arriving is None:
            return None
        self._traffic.drop(except_loader=frame["loaderId"])
        self._traffic.activity += 1
        if not self.is_frozen:
            self.hops += [self.document, *self._chain] if self.document else self._chain
            self.document, self.url = self._arriving, self._as_linked(frame["url"] + frame.get("urlFragment", ""))
            self._traffic.warnings.clear()
        self._arriving, self._chain, self.parsed_at, self._size = None, [], None, 0
        self._is_asking, self._expecting_until, self._tab.is_blank = False, 0, False
        return None

    def _on_parsed(self, _: Event) -> None:
        if self.document is not None:
            self.parsed_at = time.monotonic()
            self._traffic.changed.set()

    def _on_data(self, event: Event) -> None:
        if event["requestId"] != self._key:
            return self._traffic.on_data(event)
        self._size += event["dataLength"]
        if self._size > self._limits.dom_bytes:
            self.error, self._tab.is_broken = self._too_large("dom_bytes", 200), True
            self._traffic.changed.set()
        return None

    def _on_finished(self, event: Event) -> None:
        if event["requestId"] != self._key:
            self._traffic.on_finished(event)
        elif self.document and self.document.body is None and not self.is_frozen:
            self._reading = self._tab.spawn(self._read(self._key, self.document))

    async def _read(self, key: str, document: Response) -> None:
        body, transcoded = await read_body(self._tab, key, document.headers)
        if self.document is document:
            self.document = replace(document, body=body, transcoded=transcoded)

    def _on_failed(self, event: Event) -> None:
        if event["requestId"] != self._key:
            self._traffic.on_failed(event)
        elif event.get("canceled"):
            self._is_asking = False
            self._traffic.changed.set()
        else:
            self.error = self.error or statuses.network_error(event["errorText"])
            self._traffic.changed.set()

    async def bodies_read(self) -> None:
        if self._reading:
            await asyncio.wait([self._reading], timeout=self._tab.config.browser.timeout)
