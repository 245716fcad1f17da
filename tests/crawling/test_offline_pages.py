"""The offline copy is written after the commit, so its failure costs no page."""

import pytest

from crawler.offline.page_writer import OfflineWriter
from tests.support.crawls import crawl
from tests.support.server import links, redirect

FILES = {"/": links("/a", "/old"), "/a": "<p>Page A", "/old": redirect("/new"), "/new": "<p>The new page"}


def break_offline_writer(monkeypatch, error):
    write = OfflineWriter.write

    def write_only_the_front_page(self, fetched):
        if not fetched.final_url.endswith("/"):
            raise error
        return write(self, fetched)

    monkeypatch.setattr(OfflineWriter, "write", write_only_the_front_page)


def test_a_bug_in_the_offline_writer_loses_no_capture(serve, tmp_path, monkeypatch):
    site = serve(FILES)
    with monkeypatch.context() as patch:
        break_offline_writer(patch, ValueError("a bug"))
        first = crawl(site, tmp_path, render="http")
    assert first.saved == {"/", "/a", "/new"}
    (notice,) = first.summary.notices
    assert notice.startswith("2 saved pages could not be written") and "a bug" in notice
    assert "Page A" not in first.html("/a")

    site.log.clear()
    second = crawl(site, tmp_path, render="http")
    assert (second.summary.state, second.summary.notices, site.log) == ("already finished", [], [])
    assert "Page A" in second.html("/a") and "The new page" in second.html("/new")
    (forwarding_page,) = tmp_path.glob("pages/*/old-*.html")
    assert second.pages["/new"].snapshot in forwarding_page.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("refresh", [False, True])
def test_a_run_that_ends_between_commit_and_offline_page_is_completed(serve, tmp_path, monkeypatch, refresh):
    site = serve({"/": links("/a"), "/a": "<p>Page A"})
    with monkeypatch.context() as patch:
        break_offline_writer(patch, OSError("the disk is gone"))
        stopped = crawl(site, tmp_path, render="http")
    assert (stopped.summary.state, stopped.saved) == ("stopped", {"/", "/a"})
    assert "Page A" in crawl(site, tmp_path, render="http", refresh=refresh).html("/a")
    assert len(site.hits("/a")) == 1
