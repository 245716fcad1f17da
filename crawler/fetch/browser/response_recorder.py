"""Keeps the responses to a page's subrequests, and warns about those that could not be kept."""

import asyncio
import base64
from dataclasses import dataclass, replace

from playwright.async_api import Error

from crawler.config.schema import Snapshot
from crawler.errors import over_limit
from crawler.fetch.asset_cache import AssetCache
from crawler.fetch.auth.secrets import public_headers
from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.tab import STATIC_TYPES, Event, Tab
from crawler.fetch.browser.traffic import API_TYPES, CONTENT_TYPES, Subrequest, Traffic
from crawler.mime.charsets import codec_for
from crawler.mime.encoders import encode_text
from crawler.mime.headers import charset_label
from crawler.model import Response

# These errors mean that the page or the crawler did not want the response, so nothing is missing.
_HARMLESS_ERRORS = ("ERR_ABORTED", "ERR_BLOCKED_BY_CLIENT", "ERR_CACHE_MISS")
_TEMPORARY_STATUSES = (429, 502, 503, 504)


@dataclass(frozen=True)
class RecordingPolicy:
    """Says which responses are kept. `rules_read_responses` is true if a rule takes fields from API responses."""

    snapshot: Snapshot
    rules_read_responses: bool
    max_asset_bytes: int

    def keeps(self, resource_type: str) -> bool:
        if resource_type in ("Preflight", "Media", "Ping"):
            return False
        if resource_type in API_TYPES and self.rules_read_responses:
            return True
        # Only replay needs scripts and API responses. An image that a script fetches is not lost without them,
        # because the page shows it through a blob: URL, which has a response of its own.
        if resource_type in (*API_TYPES, "Script") and not self.snapshot.replay:
            return False
        return self.snapshot.assets


