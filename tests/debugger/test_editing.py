"""What the user does and picks, and the config that comes of it."""

import json

import pytest
import yaml

from crawler.debugger.config_file import ConfigFile
from crawler.debugger.editing import ConfigEditor
from crawler.debugger.json_picks import json_responses
from crawler.debugger.picks import Picker
from crawler.debugger.report import OpenDetail
from crawler.debugger.user_events import UserEvent
from crawler.errors import ConfigError
from crawler.model import Response
from crawler.rules import PageView
from crawler.rules.suggest.list_patterns import pattern_with_any_ids
from crawler.tree.selectors import select
from tests.support.pages import URL, view

CARDS = "".join(
    f"<div class=tea><h3><a href=/tea/{n}>Tea number {n}</a></h3><span class=origin>Hill {n}</span>"
    "<button>View</button><button>Delete</button></div>"
    for n in range(1, 5)
)
PAGE = f"""<h1>Teas</h1><select id=city><option>Paris</select><input id=word><input type=password name=pass>
<div role=tablist><b role=tab>Green</b><b role=tab>Black</b></div><main>{CARDS}</main>
<div class=pager><button>1</button><button>2</button><button class=next>Next</button></div>"""
LIST_RULE = "{name: teas, match: /a/page, each: .tea, fields: {title: h3}}"
ROWS = [{"no": n, "id": f"k{n}", "title": f"Tea number {n}"} for n in range(1, 5)]
JSON = Response(
    "http://example.com/api/v2/teas?token=abc", 200, {}, "XHR", json.dumps({"data": {"rows": ROWS}}).encode()
)


class Session:
    def __init__(self, folder, rule=LIST_RULE, html=PAGE):
        self.path = folder / "site.yaml"
        self.path.write_text(f"seeds: {URL}\nrules: [{rule}]\n", encoding="utf-8")
        self.file = ConfigFile(str(self.path), {})
        self.editor = ConfigEditor(self.file)
        self.open(html)

    def open(self, html):
        self.fetched = view(html, (JSON,)).fetched

    @property
    def page(self):
        return PageView(self.file.config, self.fetched, self.fetched.captures[0])

    @property
    def rule(self):
        return yaml.safe_load(self.path.read_text(encoding="utf-8"))["rules"][-1]

    def do(self, selector, kind="click", value=None):
        element = select(self.page.root, selector)[0]
        control = element if element.tag in ("a", "button", "b") else None
        self.editor.on_event(UserEvent(kind, element, control, value=value), self.page)

    def record(self, *events):
        self.editor.record(self.page, is_on=True)
        for event in events:
            self.do(*event) if isinstance(event, tuple) else self.do(event)
        return self.editor.save_steps()

    @property
    def picker(self):
        rule = self.editor.detail_of
        return Picker(self.page, rule and OpenDetail(rule, self.page.root))

    def pick(self, *selectors):
        return self.picker.element_choices([select(self.page.root, selector)[0] for selector in selectors], [])

    def save(self, choices, name=None):
        offered = self.editor.offer(choices, lambda element: None)[0]
        self.editor.save_field(offered["id"], name or offered["name"])


@pytest.mark.slow
def test_a_pick_inside_each_is_relative_to_the_item(tmp_path):
    session = Session(tmp_path)
    choices = session.pick(".tea:nth-child(3) .origin")
    assert len(choices[0].matches) == 4
    session.save(choices, "origin")
    assert session.rule["fields"] == {"title": "h3", "origin": ".origin"}


def test_the_first_pick_in_a_list_makes_its_rule(tmp_path):
    session = Session(tmp_path, rule="")
    session.save(session.pick(".origin"), "origin")
    assert session.rule == {"name": "items", "match": "/a/page", "each": ".tea", "fields": {"origin": ".origin"}}


def test_two_picks_can_be_one_field_with_all_values(tmp_path):
    session = Session(tmp_path, rule="", html="<ul class=notes><li>one<li>two<li>three</ul>")
    assert session.pick("li:first-child", "li:last-child")[-1].value == ["one", "two", "three"]


@pytest.mark.parametrize(("name", "error"), [("title", "already has"), ("a: b", "no name"), ("_url", "no name")])
def test_a_bad_name_is_refused(tmp_path, name, error):
    session = Session(tmp_path)
    with pytest.raises(ConfigError, match=error):
        session.save(session.pick(".origin"), name)
    assert session.rule["fields"] == {"title": "h3"}


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (2, 0, 1), (0, 2, 1, 1, 2)])
def test_rows_go_inside_the_pager_and_the_pager_inside_the_tabs(tmp_path, order):
    session = Session(tmp_path)
    session.record(*(("[role=tab]", ".pager button:nth-child(2)", ".origin")[index] for index in order))
    pages = {"click_until_gone": ".next", "do": [{"click_each": ".tea"}]}
    assert session.rule["actions"] == [{"click_each": "[role=tab]", "as": "category", "do": [pages]}]


