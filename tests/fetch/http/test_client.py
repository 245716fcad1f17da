"""Unusual responses. Each test runs with and without the browser, and expects the same from both."""

import pytest

from tests.support.crawls import crawl
from tests.support.raw_server import raw, raw_site
from tests.support.server import links

_HTML = "Content-Type: text/html"
_PDF = "Content-Type: application/pdf"
_KEPT_COOKIES = (
    "a,b=1",
    "a b=1",
    "名=值",
    "nameless",
    'q="a b"',
    "version=2",
    "m=1; Max-Age=99; Expires=1 Jan 1980 0:0:0",
)
_DROPPED_COOKIES = (
    "x1=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
    "x2=1; expires=Thu Jan 01 1971 08:00:00 GMT+0800 (China Standard Time)",
    "x3=1; expires=Wednesday, 09-Nov-99 23:12:40 UTC",
    "x4=1; Max-Age=0",
    "x5=1; Path=/cook",
    "x6=1; Domain=other.test",
)
_SET_COOKIES = [f"Set-Cookie: {cookie}" for cookie in (*_KEPT_COOKIES, *_DROPPED_COOKIES)]
_FILES = {
    "/gbk": raw("", b"Location: /\xb2\xe8?q=\xb2\xe8", status=302),
    "/twice": raw("", "Location: /once", "location: /once", status=302),
    "/differing": raw("", "Location: /a", "Location: /b", status=302),
    "/nowhere": raw("<p>Here", _HTML, "Location: ", status=302),
    "/many": raw("<p>Many", _HTML, *(f"X-{number}: 1" for number in range(500))),
    "/types": raw(links("/typed"), "Content-Type: text/plain", _HTML),
    "/part.pdf": raw("%PDF-", _PDF, "Content-Range: bytes 0-4/900", status=206),
    "/part.html": raw("<p>Pa", _HTML, "Content-Range: bytes 0-4/900", status=206),
    "/whole.pdf": raw("%PDF-", _PDF, "Content-Range: bytes 0-4/5", status=206),
    "/set": raw("", "Location: /cookies", *_SET_COOKIES, status=302),
}


@pytest.fixture(
    scope="module",
    params=[pytest.param("browser", marks=pytest.mark.browser), pytest.param("http", marks=pytest.mark.slow)],
)
def crawled(request, tmp_path_factory):
    with raw_site(_FILES | {"/": raw(links(*_FILES), _HTML), "*": raw("<p>Page", _HTML)}) as site:
        return site, crawl(site, tmp_path_factory.mktemp("out"), render=request.param, politeness={"retries": 0})


def test_location_headers(crawled):
    site, result = crawled
    assert {"/%B2%E8?q=%B2%E8", "/once", "/nowhere"} <= result.saved
    assert "location" in result.pages["/differing"].error.lower() and not {"/a", "/b"} & set(site.requests)


def test_many_and_repeated_headers(crawled):
    assert {"/many", "/typed"} <= crawled[1].saved


def test_a_part_of_a_file_is_not_saved_as_the_whole(crawled):
    pages = crawled[1].pages
    assert pages["/whole.pdf"].error is None
    for path in ("/part.pdf", "/part.html"):
        assert (pages[path].outcome, pages[path].error) == (
            "failed",
            "HTTP 206: the server sent only a part (bytes 0-4/900)",
        )


def test_cookies(crawled):
    assert crawled[0].requests["/cookies"]["Cookie"].split("; ") == [text.split(";")[0] for text in _KEPT_COOKIES]
