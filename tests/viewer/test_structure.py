"""The list of pages by section, in index.html and in the viewer."""

import pytest
from playwright.sync_api import expect

from crawler.offline import index_page
from tests.support.crawls import crawl, run_cli
from tests.support.server import Site, links, reply
from tests.support.viewer import running_viewer

pytestmark = pytest.mark.slow

HOSTILE = "</script></noscript><img src=x id=planted>"
TITLES = {f"/news/{n}": f"News {n}" for n in range(1, 121)} | {
    "/tea/green/1": "龙井 Dragon Well",
    "/tea/green/2": "碧螺春",
    "/tea/%E7%BA%A2%E8%8C%B6?a=1&b=%2F": HOSTILE,
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("structure")
    files = {path.partition("?")[0]: f"<title>{title}</title><h1>{path}</h1>" for path, title in TITLES.items()}
    files |= {"/": f"<title>Home</title>{links(*TITLES, '/tea/missing')}", "/tea/missing": reply("", status=404)}
    with Site(files) as site:
        crawl(site, folder, render="http")
    with running_viewer(folder) as origin:
        yield folder, origin


@pytest.fixture(params=["index.html", "viewer"])
def listing(request, served, page):
    folder, origin = served
    page.goto(f"{origin}/pages" if request.param == "viewer" else (folder / "index.html").as_uri())
    return page


def titles(page):
    return page.locator(".pages li > div > a")


def test_sections_have_counts_that_follow_the_filter(listing):
    sections = listing.locator(".sections li li > a")
    expect(sections).to_have_text(["/news120", "/tea3"])
    listing.fill("#structure input", "green")
    expect(sections).to_have_text(["/tea2", "/green2"])
    listing.fill("#structure input", "ＷＥＬＬ 龙井")
    expect(titles(listing)).to_have_text(["龙井 Dragon Well"])
    listing.fill("#structure input", "/tea/%E7%BA%A2")
    expect(titles(listing)).to_have_text([HOSTILE])
    assert not listing.locator("#planted").count()
    titles(listing).click()
    expect(
        listing.frame_locator("iframe").locator("h1") if "http" in listing.url[:4] else listing.locator("h1")
    ).to_contain_text("/tea/")


def test_a_page_with_only_unsaved_pages_below_it_is_no_section(serve, tmp_path, page):
    products = {f"/shop/{name}/": links("reviews") for name in ("pot", "cup")}
    crawl(serve({"/": links(*products), **products}), tmp_path, render="http", scope={"exclude": ["*/reviews"]})
    page.goto((tmp_path / "index.html").as_uri())
    expect(page.locator(".sections li li > a")).to_have_text(["/shop2"])


def test_a_section_is_sorted_and_paged_and_back_returns_to_it(listing):
    listing.click(".sections >> text=/news")
    listing.select_option("#structure select", "title")
    listing.click("text=Next →")
    expected = [f"News {n}" for n in range(101, 121)]
    expect(titles(listing)).to_have_text(expected)
    titles(listing).first.click()
    expect(listing.locator("#structure")).to_have_count(0)
    listing.go_back()
    expect(titles(listing)).to_have_text(expected)


def test_a_page_that_was_not_saved_is_marked(listing):
    listing.click(".kinds >> text=Failed")
    expect(listing.locator(".pages li")).to_contain_text(["not saved"])
    expect(listing.locator(".pages .notes")).to_contain_text(["404"])


def test_the_list_fits_a_phone(listing):
    listing.set_viewport_size({"width": 320, "height": 600})
    expect(titles(listing)).to_have_count(100)
    assert listing.evaluate("document.documentElement.scrollWidth") <= 320


def test_without_javascript_plain_tables_list_every_page(served, new_context, tmp_path, monkeypatch):
    monkeypatch.setattr(index_page, "_ROWS_PER_FILE", 100)
    assert run_cli("export", served[0], "site", "-o", tmp_path / "copy").returncode == 0
    page = new_context(java_script_enabled=False).new_page()
    page.goto((tmp_path / "copy/index.html").as_uri())
    listed = page.locator("td a[href^=pages]").all_inner_texts()
    page.click(".files >> text=2")
    page.wait_for_url("**/index-2.html")
    assert sorted(listed + page.locator("td a[href^=pages]").all_inner_texts()) == sorted(["Home", *TITLES.values()])


def test_screenshots_give_thumbnails(serve, tmp_path, page):
    crawl(serve({"/": "<h1>Home</h1>"}), tmp_path / "archive", snapshot={"screenshot": True})
    assert run_cli("export", tmp_path / "archive", "site", "-o", tmp_path / "copy").returncode == 0
    with running_viewer(tmp_path / "archive") as origin:
        for address in (
            f"{origin}/pages",
            *((tmp_path / name / "index.html").as_uri() for name in ("archive", "copy")),
        ):
            page.goto(address)
            expect(page.locator(".pages img")).to_have_js_property("naturalWidth", 240)
