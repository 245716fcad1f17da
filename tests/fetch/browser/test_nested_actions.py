"""Actions that repeat over tabs, pages, rows and values, and the details that rows open."""

from itertools import pairwise

import pytest

from tests.support.crawls import crawl
from tests.support.readiness import use_short_readiness_limits
from tests.support.server import computed, in_turn, reply, script, site_of_cases, text

pytestmark = pytest.mark.browser


def listing(on_click, extra=""):
    """Two tabs share a pager and a table. Rows 1 to 3 are on the first tab's two pages, and row 4 is on the second."""
    return script(
        """let tab = 0, page = 0; const pages = [[[1, 2], [3]], [[4]]];
        const show = () => { next.disabled = page + 1 >= pages[tab].length;
          out.innerHTML = (pages[tab][page] ?? []).map(n => `<tr onclick="openRow(${n}, this)"><td>Row ${n}<td>
            <button onclick="event.stopPropagation(); fetch('/write')">Archive for good</button>`).join('') };
        const dialog = html => { box.innerHTML = html + '<button onclick="box.hidden = true">Close</button>';
          box.hidden = false };
        show(); function openRow(n, row) {""" + on_click + "}",
        """<main id=list><b role=tab onclick="tab = 0; show()">Open</b> <b role=tab onclick="tab = 1; show()">Shut</b>
        <table><tbody id=out></table><p id=controls><button onclick="page = 0; show()">1</button>
        <button id=next onclick="page++; show()">Next</button></main><div id=box role=dialog hidden></div>""" + extra,
    )  # fmt: skip


BUYER = "`<i>Buyer ${n}</i>`"
OPENERS = {
    "route": "history.pushState(0, '', '/detail?' + n); list.remove()",
    "window": "window.open('/detail?' + n)",
    "dialog": f"""dialog(`<u onclick="this.outerHTML = '${{{BUYER}}}'">Buyer</u>`)""",
    "expand": f"row.insertAdjacentHTML('afterend', `<tr><td>${{{BUYER}}}`)",
    "one-url": f"""history.pushState(0, '', 'shown'); list.hidden = true; side.innerHTML = {BUYER};
        onpopstate = () => {{ list.hidden = false; side.innerHTML = ''; tab = page = 0; show() }}""",
}
PAGER = """let page = 0; (next.onclick = () => fetch('data?' + page).then(response => { if (!response.ok) return;
    out.innerHTML = `<li>Row ${++page}`; next.disabled = page == %d }))()"""
LIST = "<ul id=out></ul><button id=next>Next</button>"
CASES = {
    **{name: {"": listing(code, "<aside id=side></aside>")} for name, code in OPENERS.items()},
    "values": {"": script(
        "const pick = n => { out.innerHTML = `<li>Row ${n}${native.value}${q.value}`; menu.hidden = true }",
        """<input id=q><select id=native><option value="">Choose<option value=1>One<option value=2>Two</select>
        <b id=component onclick="menu.hidden = !menu.hidden">Region</b><ul id=out></ul><div id=menu hidden>
        <p role=option>All<p role=option onclick="pick(7)">North<p role=option onclick="pick(8)">${HOME}</div>""")},
    "options": {"": script("", """<ul id=out></ul><select onchange="out.innerHTML = '<li>Row ' + this.value">
        <option value=9>全部类型<option value=0>1<option value=1>2<option value=2>所有权转让
        <option value=3>Select Committee<option value=9>All</select>""")},
    "unclickable": {"": script(
        """let page = 0; (next.onclick = () => { next.disabled = ++page == 2;
          out.innerHTML = `<li>Row ${page} ` + (page == 2 ? '<u onclick="box.hidden = false">View</u>' : '') })()""",
        LIST + """<div id=box role=dialog hidden><p>Minutes <button class=icon-close title="Delete the file"
        onclick="fetch('/write')">×</button></p><button onclick="box.hidden = true">Close</button></div>""")},
    "busy": {"": script(PAGER % 3, LIST), "data": text(""), "data?1": in_turn(reply("", status=503), text(""))},
}  # fmt: skip
ROW = {"row": {"regex": r"Row (\d+)", "type": "int"}}
ROWS_OF_PAGES = {"click_until_gone": "text=next", "do": {"click_each": "//tr[@onclick]"}}
RULES = [
    *({"name": name, "match": f"/{name}/", "each": "tr[onclick]", "fields": ROW,
       "actions": {"click_each": "[role=tab]", "as": "tab", "do": ROWS_OF_PAGES},
       "detail": {"fields": {"buyer": "i"}, "actions": {"click": "u", "optional": True}}} for name in OPENERS),
    {"name": "values", "match": "/values/", "each": "li", "fields": ROW, "actions": [
        {"fill": "#q", "values": ["5"], "as": "term", "do": {
            "select": "#native", "values": "all", "as": "size", "do": {
                "select": "#component", "values": "all", "as": "region"}}}]},
    {"name": "options", "match": "/options/", "each": "li", "fields": ROW,
     "actions": {"select": "select", "values": "all", "as": "option"}},
    {"name": "unclickable", "match": "/unclickable/", "each": "li", "fields": ROW,
     "actions": {"click_until_gone": "#next", "do": {"click_each": "u"}}},
    {"name": "busy", "match": "/busy/", "each": "li", "fields": ROW, "actions": {"click_until_gone": "#next"}},
]  # fmt: skip


