"""One page of the archive: its snapshot, its links, and how it changed."""

from dataclasses import dataclass
from typing import Any

from aiohttp import web

from crawler import urls
from crawler.analysis.diff import page_diff
from crawler.archive.reader import ArchiveReader, page_of
from crawler.archive.rows import Visit
from crawler.archive.saved_urls import SavedUrls
from crawler.viewer.request_context import NotFound, RequestContext
from crawler.viewer.url_lookup import explanation, unsaved_screen

_LINKS_PER_PAGE = 200


@dataclass(frozen=True)
class Version:
    """One version of a page.

    `visit` is from the requested crawl, or else from the latest one that reached the page, and `archive` reads that
    crawl. `versions` holds the page's visit from every crawl that saved it.
    """

    archive: ArchiveReader
    visit: Visit
    versions: list[Visit]


def find_version(context: RequestContext) -> Version | None:
    """Find the page that the parameters `url` and `crawl` name, following its redirects."""
    url, latest = urls.resolve(context.text("url")) or "", context.archive
    if not urls.is_web(url) or (url_id := latest.find_url_id(url)) is None:
        return None
    # For each crawl that reached the page, this holds the id under which that crawl saved it.
    final_ids = {visit.crawl_id: visit.final_id for visit in _visits_in_all_crawls(latest, url_id) if visit.final_id}
    if not final_ids:
        return None
    crawl = context.number("crawl")
    if crawl not in final_ids:
        crawl = max(final_ids)
    archive, final_id = latest.for_crawl(crawl), final_ids[crawl]
    saved = [visit for visit in _visits_in_all_crawls(latest, final_id) if visit.state == "saved"]
    return Version(archive, archive.existing_visit(final_id), saved)


def _visits_in_all_crawls(archive: ArchiveReader, url_id: int) -> list[Visit]:
    visits = (archive.for_crawl(crawl.id).visit(url_id) for crawl in archive.crawls())
    return [visit for visit in visits if visit]


def require_version(context: RequestContext) -> Version:
    if (version := find_version(context)) is None:
        raise NotFound("This page is not in the archive.")
    return version


def _render(context: RequestContext, template: str, version: Version, **values: Any) -> web.Response:
    visit, since = version.visit, context.last_good.since(version.visit)
    return context.render(template, visit=visit, page=page_of(visit), versions=version.versions, since=since, **values)


def snapshot(context: RequestContext) -> web.Response:
    if version := find_version(context):
        parts = version.archive.capture_count(version.visit.url_id)
        has_widgets = version.archive.config.snapshot.interactive
        part = context.number("part")
        return _render(context, "snapshot.html", version, parts=parts, part=part, has_widgets=has_widgets)
    return unsaved_screen(context)


def details(context: RequestContext) -> web.Response:
    version = require_version(context)
    return _render(context, "details.html", version, explanation=explanation(version.archive, version.visit.url))


def links(context: RequestContext) -> web.Response:
    version = require_version(context)
    archive, url_id = version.archive, version.visit.url_id
    outgoing, incoming = list(archive.link_reader.find(source_id=url_id)), archive.link_reader.backlinks(url_id)
    start = context.number("start")
    shown = slice(start, start + _LINKS_PER_PAGE)
    return _render(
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


def diff(context: RequestContext) -> web.Response:
    version = require_version(context)
    crawls, new = [visit.crawl_id for visit in version.versions], version.visit.crawl_id
    old = context.number("from", max((crawl for crawl in crawls if crawl < new), default=new))
    if old not in crawls:
        raise NotFound(f"Crawl {old} did not save this page.")
    text = page_diff(version.archive, version.visit.url_id, old, new, version.archive.config.diff.ignore)
    return _render(context, "diff.html", version, old=old, lines=text.split("\n") if text else [])
