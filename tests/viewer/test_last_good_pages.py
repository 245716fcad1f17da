"""The viewer, search and index.html after refreshes that failed, in a local archive and in a pulled one."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.distributed.conftest import fleet_for  # noqa: F401
from tests.support.crawls import crawl
from tests.support.server import links, reply
from tests.support.viewer import running_viewer

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

SETTINGS = {
    "render": "http",
    "politeness": {"retries": 0},
    "rules": [{"name": "tea", "match": "/p/*", "fields": {"name": "h1"}}],
}
TEAS = {"/p/1": "Sencha", "/p/2": "Assam", "/p/3": "Oolong"}
SHOP = {"/": f"<title>Home</title>{links(*TEAS)}"} | {
    path: f"<title>{name}</title><h1>{name}</h1><p>A pot of {name}.</p>" for path, name in TEAS.items()
}


@pytest.fixture(params=["local", "pulled"])
def crawl_again(request, serve, tmp_path):
    """Crawls the shop. Returns a function that crawls it again with other files, and returns the archive's folder."""
    site = serve(dict(SHOP))
    fleet = request.getfixturevalue("fleet_for")(site, **SETTINGS) if request.param == "pulled" else None

    def again(files):
        site.files = files
        if fleet is None:
            return crawl(site, tmp_path / "archive", refresh=True, **SETTINGS).folder
        # A crawl that saves nothing exits with 1.
        assert fleet.start("--refresh").wait(120) in (0, 1)
        return fleet.pull()

    again(SHOP)
    return again


def check_lists(page, folder, origin, notes):
    """`notes` has a part of the notice that each page must have, by its title. Each page must open from both lists."""
    for address, shown in (((folder / "index.html").as_uri(), page), (f"{origin}/pages", page.frame_locator("iframe"))):
        for title, note in notes.items():
            page.goto(address)
            row = page.locator(".pages li", has_text=title)
            expect(row.locator(".notes")).to_contain_text([note] if note else [])
            assert bool(row.locator(".notes").count()) == bool(note)
            row.get_by_role("link").click()
            expect(shown.locator("h1")).to_have_text(title)
            if note and shown is not page:
                expect(page.locator(".banner .warned").first).to_be_visible()


def hits(page, origin, query):
    page.goto(f"{origin}/?{urlencode({'q': query})}")
    expect(page.locator("[data-live]")).to_have_count(0)
    return page.locator(".hit h2 a")


def test_a_refresh_of_a_site_that_is_down_hides_nothing(crawl_again, page):
    folder = crawl_again({"*": reply("", status=404)})
    with running_viewer(folder) as origin:
        check_lists(page, folder, origin, {"Sencha": "in crawl 2"})
        page.goto(f"{origin}/pages")
        expect(page.locator(".kinds")).to_contain_text("From an earlier crawl 4")
        expect(page.locator(".kinds")).not_to_contain_text("Gone")
        expect(hits(page, origin, "pot")).to_have_count(3)
        page.goto(origin)
        expect(page.locator("main")).to_contain_text("has not saved 4 of")
        page.goto(f"{origin}/records")
        expect(page.locator("tbody tr")).to_contain_text(list(TEAS.values()))


def test_failed_and_gone_pages_stay_reachable_with_a_notice(crawl_again, page):
    changed = SHOP | {"/p/2": reply("", status=500), "/p/3": reply("", status=410)}
    folder = crawl_again(changed)
    with running_viewer(folder) as origin:
        check_lists(page, folder, origin, {"Sencha": None, "Assam": "failed in crawl 2", "Oolong": "gone in crawl 2"})
        expect(hits(page, origin, "assam")).to_have_text(["Assam"])
        expect(hits(page, origin, "oolong")).to_have_count(0)
        # The viewer stays open, and no link leads to the gone page any more.
        crawl_again(changed | {"/": links("/p/1", "/p/2"), "/p/2": SHOP["/p/2"]})
        check_lists(page, folder, origin, {"Assam": None, "Oolong": "gone in crawl"})
        page.goto(f"{origin}/pages#gone")
        expect(page.locator(".pages li > div > a")).to_have_text(["Oolong"])
