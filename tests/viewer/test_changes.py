"""The Changes screen, a page's versions and timeline, and a record's history."""

import json
import urllib.error
import urllib.request
from urllib.parse import urlencode

import lxml.html
import pytest
from playwright.sync_api import expect

from tests.support.crawls import crawl, json_lines, run_cli
from tests.support.server import Site, links, redirect, text
from tests.support.services import until
from tests.support.viewer import running_viewer

pytestmark = pytest.mark.slow

PRICE = {"css": "b", "type": "price"}
RULES = [
    {"name": "product", "match": "/p/*", "fields": {"name": "h1", "price": PRICE}},
    {"name": "offer", "match": "/offers", "each": "li", "fields": {"name": "i", "price": PRICE}},
]
CONFIG = {"render": "http", "rules": RULES, "politeness": {"retries": 0}, "refresh": True}
PLANTED = "&lt;img src=x id=planted&gt;"


def product(name, price):
    return f"<title>{name}</title><h1>{name}</h1><b>{price}</b>"


def offers(**prices):
    return "".join(f"<li><i>{name}</i> <b>{price}</b>" for name, price in prices.items())


def notice(city):
    return f"<title>公告</title><p>第一段没有变化。<p>会议将在{city}举行，欢迎参加。"


FIRST = {
    "/p/cheaper": product("Sencha", "¥100"),
    "/p/dearer": product("龙井", "¥50"),
    "/p/same": product("Assam", "¥70"),
    "/p/gone": product("Matcha", "¥90"),
    "/p/fails": product("Ceylon", "¥20"),
    "/offers": offers(green="¥1", black="¥2", white="¥3"),
    "/notice": notice("北京"),
    "/terms.txt": text("Orders leave within five days."),
    "/moves": "<title>Old home</title><p>Here for now",
}
SECOND = {
    "/p/cheaper": product("Sencha", "¥80"),
    "/p/dearer": product("龙井", "¥55"),
    "/p/gone": text("", status=404),
    "/p/fails": text("", status=500),
    "/p/new": product(f"Puer {PLANTED}", "¥300"),
    "/offers": offers(red="¥9", black="$2", green="¥1"),
    "/terms.txt": text("Orders leave within nine days."),
    "/moves": redirect("/notice"),
}
THIRD = {"/notice": notice("南京"), "/offers": offers(white="¥4", black="$2", green="¥1", red="¥9")}


class Viewer:
    def __init__(self, origin, site, folder):
        self.origin, self.site, self.folder = origin, site, folder

    def address(self, path, **query):
        query |= {name: self.site + query[name] for name in ("url", "key") if name in query}
        return f"{self.origin}{path}?{urlencode(query)}"

    def get(self, path, **query):
        return self.follow(self.address(path, **query).removeprefix(self.origin))

    def follow(self, address):
        """Returns the screen once it has stopped updating itself."""

        def finished():
            with urllib.request.urlopen(self.origin + address) as response:
                screen = lxml.html.fromstring(response.read().decode())
            assert not screen.xpath("//*[@id='planted']")
            return [] if screen.xpath("//*[@data-live]") else [screen]

        return until(finished)[0]


def texts(screen, xpath):
    return [" ".join(element.text_content().split()) for element in screen.xpath(xpath)]


def listed(screen):
    rows = screen.xpath("//ul[contains(@class, 'changes')]/li")
    return [(*texts(row, "span"), *texts(row, "div[1]/a"), *texts(row, ".//del | .//ins")) for row in rows]


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changes")
    with Site({}) as site:
        for changed in (FIRST, SECOND, THIRD):
            site.files |= changed
            site.files["/"] = links(*(path for path in site.files if path not in ("/", "/p/gone") or changed is FIRST))
            crawl(site, folder, **CONFIG)
    with running_viewer(folder) as origin:
        yield Viewer(origin, site.origin, folder)


