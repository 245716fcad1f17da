"""robots.txt, by RFC 9309."""

import asyncio
import math
import re
import time
from collections import OrderedDict
from dataclasses import dataclass

from protego import Protego

from crawler import urls
from crawler.errors import FetchError, Refused
from crawler.fetch.http.client import HttpClient
from crawler.urls import reasons

_US = "us"
_AGENT_LINE = re.compile(r"(?i)^\s*user[- ]?agent\s*:\s*(\*(?![^\s#])|[\w-]*).*", re.ASCII)
_PARSED_BYTES = 512 * 1024
_FRESH = 24 * 3600
_FRESH_FAULT = 0.5
_MOST_KEPT = 2000


class RobotsFile:
    def __init__(self, body: bytes, agent: str) -> None:
        # Protego would take a group for "crawler" as ours; the RFC wants the whole name.
        def whose(line: re.Match[str]) -> str:
            return f"User-agent: {_US if line[1].lower() == agent.lower() else '*' if line[1] == '*' else 'other'}"

        lines = body.decode("utf-8-sig", "replace").splitlines()
        self._rules = Protego.parse("\n".join(_AGENT_LINE.sub(whose, line) for line in lines))
        delay = self._rules.crawl_delay(_US) or 0
        self.delay = delay if math.isfinite(delay) else 0
        self.sitemaps: list[str] = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(urls.without_fragment(url), _US)


@dataclass
class _Entry:
    until: float
    file: RobotsFile | None
    fault: FetchError | None = None


class Robots:
    def __init__(self, client: HttpClient, agent: str) -> None:
        self._client = client
        self._agent = agent
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._fetching: dict[str, asyncio.Future[_Entry]] = {}

    async def of(self, url: str) -> RobotsFile:
        """Raises FetchError while the file is unreachable, which forbids everything."""
        origin = urls.origin(url)
        entry = self._entries.get(origin)
        if entry is None or entry.until < time.monotonic():
            if origin not in self._fetching:
                self._fetching[origin] = asyncio.ensure_future(self._fetch(origin, entry.file if entry else None))
            entry = await asyncio.shield(self._fetching[origin])
            self._fetching.pop(origin, None)
        self._entries[origin] = entry
        self._entries.move_to_end(origin)
        if len(self._entries) > _MOST_KEPT:
            self._entries.popitem(last=False)
        if entry.file is None:
            retryable = entry.fault is not None and entry.fault.retryable
            raise FetchError(f"{reasons.ROBOTS_UNREACHABLE}: {entry.fault}", retryable=retryable, unreachable=True)
        return entry.file

    async def _fetch(self, origin: str, known: RobotsFile | None) -> _Entry:
        body = b""
        try:
            answer = await self._client.get(f"{origin}/robots.txt", lambda _: _PARSED_BYTES)
            if answer.response.status >= 500:
                raise FetchError(f"HTTP {answer.response.status}", retryable=True)
            if answer.response.status < 300 and answer.response.body:
                body = answer.response.body
                body = body[:_PARSED_BYTES].rpartition(b"\n")[0] if answer.is_cut else body
        except Refused:
            pass
        except FetchError as fault:
            # The RFC counts endless redirects as no file at all.
            if "redirects" not in str(fault):
                return _Entry(time.monotonic() + (60 if known else _FRESH_FAULT), known, fault)
        return _Entry(time.monotonic() + _FRESH, RobotsFile(body, self._agent))

    def close(self) -> None:
        for fetching in self._fetching.values():
            fetching.cancel()
