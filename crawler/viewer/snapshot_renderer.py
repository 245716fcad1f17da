"""Renders a snapshot whose links and media point to the viewer."""

from crawler import urls
from crawler.archive.reader import ArchiveReader
from crawler.archive.saved_urls import SavedUrls
from crawler.frontier.scope import Scope
from crawler.model import Response
from crawler.offline.assets import Assets
from crawler.offline.document_context import Attributes
from crawler.offline.page_writer import OfflineWriter
from crawler.viewer.templating import url_for

_UNSAVED_STYLE = "text-decoration:underline dotted #d92d20!important;text-underline-offset:.2em;cursor:help!important"


class _ViewerAssets(Assets):
    """Video and audio are too large to embed, so they come from the viewer."""

    def playable(self, response: Response) -> str | None:
        return url_for("/media", blob=response.digest) if response.body_file else None


class _UnlimitedScope(Scope):
    """A scope that covers every web URL, so that no link in a snapshot leads straight to the live site."""

    def covers(self, url: str) -> bool:
        return urls.is_web(url)


class SnapshotRenderer(OfflineWriter):
    """Writes no file. `origin` is the viewer's own, and `crawl` is the one that links ask for."""

    def __init__(self, archive: ArchiveReader, origin: str, crawl: int | None, script: str) -> None:
        super().__init__(archive.root, archive.config, _UnlimitedScope(archive.config, set()), None, single_file=True)
        self._assets = _ViewerAssets(archive.root, None, inline=True)
        self._script = script
        self._origin = origin
        self._crawl = crawl
        self._saved = SavedUrls(archive)
        self._unsaved_addresses: set[str] = set()

    def _address(self, url: str) -> str:
        # The frames of a frameset are `data:` documents, in which a relative address leads nowhere.
        address = self._origin + url_for("/page", url=url, crawl=self._crawl)
        if url not in self._saved:
            self._unsaved_addresses.add(address)
        return address

    def _link_attributes(self, attributes: Attributes) -> Attributes:
        """A link to another page replaces the whole screen, so that the banner describes that page."""
        address = urls.without_fragment(attributes["href"])
        if not address:
            return {"target": "_self"}
        if address not in self._unsaved_addresses:
            return {"target": "_top"}
        style = f"{attributes.get('style', '')};{_UNSAVED_STYLE}"
        return {"target": "_top", "title": "Not in the archive", "style": style, "data-unsaved": ""}
