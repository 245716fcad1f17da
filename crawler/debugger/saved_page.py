"""The debugger's page when it comes from an archive."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from crawler import tree, urls
from crawler.archive.layout import TEMPORARY_FOLDER
from crawler.archive.reader import ArchiveReader
from crawler.errors import ArchiveError
from crawler.fetch.browser.tab import Event, Tab
from crawler.frontier.scope import Scope
from crawler.model import Capture, Fetched
from crawler.offline.page_writer import OfflineWriter
from crawler.tree import Element

_NUMBER_ATTRIBUTE = "data-snapshot-node"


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
