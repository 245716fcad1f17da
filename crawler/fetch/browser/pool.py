"""A pool of browsers and reusable tabs. They start when first needed, and are replaced before they grow too large."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from playwright.async_api import BrowserContext, Error, Playwright

from crawler.config import Config
from crawler.errors import BrowserError, ConfigError, CrawlerError, FetchError, RetryWithoutPenalty
from crawler.fetch.browser import remote
from crawler.fetch.browser.browser_instance import BrowserInstance, RetirementLimits
from crawler.fetch.browser.context_options import context_options
from crawler.fetch.browser.driver import Driver
from crawler.fetch.browser.launch import launch
from crawler.fetch.browser.readiness_limits import DEFAULT_READINESS_LIMITS, ReadinessLimits
from crawler.fetch.browser.tab import Tab, TabSettings
from crawler.fetch.browser.tab_count import tab_count
from crawler.fetch.net.network import Network
from crawler.resources import available_memory

_TABS_PER_CONTEXT = 6
_TABS_PER_BROWSER = 12
_MEMORY_PER_BLANK_TAB_BYTES = 15_000_000


def _tab_settings(config: Config, readiness_limits: ReadinessLimits) -> TabSettings:
    has_actions = bool(config.actions) or any(
        rule.actions or (rule.detail and rule.detail.actions) for rule in config.rules
    )
    is_displayed = config.browser.headed or config.snapshot.screenshot or bool(config.browser.device)
    return TabSettings(
        script_timeout=config.browser.timeout,
        max_body_bytes=max(config.limits.asset_bytes, config.limits.dom_bytes),
        needs_painting=has_actions or is_displayed or config.snapshot.interactive or config.has_page_hook,
        readiness_limits=readiness_limits,
    )


class BrowserPool:
    """Has `size` numbered slots. Each slot has one tab, in a fixed context of a fixed browser.

    The lowest free slot is always used first, so a crawl with little concurrency opens few tabs.
    """

    def __init__(
        self,
        config: Config,
        network: Network,
        *,
        retirement_limits: RetirementLimits | None = None,
        readiness_limits: ReadinessLimits | None = None,
    ) -> None:
        self._network = network
        self._config = config
        self._retirement = retirement_limits or RetirementLimits()
        self._tab_settings = _tab_settings(config, readiness_limits or DEFAULT_READINESS_LIMITS)
        self.size = tab_count(config)
        # This is None if a context is opened for every few slots.
        self._context_count = config.browser.contexts and min(config.browser.contexts, self.size)
        if config.login or config.browser.cdp_url:
            # Contexts do not share cookies, and a site may accept only the latest session cookie that it has set.
            self._context_count = 1
        self._initial_browser_count = math.ceil(self.size / _TABS_PER_BROWSER)
        self._busy_slots: set[int] = set()
        self._slot_freed = asyncio.Event()
        # Hosts that hang hold an extra tab each, so there may be many. They may use a quarter of the free memory.
        by_memory = available_memory() // (4 * _MEMORY_PER_BLANK_TAB_BYTES)
        self._extra_tabs = asyncio.Semaphore(max(2, by_memory))
        # The browsers that get new pages, by number, and all that are open, including retired ones.
        self._current_browsers: dict[int, BrowserInstance] = {}
        self._open_browsers: set[BrowserInstance] = set()
        self._lock = asyncio.Lock()
        self.driver: Driver | None = None

    def start_driver(self) -> Driver:
        """Playwright is slow to start. Calling this early lets it start while the seeds are read."""
        if self.driver is None:
            self.driver = Driver()
        return self.driver

    async def playwright(self) -> Playwright:
        return await self.start_driver().playwright()

    async def instance(self, number: int = 0) -> BrowserInstance:
        """Returns the browser with this number. Starts a new one if it is missing, retired or disconnected."""
        async with self._lock:
            old = self._current_browsers.get(number)
            if old is None or old.is_retired or not old.browser.is_connected():
                self._current_browsers[number] = await self._start_browser()
                self._open_browsers.add(self._current_browsers[number])
            return self._current_browsers[number]

    async def _start_browser(self) -> BrowserInstance:
        if url := self._config.browser.cdp_url:
            browser = await remote.connect(await self.playwright(), url)
            version = await (await browser.new_browser_cdp_session()).send("Browser.getVersion")
            return BrowserInstance(browser, version["userAgent"], None)
        # Behind a proxy, the guard cannot see WebSockets or workers, so Chromium's own check stays on.
        is_guard_partial = self._network.guard is not None and self._network.relay is None
        browser = await launch(
            await self.playwright(), checks_local_network=is_guard_partial, headed=self._config.browser.headed
        )
        cdp = await browser.new_browser_cdp_session()
        version, system = await asyncio.gather(cdp.send("Browser.getVersion"), cdp.send("SystemInfo.getProcessInfo"))
        pid = next(entry["id"] for entry in system["processInfo"] if entry["type"] == "browser")
        return BrowserInstance(browser, version["userAgent"], pid)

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
            # This matches both "Cookie" and "cookie".
            if "ookie" not in error.message:
                raise
            raise ConfigError(f"the browser refuses the session's cookies: {error.message.splitlines()[0]}") from None

    def free_slots(self) -> dict[int, Tab | None]:
        """Returns each free slot, lowest first, with its tab. That is None if the slot's next page gets a new tab."""
        return {slot: self._reusable_tab(slot) for slot in self._free_slot_numbers()}

    def _free_slot_numbers(self) -> list[int]:
        # The frontier opens more than `size` pages only while some wait for a host that does not answer.
        spare_tabs = 0 if self._config.browser.tabs else self.size
        return [slot for slot in range(self.size + spare_tabs) if slot not in self._busy_slots]

    def _reusable_tab(self, slot: int) -> Tab | None:
        instance = self._current_browsers.get(self._browser_number(slot))
        tab = instance.tabs_by_slot.get(slot) if instance and not instance.is_retired else None
        return tab if tab and self._is_reusable(tab) else None

    def _is_reusable(self, tab: Tab) -> bool:
        return not tab.is_broken and tab.page_count < self._retirement.max_pages_per_tab

    async def wait_until_slot_is_freed(self) -> None:
        await self._slot_freed.wait()

    @asynccontextmanager
    async def tab(self, slot: int | None = None) -> AsyncIterator[tuple[Tab, BrowserInstance]]:
        """Lends the tab of a free slot for one page. Without a `slot`, it waits for any.

        Raises RetryWithoutPenalty if the driver dies.
        """
        if slot is None:
            while not (free_slots := self._free_slot_numbers()):
                await self.wait_until_slot_is_freed()
            slot = free_slots[0]
        self._busy_slots.add(slot)
        try:
            async with self._use_browser(self._browser_number(slot)) as instance:
                try:
                    tab = instance.tabs_by_slot.pop(slot, None)
                    if tab is None or not self._is_reusable(tab):
                        if tab:
                            await tab.close()
                        tab = await self._open_tab(instance, self._context_number(slot))
                    instance.tabs_by_slot[slot] = tab
                    yield tab, instance
                finally:
                    instance.page_count += 1
                    if not is_cancelled():
                        await self._clean_up_after_page(instance, slot)
        finally:
            self._busy_slots.remove(slot)
            self._wake_waiting_pages()

    def _wake_waiting_pages(self) -> None:
        self._slot_freed.set()
        self._slot_freed.clear()

    async def resize(self, size: int) -> None:
        """Set the number of slots. Close the idle tabs that are too many, and any browser that is left empty."""
        self.size = size
        self._wake_waiting_pages()
        tabs = {slot: instance for instance in self._current_browsers.values() for slot in instance.tabs_by_slot}
        idle_slots = sorted(tabs.keys() - self._busy_slots, reverse=True)
        closing = [tabs[slot].tabs_by_slot.pop(slot) for slot in idle_slots[: max(0, len(tabs) - size)]]
        # If the driver has died, the next page finds that out and starts another.
        await asyncio.gather(*(tab.close() for tab in closing), return_exceptions=True)
        for number, instance in self._current_browsers.items():
            if number and not instance.tabs_by_slot and not instance.active_pages:
                instance.is_retired = True
        await self._close_unused_browsers()

    @asynccontextmanager
    async def extra_tab(self) -> AsyncIterator[Tab]:
        """Lends a blank tab for a download. It takes no slot, because pages in all slots may wait for robots.txt."""
        async with self._extra_tabs, self._use_browser(0) as instance:
            idle_tabs = instance.idle_extra_tabs
            tab = idle_tabs.pop() if idle_tabs else await self._open_tab(instance, 0)
            # Opening a tab costs far more than a download. In a window, though, a blank tab would be in the way.
            is_reusable = False
            try:
                yield tab
                tab.end_visit()
                is_reusable = not (tab.is_broken or self._config.browser.headed)
            finally:
                if is_reusable and len(idle_tabs) < self.size:
                    idle_tabs.append(tab)
                elif not is_cancelled():
                    await tab.close()

    @asynccontextmanager
    async def _use_browser(self, number: int) -> AsyncIterator[BrowserInstance]:
        """Keeps a browser open while it is in use. Raises RetryWithoutPenalty if the driver dies."""
        driver = self.start_driver()
        try:
            instance = await self.instance(number)
            instance.active_pages += 1
            try:
                yield instance
            finally:
                instance.active_pages -= 1
                if not is_cancelled():
                    await self._close_unused_browsers()
        except Exception as error:
            if _may_come_from_dead_driver(error) and await driver.is_dead():
                await self._discard_driver(driver)
                raise RetryWithoutPenalty("Playwright's driver died") from None
            raise

    async def _discard_driver(self, driver: Driver) -> None:
        """Close a dead driver's browsers, which still look connected. The next page starts a new driver."""
        if driver is not self.driver:
            return
        instances = self._open_browsers
        self.driver, self._open_browsers, self._current_browsers = None, set(), {}
        await asyncio.gather(*(instance.close() for instance in instances))
        await driver.stop()

    def _context_number(self, slot: int) -> int:
        """Contexts that the config asks for are used in turn. Otherwise each is filled before the next is opened."""
        return slot % self._context_count if self._context_count else slot // _TABS_PER_CONTEXT

    def _browser_number(self, slot: int) -> int:
        if self._context_count:
            return self._context_number(slot) % self._initial_browser_count
        return slot // _TABS_PER_BROWSER

    async def _open_tab(self, instance: BrowserInstance, context_number: int) -> Tab:
        try:
            async with asyncio.timeout(60):
                if instance.pid is None:
                    return await self._open_tab_in_users_browser(instance)
                async with self._lock:
                    if context_number not in instance.contexts:
                        instance.contexts[context_number] = await self.new_context(instance)
                return await Tab.open(instance.contexts[context_number], self._network, self._tab_settings)
        except (Error, TimeoutError) as error:
            instance.is_retired = True
            raise Error(f"no tab could be opened: {error}") from None

    async def _open_tab_in_users_browser(self, instance: BrowserInstance) -> Tab:
        tab = await Tab.open(remote.users_context(instance.browser), self._network, self._tab_settings)
        instance.own_pages.add(tab.page)
        tab.page.on("close", lambda page: instance.own_pages.discard(page))
        await remote.prepare(tab, self._network.user_agent(instance.user_agent))
        return tab

    async def _clean_up_after_page(self, instance: BrowserInstance, slot: int) -> None:
        tab = instance.tabs_by_slot.get(slot)
        if tab and tab.is_broken:
            await instance.tabs_by_slot.pop(slot).close()
        if instance.page_count % self._retirement.pages_between_checks == 0 and not instance.is_retired:
            await self.save_session()
            instance.is_retired = instance.exceeds(self._retirement)

    async def _close_unused_browsers(self) -> None:
        for instance in list(self._open_browsers):
            if not instance.active_pages and (instance.is_retired or not instance.browser.is_connected()):
                self._open_browsers.discard(instance)
                await instance.close()

    async def save_session(self) -> None:
        """Copy the signed-in browser's cookies and storage to the session, so that the next browser has them."""
        instance = self._current_browsers.get(0)
        if self._config.login and instance and not instance.is_retired and instance.contexts:
            with suppress(Error, TimeoutError):
                state = await asyncio.wait_for(instance.contexts[0].storage_state(indexed_db=True), 2)
                self._network.session.save(dict(state))

    async def retire_all(self) -> None:
        """Retire every browser, so that later pages run in new ones that have the current session."""
        for instance in self._current_browsers.values():
            instance.is_retired = True
        await self._close_unused_browsers()

    async def close(self) -> None:
        await self.save_session()
        await asyncio.gather(*(instance.close() for instance in self._open_browsers))
        if self.driver:
            await self.driver.stop()


def _may_come_from_dead_driver(error: Exception) -> bool:
    """A dead driver shows as almost any error, but never as an answer from the site or as a rule's refusal."""
    if isinstance(error, FetchError):
        return error.status is None
    return isinstance(error, BrowserError) or not isinstance(error, CrawlerError)


def is_cancelled() -> bool:
    """Whether the current task is being cancelled, in which case slow clean-up should be skipped."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
