"""robots.txt and nofollow have separate switches."""

import pytest

from tests.support.crawls import crawl
from tests.support.server import links, text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("politeness", "extra"),
    [
        ({}, set()),
        ({"nofollow": False}, {"/marked"}),
        ({"robots": False, "nofollow": True}, {"/private"}),
        ({"robots": False}, {"/marked", "/private"}),
    ],
)
def test_each_switch_and_the_notice(serve, tmp_path, politeness, extra):
    marked = "".join(f"<a rel=nofollow href={url}>x</a>" for url in ("/marked", "/open", "http://other.test/"))
    robots = text("User-agent: *\nDisallow: /private")
    site = serve({"/": marked + links("/private", "/open"), "/robots.txt": robots, "*": "page"})
    result = crawl(site, tmp_path, render="http", politeness=politeness)
    assert result.saved == {"/", "/open", *extra}
    assert ("nofollow left out 1 linked URL." in " ".join(result.summary.notices)) == ("/marked" not in extra)
