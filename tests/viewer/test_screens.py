"""`crawler serve`, in a real browser."""

import http.client
import re
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.crawls import crawl
from tests.support.server import Site, in_turn, links, png, reply
from tests.support.viewer import running_viewer

pytestmark = pytest.mark.slow

HOSTILE = "&lt;img src=x id=planted&gt;"
RULES = [
    {"name": "product", "match": "/p/*", "fields": {"name": "h1", "brand": "b", "price": {"css": "i", "type": "price"}}}
]
expect.set_options(timeout=30_000)


def product(name, brand, price):
    script = "<script>document.body.append('script ran')</script>"
    return f"<title>{name}</title><h1>{name}</h1><p><b>{brand}</b> <i>¥{price}</i><img src=/i.png></p><a href='/'>home</a>{script}"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewer")
    pages = {
        "/p/1": in_turn(product("笔记本电脑", "联想", 5000), product("笔记本电脑", "联想", 4500)),
        "/p/2": product("Mouse", "联想", 90),
        "/p/3": product(f"Odd {HOSTILE}", HOSTILE, 700),
        "/a.svg": reply("<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>", "image/svg+xml"),
    }
    with Site({"/": links(*pages, "/gone", "http://other.test/"), **pages, "/i.png": png()}) as site:
        for _ in range(2):
            crawl(site, folder, render="http", rules=RULES, refresh=True)
    with running_viewer(folder) as origin:
        yield origin, site.origin


@pytest.fixture
def visit(page, served):
    """Fails the test if a screen asks another server for anything, or crawled text becomes markup."""
    origin, faults = served[0], []

    def check_request(request):
        if not request.url.startswith((origin, "data:")):
            faults.append(request.url)

    page.on("request", check_request)
    page.on("pageerror", lambda error: faults.append(error))

    def go(path, **query):
        if "url" in query:
            query["url"] = served[1] + query["url"]
        page.goto(f"{origin}{path}?{urlencode(query)}")
        assert not page.locator("#planted").count()
        return page

    yield go
    assert not faults


def test_from_a_search_to_a_snapshot_its_versions_and_its_links(visit):
    page = visit("/")
    page.fill("[name=q]", "電腦")
    page.keyboard.press("Enter")
    page.click(".hit h2 a")
    shown = page.frame_locator("iframe")
    expect(shown.locator("h1 mark")).to_have_text("电脑")
    expect(shown.locator("img")).to_have_js_property("naturalWidth", 80)
    assert "¥4500" in (text := shown.locator("body").inner_text()) and "script ran" not in text
    page.click(".banner .tabs >> text=Changes")
    expect(page.locator("main")).to_contain_text(re.compile("¥5000.*¥4500", re.DOTALL))
    page.click(".tabs >> text=Snapshot")
    page.click("text=Crawl 1")
    expect(shown.locator("i")).to_have_text("¥5000")
    shown.locator("text=home").click()
    expect(shown.locator("body")).to_contain_text("/p/2")
    page.click(".tabs >> text=Links")
    expect(page.locator("main")).to_contain_text(re.compile("Mouse.*other.test", re.DOTALL))
    expect(visit("/").locator("section", has_text="Recent searches")).to_contain_text("電腦")


@pytest.mark.parametrize("filter_text", [">0.1万", ">¥1000", "4,500", "=4500", "1000..5,000"])
def test_a_price_filter_takes_numbers_as_people_write_them(visit, filter_text):
    expect(visit("/records", **{"f.price": filter_text}).locator("tbody td:nth-child(2)")).to_have_text(["笔记本电脑"])


def test_records_are_filtered_sorted_grouped_and_compared(visit):
    page = visit("/records")
    names = page.locator("tbody td:nth-child(2)")
    page.click("th >> text=price")
    expect(names).to_contain_text(["Mouse", "Odd <img", "笔记本电脑"])
    page.locator("[name=pick]").first.check()
    page.fill("[name='f.price']", ">1,000")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["笔记本电脑"])
    page.check("[name=pick]")
    page.click("text=Compare 2 ticked")
    expect(page.locator("tr", has_text="price")).to_contain_text(re.compile("(?=.*4,500)(?=.*90)", re.DOTALL))
    group = visit("/records/groups", by="brand").locator("tbody tr").first
    assert group.inner_text().split() == ["联想", "2", "90.00", "¥", "2,295.00", "¥", "4,500.00", "¥"]
    expect(group.locator("svg circle")).to_be_visible()
    visit("/records", find="电脑").click("text=History")
    expect(page.locator("table")).to_contain_text(re.compile("(?=.*5,000)(?=.*4,500)", re.DOTALL))


@pytest.mark.parametrize("width", [360, 1280])
def test_every_screen_fits_and_keeps_text_as_text(visit, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    screens = [
        ("/", {"q": "odd"}),
        ("/", {"q": '"><img src=x id=planted>'}),
        *((path, {"url": "/p/3"}) for path in ("/page", "/page/links", "/page/diff")),
        *((path, {"url": url}) for path, url in (("/page", "/gone"), ("/page", "/a.svg"), ("/page/links", "/"))),
        *((path, {}) for path in ("/", "/records", "/records/groups", "/health")),
        ("/records/compare", {"pick": 2}),
        *(("/health/pages", {"state": state}) for state in ("saved", "failed", "unreadable")),
    ]
    for path, query in screens:
        assert visit(path, **query).evaluate("document.documentElement.scrollWidth") <= width, (path, query)


def get(origin, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(origin).netloc)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def test_other_hosts_are_refused_and_content_is_sandboxed(served):
    origin, site = served
    assert [get(origin, "/", Host=host).status for host in ("localhost:1", "other.test", "localhost.other.test")] == [
        200,
        403,
        403,
    ]
    for path in (f"/content?url={site}/p/1", f"/content?url={site}/a.svg", f"/file?url={site}/a.svg"):
        assert re.match(
            "sandbox (?!.*allow-(scripts|same-origin))", get(origin, path).headers["Content-Security-Policy"]
        )


@pytest.mark.parametrize(
    "path",
    [
        "/page",
        "/page?url=javascript:x",
        "/?q=a&start=-1",
        "/records?rule=no",
        "/records/groups?by=no",
        "/records/history",
        "/health/pages",
        "/file?url=%00",
    ],
)
def test_a_wrong_address_gets_an_explanation(served, path):
    assert get(served[0], path).status in (400, 404)
