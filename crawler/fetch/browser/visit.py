"""One visit in a tab: load, settle, prepare, capture."""

import asyncio
import json
import re
import time
from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Error

from crawler import urls
from crawler.errors import FetchError, RetryWithoutPenalty
from crawler.fetch import FetchRequest, statuses
from crawler.fetch.auth.secrets import public_headers
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.discover import discover
from crawler.fetch.browser.interception import Subrequests
from crawler.fetch.browser.navigation import NavigationTracker
from crawler.fetch.browser.preparation import Preparer
from crawler.fetch.browser.readiness import ReadinessWaiter
from crawler.fetch.browser.readiness_stats import ReadinessStats, endpoint
from crawler.fetch.browser.routes import Application, NoApplication
from crawler.fetch.browser.tab import DocumentGone, Event, Tab, script
from crawler.fetch.browser.traffic import AssetCache, Traffic
from crawler.model import Capture, Fetched, Response, timestamp
from crawler.rules import PageView, missing_required

_CLOSED_ROOT = re.compile(rb"shadowrootmode=\\?[\"']?closed", re.IGNORECASE)
_MOST_WARNINGS = 50


class Visit:
    def __init__(
        self,
        tab: Tab,
        request: FetchRequest,
        habits: ReadinessStats,
        memo: AssetCache,
        application: Application | None = None,
    ) -> None:
        """With an `application`, the page is reached by a change of route in it."""
        self._application = application
        self._tab = tab
        self._request = request
        self._habits = habits
        self._config = tab.config
        self._fetched_at = timestamp()
        self.traffic = Traffic(tab, habits, memo)
        # A condition that we add to a request for another origin would fail its CORS check.
        own = {url: one for url, one in request.conditional.items() if urls.origin(url) == urls.origin(request.url)}
        self._subrequests = Subrequests(own, memo)
        self.documents = NavigationTracker(tab, self.traffic, self._subrequests, request)
        self.settler = ReadinessWaiter(tab, self.documents, self.traffic, habits)
        self.capturer = Capturer(tab)
        self._preparer = Preparer(tab, self.settler, self.capturer)

    @property
    def is_restless(self) -> bool:
        """Whether the page would go on doing things in an idle tab."""
        return bool(self.traffic.pending) or any(status["alive"] for status in self.settler.statuses.values())

    async def run(self, begun: Event | None = None) -> Fetched:
        """`begun` is the held request of a navigation that the tab has started by itself."""
        await (self._change_route(self._application) if self._application else self._open(begun))
        if self.documents.file:
            return self._fetched(self.documents.file, ())
        await self.settler.settle()
        self._retry_if_overloaded()
        await self.documents.bodies_read()
        markup = (
            one.body for one in (self.documents.document, *self.traffic.responses) if one and "html" in one.media_type
        )
        if any(body and b"closed" in body and _CLOSED_ROOT.search(body) for body in markup):
            await self.capturer.find_closed_roots()
        last = await (self._preparer.capture() if self._request.skip_actions else self._prepare())
        await self.traffic.finish()
        screenshot = await self._screenshot() if self._config.snapshot.screenshot else None
        await self.documents.bodies_read()
        assert self.documents.document
        fetched = replace(
            self._fetched(self.documents.document, (*self._preparer.earlier, last)), screenshot=screenshot
        )
        if self._config.discover and not self._request.skip_actions:
            self.documents.is_frozen = self._subrequests.reads_only = True
            routes, warnings = await discover(self._tab, self.settler)
            fetched = replace(fetched, routes=(*fetched.routes, *routes), warnings=(*fetched.warnings, *warnings))
        return fetched

    async def _open(self, begun: Event | None) -> None:
        tab, documents = self._tab, self.documents
        if "#" in self._request.url and not begun:
            await tab.clear()
        tab.old_loaders |= tab.loaders
        await tab.block([*self._config.browser.block, *sorted(self._habits.unreachable)])
        await tab.intercept(statics=bool(self._request.conditional))
        documents.listen()
        if begun:
            documents.on_paused(begun)
        navigation = tab.spawn(asyncio.sleep(0, {}) if begun else tab.send("Page.navigate", url=self._request.url))
        navigation.add_done_callback(lambda _: self.traffic.changed.set())
        while documents.document is None and documents.file is None:
            await self.settler.pause(0.25)
            if navigation.done() and (error := navigation.result().get("errorText")) and not documents.file:
                raise (
                    RetryWithoutPenalty("the tab's last page broke in")
                    if "ABORTED" in error
                    else statuses.network_error(error)
                )
            if time.monotonic() > documents.deadline and not documents.is_at_the_gate:
                tab.is_broken = True
                if not documents.was_asked and tab.pages:
                    raise RetryWithoutPenalty("the tab's last page kept it busy")
                raise FetchError(
                    f"no answer within browser.timeout ({self._config.browser.timeout:g} s)", retryable=True
                )

    async def _change_route(self, application: Application) -> None:
        await self._request.gate(self._request.url)
        self.settler.renew_deadline()
        self.documents.listen()
        self.documents.go_on_with(application.document)
        try:
            await self._tab.call("tracker.changeRoute", self._request.url)
        except DocumentGone:
            raise NoApplication from None

    def _retry_if_overloaded(self) -> None:
        """A page whose data met a temporary error is worth another attempt, until that proves to last."""
        for url, response in self.traffic.overloaded:
            if urls.site(url) == urls.site(self.documents.url) and endpoint(url) not in self._habits.broken:
                if self._request.is_last_attempt:
                    self._habits.broken.add(endpoint(url))
                    continue
                error = statuses.status_error(response["status"], public_headers(response["headers"]))
                raise FetchError(
                    f"{error} for {url[:300]}", retryable=True, status=error.status, retry_after=error.retry_after
                )

    async def _prepare(self) -> Capture:
        config, preparer = self._config, self._preparer
        rules = config.rules_for(urls.split_anchor(self.documents.url)[0])
        if config.wait_for:
            await preparer.wait_for(config.wait_for)
        if any(rule.when and (rule.wait_for or rule.actions) for rule in rules):
            rules = self._view(await preparer.capture()).rules
        for selector in filter(None, (rule.wait_for for rule in rules)):
            await preparer.wait_for(selector)
        await self._remove_banners()
        for action in (*config.actions, *(action for rule in rules for action in rule.actions)):
            self.documents.is_frozen = True
            await preparer.perform(action)
        if config.scroll:
            await preparer.scroll_through()
            await self._remove_banners()
        # A short cut that lacks a field is not waited for: the full load that follows it is.
        capture, is_complete = await preparer.capture_when(
            lambda capture: bool(self._application) or not self._missing(capture)
        )
        if not is_complete and config.browser.headed and config.browser.pause_on_missing:
            with suppress(DocumentGone):
                await self._tab.evaluate(f"({script('pause')})({json.dumps(self._missing(capture))})", waits=86400)
            capture = await preparer.capture()
        return capture

    async def _remove_banners(self) -> None:
        if self._config.snapshot.remove_banners:
            with suppress(DocumentGone):
                await self._tab.evaluate(script("banners"))

    def _view(self, capture: Capture) -> PageView:
        assert self.documents.document
        return PageView(self._config, self._fetched(self.documents.document, (capture,)), capture)

    def _missing(self, capture: Capture) -> list[str]:
        if not self._config.rules:
            return []
        missing = missing_required(self._view(capture))
        for earlier in self._preparer.earlier[:1] if missing else ():
            missing = [name for name in missing if name in missing_required(self._view(earlier))]
        return missing

    async def _screenshot(self) -> bytes | None:
        try:
            return await asyncio.wait_for(self.capturer.screenshot(), self._config.browser.timeout)
        except (Error, TimeoutError, DocumentGone):
            self.capturer.warnings.append("the screenshot could not be taken")
            return None

    def _fetched(self, document: Response, captures: tuple[Capture, ...]) -> Fetched:
        documents = self.documents
        parts = (documents, self._subrequests, self.settler, self._preparer, self.capturer, self.traffic)
        warnings = [warning for part in parts for warning in part.warnings]
        if any(status["review"]["growing"] for status in self.settler.statuses.values()):
            warnings.append("the page was still adding content")
        warnings = list(dict.fromkeys(warnings))
        if len(warnings) > _MOST_WARNINGS:
            warnings[_MOST_WARNINGS:] = [f"and {len(warnings) - _MOST_WARNINGS} more"]
        loaded = {(one.url, one.method, one.request_body, one.digest): one for one in self.traffic.responses}
        return Fetched(
            document=document,
            final_url=documents.url,
            fetched_at=self._fetched_at,
            captures=captures,
            responses=(*documents.hops, *loaded.values(), *self.capturer.sheets.values()),
            redirects=tuple(hop.url for hop in documents.hops),
            redirect_status=documents.hops[0].status if documents.hops else None,
            routes=tuple(dict.fromkeys([*documents.routes, *self.capturer.routes])),
            warnings=tuple(warnings),
            latency=documents.latency,
        )
