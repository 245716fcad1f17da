"""One page of the archive: its snapshot, its links, and how it changed."""

from dataclasses import dataclass
from typing import Any

from aiohttp import web

from crawler import urls
from crawler.analysis.diff import page_diff
from crawler.archive.reader import Archive, page_of
from crawler.archive.rows import Visit
from crawler.viewer.request_context import NotFound, RequestContext

_LINKS_PER_PAGE = 200


@dataclass(frozen=True)
class Version:
    """`visit` is the one asked for, or else the latest that was saved. `versions` are all that were."""

    archive: Archive
    visit: Visit
    versions: list[Visit]


def version_of(asked: RequestContext) -> Version | None:
    url, latest = urls.resolve(asked.text("url")) or "", asked.archive
    if not urls.is_web(url) or (url_id := latest.id_of(url)) is None:
        return None
    numbers = [crawl.id for crawl in latest.crawls()]
    visits = [visit for number in numbers if (visit := latest.of_crawl(number).visit(url_id))]
    reached = [visit for visit in visits if visit.final_id is not None]
    wanted = [visit for visit in reached if visit.crawl_id == asked.number("crawl")] or reached
    if not wanted:
        return None
    final_id, archive = wanted[-1].final_id or url_id, latest.of_crawl(wanted[-1].crawl_id)
    versions = [latest.of_crawl(number).visit(final_id) for number in numbers]
    return Version(archive, archive.existing_visit(final_id), [one for one in versions if one and one.state == "saved"])


def saved_version(asked: RequestContext) -> Version:
    if (version := version_of(asked)) is None:
        raise NotFound("This page is not in the archive.")
    return version


def _render(asked: RequestContext, template: str, version: Version, **values: Any) -> web.Response:
    return asked.render(template, visit=version.visit, page=page_of(version.visit), versions=version.versions, **values)


def snapshot(asked: RequestContext) -> web.Response:
    if version := version_of(asked):
        parts = version.archive.capture_count(version.visit.url_id)
        return _render(asked, "snapshot.html", version, parts=parts, part=asked.number("part"))
    url = urls.resolve(asked.text("url")) or ""
    if not urls.is_web(url):
        raise NotFound("This is not the address of a web page.")
    visit = asked.archive.visit_by_url(url)
    return asked.render("unsaved.html", 404, url=url, visit=visit)


def links(asked: RequestContext) -> web.Response:
    version = saved_version(asked)
    archive, url_id = version.archive, version.visit.url_id
    outgoing, incoming = list(archive.link_reader.find(source_id=url_id)), archive.link_reader.backlinks(url_id)
    start = asked.number("start")
    shown = slice(start, start + _LINKS_PER_PAGE)
    return _render(
        asked,
        "links.html",
        version,
        incoming=[(archive.visit(source), text) for source, text in incoming[shown]],
        outgoing=outgoing[shown],
        totals=(len(incoming), len(outgoing)),
        start=start,
        size=_LINKS_PER_PAGE,
        has_more=max(len(incoming), len(outgoing)) > shown.stop,
    )


def diff(asked: RequestContext) -> web.Response:
    version = saved_version(asked)
    numbers, new = [one.crawl_id for one in version.versions], version.visit.crawl_id
    old = asked.number("from", max((number for number in numbers if number < new), default=new))
    if old not in numbers:
        raise NotFound(f"Crawl {old} did not save this page.")
    text = page_diff(version.archive, version.visit.url_id, old, new, version.archive.config.diff.ignore)
    return _render(asked, "diff.html", version, old=old, lines=text.split("\n") if text else [])