@pytest.fixture(scope="module")
def site():
    with site_of_cases(CASES) as site:
        site.files["/detail"] = computed(lambda request: f"<i>Buyer {request.query_string}</i>")
        yield site


@pytest.fixture(scope="module")
def result(site, tmp_path_factory):
    with use_short_readiness_limits():
        return crawl(site, tmp_path_factory.mktemp("nested"), rules=RULES)


def records_of(result, rule, *names):
    return sorted(tuple(record[name] for name in names) for record in result.records if record["_rule"] == rule)


@pytest.mark.parametrize("opener", OPENERS)
def test_each_row_of_each_tab_is_joined_with_its_detail(result, opener):
    tabs = {1: "Open", 2: "Open", 3: "Open", 4: "Shut"}
    assert records_of(result, opener, "row", "tab", "buyer") == [(n, tab, f"Buyer {n}") for n, tab in tabs.items()]
    assert result.pages[f"/{opener}/"].warnings == []


def test_a_route_is_learnt_without_leaving_the_list(site, result):
    assert len(site.hits("/route/")) == 1


def test_a_button_in_a_row_or_a_dialog_is_not_pressed(site, result):
    assert site.hits("/write") == []


def test_values_repeat_over_a_field_and_both_kinds_of_select(result):
    assert records_of(result, "values", "row", "term", "size", "region") == [
        (715, "5", "One", "North"),
        (725, "5", "Two", "North"),
        (815, "5", "One", "${HOME}"),
        (825, "5", "Two", "${HOME}"),
    ]


def test_all_values_are_the_real_options_each_chosen_by_its_label(result):
    assert records_of(result, "options", "row", "option") == list(
        enumerate(["1", "2", "所有权转让", "Select Committee"])
    )


def test_a_page_of_a_list_is_kept_if_it_has_nothing_to_click(result):
    assert records_of(result, "unclickable", "row") == [(1,), (2,)]


def test_a_page_of_a_list_that_fails_to_load_is_tried_again(result):
    assert records_of(result, "busy", "row") == [(1,), (2,), (3,)]


def test_a_long_list_obeys_the_delay_and_outlasts_the_timeout(serve, tmp_path):
    site = serve({"/": script(PAGER % 12, LIST), "/data": text("")})
    rule = {"name": "rows", "each": "li", "fields": ROW, "actions": {"click_until_gone": "#next"}}
    result = crawl(site, tmp_path, rules=[rule], politeness={"delay": 0.3}, browser={"timeout": 3})
    assert result.fields("row") == list(range(1, 13))
    starts = [hit.start for hit in site.log if hit.path.startswith("/data")]
    assert sum(later - earlier for earlier, later in pairwise(starts)) > 0.3 * 9
