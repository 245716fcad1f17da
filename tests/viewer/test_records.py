"""The viewer's records: images, filters, downloads, groups, crawls and Compare."""

import csv
import html
import io
import re
import urllib.error
import urllib.request
from urllib.parse import urlencode

import lxml.html
import openpyxl
import pytest
from playwright.sync_api import expect

from crawler.viewer.record_images import original_of
from tests.support.crawls import crawl, in_thread, run_cli
from tests.support.server import Site, in_turn, links, png, redirect, reply
from tests.support.viewer import running_viewer

pytestmark = pytest.mark.slow

PRICE = {"css": "i", "type": "price"}
FIELDS = {
    "name": "h1",
    "brand": "b",
    "price": PRICE,
    "added": {"css": "time", "type": "date"},
    "about": "article",
    **{f"spec{number}": "h1" for number in range(9)},
    "image": {"meta": "og:image", "type": "url"},
}
RULES = [{"name": "product", "match": "/p/*", "fields": FIELDS}]
IMAGES = ("/small.png", "/big.png", "/detail.png")
expect.set_options(timeout=30_000)


def product(name, brand, price, day, declared="/none.png", shown=None):
    return (
        f"<meta property=og:image content='{declared}'><h1>{name}</h1><b>{brand}</b><i>{price}</i>"
        f"<time>2024-03-{day:02}</time><article>{'很长的说明。' * 60}</article>"
        + (f"<img src='{shown}'>" if shown else "")
    )


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """In the second crawl, the price of 龙井 changes, and the page of Cup fails."""
    folder = tmp_path_factory.mktemp("records")
    tea = [product("龙井", "1..5", price, 1, "/1.png", "/1.png") for price in ("¥1,200", "¥1,500")]
    pages = {
        "/p/1": in_turn(*tea),
        "/p/2": product("=Pot", "1..5", "€30", 9, "/2.png", "/resize?url=%2F2.png&w=64"),
        "/p/3": in_turn(product("Cup", "云栖", "¥300", 20, "/moved", "/moved"), reply("", status=403)),
        "/p/4": product("Tray", "云栖", "", 28),
    }
    images = {"/1.png": png(), "/resize": png(), "/resize?url=%2F2.png&w=64": png(), "/moved": redirect("/1.png")}
    with Site({"/": links(*pages), **pages, **images}) as site:
        for _ in range(2):
            in_thread(lambda: crawl(site, folder, render="http", rules=RULES, refresh=True))
    with running_viewer(folder) as origin:
        yield origin, folder


def get(origin, path, **query):
    with urllib.request.urlopen(origin + path + (f"?{urlencode(query)}" if query else "")) as response:
        return response.read()


def names_at(origin, path="/records", **query):
    page = get(origin, path, **query).decode()
    return [name for name in ("龙井", "=Pot", "Cup", "Tray") if f">{name}</div>" in page]


def test_the_default_is_the_last_good_records_and_a_crawl_can_be_chosen(shop):
    origin = shop[0]
    assert names_at(origin) == ["龙井", "=Pot", "Cup", "Tray"]
    assert names_at(origin, crawl=2) == ["龙井", "=Pot", "Tray"]
    assert [names_at(origin, crawl=number, **{"f.price": "=1200"}) for number in (1, 2)] == [["龙井"], []]
    with pytest.raises(urllib.error.HTTPError, match="404"):
        get(origin, "/records", crawl=9)


@pytest.mark.parametrize(
    ("path", "query", "message"),
    [
        ("/records", {"f.price": "cheap"}, "is not a number or a range"),
        ("/records", {"f.price": ">9000"}, "run from 30.00 to 1,500.00"),
        ("/records", {"f.cost": "1"}, "No record has the field"),
        ("/records/groups", {"f.name": "Tray", "by": "brand", "of": "price"}, "云栖"),
        ("/records/groups", {"f.added": "2020..2021", "of": "price"}, "run from 2024-03-01"),
    ],
)
def test_a_filter_never_ends_in_silence_or_an_error_page(shop, path, query, message):
    assert message in get(shop[0], path, **query).decode()


