"""What `crawler.Archive` reads about one page."""

import pytest

import crawler
from tests.support.crawls import crawl, settings
from tests.support.server import links, redirect, reply


@pytest.mark.slow
def test_pages_files_hits_and_changes(serve, tmp_path):
    site = serve({
        "/": links("/old", "/notes.txt", "/missing", "/flaky"),
        "/old": redirect("/tea"),
        "/tea": "<title>Tea</title><main><h1>龙井</h1><p>A <b>green</b> tea &amp; more.</main>",
        "/notes.txt": reply("Keep it dry.", "text/plain"),
        "/flaky": "<p>It worked once.",
    })  # fmt: skip
    crawl(site, tmp_path, render="http")
    with crawler.open_archive(tmp_path) as archive:
        assert "<p>A <b>green</b> tea &amp; more.</p>" in archive.html(f"{site.url}old#top")
        assert archive.markdown(f"{site.url}tea").strip() == "# 龙井\n\nA **green** tea & more."
        assert "A green tea & more." in archive.text(f"{site.url}tea")
        assert archive.text(f"{site.url}notes.txt") == "Keep it dry."
        assert [(each.status, each.body) for each in archive.responses(f"{site.url}notes.txt")] == [
            (200, b"Keep it dry.")
        ]
        assert [hit.url for hit in archive.search("龙井")] == [f"{site.url}tea"]
        assert list(archive.diff()) == []
        for path, cause in (("missing", "was not saved: HTTP 404"), ("other", "is not in"), ("notes.txt", "is a file")):
            with pytest.raises(crawler.ArchiveError, match=cause):
                archive.html(site.url + path)
        with pytest.raises(crawler.ArchiveError, match="is not in"):
            archive.text("tea")

    site.files |= {"/tea": "<p>Sold out.", "/flaky": reply("no", status=403)}
    crawl(site, tmp_path, render="http", refresh=True)
    with crawler.open_archive(tmp_path) as archive, crawler.open_archive(tmp_path, crawl=1) as first:
        assert [(change["url"], change["change"]) for change in archive.diff()] == [(f"{site.url}tea", "changed")]
        assert archive.text(f"{site.url}flaky") == "It worked once."
        assert "Sold out" in archive.html(f"{site.url}tea") and "green" in first.html(f"{site.url}tea")
        with pytest.raises(crawler.ArchiveError, match="has no crawl 7"):
            archive.diff(7)


def test_a_url_may_be_written_as_it_reads(serve, tmp_path):
    site = serve({"/": "<a href='/%e9%be%99%e4%ba%95?q=%e8%8c%b6'>Tea</a>", "*": "<p>Green tea."})
    crawler.crawl(settings(site, render="http"), tmp_path)
    with crawler.open_archive(tmp_path) as archive:
        assert archive.text(f"{site.url}龙井?q=茶#top") == "Green tea."
        assert "Tea</a>" in archive.html(site.origin)
