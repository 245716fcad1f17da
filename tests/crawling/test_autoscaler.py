"""The number of tabs follows the load and the free memory, within each host's limits."""

import asyncio

import pytest
from aiohttp import web

from crawler.crawling import autoscaler
from crawler.crawling.autoscaler import Usage, next_size
from crawler.fetch.browser import tab_count
from tests.support.crawls import crawl
from tests.support.server import links, script

GB = 10**9


def settled_size(size, load, free_bytes, wanted=1000):
    for _ in range(100):
        size = next_size(size, 6, Usage(min(size, wanted), load, free_bytes))
    return size


@pytest.mark.parametrize(
    ("size", "load", "free_bytes", "wanted", "expected"),
    [
        pytest.param(6, 0.2, 50 * GB, 1000, 24, id="waiting pages get more tabs, up to a limit"),
        pytest.param(6, 0.2, 50 * GB, 2, 6, id="tabs that no page wants are not added"),
        pytest.param(24, 0.2, 50 * GB, 2, 6, id="tabs that no page wants any more are given up"),
        pytest.param(6, 1.0, 50 * GB, 1000, 6, id="a busy machine gets no more"),
        pytest.param(24, 1.0, 50 * GB, 1000, 6, id="a busy machine goes back to the usual number"),
        pytest.param(6, 0.2, GB // 2, 1000, 6, id="the last memory is not used"),
        pytest.param(24, 0.2, GB // 10, 1000, 1, id="without memory one tab is left"),
        pytest.param(1, 1.0, 50 * GB, 1000, 6, id="freed memory brings the usual number back"),
    ],
)
def test_the_size_that_the_pool_settles_at(size, load, free_bytes, wanted, expected):
    assert settled_size(size, load, free_bytes, wanted) == expected


@pytest.mark.browser
@pytest.mark.parametrize(("tabs", "expected"), [(None, 4), (2, 2)])
def test_waiting_pages_get_tabs_up_to_the_hosts_limit_unless_the_config_sets_them(
    serve, tmp_path, monkeypatch, tabs, expected
):
    monkeypatch.setattr(tab_count, "tabs_for_cpus", lambda: 2)
    monkeypatch.setattr(autoscaler, "tabs_for_cpus", lambda: 2)
    monkeypatch.setattr(autoscaler, "_INTERVAL_SECONDS", 0.2)
    monkeypatch.setattr(autoscaler, "Usage", lambda peak, load, free: Usage(peak, 0.1, 50 * GB))
    waiting, counts = set(), []

    async def api(request):
        waiting.add(request.query_string)
        counts.append(len(waiting))
        await asyncio.sleep(1.5 if max(counts) < expected else 0.3)
        waiting.remove(request.query_string)
        return web.Response(text="late")

    page = script("fetch('/api?' + location.pathname).then(r => r.text()).then(say)")
    site = serve({"/": links(*(f"/{n}" for n in range(12))), "/api": api, "*": page})
    result = crawl(site, tmp_path, browser={"tabs": tabs}, politeness={"per_host": 4})
    assert max(counts) == expected and len(result.saved) == 13
