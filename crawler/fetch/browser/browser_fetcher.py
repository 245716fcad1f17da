"""Fetching in the browser: a visit in a pooled tab, with whatever goes wrong put down to its cause."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from weakref import WeakKeyDictionary

from playwright.async_api import Error

from crawler import urls
from crawler.config import Config
from crawler.errors import FetchError, RetryWithoutPenalty
from crawler.fetch import FetchRequest
from crawler.fetch.browser.pool import BrowserInstance, BrowserPool, is_cancelled
from crawler.fetch.browser.readiness import StuckOnOtherHost
from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.routes import Application, NoApplication
from crawler.fetch.browser.tab import ScriptError, Tab
from crawler.fetch.browser.traffic import AssetCache
from crawler.fetch.browser.visit import Visit
from crawler.fetch.net.network import Network
from crawler.model import Fetched


class BrowserFetcher:
    def __init__(self, config: Config, network: Network) -> None:
        self.pool = BrowserPool(config, network)
        self._config = config
        self._network = network
        self._habits: dict[str, ReadinessStats] = defaultdict(ReadinessStats)
        self._memo = AssetCache()
        self._applications: WeakKeyDictionary[Tab, Application] = WeakKeyDictionary()

    async def fetch(self, request: FetchRequest) -> Fetched:
        return await self._visit(request, by_route=False)

    async def change_route(self, request: FetchRequest) -> Fetched:
        """Raises NoApplication unless the next free tab holds an application that reacts."""
        return await self._visit(request, by_route=True)

    async def _visit(self, request: FetchRequest, *, by_route: bool) -> Fetched:
        try:
            async with self.pool.tab() as (tab, instance):
                application = self._applications.get(tab) if by_route else None
                if by_route and not (application and application.can_show(request.url)):
                    raise NoApplication
                self._applications.pop(tab, None)
                visit = Visit(tab, request, self._habits[urls.site(request.url)], self._memo, application)
                may_stay = False
                try:
                    fetched = await self._run(visit, tab, instance)
                    may_stay = not visit.is_restless
                    if self._config.render == "auto" and fetched.captures and not request.skip_actions:
                        fetched = application.completed(fetched) if application else fetched
                        self._applications[tab], may_stay = application or Application.of(fetched), True
                    return fetched
                finally:
                    tab.stop_listening()
                    tab.pages += 1
                    if not (may_stay or tab.is_broken or is_cancelled()):
                        await tab.clear()
        except StuckOnOtherHost:
            raise RetryWithoutPenalty("a file from another host held the page up") from None
        except Error as error:
            raise RetryWithoutPenalty(f"the browser failed: {error.message.splitlines()[0]}") from None

    async def _run(self, visit: Visit, tab: Tab, instance: BrowserInstance) -> Fetched:
        deaths: list[str] = []
        try:
            # Calls to a crashed tab never return.
            async with asyncio.timeout(None) as alarm:

                def on_death(how: str) -> None:
                    deaths.append(how)
                    with suppress(RuntimeError):
                        alarm.reschedule(0)

                tab.on_death = on_death
                fetched = await visit.run()
                if self._config.login:
                    self._network.session.secrets.add_cookies(await tab.page.context.cookies())
                await asyncio.sleep(self._config.browser.slow_motion * self._config.browser.headed)
                return self._network.session.secrets.redact_page(fetched)
        except ScriptError as error:
            raise FetchError(f"the page could not be captured: {error}") from None
        except (Error, TimeoutError) as error:
            tab.is_broken = True
            # A dying browser takes its tabs first.
            await asyncio.sleep(0.2)
            if not instance.browser.is_connected():
                raise RetryWithoutPenalty("the browser died") from None
            raise FetchError(deaths[0] if deaths else str(error).partition("\n")[0], retryable=True) from None

    async def close(self) -> None:
        await self.pool.close()
