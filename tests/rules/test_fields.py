"""Fields, records and carried fields are read from a tree."""

import pytest

from crawler.model import Response
from tests.support.pages import read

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
        ({"css": ".none", "all": True}, []), ({"xpath": "number(//h6)"}, None),
    ],
)  # fmt: skip
def test_fields(spec, value):
    api = Response("http://example.com/api/list?p=1", 200, {}, "Fetch", b'cb({"items": [{"id": 7}, {"id": 8}]})')
    assert read(PAGE, (api,), fields={"v": spec}).records[0].fields["v"] == value


def test_each_when_and_key():
    extraction = read(
        PAGE, when="h1", each=".r", key="who", fields={"who": "b", "stars": {"css": "i", "required": True}}
    )
    assert [(record.key, record.fields["stars"]) for record in extraction.records] == [("Ann", "5"), ("Bo", None)]
    assert extraction.warnings == ("r.stars: required, but missing (no match)",)
    assert not read(PAGE, when="h6", fields={"v": "h1"}).records


def test_a_card_carries_only_its_own_fields():
    cards = "<h1>Teas</h1><ul><li><a href=/1>1</a><b>new</b><li><a href=/2>2</a></ul><a href=/other>x</a>"
    found = read(cards, follow={"css": "ul", "carry": {"badge": "b", "list": "h1"}}).links
    assert [(link.target[-1], link.carried, link.reason) for link in found] == [
        ("1", {"badge": "new", "list": "Teas"}, None),
        ("2", {"badge": None, "list": "Teas"}, None),
        ("r", None, "not selected by follow"),
    ]
