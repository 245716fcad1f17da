"""robots.txt, by RFC 9309."""

import asyncio
import codecs
import math
import re
import string
import time
from dataclasses import dataclass
from urllib.parse import quote

from cachetools import LRUCache
from protego import Protego

from crawler import urls
from crawler.errors import FetchError, Refused
from crawler.fetch import statuses
from crawler.fetch.http.client import Downloader
from crawler.urls import reasons

# Protego is given the file with every agent renamed, to this name if the group is ours.
_OUR_GROUP = "us"
_AGENT_LINE = re.compile(r"(?i)^\s*user[- ]?agent\s*:\s*(\*(?![^\s#])|[\w-]*).*", re.ASCII)
_HIGH_ESCAPE = re.compile(r"%[89A-Fa-f][0-9A-Fa-f]")
_OPAQUE_DIGITS = str.maketrans("0123456789ABCDEF", "GHIJKLMNOPQRSTUV")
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

        raw_lines = body.removeprefix(codecs.BOM_UTF8).splitlines()
        lines = (_comparable_line(line.decode(errors="surrogateescape")) for line in raw_lines)
        self._rules = Protego.parse("\n".join(_AGENT_LINE.sub(rename_agent, line) for line in lines))
        delay = self._rules.crawl_delay(_OUR_GROUP) or 0
        self.delay = delay if math.isfinite(delay) else 0
        self.sitemaps: list[str] = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(_with_opaque_octets(urls.without_fragment(url)), _OUR_GROUP)


def _comparable_line(line: str) -> str:
    """Write the octets above 127 as escapes, and make them opaque unless the line names a sitemap."""
    trimmed = ":".join(part.strip() for part in line.partition("#")[0].split(":", 1))
    escaped = quote(trimmed, safe=string.printable, errors="surrogateescape")
    return escaped if escaped.lower().startswith("site") else _with_opaque_octets(escaped)


def _with_opaque_octets(text: str) -> str:
    """Replace the digits of each escape above 127 with letters that are not digits, so that Protego leaves it alone.

    The RFC compares octets. Protego decodes escapes as UTF-8, so it would take all GBK characters for the same one.
    """
    return _HIGH_ESCAPE.sub(lambda escape: escape[0].upper().translate(_OPAQUE_DIGITS), text)


@dataclass
class _Entry:
    expires_at: float
    file: RobotsFile | None
    error: FetchError | None = None


class Robots:
    """Fetches and caches the robots.txt of each origin."""

    def __init__(self, downloader: Downloader, agent: str) -> None:
        self._downloader = downloader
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
            assert entry.error is not None
            raise FetchError(
                f"{reasons.ROBOTS_UNREACHABLE}: {entry.error}",
                retryable=entry.error.retryable,
                retry_after=entry.error.retry_after,
                unreachable=True,
            )
        return entry.file

    async def _fetch(self, origin: str, old_file: RobotsFile | None) -> _Entry:
        body = b""
        try:
            answer = await self._downloader.get(f"{origin}/robots.txt", lambda _: _MAX_BYTES)
            status = answer.response.status
            # A 429 says nothing about the file, and a server that sends it wants fewer requests, not all of them.
            if status >= 500 or status == 429:
                retry_after = statuses.status_error(status, answer.response.headers).retry_after
                raise FetchError(f"HTTP {status}", retryable=True, retry_after=retry_after)
            if status < 300 and answer.response.body:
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
