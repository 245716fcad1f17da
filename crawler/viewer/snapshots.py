"""Crawled content itself. It is served sandboxed, with all that it needs inside it."""

import posixpath
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from aiohttp import web

from crawler.config import Config
from crawler.frontier.scope import Scope
from crawler.model import Fetched
from crawler.offline.assets import Loaded, data_url
from crawler.offline.page_writer import OfflineWriter
from crawler.rules import PageView
from crawler.search.query import parse
from crawler.text.files import Unreadable, read_document
from crawler.text.matching import Matcher
from crawler.viewer.highlighting import FIRST_HIT, highlight
from crawler.viewer.page_screens import saved_version
from crawler.viewer.request_context import NotFound, RequestContext, address

_SANDBOXED = {
    "Content-Security-Policy": "sandbox allow-top-navigation-by-user-activation; default-src 'none'; "
    "img-src data:; font-src data:; frame-src data:; style-src data: 'unsafe-inline'; form-action 'none'; "
    "base-uri 'none'; frame-ancestors 'self'"
}


class _ServedCopy(OfflineWriter):
    """Links lead through the viewer, and no file is written."""

    def __init__(self, root: Path, config: Config, crawl: int | None) -> None:
        super().__init__(root, config, _Everywhere(config, set()), None, single_file=True)
        self._crawl = crawl

    def _address(self, url: str) -> str:
        return address("/page", url=url, crawl=self._crawl)


class _Everywhere(Scope):
    """So that no click leaves for the live web unasked."""

    def covers(self, url: str) -> bool:
        return url.startswith(("http://", "https://"))


def content(asked: RequestContext) -> web.Response:
    version, matcher = saved_version(asked), Matcher(parse(asked.text("q")).needed)
    archive = version.archive
    fetched = archive.fetched(version.visit.url_id)
    if not fetched.captures:
        response = _file_as_text(asked, fetched, matcher)
        response.headers.update(_SANDBOXED)
        return response
    if not (views := PageView.of(archive.config, fetched)[asked.number("part") :]):
        raise NotFound("This page has no such part.")
    highlight(views[0].root, matcher)
    for link in views[0].root.iter("a", "area"):
        href = link.get("href", "")
        link.set("target", "_self" if href.startswith("#") and not href.startswith(("#/", "#!")) else "_top")
    crawl = None if archive.crawl == asked.archive.crawl else archive.crawl
    html = _ServedCopy(archive.root, archive.config, crawl).html(views[0], Loaded(fetched.responses))
    return web.Response(text=html, content_type="text/html", headers=_SANDBOXED)


def _file_as_text(asked: RequestContext, fetched: Fetched, matcher: Matcher) -> web.Response:
    document = fetched.document
    if document.media_type.startswith("image/"):
        return asked.render("document.html", picture=data_url(document.body or b"", document.media_type))
    try:
        text = read_document(document, asked.archive.config.limits).text
    except Unreadable as error:
        return asked.render("document.html", error=error)
    return asked.render("document.html", text=text, spans=matcher.spans(text), first_hit=FIRST_HIT)


def file(asked: RequestContext) -> web.Response:
    version = saved_version(asked)
    document = version.archive.fetched(version.visit.url_id, ()).document
    name = unquote(posixpath.basename(urlsplit(document.url).path)) or "file"
    saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return web.Response(body=document.body, content_type="application/octet-stream", headers=_SANDBOXED | saved_as)
