"""Finds the files that `ExtraAssets` downloads for a page. It needs the tree, so it runs in a worker process."""

from collections.abc import Iterator
from typing import NamedTuple

from crawler import tree, urls
from crawler.config import Config
from crawler.fetch.http.other_screens import OtherScreenImages
from crawler.model import Capture, Fetched, Response
from crawler.rules.field_files import file_urls


class NamedFiles(NamedTuple):
    """The URLs of a page's images for other screens, and of its video and audio."""

    images: list[str]
    media: list[str]


class FileFinder:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._other_screens = OtherScreenImages()

    def for_snapshot(self, captures: tuple[Capture, ...], sheets: list[Response], loaded: set[str]) -> NamedFiles:
        images = (url for capture in captures for url in self._other_screens.urls_in(capture.root, sheets, loaded))
        media = (url for capture in captures for url in _media_sources(capture.root))
        return NamedFiles(list(dict.fromkeys(map(urls.without_fragment, images))), list(dict.fromkeys(media)))

    def for_fields(self, fetched: Fetched, detail_of: tuple[str, ...]) -> list[str]:
        return file_urls(self._config, fetched, detail_of)


def _media_sources(root: tree.Element) -> Iterator[str]:
    """Yield the URL that each video and audio element plays."""
    for element in root.iter("video", "audio"):
        document = tree.document_of(element)
        reference = tree.media_source(element)
        if reference and (url := urls.resolve(reference, document.get("_base"), document.get("_charset", "utf-8"))):
            yield urls.without_fragment(url)
