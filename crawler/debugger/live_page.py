"""The debugger's page when it comes from the live site."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from crawler import urls
from crawler.config import Action, Config
from crawler.config.schema import Limits
from crawler.debugger import addresses
from crawler.debugger.stepper import Mode, Stepper
from crawler.fetch import FetchRequest
from crawler.fetch.asset_cache import AssetCache
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.readiness import StuckOnOtherHost
from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.tab import Event, Tab
from crawler.fetch.browser.visit import Visit
from crawler.model import Capture, Fetched
from crawler.tree import Element


class LivePage:
    """A page on the live site. It is loaded by a Visit as in a crawl, even when the user reaches it by a click.

    `fetched` has the captures that records are read from, and `shown` is a capture of what the window shows now.
    """

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._stats = ReadinessStats()
        self._asset_cache = AssetCache()
        self._limits = Limits()
        self._visit: Visit | None = None
        self._visit_task: asyncio.Task[None] | None = None
        self._handle_request: Callable[[Event], None] | None = None
        # The intercepted request of a navigation that the user has started. The next Visit continues it.
        self._paused_navigation: Event | None = None
        self._history_key: str | None = None
        self._edits = 0
        # The captures of earlier states of the page, such as its other tabs, which the visit has made.
        self._states: tuple[Capture, ...] = ()
        self.stepper = Stepper("run")
        self.idle_since = 0.0
        self.fetched: Fetched | None = None
        self.shown: Capture | None = None

    async def open(self, request: FetchRequest, config: Config, mode: Mode) -> None:
        """Start a visit. Returns when it has ended, or has come to its first step."""
        await self.stop()
        self.fetched = self.shown = None
        # The user may have edited the config since the tab was opened.
        self._tab.script_timeout = config.browser.timeout
        self._limits = config.limits
        self.stepper = Stepper(mode)
        self._visit_task = asyncio.create_task(self._run(replace(request, before_step=self._before_step), config))
        first_step = asyncio.create_task(self.stepper.has_begun.wait())
        try:
            await asyncio.wait([self._visit_task, first_step], return_when=asyncio.FIRST_COMPLETED)
        finally:
            first_step.cancel()
        self.raise_visit_error()

    async def _run(self, request: FetchRequest, config: Config) -> None:
        started_navigation, self._paused_navigation = self._paused_navigation, None
        self._visit = Visit(self._tab, request, config, self._stats, self._asset_cache)
        try:
            fetched = await self._visit.run(started_navigation)
            states = fetched.captures
            if len(states) == 1 and not self.stepper.has_repeated:
                states = ()
            await self._take_result(replace(fetched, captures=states), is_file=not fetched.captures)
        except StuckOnOtherHost:
            await self._run(request, config)
        finally:
            self._pause_navigations()

    async def _before_step(self, action: Action, position: str) -> None:
        assert self._visit
        if not self.stepper.pauses_at(action, position):
            return
        fetched = await self._visit.result_so_far()
        await self._take_result(replace(fetched, captures=fetched.captures[:-1]))
        self._pause_navigations()
        await self.stepper.wait_for_user()
        assert self._handle_request
        self._tab.listeners["Fetch.requestPaused"] = self._handle_request

    async def _take_result(self, fetched: Fetched, *, is_file: bool = False) -> None:
        self._states, self._history_key = fetched.captures, None
        self.idle_since = time.monotonic()
        if is_file:
            self.fetched = fetched
        else:
            await self._capture(fetched)

    async def _capture(self, fetched: Fetched) -> None:
        self.shown = await Capturer(self._tab).capture(self._limits)
        self.fetched = replace(fetched, captures=self._states or (self.shown,))

    @property
    def is_visiting(self) -> bool:
        return self._visit_task is not None and not self._visit_task.done()

    @property
    def is_busy(self) -> bool:
        """Whether the crawler, and not the user, is operating the page."""
        return self.is_visiting and not self.stepper.is_paused

    def raise_visit_error(self) -> None:
        """If the visit has failed, raise its error, once."""
        if self._visit_task and self._visit_task.done():
            task, self._visit_task = self._visit_task, None
            task.result()

    async def finish(self) -> None:
        if self._visit_task:
            await asyncio.wait([self._visit_task])
        self.raise_visit_error()

    async def stop(self) -> None:
        if task := self._visit_task:
            self._visit_task = None
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    def _pause_navigations(self) -> None:
        listener = self._tab.listeners.get("Fetch.requestPaused")
        if listener not in (None, self._on_intercepted):
            self._handle_request = listener
            self._tab.listeners["Fetch.requestPaused"] = self._on_intercepted

    def _on_intercepted(self, event: Event) -> None:
        if event["resourceType"] == "Document" and event["frameId"] == self._tab.frame_id:
            self._paused_navigation = event
        elif self._handle_request:
            self._handle_request(event)

    def next_url(self) -> str | None:
        """Returns the URL that the user is navigating to, if there is one."""
        if self._paused_navigation is None:
            return None
        request = self._paused_navigation["request"]
        return str(request["url"] + request.get("urlFragment", ""))

    def route_taken(self, state: dict[str, Any]) -> str | None:
        """Returns the new URL if the page has changed its route without a load. A crawl would load that URL."""
        previous_key = self._history_key
        self._history_key = state["entry"]
        if self.fetched is None or previous_key in (None, self._history_key):
            return None
        url: str = state["url"]
        if urls.split_anchor(url)[0] == urls.split_anchor(self.fetched.final_url)[0]:
            return None
        return url

    async def refresh(self, edits: int | None = None) -> bool:
        """Capture again, unless `edits`, the page's count of DOM changes, is as before. Returns whether it differs."""
        if edits == self._edits or not (self.fetched and self.shown and self._visit):
            return False
        self._edits = edits or 0
        before, response_count = self.shown, len(self.fetched.responses)
        await self._capture(replace(self.fetched, responses=self._visit.responses))
        return before.xml != self.shown.xml or response_count != len(self.fetched.responses)

    def locate(self, element: Element) -> Any:
        return addresses.address_of(element)

    def find(self, address: Any) -> Element | None:
        return addresses.element_at(self.shown.root, address) if self.shown else None
