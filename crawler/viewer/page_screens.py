"""One page of the archive: its snapshot, its links, and how it was saved."""

from aiohttp import web

from crawler.archive.saved_urls import SavedUrls
from crawler.viewer.request_context import RequestContext
from crawler.viewer.search_hits import part_to_show, redirect_to_hit
from crawler.viewer.url_lookup import explanation, unsaved_screen
from crawler.viewer.versions import find_version, render_version, require_version

_LINKS_PER_PAGE = 200


def snapshot(context: RequestContext) -> web.Response:
    if version := find_version(context):
        if context.text("hit"):
            return redirect_to_hit(context, version.archive, version.visit.url_id)
        parts = version.archive.capture_count(version.visit.url_id)
        has_widgets = version.archive.config.snapshot.interactive
        part = part_to_show(context, version.archive, version.visit.url_id)
        return render_version(context, "snapshot.html", version, parts=parts, part=part, has_widgets=has_widgets)
    return unsaved_screen(context)


def details(context: RequestContext) -> web.Response:
    version = require_version(context)
    return render_version(context, "details.html", version, explanation=explanation(version.archive, version.visit.url))


def links(context: RequestContext) -> web.Response:
    version = require_version(context)
    archive, url_id = version.archive, version.visit.url_id
    outgoing, incoming = list(archive.link_reader.find(source_id=url_id)), archive.link_reader.backlinks(url_id)
    start = context.number("start")
    shown = slice(start, start + _LINKS_PER_PAGE)
    return render_version(
        context,
        "links.html",
        version,
        incoming=[(archive.visit(source), text) for source, text in incoming[shown]],
        outgoing=outgoing[shown],
        saved_urls=SavedUrls(archive),
        totals=(len(incoming), len(outgoing)),
        start=start,
        size=_LINKS_PER_PAGE,
        has_more=max(len(incoming), len(outgoing)) > shown.stop,
    )
