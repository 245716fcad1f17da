"""The two sources of the debugger's page: the live site and an archive."""

import asyncio
import copy
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from crawler import tree, urls
from crawler.archive.layout import TEMPORARY_FOLDER
from crawler.archive.reader import ArchiveReader
from crawler.config import Action, Config
from crawler.config.schema import Limits
from crawler.debugger import addresses
from crawler.debugger.stepper import Mode, Stepper
from crawler.errors import ArchiveError
from crawler.fetch import FetchRequest
from crawler.fetch.asset_cache import AssetCache
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.readiness import StuckOnOtherHost
from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.tab import Event, Tab
from crawler.fetch.browser.visit import Visit
from crawler.frontier.scope import Scope
from crawler.model import Capture, Fetched
from crawler.offline.page_writer import OfflineWriter
from crawler.tree import Element

_NUMBER_ATTRIBUTE = "data-snapshot-node"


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


class SavedPage:
    """A page from an archive. Values are read from the stored capture, while the window shows an offline copy.

    Each element of the copy has a number in an attribute. That number is its address in the capture.
    """

    def __init__(self, tab: Tab, archive: ArchiveReader, scope: Scope, folder: Path) -> None:
        self._tab = tab
        self._archive = archive
        self._folder = folder
        self._offline_writer = OfflineWriter(folder, archive.config, scope, None)
        self._urls_by_path = {
            self._offline_writer.path_of(visit.url): visit.url for visit in archive.visits_with_final_id()
        }
        self._elements: list[Element] = []
        self._numbers: dict[Element, int] = {}
        self._shown_file_url = ""
        self.fetched: Fetched | None = None
        self.shown: Capture | None = None
        (folder / TEMPORARY_FOLDER).mkdir()
        tab.listeners["Fetch.requestPaused"] = self._allow_only_local_files

    def _allow_only_local_files(self, event: Event) -> None:
        if event["request"]["url"].startswith(self._folder.as_uri()):
            command = self._tab.send("Fetch.continueRequest", requestId=event["requestId"])
        else:
            command = self._tab.send("Fetch.failRequest", requestId=event["requestId"], errorReason="Aborted")
        self._tab.spawn(command)

    async def open(self, url: str) -> None:
        visit = self._archive.visit_by_url(url)
        if not visit or not visit.final_id:
            raise ArchiveError(f"{url} is not saved in {self._archive.root}; `crawler explain` says why")
        self.fetched = fetched = self._archive.fetched(visit.final_id)
        # The captures of a list's dialogs come after that of the list.
        self.shown = next((capture for capture in fetched.captures[::-1] if not capture.root.get("_detail")), None)
        if self.shown:
            self._elements = list(self.shown.root.iter("*"))
            self._numbers = {element: number for number, element in enumerate(self._elements)}
            numbered = copy.deepcopy(self._elements[0])
            for number, element in enumerate(numbered.iter("*")):
                element.set(_NUMBER_ATTRIBUTE, str(number))
            fetched = replace(fetched, captures=(Capture(tree.serialise(numbered)),))
        self._shown_file_url = (self._folder / self._offline_writer.write(fetched).snapshot).as_uri()
        await self._tab.page.goto(self._shown_file_url)

    def next_url(self) -> str | None:
        url = urls.without_fragment(self._tab.page.url)
        if url == self._shown_file_url:
            return None
        return self._urls_by_path.get(url.removeprefix(f"{self._folder.as_uri()}/"))

    async def refresh(self, edits: int | None = None) -> bool:
        return False

    def locate(self, element: Element) -> Any:
        return self._numbers.get(element)

    def find(self, address: Any) -> Element | None:
        return self._elements[address] if isinstance(address, int) and address < len(self._elements) else None