def test_a_download_is_what_export_writes(shop):
    origin, folder = shop
    query = {"f.added": "2024-03-01 ~ 2024-03-20", "sort": "-price"}
    downloaded = get(origin, "/records/download", format="csv", **query).decode()
    options = ["--last-good", "--filter", "added:2024-03-01 ~ 2024-03-20", "--sort", "-price", "-f", "csv"]
    assert downloaded.replace("\r\n", "\n") == "\ufeff" + run_cli("export", folder, "records", *options).stdout
    assert [row["name"] for row in csv.DictReader(io.StringIO(downloaded))] == ["龙井", "Cup", "'=Pot"]
    sheet = openpyxl.load_workbook(io.BytesIO(get(origin, "/records/download", format="xlsx", **query)))["product"]
    assert [(row[5].value, row[5].data_type, row[7].value) for row in sheet.iter_rows(min_row=2)] == [
        ("龙井", "s", 1500),
        ("Cup", "s", 300),
        ("=Pot", "s", 30),
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"by": "brand"}, [["Cup", "Tray"], ["=Pot"], ["龙井"]]),
        *(
            (query, [["=Pot"], ["Cup"], ["Tray"], ["龙井"]])
            for query in ({"by": "brand", "then": "added"}, {"by": "price"}, {"by": "name"})
        ),
    ],
)
def test_each_group_opens_exactly_its_records(shop, query, expected):
    page = get(shop[0], "/records/groups", **query).decode().partition("<tbody>")[2]
    opened = [names_at(shop[0], html.unescape(link)) for link in re.findall(r'href="(/records\?[^"]*)"', page)]
    assert sorted(opened) == sorted(expected)