def test_typing_and_choosing_are_steps_and_a_password_is_a_variable(tmp_path):
    session = Session(tmp_path)
    typing = [("#word", "fill", "te"), ("#word", "fill", "tea"), ("#word", "enter")]
    assert "SITE_PASS" in session.record(("#city", "select", "Paris"), *typing, ("[name=pass]", "fill"))
    actions = session.rule["actions"]
    assert actions[:3] == [
        {"select": "#city", "value": "Paris"},
        {"fill": "#word", "value": "tea"},
        {"press": "Enter", "within": "#word"},
    ]
    assert actions[3]["value"] == "${SITE_PASS}"


def test_a_page_cannot_have_a_variable_recorded(tmp_path):
    with pytest.raises(ConfigError, match="environment"):
        Session(tmp_path).record(("#city", "select", "${HOME}"))


def test_a_row_button_is_named_by_its_label_and_delete_is_never_repeated(tmp_path):
    session = Session(tmp_path)
    session.record(".tea button")
    assert "View" in session.rule["actions"][0]["click_each"]
    session.editor.record(session.page, is_on=True)
    session.do(".tea button:last-child")
    [step] = session.editor.recording_report()["steps"]
    assert step["text"].startswith("click: ") and step["other"] is None


def test_a_link_to_the_next_page_extends_the_rule(tmp_path):
    rule = "{name: teas, match: /a/page, follow: h3 a, each: .tea, fields: {title: h3}}"
    session = Session(tmp_path, rule, f"<main>{CARDS}</main><a rel=next href=/a/page/2>Next</a>")
    session.record("[rel=next]")
    assert session.rule["match"] == ["/a/page", "/a/page/*"]
    assert session.rule["follow"] == ["h3 a", {"css": "a[rel~=next]", "pagination": True}]


@pytest.mark.parametrize(
    ("clicked", "follow", "actions"), [("h3 a", "a", None), (".origin", None, [{"click_each": ".tea"}])]
)
def test_a_details_first_field_brings_the_way_to_the_detail(tmp_path, clicked, follow, actions):
    session = Session(tmp_path)
    session.do(clicked)
    session.editor.on_load("http://example.com/tea/1")
    session.open("<p class=buyer>Office</p>")
    session.save(session.pick(".buyer"), "buyer")
    detail = session.rule["detail"]
    assert (detail["fields"], detail.get("follow"), session.rule.get("actions")) == (
        {"buyer": ".buyer"},
        follow,
        actions,
    )


def test_json_picks_make_a_list_whose_detail_url_is_built_from_an_id(tmp_path):
    session = Session(tmp_path, rule="")
    [response] = json_responses(session.fetched)
    assert [(value.path, value.count) for value in response.values][1] == ("data.rows.*.id", 4)
    for key in ("title", "no"):
        session.save(session.picker.json_choices(response.pattern, f"data.rows.*.{key}"), key)
    assert session.rule["each"] == {"response": "/api/v2/teas*", "json": "data.rows"}
    assert session.rule["fields"] == {"title": {"json": "title"}, "no": {"json": "no"}}
    session.do(".tea:nth-child(2) .origin")
    session.editor.on_load("http://example.com/2/#/tea/k2")
    session.open("<p class=buyer>Office</p>")
    session.save(session.pick(".buyer"))
    assert session.rule["detail"]["follow"] == {"url": "/2/#/tea/{id}"}


@pytest.mark.parametrize(
    ("url", "pattern"),
    [("/v2/item/17", "/v2/item/*"), ("/list?password=x", "/list*"), ("/#/detail/4fd57bdc968b", "/#/detail/*")],
)
def test_a_pattern_leaves_out_ids_and_the_query(url, pattern):
    assert pattern_with_any_ids(f"http://example.com{url}") == pattern


def test_a_field_of_the_whole_page_is_for_the_pages_beside_it_too(tmp_path):
    session = Session(tmp_path, rule="")
    session.save(session.pick("h1"))
    assert session.rule == {"name": "page", "match": "/a/*", "fields": {"title": "h1"}}


def test_a_labelled_value_is_read_by_its_label(tmp_path):
    session = Session(tmp_path, rule="", html="<div><p>采购人：第六中心</p><p>联系人：张老师</p></div>")
    choice = session.pick("p:last-child")[-1]
    assert (choice.spec, choice.value) == ({"label": "联系人"}, "张老师")


def test_a_row_of_a_new_page_is_not_taken_for_an_option(tmp_path):
    session = Session(tmp_path, html=PAGE.replace("class=pager", "class='pager unselect'"))
    session.editor.record(session.page, is_on=True)
    session.do(".next")
    session.open(PAGE.replace("Tea number", "Other tea"))
    session.do(".origin")
    session.editor.save_steps()
    assert session.rule["actions"] == [{"click_until_gone": ".next", "do": [{"click_each": ".tea"}]}]


def test_opening_a_component_select_and_choosing_is_one_step(tmp_path):
    closed = "<div class=x-select><!-- a --><b id=region>Any</b></div>"
    session = Session(tmp_path, html=closed)
    session.editor.record(session.page, is_on=True)
    session.do("#region")
    session.open(f"{closed}<dl><!-- b --><dd>North<dd>South</dl>")
    session.do("dd:last-child")
    session.editor.recording.toggle(session.editor.recording.steps[0].id)
    session.editor.save_steps()
    assert session.rule["actions"] == [{"select": "#region", "values": "all", "as": "option"}]
