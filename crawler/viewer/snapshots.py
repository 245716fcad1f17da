"""Serving crawled content. Each page is sandboxed, and its assets are embedded in it."""

from aiohttp import web

from crawler.archive.blobs import Blobs
from crawler.archive.file_paths import name_to_save_as
from crawler.model import Fetched
from crawler.offline.assets import data_url
from crawler.offline.scripts import script_source
from crawler.offline.widget_writer import SCRIPT_SOURCE
from crawler.rules import PageView
from crawler.text.files import UnreadableFile, read_document
from crawler.text.matching import Matcher
from crawler.viewer.request_context import NotFound, RequestContext, download_header
from crawler.viewer.search_hits import HITS_SCRIPT, mark_capture, marked_text, matcher_of
from crawler.viewer.snapshot_renderer import SnapshotRenderer
from crawler.viewer.templating import url_for
from crawler.viewer.versions import require_version

_POLICY = (
    "default-src 'none'; img-src data:; font-src data:; frame-src data:; media-src 'self' data:; "
    "style-src data: 'unsafe-inline'; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)
_SANDBOX = "sandbox allow-top-navigation-by-user-activation"
_SANDBOX_HEADERS = {"Content-Security-Policy": f"{_SANDBOX}; {_POLICY}"}
# The page still has an origin of its own. Only our two scripts may run: one replays widgets, and one shows search hits.
_SCRIPTS = f"script-src {SCRIPT_SOURCE} {script_source(HITS_SCRIPT)}"
_SCRIPT_HEADERS = {"Content-Security-Policy": f"{_SANDBOX} allow-scripts; {_SCRIPTS}; {_POLICY}"}


def content(context: RequestContext) -> web.Response:
    version, matcher = require_version(context), matcher_of(context)
    script = HITS_SCRIPT if matcher else ""
    archive = version.archive
    fetched = archive.fetched(version.visit.url_id)
    if not fetched.captures:
        response = _file_as_text(context, fetched, matcher, script)
        response.headers.update(_SCRIPT_HEADERS if script else _SANDBOX_HEADERS)
        return response
    views = PageView.of(archive.config, fetched)[context.number("part") :]
    if not views:
        raise NotFound("This page has no such part.")
    loaded = mark_capture(views[0].root, fetched.responses, matcher)
    crawl = None if archive.crawl == context.archive.crawl else archive.crawl
    # The dialogs that a list's rows opened are the captures that directly follow it.
    dialogs: dict[str, str] = {}
    for part, view in enumerate(views[1:], context.number("part") + 1):
        if view.dialog_id is None:
            break
        dialogs.setdefault(view.dialog_id, url_for("/page", url=version.visit.url, crawl=crawl, part=part))
    renderer = SnapshotRenderer(archive, str(context.request.url.origin()), crawl, script)
    html = renderer.html(views[0], loaded, dialogs=dialogs)
    headers = _SCRIPT_HEADERS if script or views[0].root.get("_widgets") else _SANDBOX_HEADERS
    return web.Response(text=html, content_type="text/html", headers=headers)


def _file_as_text(context: RequestContext, fetched: Fetched, matcher: Matcher, script: str) -> web.Response:
    document = fetched.document
    if document.media_type.startswith("image/"):
        return context.render("document.html", picture=data_url(document.body or b"", document.media_type))
    try:
        text = read_document(document, context.archive.config.limits).text
    except UnreadableFile as error:
        return context.render("document.html", error=error)
    return context.render("document.html", html=marked_text(text, matcher), script=script)


def media(context: RequestContext) -> web.FileResponse:
    """A browser finds out the format of a video or audio file from its content."""
    path = Blobs(context.archive.root).find(context.blob_digest())
    if path is None:
        raise NotFound("This file is not in the archive.")
    return web.FileResponse(path, headers=_SANDBOX_HEADERS | {"Content-Type": "application/octet-stream"})


def file(context: RequestContext) -> web.Response:
    version = require_version(context)
    fetched = version.archive.fetched(version.visit.url_id, ())
    document = fetched.document
    disposition = download_header(name_to_save_as(document, fetched.final_url))
    return web.Response(
        body=document.body, content_type="application/octet-stream", headers=_SANDBOX_HEADERS | disposition
    )
