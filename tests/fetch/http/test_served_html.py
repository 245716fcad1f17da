"""Finding assets and refreshes in HTML as it was served."""

import pytest

from crawler.fetch.http import served_html
from crawler.model import Response

URL = "http://site.test/page"


def parse(html, **headers):
    response = Response(URL, 200, {"content-type": "text/html", **headers}, "Document", html.encode())
    return served_html.parse_document(response, URL, 100).root, response


@pytest.mark.parametrize(
    ("html", "headers", "expected"),
    [
        ("<meta http-equiv=Refresh content='0; url=/next'>", {}, "http://site.test/next"),
        ("<p>Moved", {"refresh": "1; url=/next"}, "http://site.test/next"),
        ("<meta http-equiv=refresh content='60; url=/next'>", {}, None),
        ("<meta http-equiv=refresh content='0; url=/page#top'>", {}, None),
        ("<noscript><meta http-equiv=refresh content='0; url=/next'></noscript>", {}, None),
    ],
)
def test_refresh_url(html, headers, expected):
    assert served_html.refresh_url(*parse(html, **headers)) == expected


def test_asset_references():
    root, _ = parse(
        "<link rel=stylesheet href=a.css><link rel=icon href=icon.png><style>@import 'b.css';</style>"
        "<img src=blank.gif data-src=lazy.png><img srcset='small.png 1x, large.png 2x'>"
        "<video src=film.mp4 poster=poster.png></video><video src=other.mp4></video><p style='background: url(tile.png)'>"
    )
    assert served_html.choose_image_sources(root)
    assert dict(served_html.asset_references(root)) == {
        **dict.fromkeys(["a.css", "b.css"], "Stylesheet"),
        **dict.fromkeys(["lazy.png", "small.png", "poster.png"], "Image"),
        "tile.png": "Other",
    }
