"""Listeners as a sink for records."""

import asyncio

import pytest

import crawler
from tests.support.crawls import crawl, signal_after_page
from tests.support.server import held_until, links

ROWS = {"name": "row", "each": "li", "fields": {"n": {"xpath": ".", "type": "int"}}}


@pytest.mark.slow
def test_a_slow_listener_gets_every_record_in_order_and_holds_the_crawl_back(serve, tmp_path):
    pages = {f"/{page}": "".join(f"<li>{page * 50 + n}" for n in range(50)) for page in range(20)}
    events, emitted, handled, backlogs, finished = crawler.Events(), [], [], [], []
    events.on("record", lambda record: emitted.append(record["n"]))

    @events.on("record")
    async def store(record):
        await asyncio.sleep(0.001 * (record["n"] % 2))
        handled.append(record["n"])
        backlogs.append(len(emitted) - len(handled))

    @events.on("finished")
    async def close(_):
        await asyncio.sleep(0.01)
        finished.append(len(handled))

    site = serve({"/": links(*pages), **pages})
    result = crawl(site, tmp_path, events=events, render="http", rules=ROWS)
    assert handled == emitted and finished == [1000] and result.summary.problems == []
    assert max(backlogs) <= 100 + 50 * 8


def test_the_exceptions_of_listeners_are_problems_of_that_run_only(serve, tmp_path):
    site, events = serve({"/": "<li>1<li>2"}), crawler.Events()

    @events.on("record")
    async def store(_):
        raise OSError("the table is locked")

    result = crawl(site, tmp_path, events=events, render="http", rules=ROWS)
    assert result.summary.problems == ["an event listener raised OSError: the table is locked (2 of its calls)"]
    assert crawl(site, tmp_path, events=events, render="http", rules=ROWS).summary.problems == []


def test_a_record_is_emitted_again_when_a_link_carries_a_field_to_it(serve, tmp_path):
    (events, item_saved), seen = signal_after_page("/item"), []
    events.on("record", lambda record: seen.append(record.get("category")))
    site = serve(
        {
            "/": links("/item", "/list"),
            "/item": "<h1>Tea",
            "/list": held_until(item_saved, f"<h1>Green</h1>{links('/item')}"),
        }
    )
    rules = [
        {"name": "list", "match": "/list", "follow": {"css": "a", "carry": {"category": "h1"}}},
        {"name": "item", "match": "/item", "fields": {"name": "h1"}},
    ]
    crawl(site, tmp_path, events=events, render="http", rules=rules)
    assert seen == [None, "Green"]
