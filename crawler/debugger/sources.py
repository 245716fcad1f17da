"""The two sources of the debugger's page: the live site and an archive. Both classes have the same methods."""

import copy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from crawler import tree, urls
from crawler.archive.layout import TEMPORARY_FOLDER
from crawler.archive.reader import ArchiveReader
from crawler.config import Config
from crawler.config.schema import Limits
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
from crawler.tree import SHADOW, Element

_NUMBER_ATTRIBUTE = "data-snapshot-node"


async def _allow_any_url(url: str) -> None:
    """The user may open any page. The debugger's report says whether a crawl would fetch it."""


class LivePage:
    """A page on the live site. It is loaded by a Visit as in a crawl, even when the user reaches it by a click."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._stats = ReadinessStats()
        self._asset_cache = AssetCache()
        self._limits = Limits()
        self._visit: Visit | None = None
        # The intercepted request of a navigation that the user has started. The next Visit continues it.
        self._paused_navigation: Event | None = None
        self._history_key: str | None = None
        self._edits = 0
        self.fetched: Fetched | None = None

    async def open(self, url: str, config: Config) -> None:
        started_navigation = self._paused_navigation
        self._paused_navigation = None
        self._history_key = None
        # The user may have edited the config since the tab was opened.
        self._tab.script_timeout = config.browser.timeout
        self._limits = config.limits
        self._visit = Visit(self._tab, FetchRequest(url, _allow_any_url), config, self._stats, self._asset_cache)
        try:
            self.fetched = await self._visit.run(started_navigation)
        except StuckOnOtherHost:
            await self.open(url, config)
        finally:
            self._pause_navigations(self._tab.listeners["Fetch.requestPaused"])

    def _pause_navigations(self, handle_other_request: Callable[[Event], None]) -> None:
        def on_intercepted(event: Event) -> None:
            if event["resourceType"] == "Document" and event["frameId"] == self._tab.frame_id:
                self._paused_navigation = event
            else:
                handle_other_request(event)

        self._tab.listeners["Fetch.requestPaused"] = on_intercepted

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
        if edits == self._edits or not (self.fetched and self.fetched.captures and self._visit):
            return False
        self._edits = edits or 0
        capture = await Capturer(self._tab).capture(self._limits)
        has_changed = capture.xml != self.fetched.captures[-1].xml
        captures = (*self.fetched.captures[:-1], capture)
        self.fetched = replace(self.fetched, captures=captures, responses=self._visit.responses)
        return has_changed

    def locate(self, element: Element) -> Any:
        """Returns the element's address: the steps from the root, each a child's index, "shadow" or "frame"."""
        steps: list[int | str] = []
        while (parent := element.getparent()) is not None:
            if element.tag == SHADOW:
                steps.append("shadow")
            elif tree.is_document(element):
                steps.append("frame")
            else:
                siblings = element.itersiblings("*", preceding=True)
                steps.append(sum(not tree.is_document(sibling) for sibling in siblings))
            element = parent
        return steps[::-1]

    def find(self, address: Any) -> Element | None:
        """Returns the element that has this address. It is the reverse of `locate`."""
        if not self.fetched or not self.fetched.captures:
            return None
        element = self.fetched.captures[-1].root
        for step in address:
            children = list(element.iterchildren("*"))
            # In a capture, a shadow root is its host's last child, and a frame's document is the first child.
            index = {"shadow": len(children) - 1, "frame": 0}.get(step, step)
            if not 0 <= index < len(children):
                return None
            element = children[index]
        return element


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
        (folder / TEMPORARY_FOLDER).mkdir()
        tab.listeners["Fetch.requestPaused"] = self._allow_only_local_files

    def _allow_only_local_files(self, event: Event) -> None:
        if event["request"]["url"].startswith(self._folder.as_uri()):
            command = self._tab.send("Fetch.continueRequest", requestId=event["requestId"])
        else:
            command = self._tab.send("Fetch.failRequest", requestId=event["requestId"], errorReason="Aborted")
        self._tab.spawn(command)

    async def open(self, url: str, config: Config) -> None:
        visit = self._archive.visit_by_url(url)
        if not visit or not visit.final_id:
            raise ArchiveError(f"{url} is not saved in {self._archive.root}; `crawler explain` says why")
        self.fetched = fetched = self._archive.fetched(visit.final_id)
        if fetched.captures:
            self._elements = list(fetched.captures[-1].root.iter("*"))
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

    def route_taken(self, state: dict[str, Any]) -> str | None:
        return None

    async def refresh(self, edits: int | None = None) -> bool:
        return False

    def locate(self, element: Element) -> Any:
        return self._numbers.get(element)

    def find(self, address: Any) -> Element | None:
        return self._elements[address] if isinstance(address, int) and address < len(self._elements) else None
