"""A cache of static assets that the pages of one run share."""

from cachetools import LRUCache

from crawler.model import Response

_MAX_BYTES = 48_000_000
_MAX_CONFIRMED = 20_000
# An estimate of what an entry takes besides its body, so that empty bodies cannot pile up.
_ENTRY_OVERHEAD_BYTES = 2000


class AssetCache:
    """Keeps recently used assets by URL, so that each is downloaded, or read from the browser, only once."""

    def __init__(self, max_bytes: int = _MAX_BYTES) -> None:
        self._responses: LRUCache[str, Response] = LRUCache(max_bytes, getsizeof=_size)
        # A set of (URL, digest) pairs, filled by `confirm`. Test it with `in`.
        self.confirmed: LRUCache[tuple[str, str | None], bool] = LRUCache(_MAX_CONFIRMED)

    def get(self, url: str) -> Response | None:
        return self._responses.get(url)

    def put(self, response: Response) -> None:
        """Replace the entry for the response's URL. A response larger than the whole cache is not kept."""
        self._responses.pop(response.url, None)
        if _size(response) <= self._responses.maxsize:
            self._responses[response.url] = response

    def confirm(self, response: Response) -> None:
        """Record that the server has said, during this run, that an earlier crawl's response is still valid."""
        self.confirmed[response.url, response.digest] = True


def _size(response: Response) -> int:
    return len(response.body or b"") + _ENTRY_OVERHEAD_BYTES
