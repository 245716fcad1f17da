"""Actions, `wait_for`, and routes that only a click reveals."""

import pytest

from tests.support.crawls import crawl
from tests.support.readiness import LONG_TIMER_MS, use_short_readiness_limits
from tests.support.server import script, site_of_cases, text

pytestmark = pytest.mark.browser

ROWS = "const rows = (from, to) => Array.from({length: to - from}, (_, i) => `<li>Row ${from + i}</li>`).join('');"
VIRTUAL = script(
    ROWS + """(box.onscroll = () => { const first = Math.floor(box.scrollTop / 20);
    out.style.top = first * 20 + 'px'; out.innerHTML = rows(first, Math.min(first + 12, 100)) })()""",
    '<style>li {height: 20px}</style><div id=box style="height:200px;overflow:auto">'
    '<div style="height:2000px;position:relative"><ul id=out style="position:absolute;margin:0"></ul></div></div>',
)  # fmt: skip
CASES = {
    "virtual": {"": VIRTUAL},
    "next": {"": script(ROWS + """let n = 0; (b.onclick = () => fetch('d').then(() => {
        out.innerHTML = rows(n, n += 2); b.disabled = n == 8 }))()""", "<ul id=out></ul><button id=b>Next</button>"),
        "d": text("", after=0.1)},
    "more": {"": script(ROWS + """let n = 0; (b.onclick = () => { out.innerHTML += rows(n, n += 5);
        count.textContent = `Showing ${n}`; if (n == 20) b.remove() })()""",
        "<ul id=out></ul><p id=count></p><button id=b>Load more</button>")},
    "dead-next": {"": "<ul><li>Row 0</li></ul><button id=b>Next</button>"},
    "postback": {"": "<li>Row 0</li><form method=post action=two><button id=b>Next</button></form>", "two": "<li>Row 1</li>"},
    "form": {"": script("q.onkeydown = e => e.key == 'Enter' && setTimeout(() => say(q.value + s.value + window.x), 300)",
                        "<input id=q><select id=s><option>a<option value=b>Bee</select><p id=out></p><p class=ad>advert")},
    "late": {"": script(f"setTimeout(() => out.innerHTML = '<b>arrived</b>', {LONG_TIMER_MS})")},
    "absent": {"": "<p>plain"},
}  # fmt: skip
EACH = {"each": "li", "fields": {"row": {"regex": r"\d+", "type": "int"}}}
RULES = [
    {"name": "virtual", "match": "/virtual/", "actions": {"scroll": "#box"}, **EACH},
    *({"name": name, "match": f"/{name}/", "actions": {"click_until_gone": "#b"}, **EACH}
      for name in ("next", "more", "dead-next", "postback")),
    {"name": "form", "match": "/form/", "actions": [
        {"fill": "#q", "value": "茶"}, {"select": "#s", "value": "Bee"}, {"evaluate": "window.x = 7"},
        {"press": "Enter", "within": "#q"}, {"remove": ".ad"}]},
    {"name": "late", "match": "/late/", "wait_for": "#out b"},
    {"name": "absent", "match": "/absent/", "actions": [{"click": ".a", "optional": True}, {"click": ".b"}]},
]  # fmt: skip


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with site_of_cases(CASES) as site, use_short_readiness_limits():
        yield crawl(site, tmp_path_factory.mktemp("actions"), rules=RULES)


@pytest.mark.parametrize(
    ("rule", "count"), [("virtual", 100), ("next", 8), ("more", 20), ("dead-next", 1), ("postback", 2)]
)
def test_each_row_is_extracted_once(result, rule, count):
    assert [record["row"] for record in result.records if record["_rule"] == rule] == list(range(count))
    assert (result.pages[f"/{rule}/"].outcome, result.pages[f"/{rule}/"].warnings) == ("saved", [])


def test_a_list_that_only_grows_is_one_snapshot(result):
    assert "Row 19" in result.html("/more/") and "part 1" not in result.html("/more/")


def test_later_parts_can_be_browsed(result, offline):
    page = offline(result.file("/next/"))
    page.get_by_text("→").click()
    assert page.locator("li").all_inner_texts() == ["Row 2", "Row 3"]


def test_form_actions_fill_select_press_and_remove(result):
    assert "茶b7" in result.html("/form/") and "advert" not in result.html("/form/")


def test_wait_for_waits_for_a_timer_that_is_otherwise_too_long(result):
    assert "<b>arrived</b>" in result.html("/late/")


def test_a_step_that_cannot_be_done_is_a_warning(result):
    assert result.pages["/absent/"].warnings == ["action click .b: nothing visible matches"]


def test_discovery_finds_routes_and_changes_nothing(serve, tmp_path):
    app = script(
        """const draw = () => out.innerHTML = location.pathname == '/' ? menu : 'inner';
        const go = path => { history.pushState(0, '', path); draw() }; onpopstate = draw;
        const menu = `<div style="cursor:pointer" onclick="go('/one')">1</div><button onclick="go('/two')">2</button>
          <span role=link onclick="setTimeout(() => location = '/three', 50)">3</span>
          <button onclick="window.open('/four')">4</button><button onclick="fetch('/buy', {method: 'POST'})">Buy</button>
          <button onclick="go('/gone')">Delete</button><form action=/sent><button>Send</button></form>
          <button onclick="document.forms[0].submit()">Go</button>`; draw()""",
        "<div id=out></div>",
    )
    site = serve({"*": app})
    assert crawl(site, tmp_path / "off").saved == {"/"}
    assert crawl(site, tmp_path / "on", discover=True).saved == {"/", "/one", "/two", "/three", "/four"}
    assert not [hit for hit in site.log if hit.path.startswith(("/buy", "/sent", "/gone"))]
