"""Browsers, their contexts and their warm tabs: started when wanted, and retired before they bloat."""

import asyncio
import math
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import psutil
from playwright.async_api import Browser, BrowserContext, Error, Playwright, async_playwright

from crawler.config import Config
from crawler.errors import ConfigError
from crawler.fetch.browser.launch import launch
from crawler.fetch.browser.tab import Tab
from crawler.fetch.net.network import Network

_TABS_PER_CONTEXT = 6
_TABS_PER_BROWSER = 12
_PAGES_PER_TAB = 100
_PAGES_PER_BROWSER = 3000
_PAGES_BETWEEN_WEIGHINGS = 100
_MEMORY_PER_TAB = 250_000_000


def tab_count(config: Config) -> int:
    by_memory = psutil.virtual_memory().available // (2 * _MEMORY_PER_TAB)
    return config.browser.tabs or max(2, min(3 * (os.cpu_count() or 1), by_memory, 96))


@dataclass(eq=False)
class BrowserInstance:
    """One browser process. Once retired it gets no more pages, and closes when the last has left."""

    browser: Browser
    user_agent: str
    process: int
    contexts: dict[int, BrowserContext] = field(default_factory=dict)
    idle: dict[int, Tab] = field(default_factory=dict)
    busy: int = 0
    pages: int = 0
    is_retired: bool = False

    async def close(self) -> None:
        with suppress(psutil.Error):
            process = psutil.Process(self.process)
            try:
                await asyncio.wait_for(self.browser.close(), 2)
            except (Error, TimeoutError):
                process.kill()


async def context_options(playwright: Playwright, config: Config) -> dict[str, Any]:
    browser = config.browser
    options: dict[str, Any] = {"viewport": {"width": 1280, "height": 800}}
    if browser.device:
        if browser.device not in playwright.devices:
            nearest = get_close_matches(browser.device, playwright.devices, 3, 0.3)
            raise ConfigError(
                f"browser.device: unknown device {browser.device!r}; the nearest are {', '.join(nearest)}"
            )
        options = {
            key: value for key, value in playwright.devices[browser.device].items() if key != "default_browser_type"
        }
    if browser.viewport:
        options["viewport"] = browser.viewport.model_dump()
    return options | {"locale": browser.locale, "timezone_id": browser.timezone, "accept_downloads": False}


async def check_device(config: Config) -> None:
    if config.browser.device:
        async with async_playwright() as playwright:
            await context_options(playwright, config)


