"""The order of hits of the latest searches, so that paging stays stable while a crawl adds to the index."""

import secrets
import threading

from cachetools import LRUCache

from crawler.search.index import Index
from crawler.search.results import Ranked

_MAX_SEARCHES = 20


class OpenSearches:
    def __init__(self) -> None:
        self._ranked: LRUCache[tuple[str, str], Ranked] = LRUCache(_MAX_SEARCHES)
        self._lock = threading.Lock()

    def resume(self, search_id: str, query: str, index: Index) -> tuple[str, Ranked]:
        """Return the search that has this id, or else start one. The pager's links carry the id."""
        with self._lock:
            ranked = self._ranked.get((search_id, query))
        if ranked is None:
            search_id, ranked = secrets.token_hex(4), index.rank(query)
            with self._lock:
                self._ranked[search_id, query] = ranked
        return search_id, ranked
