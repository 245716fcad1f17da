"""Remembers which of a site's requests and timers never end, so that its later pages do not wait for them.

One page may have met a slow moment, so what it saw applies only to itself until a second page has seen the same.

Requests are remembered at two levels. A "fingerprint" identifies one request (see `Subrequest.fingerprint`). An
"endpoint" is shared by all requests to one API, whatever their ids and query. js/tracker.js explains "task source".
"""

import re
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TypedDict

from cachetools import LRUCache

from crawler import urls
from crawler.fetch.browser.evidence import MAX_KEYS, Evidence
from crawler.urls.patterns import UrlPattern

MIN_PAGES = 2
_CACHE_BUSTER = re.compile(r"(?i)[?&](t|ts|_|_t|r|rand\w*|time\w*|nonce|sid|cb|callback)=[^&]*|\d{10,}|0\.\d{6,}")


@lru_cache(maxsize=512)
def without_cache_busters(text: str) -> str:
    """Removes the timestamps and random numbers that make equal requests look different."""
    return _CACHE_BUSTER.sub("", text)[:500]


@lru_cache(maxsize=512)
def endpoint_of(url: str) -> str:
    """Returns the URL without its query and its ids."""
    if not urls.is_web(url):
        return url.partition(":")[0]
    return str(UrlPattern.of(url).without_query().without_ids())


class EndlessSource(TypedDict):
    """What tracker.js is told about a task source that never ends."""

    usefulRuns: int  # How many of its runs are worth waiting for.
    requestPath: str  # If this is not empty, the source is endless only while it requests no other path.


