"""Reading earlier crawls, and dropping them with `crawler prune`."""

import pytest

from crawler.archive.database import open_to_write
from crawler.archive.writer import ArchiveWriter
from crawler.config import load_config
from tests.support.changed_site import crawl_before_and_after
from tests.support.crawls import Result, blob_files, crawl, json_lines, run_cli
from tests.support.server import links, text


@pytest.mark.browser
def test_any_crawl_can_be_exported_and_old_ones_pruned(serve, short_backoff, tmp_path):
    site, result, config = crawl_before_and_after(serve, tmp_path / "out")
    history = json_lines(run_cli("export", result.folder, "records", "--all-crawls"))
    assert [(row["_crawl"], row["price"]) for row in history if row["_key"] == "b"] == [(1, 2), (2, 5)]
    run_cli("export", result.folder, "site", "--crawl", 1, "-o", tmp_path / "old")
    assert "two" in (tmp_path / "old" / result.pages["/text"].snapshot).read_text(
        encoding="utf-8"
    ) and "three" in result.html("/text")
    before = blob_files(result.folder)
    assert run_cli("prune", result.folder, "--keep", 1).returncode == 0
    assert blob_files(result.folder) < before and run_cli("verify", result.folder).returncode == 0
    assert Result(result.folder, "").records == result.records
    # Crawl 1 keeps only the page that has failed since. It goes when that page has been saved again.
    assert [row["url"] for row in json_lines(run_cli("export", result.folder, "pages", "--crawl", 1))] == [
        site.url + "down"
    ]
    site.files["/down"] = "<p>back"
    site.files["/"] += '<a href="/down">down</a>'
    crawl(site, result.folder, **config)
    assert run_cli("prune", result.folder, "--keep", 1).returncode == 0
    assert "has no crawl 1" in run_cli("status", result.folder, "--crawl", 1).stderr


@pytest.mark.slow
def test_a_prune_during_an_unfinished_refresh_keeps_the_last_good_version_of_a_failing_page(serve, tmp_path):
    site = serve({"/": links("/down"), "/down": "<h1>Good</h1>"})
    config = {"render": "http", "rules": [{"name": "r", "match": "/down", "fields": {"name": "h1"}}], "refresh": True}
    crawl(site, tmp_path, **config)
    site.files["/down"] = text("", status=403)
    crawl(site, tmp_path, **config)
    with open_to_write(tmp_path) as db:
        ArchiveWriter(db, tmp_path, load_config({"seeds": [site.url]}), refresh=True).add_from_previous_crawl()
    assert run_cli("prune", tmp_path, "--keep", 1).returncode == 0
    assert [row["name"] for row in json_lines(run_cli("export", tmp_path, "records", "--last-good"))] == ["Good"]
