"""Remembers which of a site's requests and timers never end, so that its later pages do not wait for them.

Requests are remembered at two levels. A "fingerprint" identifies one request (see `Subrequest.fingerprint`). An
"endpoint" is shared by all requests to one API, whatever their ids and query. js/tracker.js explains "task source".
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from cachetools import LRUCache

from crawler import urls
from crawler.urls.patterns import UrlPattern

_MAX_ENTRIES = 2000
_MAX_HUNG_PER_ENDPOINT = 50
_CACHE_BUSTER = re.compile(r"(?i)[?&](t|ts|_|_t|r|rand\w*|time\w*|nonce|sid|cb|callback)=[^&]*|\d{10,}|0\.\d{6,}")
# Stands in for a request path when a task source is endless whatever it requests, or requests nothing.
_ANY_PATH = ""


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


class ReadinessStats:
    """What the visits to one site have learnt. A cache whose values are all True is used as a bounded set."""

    def __init__(self) -> None:
        self._hung_by_endpoint: LRUCache[str, LRUCache[str, bool]] = LRUCache(_MAX_ENTRIES)
        self._responding_endpoints: LRUCache[str, bool] = LRUCache(_MAX_ENTRIES)
        self._quick_endpoints: LRUCache[str, bool] = LRUCache(_MAX_ENTRIES)
        self._repeating: set[str] = set()
        self._failing_endpoints: set[str] = set()
        # Both are keyed by task source. The second has the paths that an endless source requested.
        self._useful_runs: LRUCache[str, int] = LRUCache(_MAX_ENTRIES)
        self._endless_paths: LRUCache[str, set[str]] = LRUCache(_MAX_ENTRIES)
        # Scripts and style sheets on other hosts that hung, and that the site's pages therefore no longer load.
        self.blocked_urls: set[str] = set()

    def record_hung(self, fingerprint: str) -> None:
        hung = self._hung_by_endpoint.setdefault(endpoint_of(fingerprint), LRUCache(_MAX_HUNG_PER_ENDPOINT))
        hung[fingerprint] = True

    def record_response(self, fingerprint: str) -> None:
        endpoint = endpoint_of(fingerprint)
        self._responding_endpoints[endpoint] = True
        if hung := self._hung_by_endpoint.get(endpoint):
            hung.pop(fingerprint, None)

    def never_responds(self, fingerprint: str) -> bool:
        """True for a request that has hung. True for a whole endpoint if two requests hung and none was answered."""
        if not self._hung_by_endpoint:
            return False
        endpoint = endpoint_of(fingerprint)
        hung = self._hung_by_endpoint.get(endpoint, ())
        return fingerprint in hung or (len(hung) > 1 and endpoint not in self._responding_endpoints)

    def always_responds(self, url: str) -> bool:
        """Whether the URL's endpoint has responded before, and has no request that is known to hang."""
        endpoint = endpoint_of(url)
        return endpoint in self._responding_endpoints and not self._hung_by_endpoint.get(endpoint)

    def record_quick_response(self, url: str) -> None:
        self._quick_endpoints[endpoint_of(url)] = True

    def has_responded_quickly(self, url: str) -> bool:
        return endpoint_of(url) in self._quick_endpoints

    def record_repeating(self, fingerprint_or_endpoint: str) -> None:
        self._repeating.add(fingerprint_or_endpoint)

    def is_repeating(self, fingerprint: str, url: str) -> bool:
        """Whether an earlier page kept sending this request, or requests to its endpoint, without end."""
        return bool(self._repeating) and (fingerprint in self._repeating or endpoint_of(url) in self._repeating)

    def record_failing(self, url: str) -> None:
        """Record that the URL's endpoint still gave a temporary error on a page's last attempt."""
        self._failing_endpoints.add(endpoint_of(url))

    def keeps_failing(self, url: str) -> bool:
        return endpoint_of(url) in self._failing_endpoints

    def block(self, hung_urls: set[str]) -> None:
        self.blocked_urls |= hung_urls

    def record_useful_runs(self, sources: Iterable[tuple[str, int]]) -> None:
        """Keep, for each task source, the most runs that it has needed to bring a page's content."""
        for name, runs in sources:
            self._useful_runs[name] = max(runs, self._useful_runs.get(name, 0))

    def record_endless_sources(self, sources: Iterable[tuple[str, str, int]]) -> None:
        """Each source is given as its name, the path that it requested, and its useful runs."""
        for name, path, runs in sources:
            self.record_useful_runs([(name, runs)])
            self._endless_paths.setdefault(name, set()).add(path)

    def record_polling(self, sources: Iterable[tuple[str, str]]) -> None:
        """If an endless source requests the same path on a second page, it is endless for any path."""
        for name, path in sources:
            if path in self._endless_paths.get(name, ()):
                self._endless_paths[name].add(_ANY_PATH)

    def endless_sources(self) -> dict[str, int]:
        """Returns, for each task source that never ends, how many of its runs are worth waiting for.

        A source that makes requests is at first listed together with its path, as "name path". The reason is that
        the same code may poll another path for real content on another page.
        """
        sources = {}
        for name, paths in self._endless_paths.items():
            if name in self._useful_runs:
                key = name if _ANY_PATH in paths or len(paths) > 1 else f"{name} {min(paths)}"
                sources[key] = self._useful_runs[name]
        return sources
