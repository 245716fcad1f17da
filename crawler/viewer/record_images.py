"""The images that records name, as the archive holds them. Nothing is loaded from the network."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from aiohttp import web

from crawler import urls
from crawler.archive.file_paths import file_path
from crawler.archive.reader import ArchiveReader
from crawler.model import DETAIL_URL, Response, Row
from crawler.rules.loaded_responses import FILE_KINDS, LoadedResponses
from crawler.viewer.request_context import RequestContext
from crawler.viewer.templating import url_for

_EXTENSION = r"\.(?:png|jpe?g|gif|webp|avif|svg|bmp|ico)"
_IMAGE_PATH = re.compile(rf"{_EXTENSION}(?![a-z0-9])", re.IGNORECASE)
# What image servers add to a name for each size: tea-300x300.jpg, tea@2x.png, tea.jpg_400x400.webp, tea.jpg!small.
_SIZE_AND_FORMAT = re.compile(rf"(?:[-_]\d{{2,4}}x\d{{0,4}}|@\dx)?{_EXTENSION}(?:[_!@~.].*)?$", re.IGNORECASE)
_SIZE_PARAMETERS = re.compile(
    r"[whq]=\d+|(?:width|height|quality|size|fit|crop|fm|format|auto|dpr|resize|x-oss-process)=.*|image(?:View|Mogr).*"
)
_ADDRESS = re.compile(r"(?=[^/]*/|.*\.\w{3,4}$)[^\s<>]{1,2000}")
_IMAGE_TYPE = re.compile(r"image/[a-z0-9.+-]+")
_MAX_IMAGES_PER_VALUE = 12
# An SVG file may hold scripts, which must not run when it is opened in a tab of its own.
_HEADERS = {"Content-Security-Policy": "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"}


class Image(NamedTuple):
    """`source` is the image's address in the viewer, or None if the archive does not have it."""

    value: str
    source: str | None


def original_of(url: str) -> str:
    """Return a name that is the same for all sizes of one image.

    A page often declares an image's original, and loads a smaller copy such as `/_next/image?url=/tea.jpg&w=640`.
    """
    parts = urlsplit(url)
    parameters = parse_qsl(parts.query, keep_blank_values=True)
    for name, value in parameters:
        is_address = name in ("url", "src", "href") and value.startswith(("/", "http://", "https://"))
        if is_address and len(value) < len(parts.query) and (inner := urls.resolve(value, url)):
            parts = urlsplit(inner)
            parameters = parse_qsl(parts.query, keep_blank_values=True)
            break
    kept = [(name, value) for name, value in parameters if not _SIZE_PARAMETERS.fullmatch(f"{name}={value}")]
    # The extension is replaced and not dropped, so that the page /tea is not taken for the image /tea.jpg.
    return f"{parts.netloc}{_SIZE_AND_FORMAT.sub('.image', unquote(parts.path))}{kept}"


class _PageImages:
    def __init__(self, responses: list[Response]) -> None:
        self._loaded = LoadedResponses(tuple(responses))
        self._urls = [response.url for response in responses]

    def _images(self) -> Iterator[tuple[str, Response]]:
        for url in self._urls:
            if (response := self._loaded.get(url)) and _is_image(response):
                yield url, response

    @cached_property
    def _by_original(self) -> dict[str, Response]:
        return {original_of(url): response for url, response in self._images()}

    @cached_property
    def by_file_path(self) -> dict[str, Response]:
        return {file_path(response, response.url): response for _, response in self._images()}

    def get(self, url: str) -> Response | None:
        response = self._loaded.get(url) or self._by_original.get(original_of(url))
        return response if response and _is_image(response) else None


def _is_image(response: Response) -> bool:
    """Some servers send images as `application/octet-stream`."""
    if response.media_type.startswith(("image/", "text/")):
        return response.media_type.startswith("image/")
    return response.kind == "Image" or _IMAGE_PATH.search(response.url) is not None


class RecordImages:
    """Finds images for one request. It reads the list of each page's responses once, and none of their bodies."""

    def __init__(self, archive: ArchiveReader) -> None:
        self._archive = archive
        self._pages: dict[tuple[int, int], _PageImages] = {}

    def of(self, record: Row, fields: list[str]) -> dict[str, list[Image]]:
        """Return the images of each field that holds only images."""
        found = {}
        for name in fields:
            value = record.get(name)
            items = value if isinstance(value, list) else [value]
            images = [image for item in items[:_MAX_IMAGES_PER_VALUE] if (image := self._image(record, item))]
            if images and len(images) == len(items[:_MAX_IMAGES_PER_VALUE]):
                found[name] = images
        return found

    def image_field_first(self, records: list[Row], fields: list[str]) -> list[str]:
        """Move the first field that has a saved image to the front."""
        saved = {name for record in records for name, images in self.of(record, fields).items() if images[0].source}
        first = next((name for name in fields if name in saved), None)
        return sorted(fields, key=lambda name: name != first)

    def _image(self, record: Row, value: Any) -> Image | None:
        if not isinstance(value, str):
            return None
        if value.startswith("data:image/"):
            return Image("", value)
        url = urls.resolve(value, record["_url"]) if _ADDRESS.fullmatch(value) else None
        if not url or not urls.is_web(url):
            return None
        for page in self._pages_of(record, url):
            response = page.by_file_path.get(value) if value.startswith("files/") else None
            if response := response or page.get(url):
                return Image(value, url_for("/records/image", blob=response.digest, type=response.media_type))
        return Image(value, None) if "/" in value and _IMAGE_PATH.search(urlsplit(url).path) else None

    def _pages_of(self, record: Row, url: str) -> Iterator[_PageImages]:
        """Yield the record's page, its detail, the list that carried fields to it, and an image that was crawled."""
        crawl = record["_crawl"]
        archive = self._archive.for_crawl(crawl)
        for address in filter(None, (record["_url"], record.get(DETAIL_URL), url)):
            url_id = self._archive.find_url_id(address)
            visit = archive.visit(url_id) if url_id else None
            if visit is None:
                continue
            for page_id in filter(None, (visit.final_id or visit.url_id, visit.parent_id)):
                if (crawl, page_id) not in self._pages:
                    self._pages[crawl, page_id] = _PageImages(
                        archive.unread_responses(page_id, (*FILE_KINDS, "Document"))
                    )
                yield self._pages[crawl, page_id]


def image(context: RequestContext) -> web.Response:
    digest, media_type = context.blob_digest(), context.text("type")
    # A browser finds out the format of an image from its content, except for SVG.
    content_type = media_type if _IMAGE_TYPE.fullmatch(media_type) else "image/png"
    return web.Response(body=context.archive.blobs.get(digest), content_type=content_type, headers=_HEADERS)