def test_records_are_listed_with_their_old_and_new_values(viewer):
    assert sorted(listed(viewer.get("/changes", to=2))) == [
        ("added", "Puer <img src=x id=planted>"),
        ("added", "red"),
        ("changed", "Sencha", "100.00 ¥", "80.00 ¥"),
        ("changed", "black", "2.00 ¥", "2.00 $"),
        ("changed", "龙井", "50.00 ¥", "55.00 ¥"),
        ("removed", "Matcha"),
        ("removed", "white"),
    ]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ({"change": "removed", "rule": "product"}, ["Matcha"]),
        ({"find": "龍井"}, ["龙井"]),
        ({"field": "price", "sort": "fall"}, ["Sencha", "black", "龙井"]),
        ({"field": "price", "sort": "rise"}, ["龙井", "black", "Sencha"]),
        ({"f.price": "60-85"}, ["Sencha"]),
    ],
)
def test_changed_records_are_filtered(viewer, query, names):
    assert [row[1] for row in listed(viewer.get("/changes", to=2, **query))] == names


@pytest.mark.parametrize("crawls", [{"from": 1, "to": 3}, {"from": 3, "to": 1}])
def test_pages_are_compared_between_any_two_crawls_from_older_to_newer(viewer, crawls):
    rows = listed(viewer.get("/changes", show="pages", **crawls))
    # The third crawl did not visit the page that was gone in the second.
    assert {("changed", "公告", "北京", "南京"), ("removed", "Matcha"), ("changed", "Old home")} <= set(rows)
    assert not {"Assam", "Ceylon"} & {row[1] for row in rows}


def test_the_command_line_reports_the_same_records(viewer):
    lines = json_lines(run_cli("diff", viewer.folder, "--json", "--from", "1", "--to", "3"))
    rows = listed(viewer.get("/changes", rule="product", **{"from": 1}))
    assert [line["change"] for line in lines if line.get("rule") == "product"] == [row[0] for row in rows]
    # A line cannot name an item that has no key, so it gives the whole of both versions.
    black = [line for line in lines if "black" in line.get("fields", {}).get("name", ())]
    assert [line["change"] for line in black] == ["removed", "added"]


@pytest.mark.parametrize("query", [{}, {"crawl": 1, "from": 3}, {"crawl": 3, "from": 1}])
def test_a_page_marks_words_from_older_to_newer(viewer, query):
    screen = viewer.get("/page/diff", url="/notice", **query)
    assert (texts(screen, "//del"), texts(screen, "//ins")) == (["北京"], ["南京"])


@pytest.mark.parametrize(
    ("url", "outcomes", "banner"),
    [
        ("/notice", ["changed", "unchanged", "first saved"], "saved again in crawl 3"),
        ("/p/gone", ["not visited", "gone", "first saved"], "gone in crawl 2"),
        ("/p/fails", ["failed", "failed", "first saved"], "failed in crawl 3"),
        ("/moves", ["redirected", "redirected", "first saved"], "redirected to"),
    ],
)
def test_a_timeline_says_what_each_crawl_found(viewer, url, outcomes, banner):
    screen = viewer.get("/page/diff", url=url, crawl=1)
    assert texts(screen, "//ol//*[contains(@class, 'outcome')]") == outcomes
    assert banner in texts(screen, "//*[@class='banner']")[0]
    assert "There is one version" not in screen.text_content()


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ({"url": "/moves"}, "/moves now redirects to this page. See its own version from crawl 1"),
        ({"url": "/p/gone"}, "gone in crawl 2"),
        ({"url": "/p/fails", "crawl": 2}, "Crawl 2 did not save this page (failed: HTTP 500"),
        ({"url": "/p/new", "crawl": 1}, "(not visited). This is the version from crawl 2"),
    ],
)
def test_a_snapshot_says_if_it_is_not_what_was_asked_for(viewer, query, told):
    assert told in texts(viewer.get("/page", **query), "//*[@class='banner']")[0]


@pytest.mark.parametrize(
    "path", ["/page?crawl=9", "/page?crawl=0", "/content?crawl=9", "/page/diff?from=9", "/changes?to=9"]
)
def test_an_unknown_crawl_is_refused(viewer, path):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        viewer.follow(f"{path}&url={viewer.site}/notice")
    assert refusal.value.code == 404 and b"Its crawls are 1, 2, 3" in refusal.value.read()


