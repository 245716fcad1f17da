"""A list with many pages behind one URL is saved in parts.

The crawl gets the list's parts from `PagedList`, and all other pages from a real server. The browser's side of this is
tested in test_clicked_rows.py.
"""

import json
import re
from contextlib import closing
from dataclasses import replace

import pytest

import crawler
from crawler.archive.reader import ArchiveReader
from crawler.crawling.fetchers import Fetchers
from crawler.errors import FetchError, StopCrawl
from crawler.model import Fetched, Response, timestamp
from tests.support.crawls import Result, crawl, run_cli, settings
from tests.support.pages import marked_capture

RULE = {"name": "r", "match": "/list", "each": "li", "fields": {"n": "b"}, "detail": {"fields": {"buyer": "i"}}}
ALL_ROWS = [(str(number), f"buyer {number}") for number in range(8)]


class PagedList:
    """Four pages of two rows. The first row of each opens a page, and the second a dialog."""

    def __init__(self, site):
        self.site, self.url, self.first_row = site, f"{site.url}list", 0
        self.errors = []

    def part(self, page):
        a, b = self.first_row + 2 * page, self.first_row + 2 * page + 1
        html = f"<li data-opens={self.site.url}item/{a}><b>{a}</b><li data-opens=capture:{page}><b>{b}</b></li>共 8 条"
        captures = marked_capture(html), marked_capture(f"<i>buyer {b}</i>", dialog=str(page))
        loaded = Response(f"{self.site.url}api", 200, {}, "XHR", json.dumps({"page": page}).encode())
        return Fetched(Response(self.url, 200, {}, "Document", b""), self.url, timestamp(), captures, (loaded,))

    async def fetch(self, request):
        for page in range(3):
            await request.save_part(self.part(page))
            if page == 1 and self.errors:
                raise self.errors.pop()
        return self.part(3)


@pytest.fixture
def paged(serve, monkeypatch):
    paged = PagedList(serve({f"/item/{number}": f"<i>buyer {number}</i>" for number in range(-2, 8)}))
    fetch = Fetchers.fetch

    async def fetch_list_in_parts(self, request):
        return await (fetch(self, request) if "/item/" in request.url else paged.fetch(request))

    monkeypatch.setattr(Fetchers, "fetch", fetch_list_in_parts)
    return paged


def run(paged, folder, **options):
    return crawl(paged.site, folder, **{"seeds": [paged.url], "render": "http", "rules": [RULE]} | options)


def joined(result):
    return [(record["n"], record["buyer"]) for record in result.records]


@pytest.mark.slow
@pytest.mark.parametrize("seed", ["list", "redirects-to-the-list"])
def test_the_parts_make_one_page_whose_rows_lead_to_their_details_offline(paged, tmp_path, seed):
    events, emitted, progress = crawler.Events(), [], []
    events.on("record", emitted.append)
    events.on("progress", progress.append)
    result = run(paged, tmp_path, seeds=[paged.site.url + seed], events=events)
    assert joined(result) == ALL_ROWS == sorted((record["n"], record["buyer"]) for record in emitted)
    assert result.pages["/list"].outcome == "saved" and result.pages["/list"].warnings == []
    assert {0, 1, 2, 3} <= {step.list_pages for step in progress}
    file, shown = result.file("/list"), []
    for _ in range(4):
        html = file.read_text(encoding="utf-8")
        for tag in re.findall(r"<a [^>]*data-row-link[^>]*>", html):
            shown += re.findall(r"buyer \d", (file.parent / re.search('href="(.+?)"', tag)[1]).read_text("utf-8"))
        if following := re.search(r'href="([^"]+)"[^>]*> →', html):
            file = file.parent / following[1]
    assert shown == [buyer for _, buyer in ALL_ROWS]
    assert run_cli("extract", tmp_path).returncode == 0
    assert Result(tmp_path, paged.site.origin).records == result.records


@pytest.mark.slow
def test_a_stopped_list_keeps_its_rows_and_goes_on_without_doubling_any(paged, tmp_path):
    paged.errors.append(StopCrawl("stopped"))
    assert run(paged, tmp_path).fields("n") == ["0", "1", "2", "3"]
    assert run_cli("extract", tmp_path).returncode == 0
    assert run_cli("export", tmp_path, "site", "-o", tmp_path / "copy").returncode == 0
    assert joined(run(paged, tmp_path)) == ALL_ROWS
    with closing(ArchiveReader.open(tmp_path)) as archive:
        parts = [(len(part.captures), json.loads(part.responses[0].body)) for part, _ in archive.parts(1)]
    assert parts == [(2, {"page": page}) for page in range(4)]


@pytest.mark.slow
def test_rows_that_the_site_added_in_between_move_no_stored_row(paged, tmp_path):
    paged.errors.append(StopCrawl("stopped"))
    run(paged, tmp_path)
    paged.first_row = -2
    assert joined(run(paged, tmp_path)) == [(str(n), f"buyer {n}") for n in (0, 1, 2, 3, -2, -1, 4, 5)]


@pytest.mark.slow
def test_a_resumed_list_keeps_a_new_part_that_has_no_rows(paged, tmp_path):
    paged.errors.append(StopCrawl("stopped"))
    run(paged, tmp_path)
    part = paged.part
    paged.part = lambda page: (
        replace(part(page), captures=(marked_capture("<p>Terms</p>"),)) if page == 2 else part(page)
    )
    run(paged, tmp_path)
    with closing(ArchiveReader.open(tmp_path)) as archive:
        assert [b"Terms" in part.captures[0].xml for part, _ in archive.parts(1)] == [False, False, True, False]


@pytest.mark.slow
def test_a_list_that_fails_keeps_its_rows_and_a_retry_completes_it(paged, tmp_path):
    paged.errors.append(FetchError("the tab crashed"))
    result = run(paged, tmp_path)
    assert result.pages["/list"].outcome == "failed" and joined(result) == ALL_ROWS[:4]
    assert joined(run(paged, tmp_path, retry_failed=True)) == ALL_ROWS


@pytest.mark.slow
def test_a_refresh_that_stops_in_the_list_hides_no_good_row(paged, tmp_path):
    run(paged, tmp_path)
    paged.errors.append(StopCrawl("stopped"))
    run(paged, tmp_path, refresh=True)
    lines = run_cli("export", tmp_path, "records", "--last-good").stdout.splitlines()
    assert [(row["n"], row["buyer"]) for row in map(json.loads, lines)] == ALL_ROWS


@pytest.mark.parametrize("seed", ["list", "redirects-to-the-list"])
def test_a_shared_crawl_joins_and_resumes_too(paged, tmp_path, storage, seed):
    file = tmp_path / "shared.yaml"
    config = settings(paged.site, seeds=[paged.site.url + seed], render="http", rules=[RULE], storage=storage)
    file.write_text(json.dumps(config))
    paged.errors.append(StopCrawl("stopped"))
    assert crawler.crawl(config, tmp_path / "unused").state == "stopped"
    assert crawler.crawl(config, tmp_path / "unused").saved == 5
    assert run_cli("pull", file, "--out", tmp_path / "pulled").returncode == 0
    assert joined(Result(tmp_path / "pulled", paged.site.origin)) == ALL_ROWS
