"""The pool reuses tabs and browsers, and replaces them when they reach a limit."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from crawler import urls
from crawler.config import load_config
from crawler.crawling.fetchers import Fetchers
from crawler.fetch.browser.browser_instance import RetirementLimits
from crawler.fetch.browser.pool import BrowserPool
from tests.support.crawls import in_thread, settings

pytestmark = pytest.mark.browser


@pytest.fixture
def run_with_pool(serve):
    """Returns a function that runs `scenario(pool)` on a pool of two tabs with the given retirement limits."""
    site = serve({})
    config = load_config(settings(site, browser={"tabs": 2}))

    @asynccontextmanager
    async def open_pool(limits):
        async with Fetchers.open(config, {urls.site(site.url)}) as fetchers:
            pool = BrowserPool(config, fetchers.network, retirement_limits=limits)
            try:
                yield pool
            finally:
                await pool.close()

    async def run(scenario, limits):
        async with open_pool(limits) as pool:
            await scenario(pool)

    return lambda scenario, **limits: in_thread(asyncio.run, run(scenario, RetirementLimits(**limits)))


async def use_tab(pool):
    async with pool.tab() as (tab, instance):
        tab.end_visit()
    return tab, instance


def test_a_tab_is_replaced_at_its_page_limit_or_when_it_breaks(run_with_pool):
    async def scenario(pool):
        first, instance = await use_tab(pool)
        assert await use_tab(pool) == (first, instance)
        second, same_instance = await use_tab(pool)
        assert second is not first and first.page.is_closed()
        assert same_instance is instance

        async with pool.tab() as (tab, _):
            assert tab is second
            tab.is_broken = True
        assert second.page.is_closed()
        third, _ = await use_tab(pool)
        assert await third.evaluate("1 + 1") == 2

    run_with_pool(scenario, max_pages_per_tab=2)


def test_a_browser_at_its_page_limit_closes_after_its_last_page(run_with_pool):
    async def scenario(pool):
        async with pool.tab() as (slow_tab, old):
            await use_tab(pool)
            assert not old.is_retired
            await use_tab(pool)
            assert old.is_retired
            _, new = await use_tab(pool)
            assert new is not old
            assert await slow_tab.evaluate("1 + 1") == 2
        assert not old.browser.is_connected() and new.browser.is_connected()

    run_with_pool(scenario, max_pages_per_browser=2, pages_between_checks=1, max_bytes_per_tab=10**12)


def test_a_browser_that_uses_too_much_memory_is_retired_at_the_next_check(run_with_pool):
    async def scenario(pool):
        _, instance = await use_tab(pool)
        assert not instance.is_retired
        await use_tab(pool)
        assert instance.is_retired and not instance.browser.is_connected()

    run_with_pool(scenario, max_bytes_per_tab=1, pages_between_checks=2)


def test_a_smaller_pool_closes_its_idle_tabs_and_lets_a_busy_one_finish(run_with_pool):
    async def scenario(pool):
        async with pool.tab() as (busy, _):
            idle, _ = await use_tab(pool)
            await pool.resize(2)
            assert not idle.page.is_closed()
            await pool.resize(1)
            assert idle.page.is_closed() and await busy.evaluate("1 + 1") == 2
            waiting = asyncio.create_task(use_tab(pool))
            await asyncio.sleep(0)
            assert not pool.free_slots()
            await pool.resize(2)
            assert (await waiting)[0] is not busy

    run_with_pool(scenario)
