"""Sites with endless URLs."""

import pytest

from tests.support.crawls import crawl
from tests.support.server import computed, links


@pytest.mark.slow
def test_each_trap_is_stopped_with_its_name_and_long_pagination_is_not(serve, tmp_path):
    def calendar(request):
        year, month = divmod(int(request.query["year"]) * 12 + int(request.query["month"]), 12)
        return f"<h1>{year}-{month}</h1>No events" + links(f"/cal?year={year}&month={month + 1}")

    def listing(request):
        page = int(request.query["page"])
        html = f"<li>Item {page * 37}"
        if page < 150:
            html += links(f"/list?page={page + 1}")
        return html

    def rates(request):
        page = int(request.query["n"])
        return f"Rate 6.{4000 + page * 37}" + links(f"/rates?date=2021-05-16&n={min(page + 1, 120)}")

    site = serve({
        "/": links("/cal?year=2020&month=1", "/list?page=1", "/empty?p=1", "/d/", "/q?x", "/rates?date=2021-05-16&n=1"),
        "/rates": computed(rates), "/cal": computed(calendar), "/list": computed(listing),
        "/empty": computed(lambda request: "No results" + links(f"/empty?p={int(request.query['p']) + 1}")),
        "/q": computed(lambda request: links(f"{request.raw_path}x")), "*": links("more/"),
    })  # fmt: skip
    result = crawl(site, tmp_path, render="http", scope={"traps": {"empty_pages": 30}})
    skipped = sorted(page.error for page in result.pages.values() if page.outcome == "skipped")
    assert skipped == [f"scope.traps.{name}" for name in ("calendar", "empty_pages", "growth", "repeats")]
    assert {"/list?page=150", "/rates?date=2021-05-16&n=120"} < result.saved
