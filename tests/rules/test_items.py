"""What the items of a list lead to, and how their captures become records."""

import json
from dataclasses import replace

import pytest

from crawler import rules
from crawler.model import Response
from crawler.rules.details import read_detail_page
from tests.support.pages import marked_capture, read, view

SITE = "http://example.com"
LIST = {"each": "li", "fields": {"title": "b"}}
WITH_DETAIL = LIST | {"detail": {"fields": {"buyer": "i"}}}


def fetched_with(*captures, responses=(), **rule):
    page = view("", responses, rules=[{"name": "r", **rule}])
    return page.config, replace(page.fetched, captures=captures)


def rows(*captures, **rule):
    return [record.fields for record in rules.read(*fetched_with(*captures, **rule)).records]


def api(value, url=f"{SITE}/api"):
    return Response(url, 200, {}, "XHR", json.dumps(value).encode())


def followed(extraction):
    return [link.target for link in extraction.links if not link.reason]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<li><a href=/u/ann>Ann Author</a><h3><a href=/1>T</a></h3>", ["/1"]),
        ("<a href=/1><li><b>T</b></li></a>", ["/1"]),
        ("<li><a href=/1><img></a><a href=/1>T</a><a href=/tag>A long tag</a>", ["/1"]),
        ("<li><a href=#>top of the page</a><a href=mailto:a@b.c>write to them</a><a href=/1>T</a>", ["/1"]),
        ("".join(f"<li><a href=/{len(t)}>{t}</a><a href=/tag>news</a>" for t in ("Longer", "T", "Longest")), ["/6", "/1", "/7"]),
        (f"<li data-opens={SITE}/#/d/1><a href=/tag>tag</a><li><a href=/tag>tag</a>", ["/#/d/1", None]),
        (f"<li><a href=/tag>tag</a><button data-opens={SITE}/1>View</button>", ["/1"]),
        (f"<li><a href=# data-opens={SITE}/1>View</a>", ["/1"]),
    ],
)  # fmt: skip
def test_the_detail_is_what_a_click_opened_or_else_the_main_link(html, expected):
    found = [row["_detail_url"] for row in rows(marked_capture(html), **WITH_DETAIL)]
    assert found == [path and SITE + path for path in expected]


@pytest.mark.parametrize(
    "follow",
    [".more", {"css": "b", "attr": "data-url"}, {"url": "/d/{title}"}, {"css": "a", "rewrite": {"regex": "/x", "to": "/d/1"}}],
)  # fmt: skip
def test_detail_follow_names_the_link_and_it_is_followed_even_with_no_other(follow):
    html = "<li><h2><a href=/x>X</a></h2><b data-url=/d/1>1</b><a class=more href=/d/1>more</a>"
    found = read(html, follow=[], **LIST, detail={"fields": {"buyer": "i"}, "follow": follow})
    assert followed(found) == [found.records[0].fields["_detail_url"]] == [f"{SITE}/d/1"]


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("/#/d/{id}", 7, "/#/d/7"),
        ("/d/{id}", 7.0, "/d/7"),
        ("/d/{id}", 0, "/d/0"),
        ("/d/{id}", 2**63 + 1, "/d/9223372036854775809"),
        ("/d/{id}", "../a?b#c", "/d/..%2Fa%3Fb%23c"),
        ("/d?q={id}&n=1", "茶 &x=2", "/d?q=%E8%8C%B6%20%26x%3D2&n=1"),
        ("/{id}", "/other.test", "/%2Fother.test"),
        ("/d/{id}", "{id}", "/d/%7Bid%7D"),
        ("/d/{id.n}", {"n": "a"}, "/d/a"),
        ("{id}", "/d/1?a=b", "/d/1?a=b"),
        *(("/d/{id}", value, None) for value in ("..", "", None, [1], {"a": 1})),
        ("{id}", "javascript:go()", None),
    ],
)
def test_values_stay_text_in_a_built_url(template, value, expected):
    each = {"response": "/api", "json": "rows"}
    found = read("", (api({"rows": [{"id": value, "t": "x"}]}),), each=each, fields={"t": {"json": "t"}}, follow={"url": template})  # fmt: skip
    assert followed(found) == ([SITE + expected] if expected else [])


def test_a_built_link_uses_as_fields_and_carries_fields():
    follow = {"url": "/{kind}/{title}", "carry": {"note": "u"}}
    capture = marked_capture("<li><b>1</b><u>new</u>", state={"kind": "award"})
    actions = [{"click_each": "button", "as": "kind"}]
    (link,) = rules.read(*fetched_with(capture, **LIST, follow=follow, actions=actions)).links
    assert (link.target, link.carried) == (f"{SITE}/award/1", {"note": "new"})


def test_a_dialog_is_read_in_its_own_element_and_gives_no_rows():
    listing = "<i>heading</i><li data-opens=capture:1><b>a</b><li data-opens=capture:2><b>b</b></li>"
    dialog = listing + "<div data-opened><li><b>lot</b></li>%s</div>"
    captures = [
        marked_capture(listing),
        marked_capture(dialog % "", dialog="1"),
        marked_capture(dialog % "<i>Ann</i>", dialog="1"),
        marked_capture(dialog % "<i>Bo</i>", dialog="2"),
    ]
    assert [(row["title"], row["buyer"]) for row in rows(*captures, **WITH_DETAIL)] == [("a", "Ann"), ("b", "Bo")]


