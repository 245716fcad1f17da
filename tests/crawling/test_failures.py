"""Files, error responses, limits, retries and block pages."""

import pytest

from tests.support.crawls import both_renderers, crawl, run_cli
from tests.support.server import in_turn, links, png, redirect, reply, text


@pytest.mark.slow
@both_renderers
def test_files_errors_and_limits(serve, short_backoff, tmp_path, render):
    site = serve({
        "/": links("/a.pdf", "/get?id=1", "/big.zip", "/empty", "/none", "/loop", "/deep", "/huge", "/many", "/heavy", "/" + "x" * 300),
        "/a.pdf": reply(b"%PDF-\xff", "application/pdf"),
        "/get": reply("<script>1</script>", Content_Disposition='attachment; filename="../../r.html"'),
        "/big.zip": reply(bytes(5000), "application/zip"), "/empty": reply("", status=500), "/none": reply("", status=204),
        "/loop": redirect("/loop"), "/deep": "<div>" * 60, "/huge": "x" * 30_000,
        "/many": links(*(f"http://example.invalid/{n}" for n in range(30))), "/heavy": "<img src=g.png>", "/g.png": png(900),
    })  # fmt: skip
    limits = {
        "file_bytes": 4000,
        "dom_depth": 50,
        "dom_bytes": 20_000,
        "links_per_page": 20,
        "url_length": 200,
        "asset_bytes": 500,
    }
    result = crawl(site, tmp_path, render=render, limits=limits, politeness={"retries": 0})
    assert (tmp_path / result.pages["/a.pdf"].file).read_bytes() == b"%PDF-\xff"
    assert result.pages["/get?id=1"].file.startswith("files/") and result.pages["/get?id=1"].file.endswith(".html.txt")
    errors = {
        "/big.zip": "limits.file_bytes",
        "/empty": "HTTP 500",
        "/none": "HTTP 204",
        "/loop": "redirects",
        "/deep": "limits.dom_depth",
        "/huge": "limits.dom_bytes",
    }
    assert {path: words for path, words in errors.items() if words in (result.pages[path].error or "")} == errors
    assert "limits.links_per_page" in result.pages["/many"].warnings[0]
    assert "limits.asset_bytes" in result.pages["/heavy"].warnings[0]
    assert "limits.url_length" in {link["reason"] for link in result.links}


@pytest.mark.slow
@both_renderers
def test_only_transient_errors_are_retried_and_block_pages_are_not_saved(serve, short_backoff, tmp_path, render):
    site = serve({
        "/": links("/flaky", "/down", "/missing", "/challenge", "/slider", "/article"),
        "/flaky": in_turn(text("", status=502), "ok"), "/down": text("", status=500),
        "/challenge": reply("<title>Just a moment...</title>", status=503), "/slider": "<title>安全验证</title><p>请拖动滑块",
        "/article": "<title>Access denied, and why</title><p>" + "Words about it. " * 100,
    })  # fmt: skip
    config = {"render": render, "politeness": {"retries": 1}, "expect": {"max_failures": "50%"}}
    result = crawl(site, tmp_path, **config)
    assert result.saved == {"/", "/flaky", "/article"} and "expect.max_failures" in result.summary.problems[0]
    assert [len(site.hits(path)) for path in ("/down", "/missing", "/challenge")] == [2, 1, 1]
    assert all(result.pages[path].error.startswith("blocked") for path in ("/challenge", "/slider"))
    explained = run_cli("explain", tmp_path, f"{site.url}down").stdout
    assert all(words in explained for words in ("failed attempt 2", "(seed)", "link '/down'"))
    site.files["/down"] = "working again"
    assert "/down" in crawl(site, tmp_path, retry_failed=True, **config).saved