class SiteHistory:
    """What all the visits to one site have seen. A cache whose values are all True is used as a bounded set."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        # Each of these holds the pages that saw something go wrong.
        self.hung_requests = Evidence(clock)
        self.hung_endpoints = Evidence(clock)
        self.repeating = Evidence(clock)
        self.failing_endpoints = Evidence(clock)
        self.blocking_urls = Evidence(clock)
        self.endless_sources = Evidence(clock)
        # The pages on which a timer sent requests that brought no content.
        self.empty_timer_requests = Evidence(clock)
        # These hold details: the requests that hung at an endpoint, and the paths that an endless source requested.
        self.hung_fingerprints = Evidence(clock)
        self.endless_paths = Evidence(clock)
        # These only ever make a page wait longer or warn, so one page is enough, and they do not expire.
        self.responding_endpoints: LRUCache[str, bool] = LRUCache(MAX_KEYS)
        self.quick_endpoints: LRUCache[str, bool] = LRUCache(MAX_KEYS)
        self.useful_runs: LRUCache[str, int] = LRUCache(MAX_KEYS)
        self.useful_timer_requests: LRUCache[str, bool] = LRUCache(MAX_KEYS)
        self.silent_timers: LRUCache[str, bool] = LRUCache(MAX_KEYS)


class ReadinessStats:
    """One page's use of its site's history: what the page adds to it, and what the page may conclude from it."""

    def __init__(self, history: SiteHistory | None = None, page_url: str = "") -> None:
        self._history = history or SiteHistory()
        self._page_url = page_url

    def _is_established(self, evidence: Evidence, key: str) -> bool:
        pages = evidence.values_of(key)
        return self._page_url in pages or len(pages) >= MIN_PAGES

    def _established_keys(self, evidence: Evidence) -> list[str]:
        return [key for key in evidence.all_keys() if self._is_established(evidence, key)]

    def record_hung(self, fingerprint: str) -> None:
        endpoint = endpoint_of(fingerprint)
        self._history.hung_requests.add(fingerprint, self._page_url)
        self._history.hung_endpoints.add(endpoint, self._page_url)
        self._history.hung_fingerprints.add(endpoint, fingerprint)

    def record_response(self, fingerprint: str) -> None:
        endpoint = endpoint_of(fingerprint)
        self._history.responding_endpoints[endpoint] = True
        self._history.hung_requests.forget(fingerprint)
        self._history.hung_fingerprints.remove(endpoint, fingerprint)

    def _hung_count(self, endpoint: str) -> int:
        if not self._is_established(self._history.hung_endpoints, endpoint):
            return 0
        return len(self._history.hung_fingerprints.values_of(endpoint))

    def never_responds(self, fingerprint: str) -> bool:
        """True for a request that has hung. True for a whole endpoint if two requests hung and none was answered."""
        if self._is_established(self._history.hung_requests, fingerprint):
            return True
        endpoint = endpoint_of(fingerprint)
        return endpoint not in self._history.responding_endpoints and self._hung_count(endpoint) > 1

    def always_responds(self, url: str) -> bool:
        """Whether the URL's endpoint has responded before, and has no request that is known to hang."""
        endpoint = endpoint_of(url)
        return endpoint in self._history.responding_endpoints and not self._hung_count(endpoint)

    def record_quick_response(self, url: str) -> None:
        self._history.quick_endpoints[endpoint_of(url)] = True

    def has_responded_quickly(self, url: str) -> bool:
        return endpoint_of(url) in self._history.quick_endpoints

    def record_repeating(self, fingerprint_or_endpoint: str) -> None:
        self._history.repeating.add(fingerprint_or_endpoint, self._page_url)

    def is_repeating(self, fingerprint: str, url: str) -> bool:
        """Whether pages keep sending this request, or requests to its endpoint, without end."""
        return any(self._is_established(self._history.repeating, key) for key in (fingerprint, endpoint_of(url)))

    def record_failing(self, url: str) -> None:
        """Record that the URL's endpoint still gave a temporary error on the page's last attempt."""
        self._history.failing_endpoints.add(endpoint_of(url), self._page_url)

    def keeps_failing(self, url: str) -> bool:
        return self._is_established(self._history.failing_endpoints, endpoint_of(url))

    def block(self, hung_urls: set[str]) -> None:
        for url in hung_urls:
            self._history.blocking_urls.add(url, self._page_url)

    def is_blocked(self, url: str) -> bool:
        return self._is_established(self._history.blocking_urls, url)

    @property
    def blocked_urls(self) -> set[str]:
        """The scripts and style sheets on other hosts that hung, and that the page therefore does not load."""
        return set(self._established_keys(self._history.blocking_urls))

    def record_useful_runs(self, sources: Iterable[tuple[str, int]]) -> None:
        """Keep, for each task source, the most runs that it has needed to bring a page's content."""
        for name, runs in sources:
            self._history.useful_runs[name] = max(runs, self._history.useful_runs.get(name, 0))

    def record_endless_sources(self, sources: Iterable[tuple[str, str, int, bool]]) -> None:
        """Each source is given as its name, the path that it requested, its useful runs, and whether it was silent."""
        for name, path, runs, is_silent in sources:
            self.record_useful_runs([(name, runs)])
            self._history.endless_sources.add(name, self._page_url)
            self._history.endless_paths.add(name, path)
            if is_silent:
                self._history.silent_timers[name] = True

    def endless_sources(self) -> dict[str, EndlessSource]:
        """A source that always requested one path is tied to it: the same code may poll another for real content."""
        sources = {}
        for name in self._established_keys(self._history.endless_sources):
            paths = self._history.endless_paths.values_of(name)
            sources[name] = EndlessSource(
                usefulRuns=self._history.useful_runs.get(name, 0), requestPath=min(paths) if len(paths) == 1 else ""
            )
        return sources

    def record_timer_requests(self, results: Iterable[tuple[str, bool]]) -> None:
        """Each result is the name of a timer that sent requests, and whether content followed them."""
        for name, brought_content in results:
            if brought_content:
                self._history.useful_timer_requests[name] = True
            else:
                self._history.empty_timer_requests.add(name, self._page_url)

    def sources_with_empty_requests(self) -> list[str]:
        """The timers whose requests have never brought content, such as those that count a visit."""
        names = self._established_keys(self._history.empty_timer_requests)
        return [name for name in names if name not in self._history.useful_timer_requests]

    def may_bring_content(self, source_name: str) -> bool:
        """Whether a source that only other pages found endless may still have something to add to this one.

        That is so if it has brought content before. It is also so for a timer that was never seen to do anything,
        because it may be waiting for a condition. A clock or a heartbeat has shown what it is for.
        """
        history = self._history
        if self._page_url in history.endless_sources.values_of(source_name):
            return False
        return history.useful_runs.get(source_name, 0) > 0 or source_name in history.silent_timers
