"""A single-page application that stays loaded in a tab, so that `render: auto` reaches its routes with no reload."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from html import escape

from crawler import tree, urls
from crawler.errors import FetchError
from crawler.fetch.browser.tab import STATIC_TYPES, Tab
from crawler.model import Fetched, Response

# An application that has loaded this many assets is not reused, so that the memory held for it stays bounded.
_MAX_ASSETS = 1000
_CONTENT_CHANGES = "tracker.state.contentChanges"
_POPSTATE_WITH_STATE = "dispatchEvent(new PopStateEvent('popstate', { state: {} }))"


class RouteChangeUnavailable(FetchError):
    """The application did not draw the route, so the page must be loaded in full."""

    def __init__(self) -> None:
        super().__init__("the route could not be changed")


class NoOpenApplication(Exception):
    """No tab holds an application that can show the URL. Nothing has been requested."""


class SinglePageApp:
    """Remembers the assets that the application has loaded. A later route may use them without a new request."""

    def __init__(self, first_page: Fetched) -> None:
        self.document = first_page.document
        self._assets: dict[str, Response] = {}
        # The assets that an <img> showed. Any other image belongs to a style sheet, and may be used on every route.
        self._img_urls: set[str] = set()
        self._url = ""
        self._text = ""
        self.has_changed_route = False
        # Some routers ignore a history entry that has no state, because they take it for a link to an anchor.
        self._needs_state = False
        self._remember(first_page)

    def can_show(self, url: str) -> bool:
        if is_hash_route(url) and urls.without_fragment(url) != urls.without_fragment(self.document.url):
            return False
        return urls.origin(url) == urls.origin(self._url) and url != self._url and len(self._assets) < _MAX_ASSETS

    async def change_route(self, tab: Tab, url: str, wait_until_ready: Callable[[], Awaitable[None]]) -> None:
        """The first change finds out which event the router obeys, and raises RouteChangeUnavailable if none."""
        if self.has_changed_route:
            await tab.call("tracker.changeRoute", url)
            if self._needs_state:
                await tab.evaluate(_POPSTATE_WITH_STATE)
            return
        changes_before = await tab.evaluate(_CONTENT_CHANGES)

        async def has_reacted() -> bool:
            await wait_until_ready()
            return bool(await tab.evaluate(_CONTENT_CHANGES) != changes_before)

        await tab.call("tracker.changeRoute", url)
        if await has_reacted():
            return
        self._needs_state = True
        await tab.evaluate(_POPSTATE_WITH_STATE)
        if not await has_reacted():
            raise RouteChangeUnavailable

    def with_earlier_assets(self, fetched: Fetched) -> Fetched:
        """Adds to a route's page the assets that earlier routes loaded and that it may use.

        Raises RouteChangeUnavailable if the page's text has not changed, or if another document was loaded.
        """
        previous_text = self._text
        self._remember(fetched)
        if self._text == previous_text or fetched.redirects:
            raise RouteChangeUnavailable
        self.has_changed_route = True
        loaded_urls = {response.url for response in fetched.responses}
        shown_urls = {image.get("_src") for capture in fetched.captures for image in capture.root.iter("img")}
        inherited = [
            asset
            for url, asset in self._assets.items()
            if url not in loaded_urls and (url not in self._img_urls or url in shown_urls)
        ]
        return replace(fetched, responses=(*inherited, *fetched.responses), via="route")

    def _remember(self, fetched: Fetched) -> None:
        for response in fetched.responses:
            if response.kind in STATIC_TYPES and urls.is_web(response.url):
                self._assets[response.url] = response
                if response.kind == "Image" and _is_shown_by_img(response.url, fetched):
                    self._img_urls.add(response.url)
        self._url = fetched.final_url
        self._text = tree.text_of(fetched.captures[-1].root)


def is_hash_route(url: str) -> bool:
    return "#" in urls.split_anchor(url)[0]


def _is_shown_by_img(url: str, fetched: Fetched) -> bool:
    return any(f'_src="{escape(url, quote=False)}"'.encode() in capture.xml for capture in fetched.captures)
