"""What `init` proposes for a list: its items, their fields, its pager, its tabs, and what to click in a row."""

import json

import pytest

from crawler.model import Response
from crawler.rules.suggest import columns, list_patterns, next_page, openers, tabs
from crawler.rules.suggest.item_fields import item_fields, key_fields
from crawler.rules.suggest.item_selectors import item_selector
from crawler.rules.suggest.json_rows import find_json_rows
from crawler.rules.suggest.main_list import items_like, repeating_items
from crawler.rules.suggest.proposals import value_of
from crawler.tree import text_of
from crawler.tree.selectors import select
from tests.support.pages import view

NAMES = ("Dragon Well", "Keemun", "Sencha", "Darjeeling")


def table(headers=("Name", "Origin", "Sold"), extra="", names=NAMES):
    """The header and the rows are in two tables, as in many component libraries."""
    head = "".join(f"<th>{header}" for header in headers)
    rows = "".join(
        "<tr>"
        + "".join(f"<td class=t_1_column_{n}>{name} {header}" for n, header in enumerate(headers) if header != "Do")
        + extra
        for name in names
    )
    return f"<div><div><table><thead><tr>{head}</table></div><div><table><tbody>{rows}</table></div></div>"


def first_record(html):
    page = view(html)
    items = repeating_items(page.root)
    return {name: value_of(spec, items[0], page) for name, spec in item_fields(items, page).items()}


def test_columns_are_named_by_their_headers_and_buttons_are_no_column():
    html = table(("序号", "公告 标题", "Unit price (€)", "Do"), "<td><button>View</button><button>Delete</button>")
    assert first_record(html) == {"公告标题": "Dragon Well 公告 标题", "unit_price": "Dragon Well Unit price (€)"}


def test_parts_are_named_by_meaning_and_not_by_utility_classes():
    cards = "".join(
        f"<div class='p-4 flex'><a href=/p/{n}><img src=/{n}.png><h3 class=line-clamp-2>{name}</h3></a><del>$9{n}</del>"
        f"<span class=font-bold>$4{n}.50</span><span class=text-xs>2024-03-0{n + 1}</span>"
        f"<p><a class=tag href=/t>a{n}</a> <a class=tag href=/t>b{n}</a></p><button>Add to cart</button></div>"
        for n, name in enumerate(NAMES)
    )
    menu = "".join(f"<li><a href=/c/{n}><b>Category number {n}</b></a>" for n in range(30))
    assert first_record(f"<nav><ul>{menu}</ul></nav><div>{cards}</div>") == {
        "title": "Dragon Well", "image": "http://example.com/0.png", "regular_price": 90, "price": 40.5,
        "date": "2024-03-01", "tag": ["a0", "b0"], "url": "http://example.com/p/0",
    }  # fmt: skip


def test_a_title_that_is_cut_short_is_read_from_its_tooltip():
    entries = "".join(
        f"<li><a href=/{n}.html title='{name} tea'>{name[:5]}…</a><span>[2024-03-01]</span>"
        for n, name in enumerate(NAMES)
    )
    assert first_record(f"<ul>{entries}</ul>") == {
        "title": "Dragon Well tea",
        "date": "2024-03-01",
        "url": "http://example.com/0.html",
    }


def test_tabs_with_different_columns_are_read_by_header():
    pages = [view(table(("Name", "Origin", "Sold"))), view(table(("Name", "Winner", "Origin")))]
    tables = [(page, repeating_items(page.root)) for page in pages]
    fields = columns.for_all_tables(item_fields(tables[0][1], pages[0]), tables)
    assert {name: value_of(spec, tables[1][1][1], pages[1]) for name, spec in fields.items()} == {
        "name": "Keemun Name", "origin": "Keemun Origin", "sold": None, "winner": "Keemun Winner",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("shown", "hidden"), [("class='tab-pane active'", "class=tab-pane"), ("", "style='display: none;'")]
)
def test_each_finds_only_the_rows_of_the_shown_tab(shown, hidden):
    def page(first, second):
        return view(f"<div id=open {first}>{table()}</div><div id=closed {second}>{table(names=['Puer'])}</div>")

    first, second = page(shown, hidden), page(hidden, shown)
    items = repeating_items(first.root)
    selector = item_selector([items, items_like(items, second.root)], [])
    assert len(select(first.root, selector)) == 4
    assert [text_of(row[0]) for row in select(second.root, selector)] == ["Puer Name"]


