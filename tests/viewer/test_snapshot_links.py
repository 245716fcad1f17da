"""Links inside a snapshot, pasted URLs and downloads, in the viewer."""

from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect

from tests.support.crawls import crawl, run_cli
from tests.support.server import Site, links, redirect, reply
from tests.support.viewer import running_viewer

pytestmark = [pytest.mark.slow, pytest.mark.browser]

FAR = "<div style='height:3000px'></div><h2 id=far>Far</h2><div style='height:3000px'></div>"
STAYING = ["", "#", "javascript:void(0)", "javascript:;", " #nothing", "data:text/plain,x"]
TO_FAR = ["#far", "doc.html#far", "/doc.html?utm_source=x#far"]
DOWNLOADS = {
    "/get.php?id=1": (
        "年报 2024.pdf",
        {"Content_Disposition": f"attachment; filename*=UTF-8''{quote('年报 2024.pdf')}"},
    ),
    "/export.php": ("export.pdf", {}),
    "/files/7": ("7.pdf", {}),
    quote("/公告.pdf"): ("公告.pdf", {}),
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("links")
    anchors = "".join(f'<a id=a{n} target=_blank href="{href}">link</a> ' for n, href in enumerate(STAYING + TO_FAR))
    files = {
        "/": links("/doc.html", "/outer", "/set", "/old", "/missing", "/private", "http://other.test/", *DOWNLOADS),
        "/doc.html": f"<title>{'一个很长的标题 ' * 20}</title>{anchors}{FAR}",
        "/outer": f"<iframe src=/inner></iframe>{FAR}",
        "/inner": links("#far", "/inner#far", "/outer#far", "/doc.html") + FAR,
        "/set": reply("<frameset cols='50%,*'><frame name=menu src=/inner><frame src=/inner></frameset>"),
        "/old": redirect("/doc.html"),
    }
    for path, (_, headers) in DOWNLOADS.items():
        files[path.partition("?")[0]] = reply(f"%PDF-1.4 {path}", "application/pdf", **headers)
    with Site(files) as site:
        crawl(site, folder, scope={"exclude": "/private"})
    with running_viewer(folder) as origin:
        yield origin, site.origin, folder


@pytest.fixture
def snapshot(page, served):
    def show(path):
        page.goto(f"{served[0]}/page?{urlencode({'url': served[1] + path})}")
        return page.frame_locator("iframe")

    return show


def test_a_link_that_leads_nowhere_stays_under_the_banner(page, snapshot):
    shown = snapshot("/doc.html")
    address = page.url
    for number in range(len(STAYING)):
        shown.locator(f"#a{number}").click()
        expect(shown.locator("#far")).to_be_attached()
    assert page.url == address and len(page.context.pages) == 1


@pytest.mark.parametrize("href", TO_FAR)
def test_a_link_to_a_place_in_the_same_page_jumps(snapshot, href):
    shown = snapshot("/doc.html")
    shown.locator(f"#a{len(STAYING) + TO_FAR.index(href)}").click()
    expect(shown.locator("#far")).to_be_in_viewport()


@pytest.mark.parametrize(("path", "frame"), [("/outer", "iframe"), ("/set", "[name=menu]")])
def test_links_work_inside_a_frame(page, snapshot, path, frame):
    for text in ("#far", "/inner#far"):
        inner = snapshot(path).frame_locator(frame)
        inner.get_by_text(text, exact=True).click()
        expect(inner.locator("#far")).to_be_in_viewport()
    inner.get_by_text("/doc.html").click()
    expect(page.locator(".banner")).to_contain_text("很长的标题")


def test_a_frame_links_to_a_place_in_its_page(snapshot):
    shown = snapshot("/outer")
    shown.frame_locator("iframe").get_by_text("/outer#far").click()
    expect(shown.locator("#far")).to_be_in_viewport()


def test_links_to_unsaved_pages_are_marked(page, snapshot):
    unsaved = ["/missing", "/private", "http://other.test/"]
    expect(snapshot("/").get_by_title("Not in the archive")).to_have_text(unsaved)
    page.click(".tabs >> text=Links")
    expect(page.locator("#outgoing .unsaved")).to_have_text(unsaved)


@pytest.mark.parametrize("path", DOWNLOADS)
def test_a_download_keeps_its_name(page, snapshot, path):
    snapshot(path)
    with page.expect_download() as download:
        page.click("text=Download")
    assert download.value.suggested_filename == DOWNLOADS[path][0]


@pytest.mark.parametrize("size", [(360, 640), (640, 360)])
def test_the_banner_is_low_on_a_phone(page, snapshot, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    snapshot("/doc.html")
    assert page.locator("iframe").bounding_box()["y"] < 100


def paste(page, origin, text):
    page.goto(origin)
    page.fill("[name=q]", text)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("text", [" {site}/doc.html?utm_source=x#far ", "{host}/doc.html#far", "/old#far"])
def test_a_pasted_url_opens_its_snapshot(page, served, text):
    origin, site, _ = served
    paste(page, origin, text.format(site=site, host=site.removeprefix("http://")))
    expect(page.frame_locator("iframe").locator("#far")).to_be_in_viewport()


@pytest.mark.parametrize("url", ["{site}/missing", "{site}/private", "{site}/unknown", "http://other.test/"])
def test_a_pasted_url_that_was_not_saved_is_explained(page, served, url):
    origin, site, folder = served
    url = url.format(site=site)
    paste(page, origin, url)
    _, *lines = run_cli("explain", folder, url).stdout.splitlines()
    expect(page.locator(".explanation p")).to_have_text([line.strip() for line in lines])


def test_a_url_without_a_scheme_takes_that_of_its_site(page, served):
    origin, site, _ = served
    paste(page, origin, f"{site.removeprefix('http://')}/unknown")
    expect(page.locator("main .url")).to_have_text(f"{site}/unknown")


@pytest.mark.parametrize("query", ["node.js", "/usr/bin", "site:other.test", "http://other.test/ far"])
def test_a_query_is_not_taken_for_a_url(page, served, query):
    assert page.goto(f"{served[0]}/?{urlencode({'q': query})}").request.redirected_from is None
