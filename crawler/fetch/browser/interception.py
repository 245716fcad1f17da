"""A request that the browser holds for us, before it is sent or once it is answered."""

import base64
from collections.abc import Callable
from dataclasses import dataclass

from playwright.async_api import Error

from crawler.errors import FetchError, Refused
from crawler.fetch import conditional
from crawler.fetch.auth.secrets import public_headers
from crawler.fetch.browser.tab import Event, Tab
from crawler.fetch.browser.traffic import AssetCache
from crawler.model import Response


@dataclass(frozen=True)
class InterceptedRequest:
    tab: Tab
    event: Event

    @property
    def url(self) -> str:
        return str(self.event["request"]["url"])

    @property
    def method(self) -> str:
        return str(self.event["request"]["method"])

    @property
    def is_answered(self) -> bool:
        return "responseStatusCode" in self.event or "responseErrorReason" in self.event

    @property
    def is_main(self) -> bool:
        return (self.event["resourceType"], self.event["frameId"]) == ("Document", self.tab.frame_id)

    def response(self) -> Response:
        joined: dict[str, str] = {}
        for header in self.event.get("responseHeaders", ()):
            name = header["name"].lower()
            joined[name] = f"{joined[name]}\n{header['value']}" if name in joined else header["value"]
        return Response(
            self.url, self.event["responseStatusCode"], public_headers(joined), "Document", None, self.method
        )

    async def _send(self, verb: str, **parameters: object) -> Event:
        return await self.tab.send(f"Fetch.{verb}", requestId=self.event["requestId"], **parameters)

    async def go_on(self, conditions: dict[str, str] | None = None) -> None:
        extra = {} if self.is_answered else self.tab.network.session.headers_for(self.url) | (conditions or {})
        headers = {name.lower(): value for name, value in (*self.event["request"]["headers"].items(), *extra.items())}
        await self._send("continueRequest", **({"headers": _listed(headers)} if extra else {}))

    async def abort(self) -> None:
        await self._send("failRequest", errorReason="Aborted")

    async def fulfil(self, response: Response) -> None:
        body = base64.b64encode(response.body or b"").decode()
        headers = _listed(response.headers)
        await self._send(
            "fulfillRequest", responseCode=response.status, responsePhrase="OK", responseHeaders=headers, body=body
        )

    async def peek(self) -> bytes:
        """The whole body, which the page still gets too."""
        try:
            reply = await self._send("getResponseBody")
        except Error:
            raise FetchError("the connection broke in mid-page", retryable=True) from None
        return _decoded(reply["body"], reply["base64Encoded"])

    async def take(self, limit: int, received: Callable[[int], None] = lambda _: None) -> bytes:
        """The body, or just over `limit` bytes of it. The request can then only be fulfilled or aborted."""
        body = bytearray()
        try:
            stream = (await self._send("takeResponseBodyAsStream"))["stream"]
            while len(body) <= limit:
                piece = await self.tab.send("IO.read", handle=stream, size=1 << 18)
                body += (data := _decoded(piece["data"], piece.get("base64Encoded", False)))
                received(len(data))
                if piece["eof"]:
                    break
            await self.tab.send("IO.close", handle=stream)
        except Error:
            raise FetchError("the connection broke in mid-download", retryable=True) from None
        return bytes(body)


def _listed(headers: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": line} for name, value in headers.items() for line in value.split("\n")]


def _decoded(data: str, is_base64: bool) -> bytes:
    return base64.b64decode(data) if is_base64 else data.encode(errors="replace")


class Subrequests:
    """All held requests but the main frame's own. While `reads_only`, none that could change anything is sent."""

    def __init__(self, known: dict[str, Response], memo: AssetCache) -> None:
        self._known = known
        self._memo = memo
        self.reads_only = False
        self.warnings: list[str] = []

    async def handle(self, paused: InterceptedRequest) -> None:
        network = paused.tab.network
        known = (
            self._known.get(paused.url)
            if paused.method == "GET" and paused.event["resourceType"] in conditional.KINDS
            else None
        )
        if known and (
            paused.event.get("responseStatusCode") == 304 or (paused.url, known.digest) in self._memo.confirmed
        ):
            self._memo.confirm(known)
            return await paused.fulfil(conditional.as_served(known))
        if not paused.is_answered:
            if self.reads_only and paused.method not in ("GET", "HEAD", "OPTIONS"):
                return await paused.abort()
            try:
                if network.guard and not network.relay:
                    await network.guard.check(paused.url)
            except Refused as refusal:
                self.warnings.append(f"not loaded ({refusal.reason}): {refusal.url[:300]}")
                return await paused.abort()
        return await paused.go_on(conditional.conditions(known) if known else None)
