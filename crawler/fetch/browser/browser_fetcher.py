"""Runs a visit in a tab from the pool, and decides whether a failure is the page's fault or the browser's."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Error

from crawler import urls
from crawler.config import Config
from crawler.errors import FetchError, RetryWithoutPenalty
from crawler.fetch import FetchRequest
from crawler.fetch.asset_cache import AssetCache
from crawler.fetch.browser.browser_instance import BrowserInstance
from crawler.fetch.browser.deep_links import DeepLinkChecker, ProbeNeeded
from crawler.fetch.browser.open_applications import OpenApplications
from crawler.fetch.browser.pool import BrowserPool, is_cancelled
from crawler.fetch.browser.readiness import StuckOnOtherHost
from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.routes import NoOpenApplication, SinglePageApp
from crawler.fetch.browser.site_histories import SiteHistories
from crawler.fetch.browser.tab import ScriptError, Tab
from crawler.fetch.browser.visit import Visit
from crawler.fetch.browser.widget_cache import WidgetCache
from crawler.fetch.net.network import Network
from crawler.model import Fetched
from crawler.rules.url_sessions import may_have_session


class BrowserFetcher:
    """Fetches pages in Chromium, and holds what visits share: the tabs, the asset cache and each site's statistics."""

    def __init__(self, config: Config, network: Network) -> None:
        self.pool = BrowserPool(config, network)
        self._config = config
        self._session = network.session
        self.site_histories = SiteHistories()
        self._asset_cache = AssetCache()
        self._deep_links = DeepLinkChecker()
        self._widget_cache = WidgetCache()
        self._apps = OpenApplications(self.pool, config.politeness.per_host)

    async def fetch(self, request: FetchRequest) -> Fetched:
        async def load_probe(url: str) -> Fetched:
            return await self._fetch(replace(request, url=url, skip_actions=True), by_route_change=False)

        while True:
            try:
                return await self._fetch(request, by_route_change=False)
            except ProbeNeeded as needed:
                await needed.probe.run(load_probe)

    async def change_route(self, request: FetchRequest) -> Fetched:
        """Raises NoOpenApplication unless a tab holds an application that can show the URL."""
        return await self._fetch(request, by_route_change=True)

    async def _fetch(self, request: FetchRequest, *, by_route_change: bool) -> Fetched:
        apps = self._apps
        slot = await apps.slot_for_route(request.url) if by_route_change else apps.slot_for_full_load(request.url)
        try:
            with apps.visiting(request.url, by_route_change=by_route_change):
                async with self.pool.tab(slot) as (tab, instance):
                    app = apps.take(tab)
                    if by_route_change and app is None:
                        raise NoOpenApplication
                    return await self._fetch_in_tab(request, tab, instance, app if by_route_change else None)
        except StuckOnOtherHost:
            raise RetryWithoutPenalty("a file from another host held the page up") from None
        except Error as error:
            raise RetryWithoutPenalty(f"the browser failed: {error.message.splitlines()[0]}") from None

    async def _fetch_in_tab(
        self, request: FetchRequest, tab: Tab, instance: BrowserInstance, app: SinglePageApp | None
    ) -> Fetched:
        stats = ReadinessStats(self.site_histories.of(urls.site(request.url)), request.url)
        visit = Visit(
            tab, request, self._config, stats, self._asset_cache, app, self._deep_links.check, self._widget_cache
        )
        # Clearing a tab takes time, so a page stays in it if it is idle, or if its other routes may be wanted.
        keep_page_open = False
        try:
            fetched = await self._run_visit(visit, tab, instance)
            keep_page_open = not visit.has_background_work
            is_reusable = fetched.captures and fetched.document.status != 404 and not request.skip_actions
            if self._config.render == "auto" and is_reusable:
                if app:
                    fetched = app.with_earlier_assets(fetched)
                self._apps.put(tab, app or SinglePageApp(fetched))
                keep_page_open = True
            return fetched
        finally:
            tab.end_visit()
            if self._config.has_page_hook:
                # The hook may have left routes, listeners or scripts on the page, so the tab is not used again.
                tab.is_broken = True
            if not (keep_page_open or tab.is_broken or is_cancelled()):
                await tab.clear()

    async def _run_visit(self, visit: Visit, tab: Tab, instance: BrowserInstance) -> Fetched:
        crash_reasons: list[str] = []

        async def end_if_stuck() -> None:
            tab.on_crash(await visit.wait_until_stuck())

        # In a window, the user may pause the page for any length of time.
        watchdog = None if self._config.browser.headed else asyncio.create_task(end_if_stuck())
        try:
            # Calls to a crashed tab never return. This timeout has no limit, and is made to expire on a crash,
            # or when the visit is stuck.
            async with asyncio.timeout(None) as timeout:

                def on_crash(reason: str) -> None:
                    crash_reasons.append(reason)
                    with suppress(RuntimeError):
                        timeout.reschedule(0)

                tab.on_crash = on_crash
                fetched = await visit.run()
                needs_cookies = self._config.login or may_have_session(fetched)
                cookies = await tab.page.context.cookies() if needs_cookies else []
                await asyncio.sleep(self._config.browser.slow_motion if self._config.browser.headed else 0)
                return self._session.redactor.redact_page(fetched, cookies)
        except ScriptError as error:
            raise FetchError(f"the page could not be captured: {error}") from None
        except (Error, TimeoutError) as error:
            tab.is_broken = True
            # When a browser crashes, its tabs fail a moment before it disconnects.
            await asyncio.sleep(0.2)
            if not instance.browser.is_connected():
                raise RetryWithoutPenalty("the browser died") from None
            reason = crash_reasons[0] if crash_reasons else str(error).partition("\n")[0]
            raise FetchError(reason, retryable=True) from None
        finally:
            if watchdog:
                watchdog.cancel()

    async def close(self) -> None:
        await self.pool.close()
