"""One browser of the pool, and the limits at which it is replaced."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

import psutil
from playwright.async_api import Browser, BrowserContext, Page

from crawler.fetch.browser.tab import Tab
from crawler.fetch.browser.tab_count import MEMORY_PER_TAB_BYTES


@dataclass(frozen=True)
class RetirementLimits:
    """Tabs and browsers use more memory the longer they run. These limits say when each is replaced."""

    max_pages_per_tab: int = 100
    max_pages_per_browser: int = 3000
    max_bytes_per_tab: int = MEMORY_PER_TAB_BYTES
    pages_between_checks: int = 100
    """A browser is checked against its two limits only this often, because measuring its memory takes time."""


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

    def exceeds(self, limits: RetirementLimits) -> bool:
        if self.pid is None:
            return False
        # The browser's own process is allowed as much memory as one tab.
        max_bytes = limits.max_bytes_per_tab * (len(self.tabs_by_slot) + 1)
        return self.page_count >= limits.max_pages_per_browser or _private_memory_bytes(self.pid) > max_bytes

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


def _private_memory_bytes(pid: int) -> int:
    """Returns the memory that a process and all of its children use, without shared memory."""
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            usage = process.memory_info()
            total += usage.rss - getattr(usage, "shared", 0)
    return total