class ResponseRecorder:
    """Copies each response's body from the browser as soon as its request has finished."""

    def __init__(self, tab: Tab, policy: RecordingPolicy, asset_cache: AssetCache, stats: ReadinessStats) -> None:
        self._tab = tab
        self._policy = policy
        self._asset_cache = asset_cache
        self._stats = stats
        self._body_tasks: set[asyncio.Task[None]] = set()
        self.responses: list[Response] = []
        self.warnings: list[str] = []
        # The URL and the response of each API call, script or style sheet that got a status such as 503.
        self.temporary_errors: list[tuple[str, Event]] = []

    def clear_warnings(self) -> None:
        self.warnings.clear()

    def on_request(self, request: Subrequest) -> None:
        if self._stats.is_blocked(request.url):
            self._warn("not loaded", "its host does not answer", request)

    def on_redirect(self, request: Subrequest, redirect: Event) -> None:
        headers = public_headers(redirect["headers"])
        self._add(Response(request.url, redirect["status"], headers, request.resource_type, None))

    def on_finished(self, request: Subrequest) -> None:
        if not request.response:
            return
        if request.response["status"] >= 400:
            self._record_error_status(request, request.response)
        if not self._policy.keeps(request.resource_type):
            return
        is_cached_asset = request.resource_type in STATIC_TYPES and request.is_cached
        if request.received_bytes > self._policy.max_asset_bytes:
            self._warn_too_large(request)
        elif is_cached_asset and (cached := self._asset_cache.get(request.url)):
            self._add(cached)
        else:
            self._body_tasks.add(self._tab.spawn(self._read(request, request.response)))

    def on_failed(self, request: Subrequest, event: Event) -> None:
        if request.response and request.response["status"] >= 400:
            self._record_error_status(request, request.response)
            return
        error = event["errorText"].removeprefix("net::")
        if request.resource_type not in CONTENT_TYPES or event.get("blockedReason"):
            return
        if error.startswith(_HARMLESS_ERRORS):
            return
        # The private address guard is a SOCKS proxy, and the browser has one error for all of its refusals.
        self._warn("not loaded", "unreachable, or a private address" if "SOCKS" in error else error, request)

    async def wait_for_bodies(self, timeout: float) -> None:
        if self._body_tasks:
            done, _ = await asyncio.wait(self._body_tasks, timeout=timeout)
            self._body_tasks -= done

    async def finish(self, traffic: Traffic, timeout: float) -> None:
        """Wait for the bodies that are being copied, then warn about the requests that never ended."""
        await self.wait_for_bodies(timeout)
        for request in traffic.unfinished():
            # A response with headers and no data at all is one whose body the page chose not to read.
            is_incomplete = request.is_abandoned or request.response is None or request.received_bytes > 0
            if request.received_bytes > self._policy.max_asset_bytes:
                self._warn_too_large(request)
            elif is_incomplete and not traffic.is_heartbeat(request):
                self._warn("not waited for", "it did not end", request)

    def _record_error_status(self, request: Subrequest, response: Event) -> None:
        if request.resource_type in CONTENT_TYPES:
            self._warn("not loaded", f"HTTP {response['status']}", request)
        if response["status"] in _TEMPORARY_STATUSES and request.resource_type in (*API_TYPES, "Script", "Stylesheet"):
            self.temporary_errors.append((request.url, response))

    async def _read(self, request: Subrequest, response: Event) -> None:
        headers, status = public_headers(response["headers"]), response["status"]
        headers.setdefault("content-type", response["mimeType"])
        try:
            body, transcoded = await self._tab.response_body(request.id, headers)
        except Error:
            body, transcoded = None, False
            if request.resource_type in CONTENT_TYPES and status == 200 and request.received_bytes:
                self._warn("not saved", "the browser no longer had it", request)
        if body is not None and len(body) > self._policy.max_asset_bytes:
            self._warn_too_large(request)
            return
        if body and transcoded and (served := _served_bytes(request, headers, body)):
            body, transcoded = served, False
        if status == 304 and body:
            # The browser has supplied the body of the 200 response in its cache.
            status = 200
        recorded = Response(request.url, status, headers, request.resource_type, body, request.method, transcoded)
        if request.body_type is not None:
            recorded = replace(recorded, request_body=await self._request_body(request), request_type=request.body_type)
        if request.resource_type in STATIC_TYPES and body:
            self._asset_cache.put(recorded)
        self._add(recorded)

    async def _request_body(self, request: Subrequest) -> str | None:
        """The event for a request leaves out a body that is large or holds a Blob, so it has to be asked for."""
        if request.body is not None:
            return request.body
        try:
            reply = await self._tab.send("Network.getRequestPostData", requestId=request.id)
        except Error:
            return None
        data = (
            base64.b64decode(reply["postData"])
            if reply.get("base64Encoded")
            else reply["postData"].encode(errors="replace")
        )
        return data.decode(errors="replace") if len(data) <= self._policy.max_asset_bytes else None

    def _add(self, response: Response) -> None:
        if response.body is not None or self._policy.snapshot.assets:
            self.responses.append(response)

    def _warn(self, problem: str, reason: str, request: Subrequest) -> None:
        self.warnings.append(f"{problem} ({reason}): {request.url[:300]}")

    def _warn_too_large(self, request: Subrequest) -> None:
        self._warn("not saved", over_limit("its size", "asset_bytes", self._policy.max_asset_bytes), request)


def _served_bytes(request: Subrequest, headers: dict[str, str], transcoded: bytes) -> bytes | None:
    """Undo CDP's decoding of an API response, if the page decoded it in another way. Otherwise return None.

    CDP obeys the header's charset, which `fetch` ignores. Without one it reads plain text as Windows-1252, while both
    `fetch` and XMLHttpRequest read UTF-8.
    """
    codec = codec_for(charset_label(headers))
    if request.resource_type != "Fetch" and (request.resource_type != "XHR" or codec):
        return None
    served = encode_text(transcoded.decode(), codec or "cp1252")
    # Another length shows that CDP used another charset, as it does for HTML and after a byte order mark.
    return served if served and len(served) == request.received_bytes else None
