"""Any URL leads to its snapshot, or to what `crawler explain` says about it."""

import re

from aiohttp import web

from crawler import urls
from crawler.analysis.explain import explain
from crawler.archive.reader import ArchiveReader
from crawler.viewer.request_context import NotFound, RequestContext
from crawler.viewer.templating import url_for

# The punctuation after a URL belongs to the sentence.
_URL_IN_LINE = re.compile(r"(https?://\S+?)(?=[:,']?(?:\s|$))")


def address_of_pasted_url(archive: ArchiveReader, text: str) -> str | None:
    """Return the viewer's address for a URL, or None if the text is a query."""
    url = _pasted_url(archive, text)
    if url is None:
        return None
    page, anchor = urls.split_anchor(urls.without_credentials(url))
    return url_for("/page", url=page) + (f"#{anchor}" if anchor else "")


def _pasted_url(archive: ArchiveReader, text: str) -> str | None:
    """`node.js` and `/usr/bin` are queries, so a text without a scheme needs evidence from the archive."""
    if urls.is_web(text.lower()):
        url = urls.resolve(text)
        # A space may be part of a file's name, or may start the next word of a query.
        return url if url and (len(text.split()) == 1 or archive.find_url_id(url)) else None
    if len(text.split()) > 1 or not re.search(r"[./]|:\d", text):
        return None
    is_path = text.startswith("/")
    for bare_url in [host + text for host in sorted(archive.seed_hosts())] if is_path else [text]:
        for url in filter(None, (urls.resolve(f"{scheme}://{bare_url}") for scheme in ("https", "http"))):
            if visit := archive.visit_by_url(url):
                # The visit has the scheme that the site uses.
                return urls.origin(visit.url) + urls.local_part(url)
    url = None if is_path or "@" in text.partition("/")[0] else urls.resolve(f"https://{text}")
    if url and (neighbour := archive.first_saved_url(urls.site(url))):
        return urls.origin(neighbour) + urls.local_part(url)
    return None


def explanation(archive: ArchiveReader, url: str) -> list[tuple[int, list[str]]]:
    """Return the indent and the pieces of each line that follows the URL. Every second piece is a URL."""
    _, *lines = explain(archive, urls.without_credentials(url))
    return [(len(line) - len(line.lstrip()), _URL_IN_LINE.split(line.lstrip())) for line in lines]


def unsaved_screen(context: RequestContext) -> web.Response:
    url = urls.resolve(context.text("url")) or ""
    if not urls.is_web(url):
        raise NotFound("This is not the address of a web page.")
    return context.render("unsaved.html", 404, url=url, explanation=explanation(context.archive, url))
