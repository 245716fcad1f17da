"""Keys that a page shows to its signed-in user stay out of the archive."""

import pytest

from crawler import tree
from crawler.config import load_config
from crawler.fetch.auth.redactor import CONTENT_CHANGED, Redactor
from crawler.fetch.auth.secrets import Secrets
from crawler.fetch.auth.shown_keys import shown_keys
from crawler.model import Capture, Fetched, Response, timestamp

KEY = "7hqm2K9OaVXB4TrwGzSe5XacRZ"
URL = "http://site.test/runners"


@pytest.mark.parametrize(
    ("markup", "is_key"),
    [
        ('<div>Registration Token</div><div><input value="{}" readonly=""/></div>', True),
        ('<input name="clientSecret" value="{}"/>', True),
        ('<input id="a" value="{}"/><label for="a">API key</label>', True),
        ("<p><b>Access token</b>: <code>{}</code></p>", True),
        ("<p>访问令牌：</p><textarea>{}</textarea>", True),
        ("<p>Commit <code>{}</code></p>", False),
        ("<p>Public key <code>{}</code></p>", False),
        ("<p>Token address <code>{}</code></p>", False),
        ("<p>Token <code>0x{}</code></p>", False),
        ("<h2>Token</h2><p>Order <code>{}</code></p>", False),
    ],
)
def test_a_label_shows_a_key(markup, is_key):
    root = tree.parse(f"<html>{markup.format(KEY)}</html>".encode())
    assert shown_keys(root) == ({KEY} if is_key else set())


@pytest.mark.parametrize("is_signed_in", [True, False])
def test_only_a_signed_in_crawl_replaces_the_key_and_warns(is_signed_in):
    config = load_config({"seeds": [URL], "headers": {"Authorization": "Bearer abc"} if is_signed_in else {}})
    html = f'<html>API key <input value="{KEY}"/></html>'.encode()
    document = Response(URL, 200, {"content-type": "text/html"}, "Document", html)
    page = Redactor(config, Secrets()).redact_page(Fetched(document, URL, timestamp(), (Capture(html),)))
    assert (KEY not in repr(page), CONTENT_CHANGED in page.warnings) == (is_signed_in, is_signed_in)
    assert (KEY.encode() not in page.document.body + page.captures[0].xml) == is_signed_in
