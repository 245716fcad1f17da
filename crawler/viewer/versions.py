"""Which version of a page an address means, and what the banner above it says."""

from dataclasses import dataclass
from typing import Any

from aiohttp import web

from crawler import urls
from crawler.archive.reader import ArchiveReader, page_of
from crawler.archive.rows import Visit
from crawler.viewer.request_context import NotFound, RequestContext
from crawler.viewer.timeline import Timeline, visits_by_crawl


@dataclass(frozen=True)
class Version:
    """One version of a page. `archive` reads the crawl that saved it.

    `requested` is that crawl's visit of the URL that was asked for. It is `visit` too, unless the URL redirected.
    """

    archive: ArchiveReader
    visit: Visit
    requested: Visit


def find_version(context: RequestContext) -> Version | None:
    """Find the page that the parameters `url` and `crawl` name, following its redirects.

    If that crawl did not save the page, take the nearest earlier version, or else the first one.
    """
    url, latest, wanted = urls.resolve(context.text("url")) or "", context.archive, context.crawl_number()
    if not urls.is_web(url) or (url_id := latest.find_url_id(url)) is None:
        return None
    reached = [
        (visit, visit.final_id) for visit in visits_by_crawl(latest, url_id).values() if visit and visit.final_id
    ]
    if not reached:
        return None
    requested, final_id = next((pair for pair in reversed(reached) if pair[0].crawl_id <= wanted), reached[0])
    archive = latest.for_crawl(requested.crawl_id)
    return Version(archive, archive.existing_visit(final_id), requested)


def require_version(context: RequestContext) -> Version:
    if (version := find_version(context)) is None:
        raise NotFound("This page is not in the archive.")
    return version


def render_version(context: RequestContext, template: str, version: Version, **values: Any) -> web.Response:
    """Render a screen that extends page.html."""
    visit, requested = version.visit, version.requested
    if not context.text("crawl") and context.request.headers.get("Sec-Fetch-Dest") == "document":
        # An address that is copied from a browser must show the same version after a refresh. Programs do not send
        # this header, and may not follow redirects.
        return web.Response(status=302, headers={"Location": context.current_url(crawl=visit.crawl_id)})
    timeline = Timeline(context, visit.url_id)
    own_timeline = timeline if requested.url_id == visit.url_id else Timeline(context, requested.url_id)
    return context.render(
        template,
        visit=visit,
        page=page_of(visit),
        requested=requested,
        timeline=timeline,
        own_timeline=own_timeline,
        since=context.last_good.since(requested),
        **values,
    )
