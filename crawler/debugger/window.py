"""The debugger's main loop, which updates the panel whenever the page or the config file changes."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from playwright.async_api import Error

from crawler import urls
from crawler.archive.reader import ArchiveReader
from crawler.config import Action, Config, load_config
from crawler.crawling.fetchers import Fetchers
from crawler.debugger.config_file import ConfigFile
from crawler.debugger.editing import ConfigEditor
from crawler.debugger.json_picks import json_responses
from crawler.debugger.live_page import LivePage
from crawler.debugger.panel import Command, Panel
from crawler.debugger.picks import Choice, Picker
from crawler.debugger.report import OpenDetail, Report, build_report, detail_found_on, empty_report
from crawler.debugger.saved_page import SavedPage
from crawler.debugger.stepper import Mode, steps_report
from crawler.debugger.user_events import UserEvents
from crawler.errors import ConfigError, CrawlerError, FetchError
from crawler.fetch import FetchRequest
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.sign_in import sign_in
from crawler.fetch.browser.tab import DocumentGone, ScriptError, Tab
from crawler.frontier.robots import RobotsFile
from crawler.frontier.scope import Scope
from crawler.frontier.seeds import first_url, seed_sites
from crawler.rules import PageView
from crawler.tree import Element

_POLL_SECONDS = 0.12
_MAX_PANEL_RECORDS = 50


def _loading_settings(config: Config) -> object:
    """Return the settings that act while a page loads. If one of them changes, the page must be loaded again."""
    return (
        config.wait_for,
        config.actions,
        [(rule.match, rule.wait_for, rule.actions) for rule in config.rules if rule.wait_for or rule.actions],
        [rule.detail.actions for rule in config.rules if rule.detail and rule.detail.actions],
    )


def _without_network_settings(config: Config) -> Config:
    """Return a config for viewing saved pages, which needs no credentials, proxy or DNS lookup."""
    scope = config.scope.model_copy(update={"allow_private": True})
    browser = config.browser.model_copy(update={"cdp_url": None})
    return config.model_copy(update={"login": None, "headers": {}, "proxy": None, "scope": scope, "browser": browser})


def _for_loading(config: Config) -> Config:
    """Return the config for a visit that keeps all responses, and clicks only what the actions say."""
    snapshot = config.snapshot.model_copy(update={"assets": True, "replay": True})
    rules = config.rules
    if config.browser.headed:
        # The panel shows a late value when it arrives, so loading need not wait for required fields.
        rules = [rule.model_copy(update={"fields": {}, "each": None}) for rule in rules]
    return config.model_copy(update={"discover": False, "snapshot": snapshot, "rules": rules})


class Debugger:
    """One browser tab with the panel, and the config file, which is watched for changes."""

    def __init__(self, file: ConfigFile, fetchers: Fetchers, tab: Tab, page: LivePage | SavedPage, url: str) -> None:
        self.tab = tab
        self.page = page
        self.url = url
        self.report: Report = {}
        self._file = file
        self._fetchers = fetchers
        self._live = page if isinstance(page, LivePage) else None
        self._panel = Panel(tab)
        self._editor = ConfigEditor(file)
        self._events = UserEvents()
        self._robots: dict[str, RobotsFile] = {}
        self._page_error: str | None = None
        self._message: Report | None = None
        self._dialog_address: Any = None
        self._shown_steps: Report = {}
        self._is_outdated = False
        self._is_page_used = False
        self._next_capture_at = 0.0
        self._next_request_at = 0.0

    @classmethod
    @asynccontextmanager
    async def open(
        cls, source: str, url: str | None, archive: Path | None, overrides: Mapping[str, Any]
    ) -> AsyncIterator["Debugger"]:
        """Open a tab for `url`, or for the first seed. With `archive`, pages come from it and not from the site."""
        file = ConfigFile(source, overrides)
        config = file.config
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
            debugger = cls(file, fetchers, tab, page, url or first_url(config))
            if isinstance(page, LivePage):
                stack.push_async_callback(page.stop)
            if config.browser.headed:
                await debugger._panel.prepare_window()
                await debugger._events.listen(tab)
            yield debugger

    @property
    def config(self) -> Config:
        return self._file.config

    async def load(self, url: str, mode: Mode = "prepare") -> None:
        """Load a page as a crawl would, and fetch its site's robots.txt. In a window, its steps go on afterwards."""
        self.url, self._page_error, self._dialog_address, self._is_outdated = url, None, None, True
        self._is_page_used = False
        self._editor.on_load(url)
        if isinstance(self.page, SavedPage):
            await self.page.open(url)
            return
        headed = self.config.browser.headed
        request = FetchRequest(url, self._wait_for_delay, detail_actions=self._editor.detail_actions_for(url))
        await self.page.open(request, _for_loading(self.config), mode if headed else "run")
        if not headed:
            await self.page.finish()
        if self.config.politeness.robots:
            with suppress(FetchError):
                final_url = self.page.fetched.final_url if self.page.fetched else url
                self._robots[urls.origin(final_url)] = await self._fetchers.robots.of(final_url)

    async def _wait_for_delay(self, url: str) -> None:
        """The user may open any page, and the report says whether a crawl would. But steps keep a crawl's pace."""
        await asyncio.sleep(self._next_request_at - time.monotonic())
        self._next_request_at = time.monotonic() + self.config.politeness.delay

    def _robots_allow(self, url: str) -> bool:
        robots = self._robots.get(urls.origin(url)) if self.config.politeness.robots else None
        return robots is None or robots.allows(url)

    @property
    def _is_busy(self) -> bool:
        return self._live is not None and self._live.is_busy

    def _view(self) -> PageView | None:
        """Return the page as the window shows it."""
        if self.page.fetched is None or self.page.shown is None:
            return None
        return PageView(self.config, self.page.fetched, self.page.shown)

    def _open_detail(self, view: PageView) -> OpenDetail | None:
        dialog = None if self._dialog_address is None else self.page.find(self._dialog_address)
        rule = self._editor.detail_of
        if dialog is not None and rule is None and self._live and self._live.is_visiting:
            # A step has opened the dialog.
            rule = next((rule for rule in view.rules if rule.each and rule.actions), None)
        if rule is None:
            return detail_found_on(view)
        return OpenDetail(rule, view.root if dialog is None else dialog)

    def _steps_report(self) -> Report:
        view = self._view()
        rules = view.rules if view else self.config.rules_for(urls.split_anchor(self.url)[0])
        actions: list[Action] = [*self.config.actions, *(action for rule in rules for action in rule.actions)]
        detail = self._editor.detail_of
        details = [rule.detail for rule in self.config.rules if rule.detail and (rule in rules or rule is detail)]
        stepper = self._live.stepper if self._live and self._live.is_visiting else None
        return steps_report(actions, [action for detail in details for action in detail.actions], stepper)

    async def show(self, *, with_panel: bool = True) -> None:
        """Rebuild the report and send it to the page. Without the panel, only the highlights are drawn."""
        fetched, view = None if self._is_busy else self.page.fetched, self._view()
        detail = self._open_detail(view) if view else None
        if self._page_error:
            self.report = empty_report(self.url, [self._page_error])
        elif fetched:
            scope = Scope(self.config, self._fetchers.scope.sites)
            self.report = build_report(self.config, fetched, view, detail, scope, self.page.locate, self._robots_allow)
        else:
            self.report = empty_report(self.url, [])
        self._shown_steps = self._steps_report()
        clicked = self._editor.clicked_item
        panel_data = self.report | {
            "file": self._file.name,
            "notes": [*self._editor.notes, *self.report["notes"]],
            "error": self._file.error,
            "message": self._message,
            "records": self.report["records"][:_MAX_PANEL_RECORDS],
            "responses": [asdict(response) for response in json_responses(fetched)] if fetched and with_panel else [],
            "stepping": self._shown_steps,
            "recording": self._editor.recording_report(),
            "opened": fetched.routes if fetched else (),
            "isLive": self._live is not None,
            "hasOpenDetail": detail is not None,
            "canGoBack": bool(clicked and clicked.url),
        }
        await self._panel.show(panel_data, with_panel=with_panel)
        self._is_outdated = False

    async def annotated_screenshot(self) -> bytes:
        await self.show(with_panel=False)
        return await Capturer(self.tab).screenshot()

    async def run(self, notify: Callable[[str], None]) -> None:
        """Keep the panel up to date until the window is closed."""
        while not self.tab.is_broken:
            try:
                await self._update_or_navigate()
            except (DocumentGone, ScriptError, Error):
                # The page navigated or closed during the update. The next update sees its new state.
                pass
            except CrawlerError as error:
                notify(str(error))
                self._page_error = f"{self.url}: {error}"
                self._is_outdated = True
            await asyncio.sleep(_POLL_SECONDS)

    async def _update_or_navigate(self) -> None:
        """The browser answers nothing while a navigation is intercepted, so an update is dropped when one begins."""
        update = asyncio.create_task(self._update())
        try:
            while not (update.done() or self.page.next_url() or self.tab.is_broken):
                await asyncio.wait([update], timeout=0.05)
        finally:
            update.cancel()
            with suppress(asyncio.CancelledError):
                await update
        if url := self.page.next_url():
            self._handle_events()
            await self.load(url)

    async def _update(self) -> None:
        """React to what the user did, and to a changed route, config file or page."""
        if self._live:
            self._live.raise_visit_error()
        state = await self._panel.poll()
        self._handle_events()
        if state is None:
            await self.show()
            return
        old_settings = _loading_settings(self.config)
        self._is_outdated |= self._file.reload()
        url = self._url_opened(state)
        if url or old_settings != _loading_settings(self.config):
            await self.load(url or self.url)
        else:
            await self._follow_page(state)
            for command in state["commands"]:
                await self._run_command(command)
        if self._is_outdated or self._shown_steps != self._steps_report():
            await self.show()

    def _url_opened(self, state: dict[str, Any]) -> str | None:
        """Return the URL of the route or the window that the user has opened, if any."""
        if self._live is None or self._live.is_busy:
            return None
        if state["window"] and urls.is_web(state["window"]):
            return str(state["window"])
        return self._live.route_taken(state)

    def _handle_events(self) -> None:
        view = self._view()
        for event in self._events.take():
            # The crawler's own clicks and keys are reported too.
            if view and self._live and not self._is_busy and event.time > self._live.idle_since:
                self._is_outdated = True
                # A text is reported when its field loses the focus, even if a step typed it.
                self._is_page_used |= event.kind != "fill"
                with self._reporting_errors():
                    self._editor.on_event(event, view)

    async def _follow_page(self, state: dict[str, Any]) -> None:
        """Capture the page again if it has changed. A page that is slow to capture is captured less often."""
        if self._is_busy:
            return
        self._is_outdated |= self._editor.on_dialog(is_open=state["dialog"] is not None)
        started_at = time.monotonic()
        is_urgent = state["commands"] or state["dialog"] != self._dialog_address
        if started_at > self._next_capture_at or is_urgent:
            self._is_outdated |= await self.page.refresh(state["edits"]) or bool(is_urgent)
            self._dialog_address = state["dialog"]
            self._next_capture_at = time.monotonic() + 0.4 + 3 * (time.monotonic() - started_at)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            self._message = {"text": str(error), "isError": True}

    async def _run_command(self, command: Command) -> None:
        self._message, self._is_outdated = None, True
        editor, view = self._editor, self._view()
        match command["name"]:
            case "reload":
                await self.load(self.url)
            case "back" if editor.clicked_item:
                list_url, editor.clicked_item = editor.clicked_item.list_url, None
                await self.load(list_url)
            case "restart":
                self._is_page_used = True
                await self._go_on("step")
            case "step" | "run" as mode:
                await self._go_on(mode)
            case "pause" if self._live:
                self._live.stepper.mode = "step"
            case "pick" if view and (elements := self._find_all(command["addresses"])):
                picker = Picker(view, self._open_detail(view))
                await self._offer(picker.element_choices(elements, self._find_all(command["hidden"])))
            case "pick_json" if view:
                picker = Picker(view, self._open_detail(view))
                await self._offer(picker.json_choices(command["pattern"], command["path"]))
            case "save_field":
                with self._reporting_errors():
                    self._message = {"text": editor.save_field(command["id"], command["field"])}
                    await self._offer([])
            case "record" if view:
                editor.record(view, is_on=command["isOn"])
            case "toggle_step" if editor.recording:
                editor.recording.toggle(command["id"])
            case "remove_step" if editor.recording:
                editor.recording.remove(command["id"])
            case "save_steps":
                await self._save_steps()

    def _find_all(self, addresses: list[Any]) -> list[Element]:
        elements = (self.page.find(address) for address in addresses)
        return list(dict.fromkeys(element for element in elements if element is not None))

    async def _offer(self, choices: list[Choice]) -> None:
        await self._panel.show_choices(self._editor.offer(choices, self.page.locate))

    async def _go_on(self, mode: Mode) -> None:
        """A page that the user has worked in is not as the next step expects it, so it is loaded again."""
        if self._editor.recording:
            self._editor.recording.is_on = False
        self._editor.forget_item_on_this_page()
        if self._live and self._live.is_visiting and not self._is_page_used:
            self._live.stepper.go_on(mode)
        else:
            await self.load(self.url, mode)

    async def _save_steps(self) -> None:
        try:
            self._message = {"text": self._editor.save_steps()}
        except ConfigError as error:
            self._message = {"text": str(error), "isError": True}
            return
        assert self._editor.recording
        await self.load(self._editor.recording.url)
