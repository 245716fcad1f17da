"""robots.txt, by RFC 9309."""

import asyncio
import math
import re
import time
from dataclasses import dataclass

from cachetools import LRUCache
from protego import Protego

from crawler import urls
from crawler.errors import FetchError, Refused
from crawler.fetch.http.client import HttpClient
from crawler.urls import reasons

# Protego is given the file with every agent renamed, to this name if the group is ours.
_OUR_GROUP = "us"
_AGENT_LINE = re.compile(r"(?i)^\s*user[- ]?agent\s*:\s*(\*(?![^\s#])|[\w-]*).*", re.ASCII)
_MAX_BYTES = 512 * 1024
_CACHE_SECONDS = 24 * 3600
_RETRY_SECONDS = 0.5
_RETRY_SECONDS_WITH_OLD_FILE = 60
_MAX_CACHED_FILES = 2000


class RobotsFile:
    def __init__(self, body: bytes, agent: str) -> None:
        # Protego matches parts of names, so it would apply a group for "crawler" to us. The RFC needs the whole name.
        def rename_agent(line: re.Match[str]) -> str:
            if line[1].lower() == agent.lower():
                return f"User-agent: {_OUR_GROUP}"
            return "User-agent: *" if line[1] == "*" else "User-agent: other"

        lines = body.decode("utf-8-sig", "replace").splitlines()
        self._rules = Protego.parse("\n".join(_AGENT_LINE.sub(rename_agent, line) for line in lines))
        delay = self._rules.crawl_delay(_OUR_GROUP) or 0
        self.delay = delay if math.isfinite(delay) else 0
        self.sitemaps: list[str] = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(urls.without_fragment(url), _OUR_GROUP)


@dataclass
class _Entry:
    expires_at: float
    file: RobotsFile | None
    error: FetchError | None = None


class Robots:
    """Fetches and caches the robots.txt of each origin."""

    def __init__(self, client: HttpClient, agent: str) -> None:
        self._client = client
        self._agent = agent
        self._entries: LRUCache[str, _Entry] = LRUCache(_MAX_CACHED_FILES)
        self._fetching: dict[str, asyncio.Future[_Entry]] = {}

    async def of(self, url: str) -> RobotsFile:
        """Return the robots.txt for a URL. While it is unreachable, the RFC forbids all pages, so this raises."""
        origin = urls.origin(url)
        entry = self._entries.get(origin)
        if entry is None or entry.expires_at < time.monotonic():
            if origin not in self._fetching:
                self._fetching[origin] = asyncio.ensure_future(self._fetch(origin, entry.file if entry else None))
            entry = await asyncio.shield(self._fetching[origin])
            self._fetching.pop(origin, None)
            self._entries[origin] = entry
        if entry.file is None:
            retryable = entry.error is not None and entry.error.retryable
            raise FetchError(f"{reasons.ROBOTS_UNREACHABLE}: {entry.error}", retryable=retryable, unreachable=True)
        return entry.file

    async def _fetch(self, origin: str, old_file: RobotsFile | None) -> _Entry:
        body = b""
        try:
            answer = await self._client.get(f"{origin}/robots.txt", lambda _: _MAX_BYTES)
            if answer.response.status >= 500:
                raise FetchError(f"HTTP {answer.response.status}", retryable=True)
            if answer.response.status < 300 and answer.response.body:
                body = answer.response.body
                if answer.is_truncated:
                    # Drop the last line, because half a rule would mean something else.
                    body = body[:_MAX_BYTES].rpartition(b"\n")[0]
        except Refused:
            pass
        except FetchError as error:
            # The RFC treats endless redirects like a missing file, which allows everything.
            if "redirects" not in str(error):
                return _Entry(
                    time.monotonic() + (_RETRY_SECONDS_WITH_OLD_FILE if old_file else _RETRY_SECONDS), old_file, error
                )
        return _Entry(time.monotonic() + _CACHE_SECONDS, RobotsFile(body, self._agent))

    def close(self) -> None:
        for fetching in self._fetching.values():
            fetching.cancel()
