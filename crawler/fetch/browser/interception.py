"""Request interception: the browser pauses a request, and the crawler resumes, answers or aborts it."""

import base64
from collections.abc import Callable
from dataclasses import dataclass

from playwright.async_api import Error

from crawler.errors import FetchError, Refused
from crawler.fetch import conditional
from crawler.fetch.asset_cache import AssetCache
from crawler.fetch.auth.secrets import public_headers
from crawler.fetch.auth.session import Session
from crawler.fetch.browser.tab import Event, Tab
from crawler.fetch.net.guard import PrivateAddressGuard
from crawler.model import Response


@dataclass(frozen=True)
class InterceptedRequest:
    """A request that is paused either before it is sent, or when its response headers have arrived."""

    tab: Tab
    session: Session
    event: Event

    @property
    def url(self) -> str:
        return str(self.event["request"]["url"])

    @property
    def method(self) -> str:
        return str(self.event["request"]["method"])

    @property
    def has_response(self) -> bool:
        return "responseStatusCode" in self.event or "responseErrorReason" in self.event

    @property
    def is_main_document(self) -> bool:
        return (self.event["resourceType"], self.event["frameId"]) == ("Document", self.tab.frame_id)

    def response(self) -> Response:
        headers: dict[str, str] = {}
        for header in self.event.get("responseHeaders", ()):
            name = header["name"].lower()
            headers[name] = f"{headers[name]}\n{header['value']}" if name in headers else header["value"]
        return Response(
            self.url, self.event["responseStatusCode"], public_headers(headers), "Document", None, self.method
        )

    async def _send(self, command: str, **parameters: object) -> Event:
        return await self.tab.send(f"Fetch.{command}", requestId=self.event["requestId"], **parameters)

    async def resume(self, conditional_headers: dict[str, str] | None = None) -> None:
        """Let the request continue. If it has not been sent yet, add the session's headers and those given."""
        added = {}
        if not self.has_response:
            added = self.session.headers_for(self.url) | (conditional_headers or {})
        if not added:
            await self._send("continueRequest")
            return
        headers = {name.lower(): value for name, value in (*self.event["request"]["headers"].items(), *added.items())}
        await self._send("continueRequest", headers=_as_cdp_headers(headers))

    async def abort(self) -> None:
        await self._send("failRequest", errorReason="Aborted")

    async def fulfil(self, response: Response) -> None:
        """Give the page this response in place of the server's."""
        body = base64.b64encode(response.body or b"").decode()
        headers = _as_cdp_headers(response.headers)
        await self._send(
            "fulfillRequest", responseCode=response.status, responsePhrase="OK", responseHeaders=headers, body=body
        )

    async def copy_body(self) -> bytes:
        """Returns the whole body. The request can still be resumed afterwards."""
        try:
            reply = await self._send("getResponseBody")
        except Error:
            raise FetchError("the connection broke in mid-page", retryable=True) from None
        return _decoded(reply["body"], reply["base64Encoded"])

    async def take_body(self, limit: int, on_bytes: Callable[[int], None] = lambda _: None) -> bytes:
        """Returns the body, or a little more than `limit` bytes of it. `on_bytes` is told the size of each chunk.

        The browser no longer has the body afterwards, so the request can only be fulfilled or aborted.
        """
        body = bytearray()
        try:
            stream = (await self._send("takeResponseBodyAsStream"))["stream"]
            while len(body) <= limit:
                chunk = await self.tab.send("IO.read", handle=stream, size=1 << 18)
                data = _decoded(chunk["data"], chunk.get("base64Encoded", False))
                body += data
                on_bytes(len(data))
                if chunk["eof"]:
                    break
            await self.tab.send("IO.close", handle=stream)
        except Error:
            raise FetchError("the connection broke in mid-download", retryable=True) from None
        return bytes(body)


def _as_cdp_headers(headers: dict[str, str]) -> list[dict[str, str]]:
    """A value with several lines stands for a header that is repeated."""
    return [{"name": name, "value": line} for name, value in headers.items() for line in value.split("\n")]


def _decoded(data: str, is_base64: bool) -> bytes:
    return base64.b64decode(data) if is_base64 else data.encode(errors="replace")


class SubrequestInterceptor:
    """Handles every intercepted request except those for the main frame's document.

    `stored_responses` has, by URL, the responses from an earlier crawl that a conditional request can reuse.
    """

    def __init__(
        self, stored_responses: dict[str, Response], asset_cache: AssetCache, guard: PrivateAddressGuard | None
    ) -> None:
        self._stored_responses = stored_responses
        self._asset_cache = asset_cache
        self._guard = guard
        self.warnings: list[str] = []

    async def handle(self, intercepted: InterceptedRequest) -> None:
        stored = None
        if intercepted.method == "GET" and intercepted.event["resourceType"] in conditional.RESOURCE_TYPES:
            stored = self._stored_responses.get(intercepted.url)
        if stored and self._is_unchanged(intercepted, stored):
            self._asset_cache.confirm(stored)
            await intercepted.fulfil(conditional.as_served(stored))
        elif intercepted.has_response or await self._may_send(intercepted):
            await intercepted.resume(conditional.request_headers(stored) if stored else None)
        else:
            await intercepted.abort()

    def _is_unchanged(self, intercepted: InterceptedRequest, stored: Response) -> bool:
        """Whether the server has answered 304 for the stored response, to this request or earlier in the run."""
        if intercepted.event.get("responseStatusCode") == 304:
            return True
        return (intercepted.url, stored.digest) in self._asset_cache.confirmed

    async def _may_send(self, intercepted: InterceptedRequest) -> bool:
        if self._guard:
            try:
                await self._guard.check(intercepted.url)
            except Refused as refusal:
                self.warnings.append(f"not loaded ({refusal.reason}): {refusal.url[:300]}")
                return False
        return True
