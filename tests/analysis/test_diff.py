"""`crawler diff`."""

import pytest

from tests.support.changed_site import RULES, crawl_before_and_after, teas
from tests.support.crawls import crawl, json_lines, run_cli
from tests.support.server import links, png, text


@pytest.mark.slow
def test_diff_reports_only_the_changes_that_a_crawl_observed(serve, short_backoff, tmp_path):
    site, result, _ = crawl_before_and_after(serve, tmp_path / "out")
    assert "/orphan" in result.saved
    process = run_cli("diff", result.folder, "--json", "--exit-code")
    found = {
        (line["url"].removeprefix(site.origin), line["change"], line.get("key")): line for line in json_lines(process)
    }
    assert process.returncode == 1 and set(found) == {
        ("/2", "changed", "b"), ("/2", "added", "e"), ("/1", "removed", "c"), ("/", "changed", None), ("/text", "changed", None),
        ("/new", "added", None), ("/gone", "removed", None), ("/sold", "removed", None),
    }  # fmt: skip
    assert found["/2", "changed", "b"]["fields"] == {"price": [2, 5]}
    assert all(words in run_cli("diff", result.folder).stdout for words in ("price: 2.0 → 5.0", "-two\n    +three"))


@pytest.mark.slow
def test_a_page_that_comes_back_after_an_error_is_not_new(serve, short_backoff, tmp_path):
    site, result, config = crawl_before_and_after(serve, tmp_path / "out")
    site.files["/down"] = teas(z=9)
    assert "/down" in crawl(site, result.folder, **config).saved
    process = run_cli("diff", result.folder, "--json", "--exit-code")
    assert (process.returncode, process.stdout) == (0, "")


@pytest.mark.slow
def test_diff_compares_images_by_their_bytes(serve, tmp_path):
    def pages(version):
        return {
            "/replaced": "<img src=new-bytes.png>",
            "/swapped": f"<img src={version}.png>",
            "/cache-buster": f"<img src=same.png?v={version}>",
            "/background": "<p style='background: url(new-bytes.png)'>Tea",
            "/ignored": f"<div class=ad><img src=new-bytes.png><img src={version}.png></div>",
            "/failed": f"<img src=only-in-1.png?v={version}>",
        }

    images = {"/same.png": png(5), "/1.png": png(6), "/2.png": png(7), "/new-bytes.png": png(8)}
    site = serve({"/": links(*pages(1)), "/only-in-1.png": png(4), **pages(1), **images})
    crawl(site, tmp_path, render="http")
    site.files |= {**pages(2), "/new-bytes.png": png(9), "/only-in-1.png": None}
    crawl(site, tmp_path, render="http", refresh=True)
    changes = json_lines(run_cli("diff", tmp_path, "--json", "--ignore", ".ad"))
    assert {line["url"].removeprefix(site.origin): line["diff"].replace(site.origin, "") for line in changes} == {
        "/replaced": "image changed: /new-bytes.png",
        "/background": "image changed: /new-bytes.png",
        "/swapped": "-image: /1.png\n+image: /2.png",
    }


@pytest.mark.slow
def test_a_page_that_failed_for_a_crawl_is_compared_with_its_last_good_version(serve, tmp_path):
    others = [f"/{number}" for number in range(25)]
    site = serve({"/": links("/teas", "/text", *others), "/teas": teas(a=1, b=2), "/text": "<p>one", "*": "<p>leaf"})
    config = {"render": "http", "rules": RULES, "politeness": {"retries": 0}, "refresh": True}
    down = text("", status=500)
    for pages in ({}, {"/teas": down, "/text": down}, {"/teas": teas(a=1, b=3), "/text": "<p>two"}):
        site.files |= pages
        crawl(site, tmp_path, **config)
    record, page = json_lines(run_cli("diff", tmp_path, "--json"))
    assert (record["fields"], page["diff"]) == ({"price": [2, 3]}, "@@ -1 +1 @@\n-one\n+two")
