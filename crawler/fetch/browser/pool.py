"""A pool of browsers and reusable tabs. They start when first needed, and are replaced before they grow too large."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import psutil
from playwright.async_api import Browser, BrowserContext, Error, Page, Playwright, async_playwright

from crawler.config import Config
from crawler.errors import BrowserError, ConfigError, CrawlerError, FetchError, RetryWithoutPenalty
from crawler.fetch.browser import remote
from crawler.fetch.browser.driver import Driver
from crawler.fetch.browser.launch import launch
from crawler.fetch.browser.readiness_limits import DEFAULT_READINESS_LIMITS, ReadinessLimits
from crawler.fetch.browser.tab import Tab, TabSettings
from crawler.fetch.net.network import Network
from crawler.resources import available_memory, cpu_count

MAX_AUTOMATIC_TABS = 96
_TABS_PER_CPU = 3
_TABS_PER_CONTEXT = 6
_TABS_PER_BROWSER = 12
MEMORY_PER_TAB_BYTES = 250_000_000
_MEMORY_PER_BLANK_TAB_BYTES = 15_000_000


@dataclass(frozen=True)
class RetirementLimits:
    """Tabs and browsers use more memory the longer they run. These limits say when each is replaced."""

    max_pages_per_tab: int = 100
    max_pages_per_browser: int = 3000
    max_bytes_per_tab: int = MEMORY_PER_TAB_BYTES
    pages_between_checks: int = 100
    """A browser is checked against its two limits only this often, because measuring its memory takes time."""


def tabs_for_cpus() -> int:
    """Returns how many tabs keep the CPUs busy, if their pages do not wait much."""
    return min(_TABS_PER_CPU * cpu_count(), MAX_AUTOMATIC_TABS)


def tab_count(config: Config) -> int:
    """Returns the number of tabs at the start. By default they must fit into half of the free memory."""
    by_memory = available_memory() // (2 * MEMORY_PER_TAB_BYTES)
    return config.browser.tabs or max(2, min(tabs_for_cpus(), by_memory))


@dataclass(eq=False)
class BrowserInstance:
    """One browser process. Once it is retired it gets no new pages, and it is closed when its last page is done."""

    browser: Browser
    user_agent: str
    # None for the user's own browser, which we must never end.
    pid: int | None
    contexts: dict[int, BrowserContext] = field(default_factory=dict)
    tabs_by_slot: dict[int, Tab] = field(default_factory=dict)
    idle_extra_tabs: list[Tab] = field(default_factory=list)
    active_pages: int = 0
    page_count: int = 0
    is_retired: bool = False
    # In the user's own browser: every tab that we have opened and not yet closed.
    own_pages: set[Page] = field(default_factory=set)

    async def close(self) -> None:
        if self.pid is None:
            with suppress(Exception):
                closing = asyncio.gather(*(page.close() for page in list(self.own_pages)), return_exceptions=True)
                await asyncio.wait_for(closing, 10)
                # For a browser that Playwright has only connected to, this disconnects.
                await asyncio.wait_for(self.browser.close(), 2)
            return
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            try:
                await asyncio.wait_for(self.browser.close(), 2)
            except Exception:
                # This includes the plain Exception with which Playwright reports a dead driver.
                process.kill()


async def context_options(playwright: Playwright, config: Config) -> dict[str, Any]:
    """Returns the arguments for Playwright's `new_context` that set the device, the viewport and the locale."""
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
    options["ignore_https_errors"] = browser.ignore_https_errors
    return options | {"locale": browser.locale, "timezone_id": browser.timezone, "accept_downloads": False}


async def check_device(config: Config) -> None:
    """Raises ConfigError if Playwright does not know the config's device."""
    if config.browser.device:
        async with async_playwright() as playwright:
            await context_options(playwright, config)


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
            instance.is_retired = self._should_retire(instance)

    def _should_retire(self, instance: BrowserInstance) -> bool:
        if instance.pid is None:
            return False
        # The browser's own process is allowed as much memory as one tab.
        max_bytes = self._retirement.max_bytes_per_tab * (len(instance.tabs_by_slot) + 1)
        return (
            instance.page_count >= self._retirement.max_pages_per_browser
            or _private_memory_bytes(instance.pid) > max_bytes
        )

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


def _private_memory_bytes(pid: int) -> int:
    """Returns the memory that a process and all of its children use, without shared memory."""
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            usage = process.memory_info()
            total += usage.rss - getattr(usage, "shared", 0)
    return total
