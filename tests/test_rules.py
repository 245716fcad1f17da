"""Fields, types and links, from a tree alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.model import Response
from crawler.rules import numbers
from tests.support.pages import read


def typed(text, kind, **options):
    reading = read(
        f"<p>{text}</p>", browser={"timezone": "Asia/Shanghai"}, fields={"v": {"css": "p", "type": kind, **options}}
    )
    return reading.records[0].fields, reading.warnings


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("¥1,299.00", 1299, "¥"), ("1.299,00 €", 1299, "€"), ("1299元", 1299, "元"), ("1.2万元", 12000, "元"),
        ("￥１，２９９", 1299, "¥"), ("US$ 5.50", 5.5, "US$"), ("1 299,50 zł", 1299.5, "zł"), ("CHF 1'299.00", 1299, "CHF"),
        ("$19.99 (save 10%)", 19.99, "$"), ("-$5", -5, "$"), ("₹1,29,999", 129999, "₹"), ("12,99", 12.99, None),
        ("1299元 100人付款", 1299, "元"), ("$2.5 Million", 2500000, "$"), ("1,2 Mio. €", 1200000, "€"),
        ("<span>¥</span><b>12</b><i>.50</i>起", 12.5, "¥"), ("350万", 3500000, None), ("52000元/m²", 52000, "元"),
    ],
)  # fmt: skip
def test_prices(text, amount, currency):
    assert typed(text, "price") == ({"v": amount, "v_currency": currency}, ())


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("number", "1.2万", 12000), ("number", "97.81%", 97.81), ("number", "1亿2000万", 120_000_000), ("number", "3万5", 35000),
        ("number", "2千万", 20_000_000), ("number", "2.5千克", 2.5), ("number", "3.4k stars", 3400), ("number", "5km", 5),
        ("number", "10万+", 100_000), ("number", "1.2e3", 1200), ("int", "1,234,567", 1234567), ("int", "SKU-42", 42),
        ("int", "12345678901234567890123456789012", 12345678901234567890123456789012), ("float", "−0.125", -0.125), ("float", "3.141", 3.141),
        ("date", "2021年5月16日", "2021-05-16"), ("date", "发布于 2021/5/6 下午3:04", "2021-05-06T15:04:00"),
        ("date", "二〇二一年十二月三十一日", "2021-12-31"), ("date", "3天前", "2024-02-28"), ("date", "昨天 09:30", "2024-03-01T09:30:00"),
        ("date", "2 hours ago", "2024-03-02T02:00:00+08:00"), ("date", "半年前", "2023-09-02"), ("date", "16.05.2021", "2021-05-16"),
        ("date", "2021年5月16日 14:00-16:00", "2021-05-16T14:00:00"), ("date", "2021-05-16T14:00:00-05:00", "2021-05-16T14:00:00-05:00"),
        ("date", "2021-05-16T08:00:00.5Z", "2021-05-16T08:00:00+00:00"), ("date", "16 mai 2021", "2021-05-16"),
        ("date", "Published on May 16, 2021", "2021-05-16"), ("date", "04/04/2021", "2021-04-04"),
        ("bool", "Yes", True), ("bool", "无货", False), ("url", "../b?x=1", "http://example.com/b?x=1"),
    ],
)  # fmt: skip
def test_values(kind, text, value):
    assert typed(text, kind) == ({"v": value}, ())


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("price", "面议"), ("price", "¥10-20"), ("price", "¥10 - ¥20"), ("price", "1.299 €"), ("price", "19,99 € 29,99 €"), ("price", "$1.2B"), ("date", "1小时30分钟前"), ("date", "1.5 hours ago"), ("int", "4.5"), ("number", "4 out of 5"),
        ("number", "1.2.3"), ("date", "03/04/2021"), ("date", "5月16日"), ("date", "May 2021"), ("date", "2021-02-30"),
        ("date", "2021"), ("date", "12"), ("bool", "maybe"),
    ],
)  # fmt: skip
def test_what_is_ambiguous_or_unreadable_is_null_with_a_warning(kind, text):
    fields, warnings = typed(text, kind, default="1")
    assert fields["v"] is None and len(warnings) == 1 and text in warnings[0]


def test_a_site_can_say_how_it_writes():
    assert typed("1.299 €", "price", decimal=",")[0]["v"] == 1299
    assert typed("03/04/2021", "date", date_order="DMY")[0]["v"] == "2021-04-03"


@given(st.integers(0, 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_in_any_style(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert numbers.price(f"{text} €") == (cents / 100, "€")


@given(st.text("0123456789.,:-/ 万亿年月日前天十%¥ek", max_size=14), st.sampled_from(["price", "int"]))
def test_no_text_is_an_error(text, kind):
    fields, warnings = typed(text, kind)
    assert fields["v"] is not None or warnings or not text.strip()


PAGE = """<meta property=og:title content=Tea><script type=application/ld+json>
{"@graph": [{"@type": ["Product"], "offers": [{"@type": "Offer", "price": 1.299}]}]}</script>
<script id=state>window.S = {"a": {"b": [1, 2]}};</script><h1> Green\n<b>tea</b><style>x</style></h1>
<div id=host>light<template shadowrootmode=open><i class=in>deep</i></template></div>
<table id=t><tr><th rowspan=2>Size<th colspan=2>Price<tr><th>old<th>new<tr><td>S<td colspan=2>1</table>
<ul id=p><li>作　者：鲁迅<li><b>Pages:</b> 200</ul><p class=empty></p>
<div class=r><b>Ann</b><i>5</i></div><div class=r><b>Bo</b></div><button disabled>x</button>"""


@pytest.mark.parametrize(
    ("spec", "value"),
    [
        ("h1", "Green tea"), ([".none", ".empty", "h1 b"], "tea"), ({"css": ".none", "default": "0", "type": "int"}, 0),
        ({"css": ".r", "html": True}, "<b>Ann</b><i>5</i>"), ({"xpath": "count(//div[@class='r'])", "type": "int"}, 2),
        ({"css": "h1", "regex": r"(\w+) tea"}, "Green"), ("#host .in", "deep"), ({"meta": "og:title"}, "Tea"),
        ({"jsonld": "Product.offers.price", "type": "price"}, 1.299), ({"css": "#state", "json": "a.b[-1]"}, 2),
        ({"response": "/api/*", "json": "items.id", "all": True}, [7, 8]), ({"css": "button", "attr": "disabled", "type": "bool"}, True),
        ({"css": "#t", "table": True}, [{"Size": "S", "Price old": "1", "Price new": "1"}]), ({"css": "#t > tbody > tr > td"}, "S"),
        ({"css": "#p", "pairs": True}, {"作 者": "鲁迅", "Pages": "200"}), ({"label": "作者"}, "鲁迅"), ({"label": "pages", "type": "int"}, 200),
        ({"css": ".r", "all": True, "fields": {"who": "b", "stars": {"css": "i", "type": "int"}}}, [{"who": "Ann", "stars": 5}, {"who": "Bo", "stars": None}]),
        ({"css": ".none", "all": True}, []),
    ],
)  # fmt: skip
def test_fields(spec, value):
    api = Response("http://example.com/api/list?p=1", 200, {}, "Fetch", b'cb({"items": [{"id": 7}, {"id": 8}]})')
    assert read(PAGE, (api,), fields={"v": spec}).records[0].fields["v"] == value


def test_each_when_and_key():
    reading = read(PAGE, when="h1", each=".r", key="who", fields={"who": "b", "stars": {"css": "i", "required": True}})
    assert [(record.key, record.fields["stars"]) for record in reading.records] == [("Ann", "5"), ("Bo", None)]
    assert reading.warnings == ("r.stars: required, but missing (no match)",)
    assert not read(PAGE, when="h6", fields={"v": "h1"}).records


def test_a_card_carries_only_its_own_fields():
    cards = "<h1>Teas</h1><ul><li><a href=/1>1</a><b>new</b><li><a href=/2>2</a></ul><a href=/other>x</a>"
    found = read(cards, follow={"css": "ul", "carry": {"badge": "b", "list": "h1"}}).links
    assert [(link.target[-1], link.carried, link.reason) for link in found] == [
        ("1", {"badge": "new", "list": "Teas"}, None),
        ("2", {"badge": None, "list": "Teas"}, None),
        ("r", None, "not selected by follow"),
    ]