class BrowserPool:
    """Each slot has its own tab. The lowest free slot is used first, so a gentle crawl opens few."""

    def __init__(self, config: Config, network: Network) -> None:
        self._network = network
        self._config = config
        self.size = tab_count(config)
        # Contexts share no cookies, and a site may tie its session to the latest.
        self._contexts = (
            1 if config.login else min(config.browser.contexts or math.ceil(self.size / _TABS_PER_CONTEXT), self.size)
        )
        self._browsers = min(self._contexts, math.ceil(self.size / _TABS_PER_BROWSER))
        self._free: asyncio.PriorityQueue[int] = asyncio.PriorityQueue()
        for slot in range(self.size):
            self._free.put_nowait(slot)
        self._current: dict[int, BrowserInstance] = {}
        self._all: set[BrowserInstance] = set()
        self._lock = asyncio.Lock()
        self._driver: asyncio.Task[Playwright] | None = None

    def start_driver(self) -> "asyncio.Task[Playwright]":
        """Playwright takes a while to start, which can pass while seeds and robots.txt are read."""
        self._driver = self._driver or asyncio.create_task(async_playwright().start())
        return self._driver

    async def playwright(self) -> Playwright:
        return await asyncio.shield(self.start_driver())

    async def instance(self, number: int = 0) -> BrowserInstance:
        async with self._lock:
            old = self._current.get(number)
            if old is None or old.is_retired or not old.browser.is_connected():
                self._current[number] = await self._start()
                self._all.add(self._current[number])
            return self._current[number]

    async def _start(self) -> BrowserInstance:
        browser = await launch(await self.playwright(), headed=self._config.browser.headed)
        cdp = await browser.new_browser_cdp_session()
        about, system = await asyncio.gather(cdp.send("Browser.getVersion"), cdp.send("SystemInfo.getProcessInfo"))
        process = next(entry["id"] for entry in system["processInfo"] if entry["type"] == "browser")
        return BrowserInstance(browser, about["userAgent"], process)

    async def new_context(self, instance: BrowserInstance) -> BrowserContext:
        network, options = self._network, await context_options(await self.playwright(), self._config)
        state: Any = {key: network.session.state[key] for key in ("cookies", "origins")}
        options["user_agent"] = network.user_agent(options.get("user_agent", instance.user_agent))
        try:
            return await instance.browser.new_context(
                **options,
                proxy=network.browser_proxy,
                storage_state=state if any(state.values()) else None,
                service_workers="block",
            )
        except Error as error:
            if "ookie" not in error.message:
                raise
            raise ConfigError(f"the browser refuses the session's cookies: {error.message.splitlines()[0]}") from None

    @asynccontextmanager
    async def tab(self) -> AsyncIterator[tuple[Tab, BrowserInstance]]:
        slot = await self._free.get()
        number = (
            slot % self._contexts
            if self._config.browser.contexts
            else min(slot // _TABS_PER_CONTEXT, self._contexts - 1)
        )
        try:
            instance = await self.instance(number % self._browsers)
            instance.busy += 1
            try:
                tab = instance.idle.pop(slot, None)
                if tab is None or tab.is_broken or tab.pages >= _PAGES_PER_TAB:
                    tab = await self._replace(tab, instance, number)
                instance.idle[slot] = tab
                yield tab, instance
            finally:
                instance.busy -= 1
                instance.pages += 1
                if not is_cancelled():
                    await self._tidy(instance, slot)
        finally:
            self._free.put_nowait(slot)

    async def _replace(self, old: Tab | None, instance: BrowserInstance, number: int) -> Tab:
        if old:
            await old.close()
        try:
            async with asyncio.timeout(60):
                async with self._lock:
                    if number not in instance.contexts:
                        instance.contexts[number] = await self.new_context(instance)
                return await Tab.open(instance.contexts[number], self._config, self._network)
        except (Error, TimeoutError) as error:
            instance.is_retired = True
            raise Error(f"no tab could be opened: {error}") from None

    async def _tidy(self, instance: BrowserInstance, slot: int) -> None:
        if (tab := instance.idle.get(slot)) and tab.is_broken:
            await instance.idle.pop(slot).close()
        is_due = instance.pages % _PAGES_BETWEEN_WEIGHINGS == 0 and not instance.is_retired
        if is_due:
            await self.keep_session()
            is_heavy = _memory(instance.process) > _MEMORY_PER_TAB * (len(instance.idle) + 1)
            instance.is_retired = is_heavy or instance.pages >= _PAGES_PER_BROWSER
        await self._close_the_unused()

    async def _close_the_unused(self) -> None:
        for instance in list(self._all):
            if not instance.busy and (instance.is_retired or not instance.browser.is_connected()):
                self._all.discard(instance)
                await instance.close()

    async def keep_session(self) -> None:
        instance = self._current.get(0)
        if self._config.login and instance and not instance.is_retired and instance.contexts:
            with suppress(Error, TimeoutError):
                state = await asyncio.wait_for(instance.contexts[0].storage_state(indexed_db=True), 2)
                self._network.session.keep(dict(state))

    async def renew(self) -> None:
        """Give later pages the session as it now stands."""
        for instance in self._current.values():
            instance.is_retired = True
        await self._close_the_unused()

    async def close(self) -> None:
        await self.keep_session()
        await asyncio.gather(*(instance.close() for instance in self._all))
        if self._driver:
            with suppress(Error, TimeoutError):
                await asyncio.wait_for((await self._driver).stop(), 2)


def is_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _memory(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            usage = process.memory_info()
            total += usage.rss - getattr(usage, "shared", 0)
    return total