@pytest.mark.browser
def test_a_copied_address_keeps_its_version_and_changes_follow_a_refresh(serve, tmp_path, page):
    site = serve({"/": links("/p/1"), "/p/1": product("Sencha", "¥100")})
    crawl(site, tmp_path, **CONFIG)
    with running_viewer(tmp_path) as origin:
        viewer = Viewer(origin, site.origin, tmp_path)
        assert "one crawl" in viewer.get("/changes").text_content()
        page.goto(viewer.address("/page", url="/p/1") + "#top")
        copied = page.url
        site.files["/p/1"] = product("Sencha", "¥80")
        crawl(site, tmp_path, **CONFIG)
        page.goto("about:blank")
        page.goto(copied)
        assert copied.endswith("#top")
        expect(page.frame_locator("iframe").locator("b")).to_have_text("¥100")
        assert listed(viewer.get("/changes")) == [("changed", "Sencha", "100.00 ¥", "80.00 ¥")]
        site.files = {"*": text("", status=404)}
        crawl(site, tmp_path, **CONFIG)
        assert "Crawl 3 saved nothing" in (screen := viewer.get("/changes", to=3)).text_content() and not listed(screen)
        # The failed refresh hides neither the changes before it nor their marks.
        assert "Crawl 3 saved nothing" in (screen := viewer.get("/changes")).text_content()
        assert listed(screen) == [("changed", "Sencha", "100.00 ¥", "80.00 ¥")]
        assert texts(viewer.get("/records"), "//*[contains(@class, 'change-mark')]") == ["changed"]
        timeline = texts(viewer.get("/page/diff", url="/p/1"), "//ol//*[contains(@class, 'outcome')]")
        assert timeline == ["failed", "changed", "first saved"]


def steps_of(screen):
    return [(" ".join(texts(row, "td")[1:]), texts(row, "td[@class='differs']")) for row in screen.xpath("//tbody/tr")]


def test_the_history_of_an_item_with_no_key_shows_only_that_item(viewer):
    chooser = viewer.get("/records/history", rule="offer", key="/offers")
    links_by_name = {texts(row, "td")[1]: row.xpath(".//a/@href")[0] for row in chooser.xpath("//tbody/tr")}
    assert {name: steps_of(viewer.follow(address)) for name, address in links_by_name.items()} == {
        "green": [("green 1.00 ¥", [])] * 3,
        "black": [("black 2.00 ¥", []), ("black 2.00 $", ["2.00 $"]), ("black 2.00 $", [])],
        "white": [("white 3.00 ¥", []), ("Not found on its page", []), ("white 4.00 ¥", ["4.00 ¥"])],
        "red": [("red 9.00 ¥", [])] * 2,
    }


def test_a_history_says_why_a_crawl_lacks_the_record(viewer):
    steps = steps_of(viewer.get("/records/history", rule="product", key="/p/gone"))
    assert [text for text, _ in steps] == [
        "Matcha 90.00 ¥",
        "Its page: gone (HTTP 404 Not Found)",
        "Its page: not visited",
    ]


@pytest.mark.browser
def test_lists_of_pages_mark_what_the_latest_crawl_changed(viewer, page):
    page.goto(viewer.address("/pages"))
    page.click("#structure-changed")
    expect(page.locator(".pages .address")).to_have_text([f"{viewer.site}/offers", f"{viewer.site}/notice"])
    page.locator(".change-mark").last.click()
    expect(page.locator("ins")).to_have_text("南京")
    page.goto(viewer.address("/health/pages", state="saved"))
    expect(page.locator("li", has_text="公告").locator(".change-mark")).to_have_text("changed")
    expect(page.locator(".change-mark")).to_have_count(2)
    assert texts(viewer.get("/", q="会议"), "//h2/a") == ["公告", "changed"]


def test_a_file_is_compared_by_its_text(viewer):
    assert texts(viewer.get("/page/diff", url="/terms.txt", crawl=2), "//del | //ins") == ["five", "nine"]


def test_a_record_is_marked_in_the_crawl_that_changed_it(viewer):
    viewer.get("/changes", to=2)
    rows = viewer.get("/records", rule="offer", crawl=2).xpath("//tbody/tr")
    marks = {texts(row, "td")[1]: texts(row, ".//*[contains(@class, 'change-mark')]") for row in rows}
    assert marks == {"red": ["added"], "black": ["changed"], "green": []}


