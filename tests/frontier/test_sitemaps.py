"""Seeds from sitemaps and from URL ranges."""

import gzip

import pytest

from crawler.frontier.sitemap_formats import parse_sitemap
from tests.support.crawls import crawl
from tests.support.server import in_turn, reply, text


def test_sitemaps_and_ranges_give_seeds_within_scope_and_limits(serve, short_backoff, tmp_path):
    def sitemap(kind, *paths):
        entries = "".join(f"<{kind}><loc> {site.origin}{path} </loc></{kind}>" for path in paths)
        root = "urlset" if kind == "url" else "sitemapindex"
        return f'\n<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'.encode()

    site = serve({"*": "leaf"})
    site.files |= {
        "/robots.txt": text(f"Sitemap: {site.url}index.xml"),
        "/index.xml": reply(sitemap("sitemap", "/index.xml", "/a.gz", "/bomb.gz", "/b.txt"), "text/xml"),
        "/a.gz": reply(gzip.compress(sitemap("url", "/1?a=1&amp;b=2", "/cart/2")), "application/gzip"),
        "/bomb.gz": reply(gzip.compress(bytes(5_000_000)), "application/gzip"),
        "/b.txt": in_turn(text("", status=502), text(f"{site.url}3\nhttp://example.invalid/")),
    }
    seeds = [{"sitemap": site.url}, f"{site.url}n/{{08..12..2}}"]
    result = crawl(
        site, tmp_path, render="http", seeds=seeds, scope={"exclude": "/cart/*"}, limits={"sitemap_bytes": "1MB"}
    )
    assert result.saved == {"/1?a=1&b=2", "/3", "/n/08", "/n/10", "/n/12"}
    assert "limits.sitemap_bytes" in result.summary.notices[0] and "other hosts" in result.summary.notices[1]


@pytest.mark.parametrize(
    ("xml", "pages", "error"),
    [
        (
            '<rss xmlns:a="http://www.w3.org/2005/Atom"><channel><link>/home</link><image><url>/logo</url></image>'
            '<item><title>a&nbsp;b</title><a:link href="/self"/><link>/1</link></item>'
            '<item><guid>http://a/2</guid></item><item><guid isPermaLink="false">http://a/id</guid></item></channel></rss>',
            ["/1", "http://a/2"],
            "",
        ),
        ('<r:RDF xmlns:r="r" xmlns="http://purl.org/rss/1.0/"><item><link>/1</link></item></r:RDF>', ["/1"], ""),
        (
            '<feed xmlns="http://www.w3.org/2005/Atom"><link href="/home"/>'
            '<entry><link rel="edit" href="/edit"/><link href="/1"/></entry></feed>',
            ["/1"],
            "",
        ),
        (
            "<urlset><url><loc>/1?a&amp;b</loc></url><url><loc>/2?a&b</loc></url><url><loc><![CDATA[/3?a&b]]></loc></url></urlset>",
            ["/1?a&b", "/2?a&b", "/3?a&b"],
            "",
        ),
        ("<urlset><url><loc>/1</loc></url><url><loc>/2</url></urlset>", ["/1"], "not a well-formed sitemap"),
        ("<urlset><url><loc>/1?a&b</loc></url><url><loc>/ha", ["/1?a&b"], "not a well-formed sitemap"),
        ("<shop><item><link>/1</link></item></shop>", [], "not a sitemap"),
        ("", [], "not a well-formed sitemap"),
    ],
)
def test_feeds_and_damaged_sitemaps(xml, pages, error):
    sitemap = parse_sitemap(xml.encode())
    assert (sitemap.pages, (sitemap.error or "").partition(":")[0]) == (pages, error)
