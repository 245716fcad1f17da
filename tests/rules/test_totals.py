"""The total that a list states, and the controls that a config leaves unused."""

import pytest

from crawler.rules.unused_controls import UnusedControls
from tests.support.pages import read, view

ROWS = "<ul><li>a<li>b</ul>"


def warnings(html):
    return read(html, each="li", fields={"title": {}}).warnings


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("共 35 条", "35"),
        ("共<b>35</b>条记录 第1/4页", "35"),
        ("<span>Total 47</span><button>1</button><button>2</button>", "47"),
        ("1–2 of 300", "300"),
        ("1 to 2 of 300", "300"),
        ("Showing 1 to 2 of 1,057 entries", "1,057"),
        ("全 12 件", "12"),
        ("24 products", "24"),
    ],
)
def test_fewer_rows_than_the_stated_total_give_a_warning(text, total):
    (warning,) = warnings(f"{ROWS}<div>{text}</div>")
    assert f"states a total of {total}, but 2 rows were read" in warning


@pytest.mark.parametrize(
    "html",
    [
        *(f"{ROWS}<p>{text}" for text in ("共 2 条", "共 35 页", "Page 1 of 30", "共 9 条评论", "Total 47.50", "4 of 5 stars")),
        "<ul><li>共 35 条<li>b</ul>",
        f"{ROWS}<p hidden>共 35 条",
        f"<div>{ROWS}<p>共 2 条</div><p>共 900 条",
        f"{ROWS}<p>共 35 条 <a href=?page=2>下一页</a>",
    ],
)  # fmt: skip
def test_other_numbers_give_no_warning(html):
    assert warnings(html) == ()


def test_a_header_row_counts_once_even_if_its_cells_are_in_several_groups():
    header = "<div role=row aria-rowindex=1>" + "<div><b role=columnheader>A</b></div>" * 2 + "</div>"
    (warning,) = warnings(f"<div role=grid aria-rowcount=301>{header}{ROWS}</div>")
    assert "states a total of 300," in warning


PAGER = "<div class=pagination><button>1</button><button aria-label='Next page'></button></div>"
TABS = "<b role=tab>A</b><b role=tab>B</b><p role=tabpanel>a</p>"
CLICKABLE = "<table>" + "<tr style='cursor: pointer'><td>row" * 3 + "</table>"


@pytest.mark.parametrize(
    ("html", "config", "advice"),
    [
        (PAGER, {}, "click_until_gone"),
        ("<button>加载更多</button>", {}, "click_until_gone"),
        (TABS, {}, "[role=tab]"),
        (CLICKABLE, {}, "open by a click"),
        ("<p onclick=\"location.href='/hidden'\">x</p>", {}, "open by a click"),
        (PAGER, {"render": "http"}, "render: browser"),
        (PAGER + TABS + CLICKABLE, {"discover": True}, None),
        (PAGER, {"actions": [{"click_until_gone": "button"}]}, None),
        (PAGER.replace("aria", "disabled aria"), {}, None),
        ("<div class=pagination><a href=?page=2>Next</a></div>", {}, None),
        ("<div class=carousel><button>Next</button></div>", {}, None),
        (TABS + "<p role=tabpanel hidden>b</p>", {}, None),
    ],
)
def test_advice_on_controls_that_were_not_followed(html, config, advice):
    page = view(html, **config)
    controls = UnusedControls(page.config)
    controls.examine(page.fetched)
    notices = [notice for notice in controls.notices() if "snapshot.interactive" not in notice]
    assert [advice in notice for notice in notices] == ([True] if advice else [])


@pytest.mark.parametrize(
    ("actions", "is_advised"),
    [([], True), ([{"click": "button"}], True), ([{"click_each": "[role=tab]"}], False)],
)
def test_interactive_snapshots_are_advised_only_where_widgets_would_be_recorded(actions, is_advised):
    page = view(TABS, actions=actions)
    controls = UnusedControls(page.config)
    controls.examine(page.fetched)
    assert any("snapshot.interactive" in notice for notice in controls.notices()) == is_advised