def test_a_collapsed_rule_is_one_notice_and_a_new_extraction_is_seen(serve, tmp_path):
    site = serve({"/": links("/offers"), "/offers": offers(green="¥1", black="¥2", white="¥3")})
    crawl(site, tmp_path / "out", **CONFIG)
    site.files["/offers"] = offers(green="¥1", black="¥5", white="¥3").replace("<li>", "<p>")
    crawl(site, tmp_path / "out", **CONFIG)
    mended = {"seeds": [site.url], "rules": [RULES[1] | {"each": "p"}]}
    (tmp_path / "mended.yaml").write_text(json.dumps(mended))
    with running_viewer(tmp_path / "out") as origin:
        viewer = Viewer(origin, site.origin, tmp_path / "out")
        screen = viewer.get("/changes", show="records")
        assert "fell from 3 to 0" in screen.text_content() and not listed(screen)
        run_cli("extract", viewer.folder, "--config", tmp_path / "mended.yaml")
        assert listed(viewer.get("/changes")) == [("changed", "black", "2.00 ¥", "5.00 ¥")]


def test_a_history_follows_a_key_to_another_page(serve, tmp_path):
    site = serve({"/": links("/1", "/2")})
    config = CONFIG | {"rules": [{"name": "offer", "each": "li", "key": "name", "fields": RULES[1]["fields"]}]}
    for first, second in (({"green": "¥1"}, {"red": "¥7"}), ({"red": "¥8"}, {"green": "¥1"})):
        site.files |= {"/1": offers(**first), "/2": offers(**second)}
        crawl(site, tmp_path, **config)
    with running_viewer(tmp_path) as origin:
        screen = Viewer(origin, "", tmp_path).get("/records/history", rule="offer", key="red")
    assert steps_of(screen) == [("red 7.00 ¥", []), ("red 8.00 ¥", ["8.00 ¥"])]


def test_the_changes_of_a_page_that_now_redirects_are_its_own(viewer):
    screen = viewer.get("/page/diff", url="/moves")
    assert texts(screen, "//ol//*[contains(@class, 'outcome')]") == ["redirected", "redirected", "first saved"]


def test_filters_and_crawls_are_chosen_without_losing_each_other(viewer):
    (chip,) = viewer.get("/changes").xpath("//a[starts-with(., 'Added')]/@href")
    assert "from=2&to=3" in chip
    form = viewer.get("/changes", to=2, change="added").xpath("//form[@class='crawl-range']")[0]
    assert dict(form.form_values()) == {"from": "1", "to": "2", "change": "added"}


@pytest.mark.parametrize("link", ["History", "changed"])
def test_a_history_names_its_record_and_leads_back_to_the_same_table(viewer, link):
    viewer.get("/changes", to=2)
    table = viewer.get("/records", rule="product", crawl=2, find="Sencha")
    history = viewer.follow(table.xpath(f"//a[.='{link}']/@href")[0])
    assert texts(history, "//h1") == ["History of Sencha"]
    assert history.xpath("//a[.='← Records']/@href") == ["/records?rule=product&crawl=2&find=Sencha"]


def test_the_failures_of_an_earlier_crawl_can_be_read(viewer):
    failed = viewer.follow(viewer.get("/changes", to=2).xpath("//a[.='2 pages failed']/@href")[0])
    assert sorted(texts(failed, "//div[@class='failed']")) == ["HTTP 404 Not Found", "HTTP 500 Internal Server Error"]
    assert failed.xpath("//a[.='← Health']/@href") == ["/health?crawl=2"]
    with urllib.request.urlopen(viewer.address("/health", crawl=1)) as response:
        assert texts(lxml.html.fromstring(response.read()), "//h1 | //*[@id='failed']/b") == ["Crawl 1", "0"]


def test_images_that_went_or_came_are_marked_and_overlong_values_are_announced(serve, tmp_path):
    site = serve({"/": links("/p/1")})
    for image, name in (("旧", "Sencha"), ("新", "茶" * 40_000)):
        site.files["/p/1"] = f"<h1>{name}</h1><b>¥1</b><img src='/{image}.png'>"
        crawl(site, tmp_path, **CONFIG)
    with running_viewer(tmp_path) as origin:
        viewer = Viewer(origin, site.origin, tmp_path)
        marks = texts(viewer.get("/page/diff", url="/p/1"), "//del | //ins")
        assert marks[-2:] == [f"image: {site.origin}/旧.png", f"image: {site.origin}/新.png"]
        assert ["XLSX cuts" in viewer.get("/records", crawl=crawl).text_content() for crawl in (1, 2)] == [False, True]
