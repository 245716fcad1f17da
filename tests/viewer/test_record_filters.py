import pytest

from crawler.viewer.record_filters import parse_filter, sort_records

VALUES = [None, 5, 1500.0, "Red fox", ["fox", "owl"], []]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=5", [5]),
        ("1..10", [5]),
        ("1,500", [1500.0]),
        ("FOX", ["Red fox", ["fox", "owl"]]),
        ("=fox", [["fox", "owl"]]),
        ("=", [None, []]),
    ],
)
def test_what_a_filter_selects(text, expected):
    assert list(filter(parse_filter(text), VALUES)) == expected


@pytest.mark.parametrize(("order", "expected"), [("price", [2, 10, None]), ("-price", [10, 2, None])])
def test_empty_values_come_last_in_either_order(order, expected):
    records = [{"price": price} for price in (None, 10, 2)]
    assert [record["price"] for record in sort_records(records, order)] == expected
