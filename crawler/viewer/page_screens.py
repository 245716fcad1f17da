"""One page of the archive: its snapshot, its links, its changes, and how it was saved."""

from aiohttp import web

from crawler.analysis.page_diff import file_text_diff, page_diff
from crawler.analysis.word_diff import marked_hunks
from crawler.archive.saved_urls import SavedUrls
from crawler.viewer.request_context import NotFound, RequestContext
from crawler.viewer.search_hits import part_to_show, redirect_to_hit
from crawler.viewer.timeline import Timeline
from crawler.viewer.url_lookup import explanation, unsaved_screen
from crawler.viewer.versions import find_version, render_version, require_version

_LINKS_PER_PAGE = 200
# Each crawl in a timeline is compared with the one before it.
_CRAWLS_PER_PAGE = 20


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


def changes(context: RequestContext) -> web.Response:
    """Compare a version with the one in `from`. The default is the version before it, or else the one after it."""
    version = require_version(context)
    requested = version.requested
    redirects = requested.url_id != version.visit.url_id
    # The changes of a page that now redirects are in its own timeline, and not in that of its target.
    if redirects and (earlier := Timeline(context, requested.url_id).saved_before(requested.crawl_id)):
        return web.Response(status=302, headers={"Location": context.current_url(crawl=earlier)})
    url_id, shown = version.visit.url_id, version.visit.crawl_id
    timeline = Timeline(context, url_id)
    if context.text("from"):
        other = context.crawl_number("from")
    else:
        other = timeline.saved_before(shown) or min(timeline.saved.keys() - {shown}, default=shown)
    if other not in timeline.saved:
        raise NotFound(f"Crawl {other} did not save this page.")
    old, new = sorted((other, shown))
    diff = page_diff(version.archive, url_id, old, new, context.archive.config.diff.ignore)
    crawls = context.paginate(timeline.crawls[::-1], _CRAWLS_PER_PAGE)
    lines = file_text_diff(version.archive, url_id, old, new) if diff and version.visit.file else diff.lines
    hunks = list(marked_hunks(lines))
    return render_version(context, "diff.html", version, old=old, new=new, hunks=hunks, notes=diff.notes, **crawls)
