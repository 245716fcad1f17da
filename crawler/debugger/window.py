"""The debugger's main loop, which updates the panel whenever the page or the config file changes."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from playwright.async_api import Error

from crawler import urls
from crawler.archive.reader import ArchiveReader
from crawler.config import Config, load_config
from crawler.crawling.fetchers import Fetchers
from crawler.debugger.report import MAX_HIGHLIGHTS, Report, build_report, empty_report
from crawler.debugger.sources import LivePage, SavedPage
from crawler.errors import ConfigError, CrawlerError, FetchError
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.sign_in import sign_in
from crawler.fetch.browser.tab import DocumentGone, ScriptError, Tab
from crawler.frontier.robots import RobotsFile
from crawler.frontier.scope import Scope
from crawler.frontier.seeds import first_url, seed_sites
from crawler.rules import PageView
from crawler.rules.suggest import proposals

_POLL_SECONDS = 0.12
_MAX_PANEL_RECORDS = 50


def _panel_source() -> str:
    package = files("crawler.debugger")
    style, *scripts = (
        (package / name).read_text(encoding="utf-8") for name in ("panel.css", "highlights.js", "panel.js")
    )
    return f"globalThis.panelStyle = `{style}`;{';'.join(scripts)};0"


def _loading_settings(config: Config) -> object:
    """Return the settings that act while a page loads. If one of them changes, the page must be loaded again."""
    return (
        config.wait_for,
        config.actions,
        [(rule.match, rule.wait_for, rule.actions) for rule in config.rules if rule.wait_for or rule.actions],
    )


def _without_network_settings(config: Config) -> Config:
    """Return a config for viewing saved pages, which needs no credentials, proxy or DNS lookup."""
    scope = config.scope.model_copy(update={"allow_private": True})
    return config.model_copy(update={"login": None, "headers": {}, "proxy": None, "scope": scope})


@dataclass
class Debugger:
    """One browser tab with the panel. `source` is the path of the config file, which is watched for changes."""

    source: str
    overrides: Mapping[str, Any]
    config: Config
    fetchers: Fetchers
    tab: Tab
    page: LivePage | SavedPage
    url: str
    report: Report = field(default_factory=dict)
    _robots: dict[str, RobotsFile] = field(default_factory=dict)
    _file_error: str | None = None
    _page_error: str | None = None
    _file_content: bytes = b""
    _next_capture_at: float = 0.0

    @classmethod
    @asynccontextmanager
    async def open(
        cls, source: str, url: str | None, archive: Path | None, overrides: Mapping[str, Any]
    ) -> AsyncIterator["Debugger"]:
        """Open a tab for `url`, or for the first seed. With `archive`, pages come from it and not from the site."""
        config = load_config(source, overrides)
        if url:
            if url.startswith("/"):
                url = urljoin(first_url(config), url)
            # Loading the URL as a seed validates and normalises it.
            url = first_url(load_config({"seeds": [url]}))
        async with AsyncExitStack() as stack:
            sites, fetch_config, saved = seed_sites(config), config, None
            if archive:
                saved = stack.enter_context(closing(ArchiveReader.open(archive)))
                sites = sites | saved.seed_hosts()
                fetch_config = _without_network_settings(config)
            fetchers = await stack.enter_async_context(Fetchers.open(fetch_config, sites))
            login = fetch_config.login
            if login and login.steps:
                await sign_in(fetch_config, fetchers.browser.pool, fetchers.network, login.url or first_url(config))
            tab, _ = await stack.enter_async_context(fetchers.browser.pool.tab())
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
            page = SavedPage(tab, saved, fetchers.scope, folder) if saved else LivePage(tab)
            debugger = cls(source, overrides, config, fetchers, tab, page, url or first_url(config))
            debugger._file_content = debugger._read_file()
            yield debugger

    async def load(self, url: str) -> None:
        """Load a page as a crawl would, and fetch its site's robots.txt."""
        self.url, self._page_error = url, None
        config = self.config.model_copy(
            update={
                "discover": False,
                "snapshot": self.config.snapshot.model_copy(update={"assets": True, "replay": True}),
            }
        )
        if config.browser.headed:
            # The panel shows a late value when it arrives, so loading need not wait for required fields.
            config = config.model_copy(
                update={"rules": [rule.model_copy(update={"fields": {}, "each": None}) for rule in config.rules]}
            )
        await self.page.open(url, config)
        if isinstance(self.page, LivePage) and config.politeness.robots and self.page.fetched:
            with suppress(FetchError):
                final_url = self.page.fetched.final_url
                self._robots[urls.origin(final_url)] = await self.fetchers.robots.of(final_url)

    def _robots_allow(self, url: str) -> bool:
        robots = self._robots.get(urls.origin(url)) if self.config.politeness.robots else None
        return robots is None or robots.allows(url)

    async def show(self, *, with_panel: bool = True) -> None:
        """Rebuild the report and send it to the page. Without the panel, only the highlights are drawn."""
        if self._page_error:
            self.report = empty_report(self.url, [self._page_error])
        elif self.page.fetched:
            scope = Scope(self.config, self.fetchers.scope.sites)
            self.report = build_report(self.config, self.page.fetched, scope, self.page.locate, self._robots_allow)
        else:
            self.report = empty_report(self.url, [])
        panel_data = self.report | {
            "file": Path(self.source).name,
            "error": self._file_error,
            "records": self.report["records"][:_MAX_PANEL_RECORDS],
        }
        await self.tab.evaluate(_panel_source())
        await self.tab.call("panel.show", panel_data, with_panel)

    async def annotated_screenshot(self) -> bytes:
        await self.show(with_panel=False)
        return await Capturer(self.tab).screenshot()

    async def run(self, notify: Callable[[str], None]) -> None:
        """Keep the panel up to date until the window is closed."""
        while not self.tab.is_broken:
            try:
                await self._update()
            except (DocumentGone, ScriptError, Error):
                # The page navigated or closed during the update. The next update sees its new state.
                pass
            except CrawlerError as error:
                notify(str(error))
                self._page_error = f"{self.url}: {error}"
            await asyncio.sleep(_POLL_SECONDS)

    async def _update(self) -> None:
        """React to a navigation, a changed config file, a changed page or a picked element."""
        if url := self.page.next_url():
            await self.load(url)
            return
        state = await self._poll()
        if state is None:
            # Either a navigation has begun, or this document has no panel yet.
            if not self.page.next_url():
                await self.show()
            return
        old_settings = _loading_settings(self.config)
        is_file_changed = self._reload_file()
        route_url = self.page.route_taken(state)
        if route_url or state["reload"] or old_settings != _loading_settings(self.config):
            await self.load(route_url or self.url)
            await self.show()
            return
        has_new_error = self._page_error is not None and self.report["notes"] != [self._page_error]
        is_page_changed = await self._capture_if_due(state)
        if is_file_changed or has_new_error or is_page_changed:
            await self.show()
        if state["picks"]:
            await self._show_picked_field(state["picks"])

    async def _capture_if_due(self, state: dict[str, Any]) -> bool:
        """Return whether a new capture differs from the last. A page that is slow to capture is captured less often."""
        started_at = time.monotonic()
        if started_at <= self._next_capture_at and not state["picks"]:
            return False
        is_changed = await self.page.refresh(state["edits"])
        self._next_capture_at = time.monotonic() + 0.4 + 3 * (time.monotonic() - started_at)
        return is_changed

    async def _poll(self) -> Any:
        """Return the panel's state, or None.

        The browser does not answer while a navigation is intercepted, so the wait ends when one begins.
        """
        reply = asyncio.ensure_future(self.tab.evaluate("globalThis.panel?.poll()"))
        try:
            while not (reply.done() or self.page.next_url() or self.tab.is_broken):
                await asyncio.wait([reply], timeout=0.05)
            return reply.result() if reply.done() else None
        finally:
            reply.cancel()

    def _read_file(self) -> bytes:
        try:
            return Path(self.source).read_bytes()
        except OSError:
            # Some editors remove a file before they write its new version.
            return self._file_content

    def _reload_file(self) -> bool:
        """Return whether the config file has changed. If it has become invalid, the last valid config stays."""
        content = self._read_file()
        if content == self._file_content:
            return False
        self._file_content = content
        try:
            self.config, self._file_error = load_config(self.source, self.overrides), None
        except ConfigError as error:
            self._file_error = str(error).replace(self.source, Path(self.source).name)
        return True

    async def _show_picked_field(self, addresses: list[Any]) -> None:
        """Send the panel a field for the elements that the user clicked."""
        elements = [element for address in addresses if (element := self.page.find(address)) is not None]
        if elements and self.page.fetched:
            page = PageView.of(self.config, self.page.fetched)[-1]
            yaml, matches = proposals.picked_field(list(dict.fromkeys(elements)), page)
            locations = [self.page.locate(match) for match in matches[:MAX_HIGHLIGHTS]]
            await self.tab.call("panel.showPickedField", {"yaml": yaml, "count": len(matches), "at": locations})
