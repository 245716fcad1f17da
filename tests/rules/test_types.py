"""Text is converted to prices, numbers, dates, booleans and URLs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.rules import numbers
from tests.support.pages import read


def typed(text, kind, **options):
    extraction = read(
        f"<p>{text}</p>", browser={"timezone": "Asia/Shanghai"}, fields={"v": {"css": "p", "type": kind, **options}}
    )
    return extraction.records[0].fields, extraction.warnings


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
        ("date", "2021-05-16T08:00:00.5Z", "2021-05-16T08:00:00+00:00"), pytest.param("date", "16 mai 2021", "2021-05-16", marks=pytest.mark.slow),
        pytest.param("date", "Published on May 16, 2021", "2021-05-16", marks=pytest.mark.slow), ("date", "04/04/2021", "2021-04-04"),
        ("bool", "Yes", True), ("bool", "无货", False), ("url", "../b?x=1", "http://example.com/b?x=1"),
    ],
)  # fmt: skip
def test_values(kind, text, value):
    assert typed(text, kind) == ({"v": value}, ())


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("price", "面议"), ("price", "¥10-20"), ("price", "¥10 - ¥20"), ("price", "1.299 €"), ("price", "19,99 € 29,99 €"), ("price", "$1.2B"), ("date", "1小时30分钟前"), ("date", "1.5 hours ago"), ("int", "4.5"), ("number", "4 out of 5"),
        ("number", "1.2.3"), ("date", "03/04/2021"),
        ("date", "5月16日"),
        ("date", "May 2021"), ("date", "2021-02-30"),
        ("date", "2021"), ("date", "12"), ("bool", "maybe"),
    ],
)  # fmt: skip
def test_what_is_ambiguous_or_unreadable_is_null_with_a_warning(kind, text):
    fields, warnings = typed(text, kind, default="1")
    assert fields["v"] is None and len(warnings) == 1 and text in warnings[0]


def test_decimal_and_date_order_resolve_ambiguity():
    assert typed("1.299 €", "price", decimal=",")[0]["v"] == 1299
    assert typed("03/04/2021", "date", date_order="DMY")[0]["v"] == "2021-04-03"


@pytest.mark.slow
@given(st.integers(0, 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_in_any_style(cents, separators):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", separators))
    assert numbers.price(f"{text} €") == (cents / 100, "€")


@pytest.mark.slow
@given(st.text("0123456789.,:-/ 万亿年月日前天十%¥ek", max_size=14), st.sampled_from(["price", "int"]))
def test_any_text_gives_a_value_or_a_warning(text, kind):
    fields, warnings = typed(text, kind)
    assert fields["v"] is not None or warnings or not text.strip()
