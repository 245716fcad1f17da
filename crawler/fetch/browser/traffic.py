"""Tracks the requests that a page has in flight, and decides which of them are worth waiting for."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from crawler import urls
from crawler.fetch.browser.readiness_stats import ReadinessStats, endpoint_of, without_cache_busters
from crawler.fetch.browser.tab import STATIC_TYPES, Event, Tab

# CDP's resource types for API calls, and for all requests that can change the page.
API_TYPES = ("XHR", "Fetch")
CONTENT_TYPES = (*API_TYPES, *STATIC_TYPES, "Document")
# No event says when an imported module has been compiled and can run, so that time is estimated from its size.
_MIN_COMPILE_SECONDS = 0.03
_COMPILED_BYTES_PER_SECOND = 5e6


@dataclass
class Subrequest:
    """Any request of a page except the one for its main document."""

    id: str
    url: str
    resource_type: str
    method: str
    body: str | None
    loader_id: str
    frame_id: str
    # The Content-Type of the body, or None if the request has no body.
    body_type: str | None = None
    started_at: float = field(default_factory=time.monotonic)
    response: Event | None = None
    received_bytes: int = 0
    # Whether this is the visit's first request to its endpoint. It is always false for an image.
    is_first_to_endpoint: bool = False
    is_cached: bool = False
    # Whether the crawler has given up waiting for it.
    is_abandoned: bool = False

    @property
    def age(self) -> float:
        return time.monotonic() - self.started_at

    @property
    def endpoint(self) -> str:
        return endpoint_of(self.url)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for requests that ask for the same thing. The body counts, because one URL may serve a whole API."""
        url = without_cache_busters(self.url)
        return f"{url}?{hash(without_cache_busters(self.body))}" if self.body else url


