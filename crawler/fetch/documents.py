"""The main frame's navigations: each is put to the gate before it is sent, and judged when it is answered."""

import asyncio
import base64
import time
from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Error

from crawler import urls
from crawler.errors import CrawlerError, FetchError, Refused, over_limit
from crawler.fetch import Gate, statuses
from crawler.fetch.secrets import public_headers
from crawler.fetch.tab import Event, Tab
from crawler.fetch.traffic import Traffic, read_body
from crawler.model import Response

_LONGEST_REFRESH = 5
_SMALL = 5_000_000


class Documents:
    """`error` or `file` ends a visit that has no page yet. Later, a navigation that fails leaves the page be."""

    def __init__(self, tab: Tab, traffic: Traffic, gate: Gate, url: str) -> None:
        self._tab = tab
        self._traffic = traffic
        self._gate = gate
        self._limits = tab.network.config.limits
        self._expected: str | None = urls.without_fragment(url)
        self._arriving: Response | None = None
        self._chain: list[Response] = []
        self._key = ""
        self._requests = 0
        self._size = 0
        self._sent_at = 0.0
        self._is_asking = False
        self._expecting_until = 0.0
        self._reading: asyncio.Task[None] | None = None
        self.deadline = time.monotonic() + tab.network.config.browser.timeout
        self.url = url
        self.latency: float | None = None
        self.document: Response | None = None
        self.hops: list[Response] = []
        self.file: Response | None = None
        self.error: CrawlerError | None = None
        self.parsed_at: float | None = None
        self.is_at_the_gate = False
        self.is_frozen = False
        self.reads_only = False
        self.routes: list[str] = []
        self.warnings: list[str] = []

    def listen(self) -> None:
        traffic = self._traffic
        self._tab.listeners = {
            "Fetch.requestPaused": self._on_paused,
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

    @property
    def is_navigating(self) -> bool:
        return self._is_asking or time.monotonic() < self._expecting_until

    @property
    def was_asked(self) -> bool:
        """Whether the wait is for the server, and not for the tab."""
        return self._expected is None and self._arriving is None

    def _on_paused(self, event: Event) -> None:
        is_main = event["resourceType"] == "Document" and event["frameId"] == self._tab.frame_id
        is_response = "responseStatusCode" in event or "responseErrorReason" in event
        if is_main:
            self._is_asking |= not is_response
            self._tab.spawn(self._answered(event) if is_response else self._asking(event))
        else:
            self._tab.spawn(self._send("continueRequest", event) if is_response else self._asking_for_asset(event))

    async def _send(self, verb: str, event: Event, **parameters: object) -> None:
        await self._tab.send(f"Fetch.{verb}", requestId=event["requestId"], **parameters)

    async def _let_through(self, event: Event) -> None:
        request = event["request"]
        if not (extra := self._tab.network.session.headers_for(request["url"])):
            return await self._send("continueRequest", event)
        headers = {name.lower(): value for name, value in (*request["headers"].items(), *extra.items())}
        return await self._send("continueRequest", event, headers=[{"name": n, "value": v} for n, v in headers.items()])

    async def _abort(self, event: Event) -> None:
        await self._send("failRequest", event, errorReason="Aborted")

    async def _asking_for_asset(self, event: Event) -> None:
        network = self._tab.network
        if self.reads_only and event["request"]["method"] not in ("GET", "HEAD", "OPTIONS"):
            return await self._abort(event)
        try:
            if network.guard and not network.relay:
                await network.guard.check(event["request"]["url"])
        except Refused as refusal:
            self.warnings.append(f"not loaded ({refusal.reason}): {refusal.url[:300]}")
            return await self._abort(event)
        return await self._let_through(event)

    async def _asking(self, event: Event) -> None:
        request = event["request"]
        if self._expected not in (None, request["url"]):
            # The tab's last page is still trying to go somewhere.
            self._is_asking = False
            return await self._abort(event)
        self._expected, self._key = None, event.get("networkId", "")
        url, began = request["url"] + request.get("urlFragment", ""), time.monotonic()
        self._requests += 1
        self.is_at_the_gate = True
        try:
            if self._requests > statuses.MOST_HOPS and not self.is_frozen:
                raise FetchError(f"more than {statuses.MOST_HOPS} redirects")
            if self._tab.network.guard:
                await self._tab.network.guard.check(url)
            await self._gate(url)
        except CrawlerError as error:
            self._end_navigation(url, error)
            return await self._abort(event)
        finally:
            self.is_at_the_gate = False
            self._sent_at = time.monotonic()
            self.deadline += self._sent_at - began
        return await self._let_through(event)

    def _end_navigation(self, url: str, error: CrawlerError | None) -> None:
        self._is_asking, self._expecting_until, self._key = False, 0, ""
        if self.document is None or (isinstance(error, FetchError) and error.passing and not self.is_frozen):
            self.error = error
        else:
            self.routes.append(url)
            why = error.reason if isinstance(error, Refused) else error
            self.warnings += [f"the page tried to go to {url[:300]}, and stayed ({why})"] if error else []
            self._chain.clear()
        self._traffic.changed.set()

    async def _answered(self, event: Event) -> None:
        url, status = event["request"]["url"], event.get("responseStatusCode")
        if status is None:
            if self.document is None:
                return await self._send("continueRequest", event)
            self._end_navigation(url, statuses.network_error(event["responseErrorReason"]))
            return await self._abort(event)
        self.latency = time.monotonic() - self._sent_at
        joined: dict[str, str] = {}
        for header in event.get("responseHeaders", ()):
            name = header["name"].lower()
            joined[name] = f"{joined[name]}\n{header['value']}" if name in joined else header["value"]
        response = Response(url, status, public_headers(joined), "Document", None, event["request"]["method"])
        if status in statuses.REDIRECTS and "location" in joined:
            self._chain.append(response)
            return await self._send("continueRequest", event)
        try:
            await self._judge(event, response)
        except CrawlerError as error:
            self._end_navigation(url, error)
            await self._abort(event)
        return None

    async def _judge(self, event: Event, response: Response) -> None:
        headers = response.headers
        if response.status in (204, 205) and self.document is not None:
            self._end_navigation(response.url, None)
            return await self._abort(event)
        if response.status in (204, 205) or response.status >= 400:
            body = b""
            with suppress(FetchError, TimeoutError):
                body = await asyncio.wait_for(self._stream(event, statuses.ERROR_BODY_BYTES), 3)
            raise statuses.status_error(response.status, headers, body)
        if statuses.is_page(headers) or response.status == 304:
            return await self._show(event, response)
        if self.document is not None and response.media_type:
            self._end_navigation(response.url, None)
            return await self._abort(event)
        body = await self._whole(event, response, "file_bytes")
        if not response.media_type and body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            return await self._serve(
                event, replace(response, body=body), {"name": "Content-Type", "value": "text/html"}
            )
        if self.document is None:
            self.file, self.hops, self.url = replace(response, body=body), self._chain, response.url
        self._end_navigation(response.url, None)
        return await self._abort(event)

    async def _show(self, event: Event, response: Response) -> None:
        """Only here can the bytes of a page that is not UTF-8 be had as they were served."""
        headers = response.headers
        size = self._declared_size(response, "dom_bytes")
        if "utf-8" in headers.get("content-type", "").lower() or response.status == 304:
            self._arriving = response
        elif 0 < size < _SMALL and "content-encoding" not in headers:
            try:
                reply = await self._tab.send("Fetch.getResponseBody", requestId=event["requestId"])
            except Error:
                raise FetchError("the connection broke in mid-page", passing=True) from None
            self._arriving = replace(response, body=_decoded(reply["body"], reply["base64Encoded"]))
        else:
            return await self._serve(event, replace(response, body=await self._whole(event, response, "dom_bytes")))
        return await self._send("continueRequest", event)

    async def _serve(self, event: Event, response: Response, *extra: Event) -> None:
        self._arriving = response
        await self._send(
            "fulfillRequest",
            event,
            responseCode=response.status,
            responsePhrase="OK",
            responseHeaders=[*event["responseHeaders"], *extra],
            body=base64.b64encode(response.body or b"").decode(),
        )

    def _declared_size(self, response: Response, key: str) -> int:
        declared = response.headers.get("content-length", "")
        size = int(declared[:20]) if declared.isdecimal() else 0
        if size > getattr(self._limits, key):
            raise self._too_large(key, response.status)
        return size

    def _too_large(self, key: str, status: int | None) -> FetchError:
        return FetchError(over_limit("its size", key, getattr(self._limits, key)), status=status)

    async def _whole(self, event: Event, response: Response, key: str) -> bytes:
        size = self._declared_size(response, key)
        body = await self._stream(event, getattr(self._limits, key))
        if len(body) > getattr(self._limits, key):
            raise self._too_large(key, response.status)
        if len(body) < size and "content-encoding" not in response.headers:
            raise FetchError("the connection broke in mid-download", passing=True)
        return body

    async def _stream(self, event: Event, limit: int) -> bytes:
        """The body, or just over `limit` bytes of it."""
        body = bytearray()
        try:
            stream = await self._tab.send("Fetch.takeResponseBodyAsStream", requestId=event["requestId"])
            while len(body) <= limit:
                piece = await self._tab.send("IO.read", handle=stream["stream"], size=1 << 18)
                body += (data := _decoded(piece["data"], piece.get("base64Encoded", False)))
                self.deadline += len(data) / statuses.SLOWEST_DOWNLOAD
                if piece["eof"]:
                    break
            await self._tab.send("IO.close", handle=stream["stream"])
        except Error:
            raise FetchError("the connection broke in mid-download", passing=True) from None
        return bytes(body)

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
            self.document, self.url = self._arriving, frame["url"] + frame.get("urlFragment", "")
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
            await asyncio.wait([self._reading], timeout=self._tab.network.config.browser.timeout)


def _decoded(data: str, is_base64: bool) -> bytes:
    return base64.b64decode(data) if is_base64 else data.encode(errors="replace")
