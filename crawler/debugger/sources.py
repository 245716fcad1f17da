"""Where the debugger's page comes from: the live site, or an archive."""

import copy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from crawler import tree, urls
from crawler.archive.catalogue import visits
from crawler.archive.layout import SCRATCH
from crawler.archive.reader import Archive
from crawler.config import Config
from crawler.errors import ArchiveError
from crawler.fetch import FetchRequest
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.readiness import StuckOnOtherHost
from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.tab import Event, Tab
from crawler.fetch.browser.traffic import AssetCache
from crawler.fetch.browser.visit import Visit
from crawler.frontier.scope import Scope
from crawler.model import Capture, Fetched
from crawler.offline.page_writer import OfflineWriter
from crawler.tree import SHADOW, Element

_NUMBER = "data-snapshot-node"


async def _open_gate(url: str) -> None:
    """A person may look at any page. The report says if a crawl would not."""


class LivePage:
    """Each page is prepared by the same Visit as in a crawl, also when the person clicks their way to it."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._habits = ReadinessStats()
        self._memo = AssetCache()
        self._visit: Visit | None = None
        self._paused: Event | None = None
        self._entry: str | None = None
        self._edits = 0
        self.fetched: Fetched | None = None

    async def open(self, url: str, config: Config) -> None:
        tab, paused, self._paused = self._tab, self._paused, None
        tab.config = config
        self._visit, self._entry = Visit(tab, FetchRequest(url, _open_gate), self._habits, self._memo), None
        try:
            self.fetched = await self._visit.run(paused)
        except StuckOnOtherHost:
            await self.open(url, config)
        finally:
            self._hold_navigations(tab.listeners["Fetch.requestPaused"])

    def _hold_navigations(self, usual: Callable[[Event], None]) -> None:
        def hold(event: Event) -> None:
            if event["resourceType"] == "Document" and event["frameId"] == self._tab.frame_id:
                self._paused = event
            else:
                usual(event)

        self._tab.listeners["Fetch.requestPaused"] = hold

    def next_url(self) -> str | None:
        """Where the person is going, if anywhere."""
        return self._paused and self._paused["request"]["url"] + self._paused["request"].get("urlFragment", "")  # type: ignore[return-value]

    def route_taken(self, state: dict[str, Any]) -> str | None:
        """The URL of a route that the page went to by itself, which a crawl would load afresh."""
        entry, self._entry = self._entry, state["entry"]
        is_elsewhere = (
            self.fetched and urls.split_anchor(state["url"])[0] != urls.split_anchor(self.fetched.final_url)[0]
        )
        return state["url"] if entry not in (None, state["entry"]) and is_elsewhere else None

    async def refresh(self, edits: int | None = None) -> bool:
        """Capture again if the page has changed."""
        if edits == self._edits or not (self.fetched and self.fetched.captures and self._visit):
            return False
        self._edits, capture = edits or 0, await Capturer(self._tab).capture()
        is_new = capture.xml != self.fetched.captures[-1].xml
        responses = tuple(self._visit.traffic.responses)
        self.fetched = replace(self.fetched, captures=(*self.fetched.captures[:-1], capture), responses=responses)
        return is_new

    def locate(self, element: Element) -> Any:
        """The steps from the top: a child's index, "shadow" or "frame"."""
        steps: list[int | str] = []
        while (parent := element.getparent()) is not None:
            earlier = sum(not tree.is_document(one) for one in element.itersiblings("*", preceding=True))
            steps.append("shadow" if element.tag == SHADOW else "frame" if tree.is_document(element) else earlier)
            element = parent
        return steps[::-1]

    def find(self, address: Any) -> Element | None:
        element = self.fetched.captures[-1].root if self.fetched and self.fetched.captures else None
        for step in address:
            children = [] if element is None else list(element.iterchildren("*"))
            index = {"shadow": len(children) - 1, "frame": 0}.get(step, step)
            element = children[index] if 0 <= index < len(children) else None
        return element


class SavedPage:
    """Values come from the stored capture. The window shows a snapshot whose elements carry their numbers."""

    def __init__(self, tab: Tab, archive: Archive, scope: Scope, folder: Path) -> None:
        self._tab = tab
        self._archive = archive
        self._folder = folder
        self._copy = OfflineWriter(folder, archive.config, scope, None)
        self._urls = {
            self._copy.path_of(visit.url): visit.url for visit in archive.visits(visits.c.final_id.is_not(None))
        }
        self._elements: list[Element] = []
        self._numbers: dict[Element, int] = {}
        self._shown = ""
        self.fetched: Fetched | None = None
        (folder / SCRATCH).mkdir()
        tab.listeners["Fetch.requestPaused"] = self._only_from_disk

    def _only_from_disk(self, event: Event) -> None:
        is_local = event["request"]["url"].startswith(self._folder.as_uri())
        verb, options = ("continueRequest", {}) if is_local else ("failRequest", {"errorReason": "Aborted"})
        self._tab.spawn(self._tab.send(f"Fetch.{verb}", requestId=event["requestId"], **options))

    async def open(self, url: str, config: Config) -> None:
        visit = (url_id := self._archive.id_of(url)) and self._archive.visit(url_id)
        if not visit or not visit.final_id:
            raise ArchiveError(f"{url} is not saved in {self._archive.root}; `crawler explain` says why")
        self.fetched = fetched = self._archive.fetched(visit.final_id)
        if fetched.captures:
            self._elements = list(fetched.captures[-1].root.iter("*"))
            self._numbers = {element: number for number, element in enumerate(self._elements)}
            numbered = copy.deepcopy(self._elements[0])
            for number, element in enumerate(numbered.iter("*")):
                element.set(_NUMBER, str(number))
            fetched = replace(fetched, captures=(Capture(tree.serialise(numbered)),))
        self._shown = (self._folder / self._copy.write(fetched).snapshot).as_uri()
        await self._tab.page.goto(self._shown)

    def next_url(self) -> str | None:
        here = urls.without_fragment(self._tab.page.url)
        return self._urls.get(here.removeprefix(f"{self._folder.as_uri()}/")) if here != self._shown else None

    def route_taken(self, state: dict[str, Any]) -> str | None:
        return None

    async def refresh(self, edits: int | None = None) -> bool:
        return False

    def locate(self, element: Element) -> Any:
        return self._numbers.get(element)

    def find(self, address: Any) -> Element | None:
        return self._elements[address] if isinstance(address, int) and address < len(self._elements) else None
