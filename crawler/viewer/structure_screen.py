"""The archive's pages by section. The script and the data are those of the offline copy's index.html."""

from collections.abc import Hashable
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from aiohttp import web

from crawler.archive.database import catalogue_stamp
from crawler.archive.last_good import LastGoodReader
from crawler.archive.page_list import MAX_UNSAVED_PAGES, listed_pages
from crawler.archive.reader import ArchiveReader
from crawler.offline import thumbnails
from crawler.offline.structure import structure_json
from crawler.viewer.request_context import NotFound, RequestContext


def screen(context: RequestContext) -> web.Response:
    return context.render("structure.html", counts=context.archive.counts(), max_unsaved=MAX_UNSAVED_PAGES)


def data(context: RequestContext) -> web.Response:
    root = context.state.root
    return web.Response(body=_structure_of(root, tuple(catalogue_stamp(root))), content_type="application/json")


@lru_cache(maxsize=1)
def _structure_of(root: Path, stamp: Hashable) -> bytes:
    """This opens the archive after the stamp was read, so the result is never older than its stamp."""
    with closing(ArchiveReader.open(root)) as archive:
        pages = list(listed_pages(LastGoodReader(archive)))
    text = structure_json(pages, lambda digest: f"/thumbnail?blob={digest}", with_paths=False)
    return text.encode(errors="replace")


def thumbnail(context: RequestContext) -> web.Response:
    picture = thumbnails.thumbnail_of(context.archive.blobs.get(context.blob_digest()))
    if picture is None:
        raise NotFound("This screenshot is not in the archive.")
    # A blob is named by its content, so it never changes.
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return web.Response(body=picture, content_type=thumbnails.MEDIA_TYPE, headers=headers)
