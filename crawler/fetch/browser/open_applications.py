"""The single-page applications that the pool's tabs hold, and which tab a page of `render: auto` gets."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from crawler import urls
from crawler.fetch.browser.pool import BrowserPool
from crawler.fetch.browser.routes import NoOpenApplication, SinglePageApp
from crawler.fetch.browser.tab import Tab


class OpenApplications:
    """`max_tabs_per_site` is the number of tabs that one site's pages can use at once."""

    def __init__(self, pool: BrowserPool, max_tabs_per_site: int) -> None:
        self._pool = pool
        self._max_tabs_per_site = max_tabs_per_site
        self._apps: WeakKeyDictionary[Tab, SinglePageApp] = WeakKeyDictionary()
        # The visits that are running, by origin.
        self._route_changes: Counter[str] = Counter()
        self._full_loads: Counter[str] = Counter()

    def take(self, tab: Tab) -> SinglePageApp | None:
        return self._apps.pop(tab, None)

    def put(self, tab: Tab, app: SinglePageApp) -> None:
        self._apps[tab] = app

    @contextmanager
    def visiting(self, url: str, *, by_route_change: bool) -> Iterator[None]:
        running, origin = self._route_changes if by_route_change else self._full_loads, urls.origin(url)
        running[origin] += 1
        try:
            yield
        finally:
            running[origin] -= 1
            if not running[origin]:
                del running[origin]

    async def slot_for_route(self, url: str) -> int:
        """Returns a free slot whose application can show the URL, or raises NoOpenApplication.

        While all such tabs are busy, as many pages again are loaded in full, and the others wait. So the number of
        tabs doubles until it is enough, and a small site is done before every tab has loaded its application.
        """
        origin = urls.origin(url)
        while True:
            free_slots = self._pool.free_slots()
            for slot, tab in free_slots.items():
                if (app := self._app_in(tab)) and app.can_show(url):
                    return slot
            busy_tabs = self._route_changes[origin]
            if free_slots and (not busy_tabs or self._full_loads[origin] < busy_tabs):
                raise NoOpenApplication
            await self._pool.wait_until_slot_is_freed()

    def slot_for_full_load(self, url: str) -> int | None:
        """Returns a free slot that spares the applications which other pages can use, or None if any slot will do."""
        if not self._apps:
            return None
        origin, useful_tabs = urls.origin(url), 0
        for slot, tab in self._pool.free_slots().items():
            app = self._app_in(tab)
            if app is None or not app.has_changed_route:
                return slot
            useful_tabs += app.can_show(url)
            if useful_tabs + self._route_changes[origin] + self._full_loads[origin] >= self._max_tabs_per_site:
                return slot
        return None

    def _app_in(self, tab: Tab | None) -> SinglePageApp | None:
        return self._apps.get(tab) if tab else None
