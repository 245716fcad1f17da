"""The debugger's loop: keep the panel true to the page and to the config file."""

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
from crawler.archive.reader import Archive
from crawler.config import Config, load_config
from crawler.crawling.fetchers import Fetchers
from crawler.debugger.report import Report, report_on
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

_TURN = 0.12


def _panel_source() -> str:
    here = files("crawler.debugger")
    style, *scripts = ((here / name).read_text(encoding="utf-8") for name in ("panel.css", "marks.js", "panel.js"))
    return f"globalThis.panelStyle = `{style}`;{';'.join(scripts)};0"


def _preparation(config: Config) -> object:
    return (
        config.wait_for,
        config.actions,
        [(rule.match, rule.wait_for, rule.actions) for rule in config.rules if rule.wait_for or rule.actions],
    )


@dataclass
class Debugger:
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
    _written: bytes = b""
    _next_capture: float = 0.0

    @classmethod
    @asynccontextmanager
    async def open(
        cls, source: str, url: str | None, archive: Path | None, overrides: Mapping[str, Any]
    ) -> AsyncIterator["Debugger"]:
        config = load_config(source, overrides)
        url = url and first_url(
            load_config({"seeds": [urljoin(first_url(config), url) if url.startswith("/") else url]})
        )
        async with AsyncExitStack() as stack:
            saved = archive and stack.enter_context(closing(Archive.open(archive)))
            sites = seed_sites(config) | (saved.seed_hosts() if saved else set())
            reaching = config.model_copy(update={"login": None, "headers": {}, "proxy": None}) if saved else config
            if saved:
                reaching = reaching.model_copy(
                    update={"scope": config.scope.model_copy(update={"allow_private": True})}
                )
            fetchers = await stack.enter_async_context(Fetchers.open(reaching, sites))
            if reaching.login and reaching.login.steps:
                await sign_in(
                    reaching, fetchers.browser.pool, fetchers.network, reaching.login.url or first_url(config)
                )
            tab, _ = await stack.enter_async_context(fetchers.browser.pool.tab())
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
            page = SavedPage(tab, saved, fetchers.scope, folder) if saved else LivePage(tab)
            debugger = cls(source, overrides, config, fetchers, tab, page, url or first_url(config))
            debugger._written = debugger._read_file()
            yield debugger

    async def go(self, url: str) -> None:
        self.url, self._page_error = url, None
        config = self.config.model_copy(
            update={
                "discover": False,
                "snapshot": self.config.snapshot.model_copy(update={"assets": True, "replay": True}),
            }
        )
        if config.browser.headed:
            # A late value shows when it comes, so the window need not wait for required fields.
            config = config.model_copy(
                update={"rules": [rule.model_copy(update={"fields": {}, "each": None}) for rule in config.rules]}
            )
        await self.page.open(url, config)
        if isinstance(self.page, LivePage) and config.politeness.robots and self.page.fetched:
            with suppress(FetchError):
                reached = self.page.fetched.final_url
                self._robots[urls.origin(reached)] = await self.fetchers.robots.of(reached)

    def _allowed(self, url: str) -> bool:
        robots = self._robots.get(urls.origin(url)) if self.config.politeness.robots else None
        return robots is None or robots.allows(url)

    async def show(self, *, with_panel: bool = True) -> None:
        self.report = {"url": self.url, "notes": [self._page_error], "rules": [], "links": [], "records": []}
        if self.page.fetched and not self._page_error:
            scope = Scope(self.config, self.fetchers.scope.sites)
            self.report = report_on(self.config, self.page.fetched, scope, self.page.locate, self._allowed)
        shown = self.report | {
            "file": Path(self.source).name,
            "error": self._file_error,
            "records": self.report["records"][:50],
        }
        await self.tab.evaluate(_panel_source())
        await self.tab.call("panel.show", shown, with_panel)

    async def annotated_screenshot(self) -> bytes:
        await self.show(with_panel=False)
        return await Capturer(self.tab).screenshot()

    async def keep_up(self, say: Callable[[str], None]) -> None:
        """Until the window is closed."""
        while not self.tab.is_broken:
            try:
                await self._turn()
            except (DocumentGone, ScriptError, Error):
                pass
            except CrawlerError as error:
                say(str(error))
                self._page_error = f"{self.url}: {error}"
            await asyncio.sleep(_TURN)

    async def _turn(self) -> None:
        if url := self.page.next_url():
            return await self.go(url)
        state = await self._poll()
        if state is None:
            return None if self.page.next_url() else await self.show()
        prepared_with = _preparation(self.config)
        is_stale = self._reload_file() or (self._page_error and self.report["notes"] != [self._page_error])
        if (url := self.page.route_taken(state)) or state["reload"] or prepared_with != _preparation(self.config):
            await self.go(url or self.url)
            return await self.show()
        if (began := time.monotonic()) > self._next_capture or state["picks"]:
            is_stale = await self.page.refresh(state["edits"]) or is_stale
            self._next_capture = time.monotonic() + 0.4 + 3 * (time.monotonic() - began)
        if is_stale:
            await self.show()
        return await self._answer_picks(state["picks"]) if state["picks"] else None

    async def _poll(self) -> Any:
        """The browser holds back the answer while a navigation waits for us."""
        asking = asyncio.ensure_future(self.tab.evaluate("globalThis.panel?.poll()"))
        try:
            while not (asking.done() or self.page.next_url() or self.tab.is_broken):
                await asyncio.wait([asking], timeout=0.05)
            return asking.result() if asking.done() else None
        finally:
            asking.cancel()

    def _read_file(self) -> bytes:
        try:
            return Path(self.source).read_bytes()
        except OSError:
            # Editors replace a file by removing it first.
            return self._written

    def _reload_file(self) -> bool:
        written, self._written = self._written, self._read_file()
        if written != self._written:
            try:
                self.config, self._file_error = load_config(self.source, self.overrides), None
            except ConfigError as error:
                self._file_error = str(error).replace(self.source, Path(self.source).name)
        return written != self._written

    async def _answer_picks(self, addresses: list[Any]) -> None:
        elements = [element for address in addresses if (element := self.page.find(address)) is not None]
        if elements and self.page.fetched:
            page = PageView.of(self.config, self.page.fetched)[-1]
            yaml, matches = proposals.picked(list(dict.fromkeys(elements)), page)
            answer = {"yaml": yaml, "count": len(matches), "at": [self.page.locate(match) for match in matches[:300]]}
            await self.tab.call("panel.picked", answer)
