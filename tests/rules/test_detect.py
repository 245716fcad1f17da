"""`detect` in a rule: how its fields join the rule's own, and what an article gives."""

import pytest

from crawler.debugger.report import build_report
from crawler.debugger.terminal_report import as_text
from crawler.errors import ConfigError
from crawler.frontier.scope import Scope
from tests.support.crawls import Result, crawl, run_cli
from tests.support.pages import prose, read, view
from tests.support.server import reply

PRODUCT = """<html lang=en><title>Kettle | Shop</title><h1>Kettle</h1><p class=price>£20.50</p><p>SKU: K-100</p>
<button>Add to basket</button><i id=member>18</i><i id=colour>Red</i>"""


def test_own_fields_add_to_the_detected_ones_and_override_them():
    fields = {"colour": "#colour", "price": {"css": "#member", "type": "price"}, "name": ".none"}
    (record,) = read(PRODUCT, detect="product", key="sku", fields=fields).records
    assert record.key == "K-100"
    assert list(record.fields.items()) == [
        ("name", None), ("price", 18), ("price_currency", "GBP"), ("regular_price", None), ("sku", "K-100"),
        ("gtin", None), ("brand", None), ("in_stock", True), ("image", None), ("category", None),
        ("description", None), ("colour", "Red"),
    ]  # fmt: skip


def test_a_page_of_another_kind_gives_no_record_and_no_warning():
    extraction = read("<h1>About us</h1>", detect="product", fields={"v": {"css": "b", "required": True}})
    assert (extraction.records, extraction.warnings) == ((), ())


@pytest.mark.slow
def test_an_article():
    html = f"<html lang=en><h1>Tea prices fall</h1><p>By Ann Lee</p><p>March 3, 2024</p><p>{prose(1, 90)}</p>"
    assert read(html, detect="article").records[0].fields == {
        "headline": "Tea prices fall",
        "author": "Ann Lee",
        "published": "2024-03-03",
        "language": "en",
    }
    assert not read("<h1>Sign in</h1><input name=user>", detect="article").records


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"detect": "recipe"}, "'product' or 'article'"),
        ({"detect": "product", "each": {"json": "items"}}, "an each that reads JSON"),
        ({"detect": "product", "each": "li", "detail": {"detect": "product"}}, "keep one"),
        ({"each": "li", "fields": {"a": "a"}, "detail": {"detect": "product"}, "key": "sku"}, "field of its detail"),
        ({"detect": "product", "key": "headline"}, "none of its fields"),
    ],
)
def test_a_bad_rule_is_refused(rule, message):
    with pytest.raises(ConfigError, match=message):
        read(PRODUCT, **rule)


def test_the_debugger_says_where_each_value_came_from():
    def report(html):
        page = view(html, rules=[{"name": "r", "detect": "product", "fields": {"brand": "#colour"}}])
        scope = Scope(page.config, {"example.com"})
        return as_text(build_report(page.config, page.fetched, page, None, scope, lambda _: None, lambda _: True))

    lines = report(PRODUCT + "<meta property=og:image content=/k.png>").splitlines()
    assert {
        "  price (from page): 20.5",
        '  image (from Open Graph): "http://example.com/k.png"',
        "  gtin (not detected): empty",
        '  brand (1 matched): "Red"',
    } <= set(lines)
    assert "r: does not apply (no product was detected on this page)" in report("<h1>About us</h1>")


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        (
            "<a href=/1><span>Sale!</span><img src=/1.png><h2>Blue mug</h2><del>£18.00</del> <ins>£15.00</ins></a>"
            "<a href=?add=1>Add to cart</a>",
            {"name": "Blue mug", "price": 15, "regular_price": 18, "price_currency": "GBP", "in_stock": True},
        ),
        (
            "<a href=/1><img src=/1.png></a><div class=p-price><em>¥</em><i>2999.00</i></div>"
            "<div class=p-name><a href=/1>华为 <b>手机</b> 12GB</a></div><p>满1000减50元</p><p>无货</p>",
            {"name": "华为 手机 12GB", "price": 2999, "regular_price": None, "in_stock": False},
        ),
        (
            "<a href=/1><img src=/1.png><p>New</p><p>Green <b>tea</b> tin</p><p>4,50 €</p></a>",
            {"name": "Green tea tin", "price": 4.5, "price_currency": "EUR", "in_stock": None},
        ),
    ],
)
def test_with_each_a_product_is_detected_in_each_card(card, expected):
    other = "<li><h3>Plate</h3><p>£3.00</p>"
    first, second = read(f"<h1>Shop</h1><ul><li>{card}{other}</ul>", each="li", detect="product").records
    assert first.fields | expected | {"image": "http://example.com/1.png"} == first.fields
    assert (second.fields["name"], second.fields["price"]) == ("Plate", 3)


def test_with_each_an_article_is_detected_in_each_card():
    cards = "".join(f"<article><h2>Post {n}</h2><p>By Ann Lee</p><p>March {n}, 2024</p></article>" for n in (1, 2))
    second = read(cards, each="article", detect="article").records[1].fields
    assert (second["headline"], second["author"], second["published"]) == ("Post 2", "Ann Lee", "2024-03-02")


@pytest.mark.slow
def test_a_detail_is_detected_and_extract_gives_the_same(serve, tmp_path):
    site = serve({
        "/": "<li><a href=/1>Our kettle</a><li><a href=/2>About</a>",
        "/1": PRODUCT.replace("<p class=price>", "<link rel=stylesheet href=/s.css><p class=a>£30 at</p><p>"),
        "/2": "<h1>About us</h1>",
        "/s.css": reply(".a {text-decoration: line-through}", "text/css"),
    })  # fmt: skip
    rule = {"name": "r", "match": "/", "each": "li", "fields": {"name": "a"}, "detail": {"detect": "product"}}
    result = crawl(site, tmp_path, render="http", rules=[rule])
    values = [(row["name"], row["price"], row["regular_price"], row["sku"]) for row in result.records]
    assert values == [("Our kettle", 20.5, 30, "K-100"), ("About", None, None, None)]
    assert "r.detail.detect: no product was found" in " ".join(result.pages["/"].warnings)
    run_cli("extract", tmp_path)
    assert Result(tmp_path, "").records == result.records
