"""Telling a real 404 from a route that an application draws."""

import pytest

from crawler.fetch.not_found import DrawnPage, NotFoundHtml, is_route, may_draw_route
from crawler.model import Response

SITE = "http://example.com"
SHELL = "<div id=app></div><script src=/app.js></script>"


def response(html, path="/guide", status=404, kind="text/html; charset=utf-8", encoding="utf-8"):
    return Response(SITE + path, status, {"content-type": kind}, "Document", html.encode(encoding))


def drawn(text, html=SHELL, path="/guide", *, heading="", title="", bounced_to=None):
    served = response(html, path)
    location = SITE + (bounced_to or path)
    return DrawnPage(served, NotFoundHtml.of(served), bool(bounced_to), location, title, heading, text)


def probe(text, html=SHELL, **options):
    return drawn(text, html, "/probe", **options)


@pytest.mark.parametrize(
    ("served", "is_run"),
    [
        (response(SHELL), True),
        (response("<title>404</title><meta http-equiv=Refresh content='0;url=/'>"), True),
        (response("<h1>404</h1><script>location = '/?' + location.pathname</script>"), True),
        (response("<h1>Sorry</h1>"), False),
        (response(f"<h1>Page not found</h1>{SHELL}"), False),
        (response(f"<p>页面不存在</p>{SHELL}", kind="text/html; charset=gbk", encoding="gbk"), False),
        (response(SHELL, status=410), False),
        (response(SHELL, kind="text/plain"), False),
        (response(SHELL + " " * 2_000_000), False),
    ],
)
def test_only_a_404_that_may_draw_something_is_run(served, is_run):
    assert may_draw_route(served) == is_run


ARTICLE = "The kettle is filled from the well, and left on the stove until it sings. " * 6
HOME = f"<h1>Home</h1><p>{ARTICLE}</p>{SHELL}"
ROUTES = {
    "shell": (drawn("Menu\nGuide"), probe("Menu\nNothing here")),
    "no-probe": (drawn("Guide"), None),
    "prerendered-home": (drawn("Guide", HOME), probe("Nothing here", HOME)),
    "bounce": (drawn("Guide", bounced_to="/guide/"), None),
    "bounce-to-fragment": (drawn("Guide", bounced_to="/#!/guide"), None),
    "stale-title": (drawn("Guide", f"<title>404</title>{SHELL}", title="404"), None),
    "article-about-errors": (drawn(f"Errors\n404 Not Found\n{ARTICLE}", heading="Errors"), probe("Nothing here")),
    "price": (drawn("Kettle\n404.00\nRoom 404"), probe("Nothing here")),
}
MISSING = {
    "same-as-probe": (drawn("Menu\nHups 12:00:01"), probe("Menu\nHups 12:00:07")),
    "heading": (drawn(ARTICLE, heading="We couldn't find that page"), probe("Other news")),
    "title": (drawn(ARTICLE, title="404 | Shop"), None),
    "short-message": (drawn("Menu\n商品不存在"), probe("Menu\nNothing here")),
    "nothing-drawn": (drawn(""), None),
    "bounce-to-home": (drawn("Home", bounced_to="/"), None),
    "bounce-to-error-page": (drawn("Sorry", bounced_to="/error?from=/guide"), None),
    "banner-on-a-server-page": (drawn("Sold out\nWe use cookies", f"<h1>Sold out</h1>{SHELL}"), probe("Sorry", HOME)),
}


@pytest.mark.parametrize("name", [*ROUTES, *MISSING])
def test_a_route_is_told_from_a_missing_page(name):
    assert is_route(*(ROUTES | MISSING)[name]) == (name in ROUTES)
