"""Reading earlier crawls, and dropping them with `crawler prune`."""

import pytest

from tests.support.changed_site import crawl_before_and_after
from tests.support.crawls import Result, blob_files, crawl, json_lines, run_cli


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