class Traffic:
    """The subrequests of one visit. An "awaited" request is one that keeps the page from being ready."""

    def __init__(self, tab: Tab, stats: ReadinessStats, max_asset_bytes: int, quick_response_time: float) -> None:
        self._tab = tab
        self._stats = stats
        self._max_asset_bytes = max_asset_bytes
        self._quick_response_time = quick_response_time
        self._count_by_fingerprint: Counter[str] = Counter()
        self._count_by_endpoint: Counter[str] = Counter()
        # The fingerprints of the requests that got a response and then ended.
        self._answered_fingerprints: set[str] = set()
        # For each URL without its query, the fingerprint of the first request that finished.
        self._finished: dict[str, str] = {}
        self.pending: dict[str, Subrequest] = {}
        # Wakes the ReadinessWaiter. It is set when no request is awaited, and when a navigation moves on.
        self.changed = asyncio.Event()
        # Counts awaited requests and navigations, so that the waiter can see whether any began during a check.
        self.activity_count = 0
        self.last_progress_at = 0.0
        self.scripts_compiled_at = 0.0

    def count_activity(self) -> None:
        self.activity_count += 1

    def on_request(self, event: Event) -> Subrequest | None:
        """Returns the new request, or None if it is not tracked."""
        details, loader_id = event["request"], event["loaderId"]
        # A worker's requests have no loader, and their end is never reported to this session.
        if not loader_id or loader_id in self._tab.old_loader_ids or details["url"].startswith("data:"):
            return None
        self._tab.loader_ids.add(loader_id)
        request = Subrequest(
            id=event["requestId"],
            url=details["url"],
            resource_type=_resource_type(event),
            method=details["method"],
            body=details["postData"].encode(errors="replace").decode() if "postData" in details else None,
            loader_id=loader_id,
            frame_id=event.get("frameId", ""),
        )
        if details.get("hasPostData"):
            request.body_type = {name.lower(): value for name, value in details["headers"].items()}.get(
                "content-type", ""
            )
        self.pending[request.id] = request
        self._count_by_fingerprint[request.fingerprint] += 1
        self._count_by_endpoint[request.endpoint] += 1
        if request.resource_type != "Image":
            request.is_first_to_endpoint = self._count_by_endpoint[request.endpoint] == 1
        if self._is_awaited(request):
            self.count_activity()
        return request

    def on_cached(self, event: Event) -> None:
        if request := self.pending.get(event["requestId"]):
            request.is_cached = True

    def on_response(self, event: Event) -> None:
        if request := self.pending.get(event["requestId"]):
            request.response = event["response"]
            request.is_cached |= event["response"].get("fromDiskCache", False)
            self._notify_if_idle()

    def on_data(self, event: Event) -> None:
        if request := self.pending.get(event["requestId"]):
            request.received_bytes += event["dataLength"]
            is_asset = request.resource_type in STATIC_TYPES and request.received_bytes <= self._max_asset_bytes
            # Very small pieces are not progress, so that a server cannot hold the page by sending a trickle.
            if is_asset and event["dataLength"] > 1000:
                self.last_progress_at = time.monotonic()

    def on_finished(self, event: Event) -> Subrequest | None:
        """Returns the request that finished, or None if it was not tracked."""
        request = self._end_request(event)
        if request is None:
            return None
        url_without_query = request.url.partition("?")[0]
        if request.resource_type in CONTENT_TYPES and url_without_query not in self._finished:
            self._finished[url_without_query] = request.fingerprint
            if request.is_first_to_endpoint:
                self.last_progress_at = time.monotonic()
        if request.resource_type in API_TYPES and self._is_recent(request):
            self._stats.record_quick_response(request.url)
        if request.resource_type == "Script":
            compile_seconds = _MIN_COMPILE_SECONDS + request.received_bytes / _COMPILED_BYTES_PER_SECOND
            self.scripts_compiled_at = max(self.scripts_compiled_at, time.monotonic() + compile_seconds)
        self._notify_if_idle()
        return request

    def on_failed(self, event: Event) -> Subrequest | None:
        """Returns the request that failed, or None if it was not tracked."""
        request = self._end_request(event)
        if request:
            self._notify_if_idle()
        return request

    def _end_request(self, event: Event) -> Subrequest | None:
        request = self.pending.pop(event["requestId"], None)
        # Chromium may report a request as failed although it was answered, for example when its body is empty.
        if request and request.response:
            self._answered_fingerprints.add(request.fingerprint)
        return request

    def forget(self, *, frame_id: str | None = None, except_loader_id: str | None = None) -> None:
        """Stop tracking the requests of a document that is gone: one frame's, or without `frame_id` the page's."""
        for request in list(self.pending.values()):
            if frame_id in (None, request.frame_id) and request.loader_id != except_loader_id:
                del self.pending[request.id]
        self._notify_if_idle()

    def _notify_if_idle(self) -> None:
        if not any(self._is_awaited(request) for request in self.pending.values()):
            self.changed.set()

    def _is_recent(self, request: Subrequest) -> bool:
        return request.age < self._quick_response_time

    def _is_awaited(self, request: Subrequest) -> bool:
        if request.resource_type not in CONTENT_TYPES or request.is_abandoned:
            return False
        if request.received_bytes > self._max_asset_bytes:
            return False
        if request.resource_type == "Fetch" and request.response and "no-store" in str(request.response["headers"]):
            # Such a body arrives only if the page reads it, and tracker.js waits for that read.
            return False
        is_recent = self._is_recent(request)
        if self._stats.is_repeating(request.fingerprint, request.url):
            # The first call of a heartbeat or a poll may still bring content.
            return is_recent and self._count_by_fingerprint[request.fingerprint] < 2
        if self._stats.never_responds(request.fingerprint):
            # A long poll sometimes responds at once, and hangs at other times.
            return is_recent and self._stats.has_responded_quickly(request.url)
        return True

    def awaited(self) -> list[Subrequest]:
        return [request for request in self.pending.values() if self._is_awaited(request)]

    @property
    def has_recent_request(self) -> bool:
        """Whether a request of any type, awaited or not, is open and may well end soon."""
        return any(self._is_recent(request) for request in self.pending.values())

    def awaits_reliable_endpoint(self) -> bool:
        """Whether an awaited request is probably only slow, because its endpoint responded on an earlier page."""
        return any(
            self._stats.always_responds(request.url) for request in self.awaited() if request.resource_type != "Image"
        )

    def abandon_awaited(self) -> None:
        """Stop waiting for the awaited requests, and record why they did not end, for the site's later pages."""
        for request in self.awaited():
            request.is_abandoned = True
            if request.age > 2 * self._quick_response_time:
                self._stats.record_hung(request.fingerprint)
            elif self._count_by_fingerprint[request.fingerprint] > 2:
                self._stats.record_repeating(request.fingerprint)
            elif self._count_by_endpoint[request.endpoint] > 4:
                self._stats.record_repeating(request.endpoint)

    def unfinished(self) -> list[Subrequest]:
        """Returns the pending requests that could change the page, whether or not they are awaited."""
        return [request for request in self.pending.values() if request.resource_type in CONTENT_TYPES]

    def is_heartbeat(self, request: Subrequest) -> bool:
        """Whether the request is one that the page sends again and again, and that does not hang."""
        repeats = (
            self._stats.is_repeating(request.fingerprint, request.url)
            or self._count_by_fingerprint[request.fingerprint] > 2
        )
        return repeats and (self._is_recent(request) or self._is_slow_heartbeat(request))

    def _is_slow_heartbeat(self, request: Subrequest) -> bool:
        """Whether an earlier copy of this request was answered, and the page has just sent another copy."""
        # The newest requests are last in `pending`, so a search from the end finds a recent copy sooner.
        return request.fingerprint in self._answered_fingerprints and any(
            other.fingerprint == request.fingerprint and self._is_recent(other)
            for other in reversed(self.pending.values())
        )

    def record_responding_endpoints(self) -> None:
        """At the end of the visit, record the endpoints that have no request left open."""
        open_endpoints = {request.endpoint for request in self.unfinished()}
        for fingerprint in self._finished.values():
            if endpoint_of(fingerprint) not in open_endpoints and urls.is_web(fingerprint):
                self._stats.record_response(fingerprint)


def _resource_type(event: Event) -> str:
    resource_type: str = event.get("type", "Other")
    details = event["request"]
    # An SVG sprite has the type "Other". So do a favicon and a prefetch, which has the lowest priority.
    if resource_type == "Other" and details["initialPriority"] != "VeryLow" and "favicon" not in details["url"]:
        return "Image"
    return resource_type