def test_a_dialog_reads_the_response_that_it_loaded():
    listing = marked_capture("<li data-opens=capture:1><b>a</b><li data-opens=capture:2><b>b</b>")
    captures = [listing, marked_capture("", dialog="1"), marked_capture("", dialog="2")]
    detail = {"fields": {"buyer": {"response": "/api", "json": "buyer"}}}
    found = rows(*captures, responses=(api({"buyer": "Ann"}), api({"buyer": "Bo"})), **LIST, detail=detail)
    assert [row["buyer"] for row in found] == ["Ann", "Bo"]


def test_a_detail_page_is_read_from_all_its_captures():
    detail = {"fields": {"buyer": "i", "lots": {"css": "u", "all": True}}}
    captures = marked_capture("<u>1</u>"), marked_capture("<i>Ann</i><u>1</u><u>2</u>")
    config, fetched = fetched_with(*captures, **LIST, detail=detail)
    assert read_detail_page(config, "r", [fetched]) == ({"buyer": "Ann", "lots": ["1", "2"]}, [])


def test_a_row_gets_the_state_in_which_it_was_shown():
    a, b = "<li><b>a</b>", "<li><b>b</b>"
    captures = marked_capture(a), marked_capture(a, state={"tab": "1"}), marked_capture(a + b, state={"tab": "2"})
    found = [(row["title"], row["tab"]) for row in rows(*captures, **LIST)]
    assert found == [("a", "1"), ("a", "2"), ("b", "2")]
    assert [(row["title"], row["tab"]) for row in rows(*captures, **LIST, key="title")] == [("a", "1"), ("b", "2")]


def test_a_page_has_one_record_for_each_state():
    captures = [marked_capture(f"<b>{price}</b>", state={"size": size}) for size, price in ("S1", "L2")]
    assert rows(*captures, fields={"price": "b"}) == [{"price": "1", "size": "S"}, {"price": "2", "size": "L"}]


def test_rows_that_look_alike_differ_if_they_lead_to_different_details():
    captures = [marked_capture(f"<li data-opens={SITE}/{number}><b>Notice</b>") for number in (1, 2, 1)]
    assert [row["_detail_url"] for row in rows(*captures, **WITH_DETAIL)] == [f"{SITE}/1", f"{SITE}/2"]


def table(*rows):
    return f"<table>{''.join(f'<tr>{row}' for row in rows)}</table>"


MAIN = table("<td>a<td>View", "<td>b<td>View")
BUTTONS = [f"<td><u data-opens={SITE}/{number}>View</u>" for number in (1, 2)]
GRID_ROW = "<div role=row aria-rowindex=%d><div role=gridcell>%s</div></div>"


@pytest.mark.parametrize(
    ("html", "each", "expected"),
    [
        (MAIN + table(*BUTTONS), "table:first-child tr", [f"{SITE}/1", f"{SITE}/2"]),
        (MAIN + MAIN + table("<td>a" + BUTTONS[0], "<td>b" + BUTTONS[1]), "tr", [f"{SITE}/1", f"{SITE}/2"]),
        (MAIN + table("<td>x" + BUTTONS[0], "<td>y" + BUTTONS[1]), "table:first-child tr", [None, None]),
        (
            f"<div role=grid><main>{GRID_ROW % (1, 'a')}{GRID_ROW % (2, 'b')}</main>{GRID_ROW % (2, BUTTONS[1])}</div>",
            "main [role=row]",
            [None, f"{SITE}/2"],
        ),
    ],
)
def test_a_button_in_a_pinned_column_opens_its_row(html, each, expected):
    found = rows(marked_capture(html), **WITH_DETAIL | {"each": each, "fields": {"title": "td, div"}})
    assert [(row["title"], row["_detail_url"]) for row in found] == list(zip("ab", expected, strict=True))


def test_a_row_of_a_table_leads_to_its_detail():
    html = "<p>共 3 条" + table("<th>Kind<th>Name", "<td rowspan=2>tea<td><a href=/1>a</a>", "<td><a href=/2>b</a>")
    found = read(html, **WITH_DETAIL | {"each": {"css": "table", "table": True}, "fields": {"title": {"json": "Name"}}})
    assert [record.fields["_detail_url"] for record in found.records] == [f"{SITE}/1", f"{SITE}/2"]
    assert "total of 3, but 2 rows" in found.warnings[0]


def test_a_key_that_hides_a_row_gives_a_warning():
    captures = [marked_capture(f"<li data-opens={SITE}/{number}><b>Notice</b>") for number in (1, 2)]
    found = rules.read(*fetched_with(*captures, **WITH_DETAIL, key="title"))
    assert len(found.records) == 1 and "share a key have different details" in found.warnings[0]


def test_a_detail_page_lacks_its_required_fields():
    page = view(
        "<p>", rules=[{"name": "r", **LIST, "detail": {"fields": {"buyer": {"label": "By", "required": True}}}}]
    )
    assert (rules.missing_required(page), rules.missing_required(page, ["r"])) == ([], ["buyer"])


def test_a_later_part_completes_a_row_and_repeats_none():
    config, fetched = fetched_with(marked_capture("<li><b>a</b>"), **WITH_DETAIL)
    later = marked_capture(f"<li data-opens={SITE}/1><b>a</b><li data-opens={SITE}/2><b>b</b>")
    reader = rules.PageReader(config, None)
    assert len(reader.read(fetched, is_last=False).records) == 1
    found = reader.read(replace(fetched, captures=(later,)), is_last=True)
    assert [record.fields["title"] for record in found.records] == ["b"]
    assert found.revised[0].fields["_detail_url"] == f"{SITE}/1" and found.warnings == ()
