"""`render: auto`: for each kind of page, the cheapest way that gives what a full load gives.

A short cut earns its use on the first pages of a kind. From then on its pages are held until a
spot check has passed, and done again if one fails.
"""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from crawler import rules, tree
from crawler.config import Config
from crawler.errors import FetchError, Refused, RetryWithoutPenalty
from crawler.fetch import FetchRequest
from crawler.fetch.browser.routes import NoApplication
from crawler.model import Fetched
from crawler.rules import PageView
from crawler.urls.patterns import UrlPattern

Fetch = Callable[[FetchRequest], Awaitable[Fetched]]
_TRIALS = 3
_PAGES_PER_CHECK = 20
_IDLE_BEFORE_A_CHECK = 0.15
_HOLDERS = ("div", "section", "main", "ul", "ol", "p", "tbody", "span", "h1")


def kind_of(url: str) -> str:
    """`/product/12?tab=2` is of the kind `/product/*?tab`."""
    return str(UrlPattern.of(url).without_values().with_first_folder())


@dataclass
class _Batch:
    requests: list[tuple[FetchRequest, Fetched]] = field(default_factory=list)
    check: "asyncio.Task[bool] | None" = None


@dataclass
class _Kind:
    """`matches` holds the short cuts that are still in the running, cheapest first."""

    matches: dict[str, int] = field(default_factory=lambda: {"http": 0, "route": 0})
    proven_parts: set[str] = field(default_factory=set)
    batch: _Batch = field(default_factory=_Batch)
    on_trial: int = 0
    under_way: int = 0
    used: Counter[str] = field(default_factory=Counter)

    @property
    def way(self) -> str | None:
        cheapest = next(iter(self.matches), None)
        return cheapest if cheapest and self.matches[cheapest] >= _TRIALS else None

    def __str__(self) -> str:
        return ", ".join(f"{count:,} by {way}" for way, count in self.used.most_common())


class AutoFetcher:
    def __init__(self, config: Config, full: Fetch, http: Fetch, route: Fetch) -> None:
        self._config = config
        self._full = full
        self._ways = {"http": http, "route": route}
        self._kinds: dict[str, _Kind] = defaultdict(_Kind)

    async def fetch(self, request: FetchRequest) -> Fetched:
        config, applying = self._config, self._config.rules_for(request.url)
        is_staged = (
            config.actions or config.discover or config.snapshot.screenshot or any(rule.actions for rule in applying)
        )
        if request.skip_actions or is_staged:
            return await self._full(request)
        kind = self._kinds[kind_of(request.url)]
        way = kind.way
        fetched = await (self._by_short_cut(kind, way, request) if way else self._trial(kind, request))
        kind.used[fetched.via] += 1
        return fetched

    async def _try(self, way: str, request: FetchRequest) -> Fetched | None:
        """None where a short cut says nothing about the page: an error is for the full load to confirm."""
        try:
            return await self._ways[way](request)
        except (NoApplication, FetchError) as error:
            if isinstance(error, FetchError) and (error.is_host_error or error.status in (404, 410)):
                raise
            return None

    async def _trial(self, kind: _Kind, request: FetchRequest) -> Fetched:
        ways = [way for way, count in kind.matches.items() if count + kind.on_trial < _TRIALS]
        kind.on_trial += bool(ways)
        try:
            tried = {way: await self._try(way, request) for way in ways}
            full = await self._full(request)
        finally:
            kind.on_trial -= bool(ways)
        for way, fetched in tried.items():
            if fetched and self._agree(kind, way, fetched, full) and way in kind.matches:
                kind.matches[way] += 1
        return full

    def _agree(self, kind: _Kind, way: str, fetched: Fetched, full: Fetched) -> bool:
        if self._meaning(fetched) != self._meaning(full):
            kind.matches.pop(way, None)
            return False
        kind.proven_parts |= _active_parts(fetched) if way == "http" else set()
        return True

    def _meaning(self, fetched: Fetched) -> object:
        reading = rules.read(self._config, fetched)
        shown = [(tree.text_of(one.root), sum(1 for _ in one.root.iter("img", "canvas"))) for one in fetched.captures]
        return (
            fetched.final_url,
            fetched.title,
            shown or fetched.document.digest,
            {link.target for link in reading.links},
            reading.records,
        )

    async def _by_short_cut(self, kind: _Kind, way: str, request: FetchRequest) -> Fetched:
        kind.under_way += 1
        try:
            fetched = await self._try(way, request)
            if fetched is None:
                return await self._full(request)
            is_lacking = any(rules.missing_required(page) for page in PageView.of(self._config, fetched))
            if is_lacking or (way == "http" and not _active_parts(fetched) <= kind.proven_parts):
                self._agree(kind, way, fetched, full := await self._full(request))
                if is_lacking:
                    kind.matches.pop(way, None)
                return full
        finally:
            kind.under_way -= 1
        request.release_host_slot()
        batch = kind.batch
        batch.requests.append((request, fetched))
        batch.check = batch.check or asyncio.create_task(self._check(kind, way, batch))
        if await asyncio.shield(batch.check) and way in kind.matches:
            return fetched
        raise RetryWithoutPenalty("its short cut proved wrong")

    async def _check(self, kind: _Kind, way: str, batch: _Batch) -> bool:
        idle = 0.0
        while len(batch.requests) < _PAGES_PER_CHECK and idle < _IDLE_BEFORE_A_CHECK + self._config.politeness.delay:
            await asyncio.sleep(0.03)
            idle = 0 if kind.under_way else idle + 0.03
        kind.batch = _Batch()
        # The last, which has had the most time to go stale.
        request, fetched = batch.requests[-1]
        try:
            async with request.host_slot():
                return way in kind.matches and self._agree(kind, way, fetched, await self._full(request))
        except (FetchError, Refused):
            kind.matches.pop(way, None)
            return False

    def choices(self) -> list[str]:
        busiest = sorted(self._kinds.items(), key=lambda item: -item[1].used.total())
        return [
            f"render: auto chose {kind.way or 'browser'} for {name} ({kind})" for name, kind in busiest[:8] if kind.used
        ]

    def close(self) -> None:
        for kind in self._kinds.values():
            if kind.batch.check:
                kind.batch.check.cancel()


def _active_parts(fetched: Fetched) -> set[str]:
    """A page's scripts, and the empty places that one might fill. New ones call for a full load."""
    parts = set()
    for element in (element for capture in fetched.captures for element in capture.root.iter("script", *_HOLDERS)):
        if element.tag == "script":
            is_code = "json" not in element.get("type", "")
            parts.add(element.get("src") or (str(hash(re.sub(r"\d+", "", element.text or ""))) if is_code else "data"))
        elif not len(element) and not (element.text or "").strip():
            parts.add(
                re.sub(
                    r"\d+", "", f"{element.tag!s} {element.get('class')} {element.tag != 'span' and element.get('id')}"
                )
            )
    return parts
