"""robots.txt and sitemaps, on servers that only a browser accepts."""

import gzip
import shutil

import pytest

from tests.support.crawls import both_renderers, crawl
from tests.support.raw_server import raw, raw_site, self_signed
from tests.support.server import links, redirect

_SLOPPY = "X-Powered By: x"
needs_openssl = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is needed to make a certificate")


@needs_openssl
@pytest.mark.browser
@pytest.mark.parametrize("render", ["browser", "auto"])
def test_a_site_with_an_old_cipher_and_a_malformed_header_is_crawled_by_its_rules(tmp_path, render):
    sitemap = gzip.compress(b"<urlset><url><loc>/listed</loc></url></urlset>")
    files = {
        "/robots.txt": raw("", "Location: /rules", _SLOPPY, status=301),
        "/rules": raw(
            gzip.compress(b"User-agent: *\nDisallow: /no\nSitemap: /map.gz\nSitemap: /cut.xml\nSitemap: /private.xml"),
            "Content-Encoding: gzip",
            _SLOPPY,
        ),
        "/map.gz": raw(sitemap, "Content-Disposition: attachment", _SLOPPY),
        "/cut.xml": raw("<urlset>", _SLOPPY, length=100),
        "/private.xml": raw("", 'WWW-Authenticate: Basic realm="x"', status=401),
        "*": raw(links("/no"), "Content-Type: text/html", _SLOPPY),
    }
    with raw_site(files, self_signed(tmp_path, "AES128-SHA")) as site:
        result = crawl(
            site,
            tmp_path / "out",
            seeds=[{"sitemap": site.url}],
            render=render,
            headers={"X-Key": "1"},
            politeness={"retries": 0},
            browser={"ignore_https_errors": True},
        )
    assert result.saved == {"/listed"} and "/no" not in site.requests
    assert "broke in mid-download" in result.summary.notices[0] and "HTTP 401" in result.summary.notices[1]
    sent = {name.lower(): value for name, value in site.requests["/map.gz"].items()}
    assert sent["x-key"] == "1" and "snapshot-crawler" in sent["user-agent"]


@needs_openssl
@pytest.mark.slow
@both_renderers
def test_a_bad_certificate_is_refused_until_the_setting_accepts_it(tmp_path, render):
    with raw_site({"/": raw("<p>Hello", "Content-Type: text/html")}, self_signed(tmp_path)) as site:
        refused = crawl(site, tmp_path / "out", render=render)
        assert "set browser.ignore_https_errors: true" in refused.pages["/"].error and not site.requests
        assert crawl(site, tmp_path / "out", render=render, browser={"ignore_https_errors": True}).saved == {"/"}


@pytest.mark.slow
@both_renderers
def test_robots_txt_and_sitemaps_cannot_lead_to_private_addresses(serve, tmp_path, monkeypatch, render):
    # A guarded crawl uses the system's proxy, and this test must reach only its own servers.
    monkeypatch.setattr("crawler.fetch.net.proxies.getproxies", dict)
    inner = serve({"*": "inner"})
    site = serve({"/": "outer", "/robots.txt": redirect(inner.url), "/map.xml": redirect(inner.url)})
    seeds = [site.url, {"sitemap": f"{site.url}map.xml"}]
    result = crawl(site, tmp_path, seeds=seeds, render=render, scope={"allow_private": False})
    assert result.saved == {"/"} and not inner.log and "private address" in result.summary.notices[0]