@pytest.mark.parametrize(
    ("pager", "target"),
    [
        ("<a href=?page=2>下一页 Next</a>", 'xpath=//a[normalize-space()="下一页 Next"]'),
        ("<div class=x-pagination><button class=btn-prev></button><button class=btn-next></button></div>", ".btn-next"),
        ("<button aria-label='Go to next page'></button>", 'button[aria-label="Go to next page"]'),
        ("<div class=pages><div class=is-active>1</div><div>2</div></div>", ".pages > .is-active + div"),
        ("<div class=carousel><button aria-label=Next></button></div>", None),
    ],
)
def test_the_next_page(pager, target):
    root = view(table() + pager).root
    assert next((found.target for found in next_page.next_pages(repeating_items(root), root)), None) == target


@pytest.mark.parametrize(
    ("bar", "labels"),
    [
        ("<div role=tablist><p role=tab>Open<p role=tab>Closed</div>", [["Open", "Closed"]]),
        ("<ul><li class=cur>招标<li>中标</ul>", [["招标", "中标"]]),
        (
            "<ul class=nav-tabs><li><button class='x active'>Open</button><li><button class=x>Closed</button></ul>",
            [["Open", "Closed"]],
        ),
        ("<ul><li class=cur>全部<li>中标</ul>", []),
        ("<ul><li class=on>Keep<li>Delete</ul>", []),
    ],
)
def test_tabs_that_switch_the_list(bar, labels):
    root = view(bar + table()).root
    assert [list(map(text_of, found)) for found in tabs.tabs_above(repeating_items(root), root)] == labels


@pytest.mark.parametrize(
    ("buttons", "targets"),
    [
        ("<button>删除</button><button>查看</button>", ['xpath=//tr//button[normalize-space()="查看"]']),
        ("<button><i class=icon-trash></i></button><button><i class=icon-eye></i></button>", ["tbody tr .icon-eye"]),
        ("<a href='javascript:;'>Delete</a><button>Approve</button><button>Edit</button>", []),
    ],
)
def test_only_a_button_that_shows_something_is_tried(buttons, targets):
    root = view(table(("Name", "Origin", "Do"), f"<td>{buttons}")).root
    assert openers.opener_targets("tbody tr", repeating_items(root), [root]) == [*targets, "tbody tr"]


@pytest.mark.parametrize(
    ("first", "second", "patterns"),
    [
        ("/#/list", None, ["/#/list"]),
        ("/c/12", "/c/12?page=2", ["/c/12", "/c/12?*page=*"]),
        ("/i.php?c=3", "/i.php?c=3&sort=new&p=2", ["/i.php?c=3", "/i.php?*p=*"]),
        ("/2024/index.html", "/2024/index_2.html", ["/2024/index.html", "/2024/index_*.html"]),
        ("/c/7/page/1", "/c/7/page/2", ["/c/7/page/*"]),
    ],
)
def test_match_covers_the_pages_of_one_list(first, second, patterns):
    site = "http://example.com"
    assert list_patterns.patterns_for(site + first, second and site + second) == patterns


def test_json_is_named_as_the_page_names_it():
    items = [{"id": n, "name": f"Tea {n}", "cost": 1.5 * n, "token": "x", "by": {"cityName": "A"}} for n in (1, 2, 3)]
    shown = [{"title": item["name"], "预算": f"{item['cost']}万元"} for item in items]
    response = Response("http://example.com/api?page=1", 200, {}, "XHR", json.dumps({"data": {"rows": items}}).encode())
    found = find_json_rows(shown, [response])
    assert found.each == {"response": "/api*", "json": "data.rows"}
    assert {name: spec["json"] for name, spec in found.fields({"title": {}, "预算": {}}, []).items()} == {
        "title": "name", "预算_万元": "cost", "id": "id", "by_city_name": "by.cityName",
    }  # fmt: skip
    assert found.url_template({0: "http://example.com/#/tea/1", 2: "http://example.com/#/tea/3"}) == "/#/tea/{id}"
    assert find_json_rows([*shown, {"title": "Rendered by the server", "预算": "1万元"}], [response]) is None


def test_the_pager_is_that_of_the_chosen_tab():
    content = table() + "<p class=pager><button class=next>Next</button></p>"
    root = view(f"<div class=tab-pane>{content}</div><div class='tab-pane active'>{content}</div>").root
    assert next_page.next_pages(repeating_items(root), root)[0].target == ".active .next"


def test_a_key_is_wider_than_a_code_that_may_repeat():
    rows = [{"code": f"ZB-{n}", "title": name, "region": "East"} for n, name in enumerate(NAMES)]
    assert key_fields({name: {} for name in rows[0]}, rows) == ["code", "title"]
