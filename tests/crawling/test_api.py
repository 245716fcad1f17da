"""Events, and the async form of `crawl`."""

import asyncio
import threading

import pytest

import crawler
from tests.support.crawls import (
    in_thread,
    settings,
)
from tests.support.server import (
    held_until,
    links,
)


@pytest.mark.slow
def test_events_arrive_in_order_and_a_failing_listener_does_not_stop_the_crawl(serve, tmp_path):
    site, events, seen = serve({"/": links("/a"), "/a": "<h1>A</h1>"}), crawler.Events(), []
    for name in ("started", "page", "record", "finished"):
        events.on(name, lambda _, name=name: seen.append(name))
    events.on("page", lambda _: 1 / 0)
    config = settings(site, render="http", rules={"name": "r", "match": "/a", "fields": {"title": "h1"}})
    summary = crawler.crawl(config, tmp_path, events=events)
    assert seen == ["started", "page", "page", "record", "finished"]
    assert (summary.state, summary.saved, summary.records) == ("finished", 2, 1)


@pytest.mark.slow
def test_the_async_form_can_be_cancelled_and_resumed(serve, tmp_path):
    cancelled = threading.Event()
    site = serve({"/": links("/a"), "/a": held_until(cancelled, "late")})

    async def cancel_then_resume():
        events, config = crawler.Events(), settings(site, render="http")
        task = asyncio.create_task(crawler.crawl_async(config, tmp_path, events=events))
        events.on("page", lambda _: task.cancel())
        with pytest.raises(asyncio.CancelledError):
            await task
        cancelled.set()
        return await crawler.crawl_async(config, tmp_path)

    assert in_thread(asyncio.run, cancel_then_resume()).saved == 2
    assert len(site.hits("/")) == 1
