"""Search in the viewer, in a real browser: the results, and the hits within a snapshot."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.crawls import crawl
from tests.support.server import Site, links, reply, text
from tests.support.viewer import running_viewer

pytestmark = [pytest.mark.slow, pytest.mark.browser]

GAP = "<div style='height:3000px'></div>"
CURRENT = "mark[style*=outline]"
HIDING_PLACES = {
    "/far": f"{GAP}<p>a quokka",
    "/details": f"{GAP}<details><summary>More</summary><details><summary>Still more</summary>a quokka</details></details>",
    "/tab": f"<style>.panel{{display:none}}</style>{GAP}<div class=panel role=tabpanel><p>a quokka</div>",
    "/faded": f"<style>.panel{{opacity:0;visibility:hidden;transition:9s}}</style>{GAP}<p class=panel>a quokka",
    "/folded": f"{GAP}<div style='max-height:0;overflow:hidden'><p>a quokka</div>",
    "/drawer": "<div style='position:fixed;left:0;top:0;transform:translateX(-100%)'>a quokka</div>",
    "/scroller": f"<div style='height:200px;overflow:auto'>{GAP}<p style='margin-left:4000px'>a quokka</div>",
    "/link": f"{GAP}<a href=/far>a quokka</a>",
    "/menu-first": f"<style>nav{{display:none}}</style><nav>quokka</nav>{GAP}<p>a quokka",
    "/shadow": f"{GAP}<div><template shadowrootmode=open>{GAP}<p>a quokka</template></div>",
    "/frame": f"{GAP}<details><summary>More</summary><iframe src=/far></iframe></details>",
    "/tall-frame": f"{GAP}<iframe src=/far height=3200></iframe>",
    "/frameset": reply("<frameset cols='20%,*'><frame src=/flex><frame src=/details></frameset>"),
    "/notes.txt": text("line\n" * 500 + "a quokka"),
}
TABS = """<div role=tablist><button role=tab>One</button><button role=tab>Two</button></div>
<div role=tabpanel id=panel><p>The first panel has a wombat.</p></div>
<script>document.querySelectorAll('button').forEach((tab, n) => tab.onclick = () =>
  panel.innerHTML = n ? '<p>第二页有袋熊 and a wombat.</p>' : '<p>The first panel has a wombat.</p>')</script>"""
LIST = """<ul><li>Row 1</li></ul><button id=next>Next</button><script>let n = 1; next.onclick = () => {
  document.querySelector('li').textContent = `Row ${++n} ${n % 2 ? '' : 'numbat'}`; if (n == 4) next.remove() }</script>"""
PAGES = {
    **HIDING_PLACES,
    "/flex": "<style>mark{padding:9px}</style><p style='display:flex;gap:20px'>one <!-- -->wallaby two<i>end</i></p>",
    "/several": f"<p>An event.{GAP}<p>The event loop.{GAP}<p>A loop.",
    "/titled": "<title>Bilby</title><p>Nothing here.",
    **{f"/many/{n}": f"<title>Page {n}</title><p>common {n}" for n in range(24)},
    "/common.txt": text("common file"),
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hits")
    with Site({"/": links(*HIDING_PLACES, "/tabs", "/list"), "/tabs": TABS, "/list": LIST, **PAGES}) as site:
        rules = [{"name": "list", "match": "/list", "actions": [{"click_until_gone": "#next"}]}]
        seeds = [site.origin + path for path in (*PAGES, "/tabs", "/list")]
        crawl(site, folder, seeds=seeds, rules=rules, snapshot={"interactive": True})
    with running_viewer(folder) as origin:
        yield origin, site.origin


@pytest.fixture
def visit(page, served):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))

    def go(query, path=None):
        address = (
            f"/page?{urlencode({'url': served[1] + path, 'q': query})}" if path else f"/?{urlencode({'q': query})}"
        )
        page.goto(served[0] + address)
        return page

    yield go
    assert not errors


def shown(page, *inner_frames):
    frame = page.frame_locator("iframe")
    for selector in inner_frames:
        frame = frame.frame_locator(selector)
    return frame


@pytest.mark.parametrize("path", HIDING_PLACES)
def test_a_hit_opens_with_its_mark_in_view(visit, path):
    page = visit("quokka", path)
    inner = {"/frame": ["iframe"], "/tall-frame": ["iframe"], "/frameset": ["frame:last-of-type"]}.get(path, [])
    mark = shown(page, *inner).locator(CURRENT)
    expect(mark).to_be_in_viewport(ratio=0.9)
    assert mark.evaluate("mark => mark.checkVisibility({opacityProperty: true, visibilityProperty: true})")
    expect(page.locator(".hits output")).to_have_text("Hit 1 of 1")


def test_the_buttons_go_round_the_hits_from_the_best_one(visit):
    page = visit("event loop", "/several")
    expect(shown(page).locator(CURRENT)).to_have_text("event loop")
    for button, position, word in [("Next", 3, "loop"), ("Next", 1, "event"), ("Previous", 3, "loop")]:
        page.get_by_label(f"{button} hit").click()
        expect(page.locator(".hits output")).to_have_text(f"Hit {position} of 3")
        expect(shown(page).locator(CURRENT)).to_have_text(word)
        expect(shown(page).locator(CURRENT)).to_be_in_viewport()
    expect(visit("bilby", "/titled").locator(".hits output")).to_have_text("No hit in the text")


def test_a_recorded_tab_is_opened_for_its_hit(visit):
    expect(shown(visit("袋熊", "/tabs")).locator(CURRENT)).to_be_in_viewport()
    page = visit("wombat", "/tabs")
    for panel in ("The first", "第二页"):
        expect(shown(page).locator("#panel")).to_contain_text(panel)
        expect(shown(page).locator(CURRENT)).to_be_in_viewport()
        page.get_by_label("Next hit").click()
    expect(shown(page).locator("#panel")).to_contain_text("The first")


def test_hits_are_followed_through_the_parts_of_a_list(visit):
    page = visit("numbat", "/list")
    for row, button in [(2, "Next"), (4, "Next"), (2, "Previous"), (4, "Next")]:
        expect(shown(page).locator(f"li:has({CURRENT})")).to_have_text(f"Row {row} numbat")
        page.get_by_label(f"{button} hit").click()


def test_marks_do_not_move_the_text_of_a_flex_container(visit):
    plain, marked = (shown(visit(query, "/flex")).locator("i").bounding_box()["x"] for query in ("none", "wallaby"))
    assert marked == pytest.approx(plain, abs=1)


def test_results_have_pages_types_and_suggestions(visit):
    page = visit("comon")
    page.click(".suggestion a")
    expect(page.locator(".found")).to_contain_text("25 pages found · Page 1 of 3")
    page.click(".pager >> text='3'")
    expect(page.locator(".hit")).to_have_count(5)
    page.click(".types >> text=TXT")
    expect(page.locator(".hit h2")).to_have_text(["common.txt"])
    expect(page.locator(".types a")).to_have_text(["All 25", "HTML 24", "TXT 1"])
    visit("wallab").click(".hit h2 a >> nth=0")
    assert "q=wallab%2A" in page.url


def test_paging_keeps_its_order_while_the_archive_changes(serve, tmp_path, page):
    pages = {f"/{n}": f"<title>Old {n}</title><p>common {n}" for n in range(15)}
    site = serve({"/": links(*pages), **pages})
    crawl(site, tmp_path, render="http")
    with running_viewer(tmp_path) as origin:
        page.goto(f"{origin}/?q=common")
        expect(page.locator(".hit")).to_have_count(10)
        titles = page.locator(".hit h2").all_inner_texts()
        site.files.update({"/": links(*pages, "/new"), "/new": "<title>Common</title><p>common"})
        crawl(site, tmp_path, render="http", refresh=True)
        other = page.context.new_page()
        other.goto(f"{origin}/?q=common")
        expect(other.locator(".found")).to_contain_text("16 pages")
        page.click("text=Next")
        expect(page.locator(".hit")).to_have_count(5)
        assert sorted(titles + page.locator(".hit h2").all_inner_texts()) == sorted(f"Old {n}" for n in range(15))
