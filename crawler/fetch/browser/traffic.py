"""The requests of one visit: which are still worth waiting for, and what the others brought."""

import asyncio
import base64
import time
from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from functools import cached_property

from playwright.async_api import Error

from crawler import urls
from crawler.errors import over_limit
from crawler.fetch.auth.secrets import public_headers
from crawler.fetch.browser.readiness_stats import ReadinessStats, endpoint, exact
from crawler.fetch.browser.tab import STATIC, Event, Tab
from crawler.model import Response

DATA = ("XHR", "Fetch")
_AWAITED = (*DATA, *STATIC, "Document")
_NO_LOSS = ("ERR_ABORTED", "ERR_BLOCKED_BY_CLIENT", "ERR_CACHE_MISS")
# For an endpoint that both answers at once and hangs, as a long poll does.
_GRACE = 1.0


class AssetCache:
    """The bodies of static assets, so that one that the browser has cached is read from it only once."""

    def __init__(self, room: int = 48_000_000) -> None:
        self._responses: OrderedDict[str, Response] = OrderedDict()
        self._room = room
        self.confirmed: set[tuple[str, str | None]] = set()

    def confirm(self, response: Response) -> None:
        """The server has said, in this run, that an earlier crawl's copy is still good."""
        self.confirmed = self.confirmed if len(self.confirmed) < 20_000 else set()
        self.confirmed.add((response.url, response.digest))

    def get(self, url: str) -> Response | None:
        if url in self._responses:
            self._responses.move_to_end(url)
        return self._responses.get(url)

    def put(self, response: Response) -> None:
        old = self._responses.pop(response.url, None)
        self._responses[response.url] = response
        self._room += (_weight(old) if old else 0) - _weight(response)
        while self._room < 0:
            self._room += _weight(self._responses.popitem(last=False)[1])


def _weight(response: Response) -> int:
    return len(response.body or b"") + 2000


@dataclass
class Request:
    url: str
    kind: str
    method: str
    body: str | None
    loader: str
    frame: str
    started: float = field(default_factory=time.monotonic)
    response: Event | None = None
    size: int = 0
    is_first: bool = False
    is_cached: bool = False
    is_abandoned: bool = False

    @cached_property
    def call(self) -> str:
        """The URL, with the body folded in: one address may serve all of an application's calls."""
        return exact(self.url) + (f"?{hash(exact(self.body))}" if self.body else "")


