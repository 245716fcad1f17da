"""`crawler group`."""

import json

from crawler.analysis.groups import group_records
from tests.support.crawls import crawl, run_cli


def test_group_never_mixes_currencies(serve, tmp_path):
    items = [("联想", "¥10"), ("联想", "¥30"), ("联想", "¥80"), ("联想", "€5"), ("Dell", "")]
    site = serve({"/": "".join(f"<li><b>{brand}</b><i>{price}</i>" for brand, price in items)})
    rules = [{"name": "item", "each": "li", "fields": {"brand": "b", "price": {"css": "i", "type": "price"}}}]
    crawl(site, tmp_path, render="http", rules=rules)
    rows = map(json.loads, run_cli("group", tmp_path, "brand", "--json").stdout.splitlines())
    assert [[row[name] for name in ("group", "count", "min", "median", "max")] for row in rows] == [
        ["联想", 3, 10, 30, 80],
        ["Dell", 1, None, None, None],
        ["联想", 1, 5, 5, 5],
    ]
    refused = run_cli("group", tmp_path, "brnd")
    assert refused.returncode == 2 and "brand" in refused.stderr


def test_a_record_counts_once_under_each_item_of_its_list():
    records = [{"tags": ["a", "b", "a"]}, {"tags": ["a"]}, {"tags": []}]
    assert [(row["group"], row["count"]) for row in group_records(records, "tags")] == [("a", 2), ("b", 1), (None, 1)]


def test_the_subgroups_of_a_group_stay_together():
    pairs = [("tea", "b"), ("cup", "a"), ("cup", "a"), ("tea", "a"), ("tea", "b"), ("tea", None)]
    records = [{"kind": kind, "brand": brand, "price": price} for price, (kind, brand) in enumerate(pairs)]
    rows = group_records(records, "kind", then="brand")
    assert [(row["group"], row["subgroup"], row["count"], row["max"]) for row in rows] == [
        ("tea", "b", 2, 4),
        ("tea", "a", 1, 3),
        ("tea", None, 1, 5),
        ("cup", "a", 2, 2),
    ]
