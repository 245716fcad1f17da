"""Matching the items of a list whose rule has no key."""

import pytest

from crawler.analysis.record_pairs import pair_records


def items(rows):
    return [{"_key": "/list", "_url": "/list", "first": first, "second": second} for first, second in rows]


def differences(old, new):
    pairs = [pair for pair in pair_records(items(old), items(new)) if pair[0] != pair[1]]
    return {tuple(item and (item["first"], item["second"]) for item in pair) for pair in pairs}


@pytest.mark.parametrize(
    ("same", "old", "new"),
    [
        (("¥1,200.00", "绿茶"), ("¥1,250.00", "红茶"), ("¥1,300.00", "红茶")),
        (("Item 1", 5), ("Item 2", 6), ("Item 2", 5)),
        (("Green", "Picked early in the spring"), ("Black", "Dried over a fire"), ("Black", "Dried in the sun")),
        (("第1名", "绿茶"), ("第2名", "红茶"), ("第3名", "红茶")),
    ],
)
def test_an_item_is_recognised_by_its_name(same, old, new):
    assert differences([same, old], [new, same]) == {(old, new)}


@pytest.mark.parametrize(
    ("same", "old", "new"),
    [
        (("No. 1", "Tea"), ("No. 2", "Rum"), ("No. 2", "Gin")),
        (("1", "Item 1"), ("2", "Item 2"), ("2", "Item 3")),
        ((1, 10), (2, 20), (2, 30)),
        (("Tea", 1), ("Tea", 2), ("Tea", 3)),
    ],
)
def test_a_shared_rank_or_a_common_word_does_not_make_one_item(same, old, new):
    assert differences([same, old], [same, new]) == {(old, None), (None, new)}