class Traffic:
    def __init__(self, tab: Tab, habits: ReadinessStats, memo: AssetCache) -> None:
        self._tab = tab
        self._habits = habits
        self._memo = memo
        self._config = tab.config
        self._asked: Counter[str] = Counter()
        self._endpoints: Counter[str] = Counter()
        self._answered: dict[str, str] = {}
        self._reads: set[asyncio.Task[None]] = set()
        self.pending: dict[str, Request] = {}
        self.responses: list[Response] = []
        self.warnings: list[str] = []
        self.overloaded: list[tuple[str, Event]] = []
        self.changed = asyncio.Event()
        self.activity = 0
        self.progress_at = 0.0
        self.compiled_at = 0.0

    def on_request(self, event: Event) -> None:
        sent, loader = event["request"], event["loaderId"]
        # Workers' requests have no loader, and their end is never reported here.
        if not loader or loader in self._tab.old_loaders or sent["url"].startswith("data:"):
            return
        if sent["url"] in self._habits.unreachable:
            self.warnings.append(f"not loaded (its host does not answer): {sent['url'][:300]}")
        self._tab.loaders.add(loader)
        if (hop := event.get("redirectResponse")) and (earlier := self.pending.get(event["requestId"])):
            self._keep(Response(earlier.url, hop["status"], public_headers(hop["headers"]), earlier.kind, None))
        kind = event.get("type", "Other")
        if kind == "Other" and sent["initialPriority"] != "VeryLow" and "favicon" not in sent["url"]:
            kind = "Image"  # An SVG sprite has no kind of its own; a prefetch has the lowest priority.
        body = sent["postData"].encode(errors="replace").decode() if "postData" in sent else None
        request = Request(sent["url"], kind, sent["method"], body, loader, event.get("frameId", ""))
        self.pending[event["requestId"]] = request
        self._asked[request.call] += 1
        self._endpoints[endpoint(request.url)] += 1
        request.is_first = self._endpoints[endpoint(request.url)] == 1 and kind != "Image"
        if self._is_awaited(request, request.started):
            self.activity += 1

    def on_cached(self, event: Event) -> None:
        if request := self.pending.get(event["requestId"]):
            request.is_cached = True

    def on_response(self, event: Event) -> None:
        if request := self.pending.get(event["requestId"]):
            request.response = event["response"]
            request.is_cached |= event["response"].get("fromDiskCache", False)
            self._tell_if_quiet()

    def on_data(self, event: Event) -> None:
        if request := self.pending.get(event["requestId"]):
            request.size += event["dataLength"]
            if (
                request.kind in STATIC
                and request.size <= self._config.limits.asset_bytes
                and event["dataLength"] > 1000
            ):
                self.progress_at = time.monotonic()

    def on_finished(self, event: Event) -> None:
        if not (request := self.pending.pop(event["requestId"], None)):
            return
        now = time.monotonic()
        if request.kind in _AWAITED and request.url.partition("?")[0] not in self._answered:
            self._answered[request.url.partition("?")[0]] = request.call
            self.progress_at = now if request.is_first else self.progress_at
        if request.kind in DATA and now - request.started < _GRACE and len(self._habits.quick) < 2000:
            self._habits.quick.add(endpoint(request.url))
        if request.kind == "Script":
            # An imported module runs only once it is compiled, of which nothing tells.
            self.compiled_at = max(self.compiled_at, now + 0.03 + request.size / 5e6)
        if request.response:
            self._collect(event["requestId"], request, request.response)
        self._tell_if_quiet()

    def on_failed(self, event: Event) -> None:
        if request := self.pending.pop(event["requestId"], None):
            error = event["errorText"].removeprefix("net::") or event.get("blockedReason", "")
            if request.response and request.response["status"] >= 400:
                self._collect_error(request, request.response)
            elif request.kind in _AWAITED and not error.startswith(_NO_LOSS) and not event.get("blockedReason"):
                is_relayed = "SOCKS" in error
                self._warn("not loaded", "unreachable, or a private address" if is_relayed else error, request)
            self._tell_if_quiet()

    def drop(self, *, frame: str | None = None, except_loader: str | None = None) -> None:
        """Forget the requests of a frame, or of the page, whose document is gone."""
        for key, request in list(self.pending.items()):
            if (frame is None or request.frame == frame) and request.loader != except_loader:
                del self.pending[key]
        self._tell_if_quiet()

    def _tell_if_quiet(self) -> None:
        now = time.monotonic()
        if not any(self._is_awaited(request, now) for request in self.pending.values()):
            self.changed.set()

    def _warn(self, what: str, why: str, request: Request) -> None:
        self.warnings.append(f"{what} ({why}): {request.url[:300]}")

    def _collect_error(self, request: Request, response: Event) -> None:
        if request.kind in _AWAITED:
            self._warn("not loaded", f"HTTP {response['status']}", request)
        if response["status"] in (429, 502, 503, 504) and request.kind in (*DATA, "Script", "Stylesheet"):
            self.overloaded.append((request.url, response))

    def _collect(self, key: str, request: Request, response: Event) -> None:
        limit = self._config.limits.asset_bytes
        if response["status"] >= 400:
            self._collect_error(request, response)
        if request.kind in ("Preflight", "Media", "Ping") or not self._is_kept(request):
            return
        if request.size > limit:
            self._warn("not saved", over_limit("its size", "asset_bytes", limit), request)
        elif request.kind in STATIC and request.is_cached and (known := self._memo.get(request.url)):
            self._keep(known)
        else:
            self._reads.add(self._tab.spawn(self._read(key, request, response)))

    def _is_kept(self, request: Request) -> bool:
        if request.kind in DATA and self._config.reads_responses:
            return True
        # An image that a page fetches shows through a blob: URL, which is a response of its own.
        return self._config.snapshot.assets and (self._config.snapshot.replay or request.kind not in (*DATA, "Script"))

    async def _read(self, key: str, request: Request, response: Event) -> None:
        headers, status = public_headers(response["headers"]), response["status"]
        headers.setdefault("content-type", response["mimeType"])
        try:
            body, transcoded = await read_body(self._tab, key, headers)
        except Error:
            body, transcoded = None, False
            if request.kind in _AWAITED and status == 200 and request.size:
                self._warn("not saved", "the browser no longer had it", request)
        if body is not None and len(body) > (limit := self._config.limits.asset_bytes):
            return self._warn("not saved", over_limit("its size", "asset_bytes", limit), request)
        # The body of a 304 is that of the cached 200.
        status = 200 if status == 304 and body else status
        kept = Response(request.url, status, headers, request.kind, body, request.method, transcoded, request.body)
        if request.kind in STATIC and body:
            self._memo.put(kept)
        return self._keep(kept)

    def _keep(self, response: Response) -> None:
        if response.body is not None or self._config.snapshot.assets:
            self.responses.append(response)

    def _is_awaited(self, request: Request, now: float) -> bool:
        if request.kind not in _AWAITED or request.is_abandoned or request.size > self._config.limits.asset_bytes:
            return False
        if request.kind == "Fetch" and request.response and "no-store" in str(request.response["headers"]):
            # Such a body arrives only if the page reads it, and tracker.js waits for that.
            return False
        if self._repeats(request):
            return self._asked[request.call] < 2 and now - request.started < _GRACE
        if self._habits.hung and self._habits.never_answers(request.call):
            return endpoint(request.url) in self._habits.quick and now - request.started < _GRACE
        return True

    def _repeats(self, request: Request) -> bool:
        repeating = self._habits.repeating
        return bool(repeating) and (request.call in repeating or endpoint(request.url) in repeating)

    def awaited(self) -> list[Request]:
        now = time.monotonic()
        return [request for request in self.pending.values() if self._is_awaited(request, now)]

    def is_worth_more_time(self) -> bool:
        """Whether something that is late has answered on an earlier page, and so is only slow."""
        return any(self._habits.has_answered(request.url) for request in self.awaited() if request.kind != "Image")

    def give_up(self) -> None:
        for request in self.awaited():
            request.is_abandoned = True
            if time.monotonic() - request.started > 2 * _GRACE:
                self._habits.note_hung(request.call)
            elif self._asked[request.call] > 2:
                self._habits.repeating.add(request.call)
            elif self._endpoints[endpoint(request.url)] > 4:
                self._habits.repeating.add(endpoint(request.url))

    async def finish(self) -> None:
        """Wait for the bodies that are being read, and account for what never came."""
        if self._reads:
            await asyncio.wait(self._reads, timeout=self._config.browser.timeout)
        unanswered = [request for request in self.pending.values() if request.kind in _AWAITED]
        for request in unanswered:
            is_routine = (
                self._repeats(request) or self._asked[request.call] > 2
            ) and time.monotonic() - request.started < _GRACE
            if request.size > (limit := self._config.limits.asset_bytes):
                self._warn("not saved", over_limit("its size", "asset_bytes", limit), request)
            elif not is_routine and (request.is_abandoned or request.response is None or request.size):
                self._warn("not waited for", "it did not end", request)
        open_endpoints = {endpoint(request.url) for request in unanswered}
        for url in self._answered.values():
            if endpoint(url) not in open_endpoints and urls.is_web(url):
                self._habits.note_answering(url)


async def read_body(tab: Tab, key: str, headers: dict[str, str]) -> tuple[bytes, bool]:
    """A body, and whether it may differ from what was served: the browser gives text only decoded."""
    reply = await tab.send("Network.getResponseBody", requestId=key)
    if reply["base64Encoded"]:
        return base64.b64decode(reply["body"]), False
    declared = headers.get("content-type", "").lower()
    is_utf8 = "utf-8" in declared or ("json" in declared and "charset" not in declared)
    return reply["body"].encode(errors="replace"), not (reply["body"].isascii() or is_utf8)