def test_images_links_and_long_values_can_be_seen(shop, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{shop[0]}/records?sort=added&f.added=2024-03")
    for number in range(3):
        expect(page.locator("tbody img").nth(number)).to_have_js_property("naturalWidth", 80)
        page.locator("[name=pick]").nth(number).check()
    expect(page.locator("tbody tr").last).to_contain_text("image not saved")
    expect(page.locator("text=History").first).to_be_in_viewport(ratio=1)
    value = page.locator(".clamped", has_text="很长的说明").first
    height = value.bounding_box()["height"]
    page.locator("button.expand").first.click()
    assert value.bounding_box()["height"] > 3 * height
    page.click("text=Compare 3 ticked")
    expect(page.locator(".compare img")).to_have_count(3)
    expect(page.locator(".compare img").last).to_have_js_property("naturalWidth", 80)
    page.click("text=← Records")
    expect(page.locator("[name='f.added']")).to_have_value("2024-03")
    expect(page.locator("th", has_text="added")).to_contain_text("↑")
    page.select_option("[aria-label=Crawl]", "1")
    expect(page.locator("tbody")).to_contain_text("1,200.00")
    expect(page.locator("[name='f.added']")).to_have_value("2024-03")
    assert all(url.startswith(shop[0]) for url in requests)


@pytest.mark.parametrize("kind", ["pages", "items with a key", "items with no key"])
def test_ticks_name_the_same_records_after_a_refresh(serve, tmp_path, page, kind):
    def cards(prices):
        return {name: f"<li><h1>{name}</h1><i>¥{price}</i></li>" for name, price in prices.items()}

    before, after = cards({"A": 1, "B": 2, "C": 3, "D": 4, "E": 5}), cards({"B": 20, "D": 4, "E": 5})
    rule = {"name": "product", "fields": {"name": "h1", "price": PRICE}}
    if kind == "pages":
        pages = {f"/p/{name}": in_turn(before[name], after.get(name, reply("", status=404))) for name in before}
        site, rule = serve({"/": links(*pages), **pages}), rule | {"match": "/p/*"}
    else:
        site = serve({"/": in_turn("".join(before.values()), "".join(after.values()))})
        rule |= {"each": "li", "key": ["name"] if kind == "items with a key" else []}

    def refresh():
        in_thread(lambda: crawl(site, tmp_path, render="http", rules=[rule], refresh=True))

    refresh()
    with running_viewer(tmp_path) as origin:
        page.goto(f"{origin}/records?sort=name")
        for number in (1, 2, 3):
            page.locator("[name=pick]").nth(number).check()
        page.click("text=Compare 3 ticked")
        expect(page.locator("tr", has_text="price").locator("td")).to_have_text(["2.00 ¥", "3.00 ¥", "4.00 ¥"])
        refresh()
        page.reload()
        expect(page.locator("tr", has_text="name").locator("td")).to_have_text(["B", "C", "D"])
        expect(page.locator("tr", has_text="price").locator("td")).to_have_text(["20.00 ¥", "3.00 ¥", "4.00 ¥"])
        expect(page.locator("td.warned")).to_have_text(["", re.compile("Gone. Last seen in crawl 1"), ""])
        page.click("text=← Records")
        expect(page.locator("[name=pick]:checked")).to_have_count(2)


def test_an_image_is_found_for_a_file_a_detail_and_a_carried_field(serve, tmp_path):
    card = "<li><a href=/p/1>Tea</a><img src=/small.png><u data-big=/big.png></u></li>"
    site = serve({"/": card, "/p/1": "<h1>Tea</h1><img src=/detail.png>"} | dict.fromkeys(IMAGES, png()))
    carry = {"css": "li a", "carry": {"small": {"css": "img", "type": "url"}}}
    rules = [
        {
            "name": "item",
            "match": "/",
            "each": "li",
            "fields": {"big": {"css": "u", "attr": "data-big", "type": "file"}},
            "detail": {"fields": {"photo": {"css": "img", "attr": "src", "all": True}}},
            "follow": [carry],
        },
        {"name": "page", "match": "/p/*", "fields": {"name": "h1"}},
    ]
    crawl(site, tmp_path, render="http", rules=rules)
    with running_viewer(tmp_path) as origin:
        for rule, fields in {"item": ["big", "photo"], "page": ["small"]}.items():
            found = re.findall(r'<img src="([^"]+)" alt="(\w+)"', get(origin, "/records", rule=rule).decode())
            assert [field for _, field in found] == fields
            assert all(get(origin, html.unescape(source)).startswith(b"\x89PNG") for source, _ in found)


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        ("/_next/image?url=%2Fi%2Ftea.jpg&w=640&q=75", True),
        ("/i/tea-300x300.jpg", True),
        ("/i/tea.jpg_400x400q90.jpg_.webp", True),
        ("/i/tea.jpg?x-oss-process=image/resize,w_200", True),
        ("/i/tea@2x.webp", True),
        ("/i/tea-2.jpg", False),
        ("/i/tea", False),
        ("/i/tea.jpg?id=2", False),
        ("/other/tea.jpg", False),
    ],
)
def test_the_sizes_of_an_image_have_one_original(other, is_same):
    assert (original_of(f"http://shop.test{other}") == original_of("http://shop.test/i/tea.jpg")) == is_same


def screen_at(origin, address):
    return lxml.html.fromstring(get(origin, address).decode())


@pytest.mark.parametrize("query", ["", "find=Tray", "find=nothing"])
def test_a_filter_does_not_move_the_columns(shop, query):
    assert screen_at(shop[0], f"/records?{query}").xpath("//th/a/text()")[:3] == ["image", "name", "brand"]


def test_a_history_has_no_column_for_a_field_that_was_always_empty(shop):
    (link,) = screen_at(shop[0], "/records?find=Tray").xpath("//a[.='History']/@href")
    columns = screen_at(shop[0], link).xpath("//th/text()")
    assert "brand" in columns and "price" not in columns


def test_a_history_shows_images_and_starts_with_what_changed(shop):
    history = screen_at(shop[0], screen_at(shop[0], "/records").xpath("//a[.='History']/@href")[0])
    assert history.xpath("//th/text()")[:4] == ["Saved", "name", "price", "brand"]
    assert len(history.xpath("//td//img")) == 2


def test_a_group_without_numbers_says_so(shop):
    assert screen_at(shop[0], "/records/groups?by=name").xpath("//tr[td='no price']//a/text()") == ["Tray"]
