"""Fields that a listing passes on to the pages that it links to."""

import pytest

from tests.support.crawls import crawl, signal_after_page
from tests.support.server import held_until, links


def test_fields_reach_a_page_that_was_saved_before_its_listing(serve, tmp_path):
    events, item_saved = signal_after_page("/item")
    site = serve(
        {
            "/": links("/item", "/list"),
            "/item": "<h1>Item</h1>",
            "/list": held_until(item_saved, f"<h1>Teas</h1>{links('/item')}"),
        }
    )
    rules = [
        {"name": "l", "match": "/list", "follow": {"css": "a", "carry": {"list": "h1"}}},
        {"name": "i", "match": "/item", "fields": {"name": "h1"}},
    ]
    assert crawl(site, tmp_path, render="http", rules=rules, events=events).fields("list") == ["Teas"]


@pytest.mark.slow
def test_a_listings_own_fields_override_inherited_ones_and_follow_changed_rules(serve, tmp_path):
    card = "<li><a href=/item/%s>x</a><b>%s</b><i>%s</i>"
    events, item_saved = signal_after_page("/item/b")
    site = serve({
        "/": links("/list/1", "/list/2"), "/list/1": card % ("a", 1, "one"), "/list/2": held_until(item_saved, card % ("b", 2, "two")),
        "/item/a": "<h1>a</h1>" + links("/item/b"), "/item/b": "<h1>b</h1>",
    })  # fmt: skip
    for selector, expected in (("b", ["1", "2"]), ("i", ["one", "two"])):
        rules = [
            {"name": "l", "match": "/list/*", "follow": {"css": "a", "carry": {"tag": selector}}},
            {"name": "i", "match": "/item/*", "fields": {"name": "h1"}, "follow": "a"},
        ]
        assert crawl(site, tmp_path, render="http", rules=rules, events=events).fields("tag") == expected
