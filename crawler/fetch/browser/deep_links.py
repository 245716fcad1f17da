"""Decides whether a page that answered 404 is a route, by comparing it with a URL that cannot exist."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from urllib.parse import urljoin

from cachetools import TTLCache

from crawler.errors import FetchError, Refused
from crawler.fetch import not_found, statuses
from crawler.fetch.browser.evidence import LIFETIME_SECONDS, MAX_KEYS
from crawler.fetch.browser.readiness_stats import endpoint_of
from crawler.fetch.not_found import DrawnPage

_MADE_UP_NAME = "snapshot-crawler-probe"


@dataclass
class Probe:
    """One load of a made-up URL. Its result serves all the pages in the same folder, and in folders like it."""

    url: str
    page: DrawnPage | None = None
    is_done: bool = False
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def run(self, load: Callable[[str], Awaitable[object]]) -> None:
        """`load` must pass the page to `DeepLinkChecker.check`. Raises FetchError if it is worth trying again."""
        async with self._lock:
            if self.is_done:
                return
            try:
                await load(self.url)
            except (Refused, ProbeNeeded):
                # robots.txt or the scope forbids the URL, or it redirects to another deep link.
                pass
            except FetchError as error:
                if error.retryable:
                    raise
            self.is_done = True


class ProbeNeeded(Exception):
    """The probe needs a tab, and there may be only one. So the visit ends, and is repeated after the probe."""

    def __init__(self, probe: Probe) -> None:
        super().__init__(probe.url)
        self.probe = probe


class DeepLinkChecker:
    """Is shared by all visits, and keeps their probes."""

    def __init__(self) -> None:
        self._probes: TTLCache[str, Probe] = TTLCache(MAX_KEYS, LIFETIME_SECONDS)

    def check(self, page: DrawnPage) -> None:
        """Returns if the page is a route. Raises FetchError if it is a real 404, or else ProbeNeeded."""
        url = _made_up_url_beside(page.response.url)
        probe = self._probes.setdefault(endpoint_of(url), Probe(url))
        if page.response.url == url:
            probe.page = page
        elif not not_found.is_plainly_missing(page):
            if not probe.is_done:
                raise ProbeNeeded(probe)
            if not_found.is_route(page, probe.page):
                return
        raise statuses.status_error(page.response.status, page.response.headers)


def check_without_probe(page: DrawnPage) -> None:
    """Like `DeepLinkChecker.check`, for a caller that has only one page to load."""
    if not not_found.is_route(page, None):
        raise statuses.status_error(page.response.status, page.response.headers)


def _made_up_url_beside(url: str) -> str:
    """In the same folder, the URL shows what is drawn for a missing product, and not only for a wrong path."""
    path = url.partition("?")[0]
    return urljoin(path, f"../{_MADE_UP_NAME}/" if path.endswith("/") else _MADE_UP_NAME)
