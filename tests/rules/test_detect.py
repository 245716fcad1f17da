"""`detect` in a rule: how its fields join the rule's own, and what an article gives."""

import pytest

from crawler.debugger.report import as_text, build_report
from crawler.errors import ConfigError
from crawler.frontier.scope import Scope
from tests.support.pages import prose, read, view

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
        ({"detect": "product", "each": "li"}, "cannot go with each"),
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
