"""One visit to a page: load it, wait until it is ready, run the actions, and capture it."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Error

from crawler import urls
from crawler.config import Action, Config
from crawler.errors import FetchError
from crawler.fetch import FetchRequest, statuses
from crawler.fetch.asset_cache import AssetCache
from crawler.fetch.auth.secrets import public_headers
from crawler.fetch.browser.action_runner import ActionRunner
from crawler.fetch.browser.capture import Capturer
from crawler.fetch.browser.capture_log import CaptureLog
from crawler.fetch.browser.click_pacer import ClickPacer
from crawler.fetch.browser.controls import Controls
from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.deep_links import check_without_probe
from crawler.fetch.browser.discover import Discoverer
from crawler.fetch.browser.document_reader import DocumentReader
from crawler.fetch.browser.interception import SubrequestInterceptor
from crawler.fetch.browser.navigation import NavigationTracker
from crawler.fetch.browser.navigation_interceptor import NavigationInterceptor
from crawler.fetch.browser.page_events import PageEventRouter
from crawler.fetch.browser.page_hook import PageHook
from crawler.fetch.browser.page_loader import PageLoader
from crawler.fetch.browser.preparation import Preparer
from crawler.fetch.browser.readiness import ReadinessWaiter
from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.response_recorder import RecordingPolicy, ResponseRecorder
from crawler.fetch.browser.routes import SinglePageApp
from crawler.fetch.browser.state_path import StatePath
from crawler.fetch.browser.tab import DocumentGone, Event, Tab, read_scripts
from crawler.fetch.browser.traffic import Traffic
from crawler.fetch.browser.widget_cache import WidgetCache
from crawler.fetch.browser.widget_recorder import WidgetRecorder
from crawler.fetch.browser.write_guard import WriteGuard
from crawler.fetch.not_found import DrawnPage, NotFoundHtml
from crawler.model import Capture, Fetched, Response, timestamp
from crawler.rules import PageView, missing_required

_CLOSED_SHADOW_ROOT = re.compile(rb"shadowrootmode=\\?[\"']?closed", re.IGNORECASE)
_MAX_WARNINGS = 50
_MAX_USER_PAUSE_SECONDS = 86400
# After its deadline, a visit still copies bodies, captures the page and takes a screenshot. Each may take one timeout.
_OVERTIME_IN_TIMEOUTS = 3
_MIN_OVERTIME_SECONDS = 20


class Visit:
    """Builds the parts that one page needs, gives each its settings, and runs them in order.

    `stats` and `asset_cache` are shared with other visits. If `app` is given, the tab already shows that
    single-page application, and the visit changes its route instead of loading a document. `check_deep_link` is
    given a page that answered 404, and raises unless it is a route. Without a `widget_cache`, no widgets are recorded.
    """

    def __init__(
        self,
        tab: Tab,
        request: FetchRequest,
        config: Config,
        stats: ReadinessStats,
        asset_cache: AssetCache,
        app: SinglePageApp | None = None,
        check_deep_link: Callable[[DrawnPage], None] = check_without_probe,
        widget_cache: WidgetCache | None = None,
    ) -> None:
        self._tab = tab
        self._request = request
        self._config = config
        self._stats = stats
        self._check_deep_link = check_deep_link
        self._app = app
        self._has_loops = False
        self._widget_cache = widget_cache
        self._early_screenshot: bytes | None = None
        self._fetched_at = timestamp()
        limits, network, readiness_limits = config.limits, tab.network, tab.readiness_limits

        self._deadline = Deadline(config.browser.timeout)
        self._traffic = Traffic(tab, stats, limits.asset_bytes, readiness_limits.quick_response_time)
        policy = RecordingPolicy(config.snapshot, config.reads_responses, limits.asset_bytes)
        self._recorder = ResponseRecorder(tab, policy, asset_cache, stats)
        self._navigation = NavigationTracker(tab, self._traffic, request.url, limits.dom_bytes)
        self._document = self._navigation.document
        self._navigation_interceptor = NavigationInterceptor(
            request, self._navigation, DocumentReader(limits, self._deadline), self._deadline, network.guard
        )
        # If the browser connects through the guard's relay, the relay checks every address itself.
        self._subrequest_interceptor = SubrequestInterceptor(
            _same_origin_responses(request), asset_cache, None if network.relay else network.guard
        )
        write_guard = WriteGuard(trusts_names=request.read_only, refuses_tokens=config.only_reads)
        pacer = ClickPacer(self._wait_for_delay)
        self._events = PageEventRouter(
            tab,
            network.session,
            self._navigation,
            self._navigation_interceptor,
            self._subrequest_interceptor,
            self._traffic,
            self._recorder,
            write_guard,
            pacer,
        )
        self._waiter = ReadinessWaiter(
            tab, self._navigation, self._traffic, self._recorder, stats, self._deadline, readiness_limits
        )
        self._loader = PageLoader(
            tab, request, self._navigation, self._traffic, self._events, self._waiter, self._deadline
        )
        self._capturer = Capturer(tab)
        self._preparer = Preparer(tab, self._waiter, self._capturer, self._deadline, limits)
        self.controls = Controls(tab, self._navigation, self._waiter, self._deadline, pacer, write_guard)
        self.path = StatePath(self.controls)
        self._log = CaptureLog(self._save_part if request.save_part else None, self._count_responses)
        self._discoverer = Discoverer(
            self.controls, self.path, self._keep_discovered_state, max_empty_seconds=2 * config.browser.timeout
        )
        self._page_hook = PageHook(tab.page, self._deadline, self._keep_hook_state)
        self._runner = ActionRunner(
            self.controls,
            self.path,
            self._preparer,
            self._log,
            element_timeout=min(config.browser.timeout, readiness_limits.no_progress_timeout),
            before_step=self._before_step,
            after_state=self._after_state,
        )

    @property
    def has_background_work(self) -> bool:
        """Whether the page would keep running if it were left in an idle tab."""
        return self._waiter.has_background_work or self.controls.guard.is_active

    @property
    def responses(self) -> tuple[Response, ...]:
        """The responses to the page's subrequests so far."""
        return tuple(self._recorder.responses)

    async def wait_until_stuck(self) -> str:
        """Returns, with the reason, once one step of the visit has taken far longer than its timeout allows."""
        timeout = self._deadline.timeout
        overtime = max(_OVERTIME_IN_TIMEOUTS * timeout, _MIN_OVERTIME_SECONDS)
        await self._deadline.wait_until_overdue(overtime)
        return f"the visit made no progress for {timeout + overtime:g} s (browser.timeout is {timeout:g} s)"

    async def run(self, started_navigation: Event | None = None) -> Fetched:
        """`started_navigation` is the intercepted request of a navigation that the tab has started by itself."""
        timeout = self._config.browser.timeout
        if self._app:
            await self._loader.change_route(self._app)
        else:
            blocked_urls = [*self._config.browser.block, *sorted(self._stats.blocked_urls)]
            await self._loader.navigate(blocked_urls, started_navigation)
        if self._document.file:
            return self._result(self._document.file, ())

        await self._waiter.wait_until_ready()
        self._raise_for_temporary_errors()
        await self._navigation.wait_for_body(timeout)
        if self._html_declares_closed_shadow_root():
            await self._capturer.find_closed_shadow_roots()
        if not_found := self._document.not_found_response:
            await self._accept_deep_link(not_found)
        if self._request.skip_actions:
            captures: tuple[Capture, ...] = (await self._preparer.capture(),)
        else:
            captures = await self._prepare_and_capture()

        await self._recorder.finish(self._traffic, timeout)
        self._traffic.record_responding_endpoints()
        screenshot = self._early_screenshot
        if self._config.snapshot.screenshot and screenshot is None:
            screenshot = await self._screenshot()
        await self._navigation.wait_for_body(timeout)
        assert self._document.response
        fetched = self._result(self._document.response, captures)
        fetched = replace(fetched, screenshot=screenshot)
        if self._config.discover and not self._request.skip_actions:
            return await self._with_discoveries(fetched)
        return fetched

    def _raise_for_temporary_errors(self) -> None:
        """Have the page retried if one of its requests to its own site got a status such as 503.

        If the error is still there on the last attempt, the page is kept, and no other page is retried for it.
        """
        for url, response in self._recorder.temporary_errors:
            if urls.site(url) != urls.site(self._document.url) or self._stats.keeps_failing(url):
                continue
            if self._request.is_last_attempt:
                self._stats.record_failing(url)
                continue
            error = statuses.status_error(response["status"], public_headers(response["headers"]))
            raise FetchError(
                f"{error} for {url[:300]}", retryable=True, status=error.status, retry_after=error.retry_after
            )

    async def _accept_deep_link(self, response: Response) -> None:
        """Raises unless the scripts of the 404 have drawn a route. The route is then saved under the 404's URL."""
        try:
            shown = await self._tab.evaluate(read_scripts("visible_text"))
        except DocumentGone:
            raise statuses.status_error(response.status, response.headers) from None
        has_bounced = response is not self._document.response
        self._check_deep_link(DrawnPage(response, NotFoundHtml.of(response), has_bounced, **shown))
        if has_bounced:
            self._recorder.responses += self._document.return_to(response)
        self._navigation.warnings.append("saved although the server answered 404, because its scripts drew a page")

    def _html_declares_closed_shadow_root(self) -> bool:
        """Finding such roots is slow, so it is done only if the HTML of the page or of a frame mentions one."""
        for response in (self._document.response, *self._recorder.responses):
            if not response or not response.body or "html" not in response.media_type:
                continue
            if b"closed" in response.body and _CLOSED_SHADOW_ROOT.search(response.body):
                return True
        return False

    async def _prepare_and_capture(self) -> tuple[Capture, ...]:
        config, preparer = self._config, self._preparer
        rules = config.rules_for(urls.split_anchor(self._document.url)[0])
        await preparer.send_first_input()
        if config.wait_for:
            await preparer.wait_for(config.wait_for)
        if any(rule.when and (rule.wait_for or rule.actions) for rule in rules):
            # A rule with `when` applies only if the page's content matches, which takes a capture to find out.
            rules = self._page_view(await preparer.capture()).rules
        for rule in rules:
            if rule.wait_for:
                await preparer.wait_for(rule.wait_for)
        await self._remove_banners()
        actions = [*config.actions, *(action for rule in rules for action in rule.actions)]
        actions += self._request.detail_actions
        if not actions:
            if await self._run_page_hook():
                return tuple(self._log.captures)
            await self._scroll_through()
            return (await self._last_capture(),)

        self._document.make_final()
        if any(action.click_each or action.values or action.do for action in actions):
            # These actions make the captures themselves, so lazy content has to be loaded before them.
            await self._scroll_through()
        if self._request.read_only:
            await self.controls.set_read_only(True)
        details = [rule.detail for rule in rules if rule.detail]
        detail_actions = [action for detail in details for action in detail.actions] if details else None
        is_captured = await self._runner.run(actions, detail_actions)
        self._has_loops = any(action.repeats for action in actions)
        if self._has_loops:
            # A list whose next page failed to load looks like one that has ended.
            self._raise_for_temporary_errors()
        if config.has_page_hook:
            is_captured = await self._run_page_hook()
        if not is_captured:
            await self._scroll_through()
            await self._runner.keep_last(await self._last_capture())
        return tuple(self._log.captures)

    async def _run_page_hook(self) -> bool:
        """Returns whether the hook has made captures. They then take the place of the page's last one."""
        hooks = self._config.loaded_hooks
        if hooks is None or not hooks.has_on_page:
            return False
        self._document.make_final()
        await self._page_hook.run(hooks)
        await self.controls.settle()
        return self._page_hook.has_captured

    async def _keep_hook_state(self, fields: dict[str, str]) -> None:
        await self.controls.settle()
        await self._scroll_through()
        await self._log.add(await self._preparer.capture(), fields, may_start_part=True)

    async def _last_capture(self) -> Capture:
        capture, config = await self._capture_with_required_fields(), self._config
        if not config.snapshot.interactive or self._widget_cache is None:
            return capture
        self._document.make_final()
        if config.snapshot.screenshot:
            # Operating the widgets leaves traces, so the screenshot is taken first.
            self._early_screenshot = await self._screenshot()
        recorder = WidgetRecorder(
            self.controls, self._capturer, self._widget_cache, config.limits, 2 * config.browser.timeout
        )
        with suppress(DocumentGone):
            capture = await recorder.capture_and_record()
        return capture

    async def _scroll_through(self) -> None:
        if self._config.scroll:
            await self._preparer.scroll_through()
            await self._remove_banners()

    async def _before_step(self, action: Action, position: str) -> None:
        if position:
            self._raise_for_temporary_errors()
        with self._deadline.paused():
            if self._config.browser.headed:
                await asyncio.sleep(self._config.browser.slow_motion)
            if self._request.before_step:
                await self._request.before_step(action, position)

    async def _after_state(self) -> None:
        if self._config.discover:
            await self._discoverer.explore_state()

    async def _wait_for_delay(self) -> None:
        with self._deadline.paused():
            await self._request.gate(self._request.url)
        # The gate has counted the page as waiting for a document, but none is requested.
        self._request.on_response()

    async def _count_responses(self) -> int:
        await self._recorder.wait_for_bodies(self._config.browser.timeout)
        return len(self._recorder.responses)

    async def _save_part(self, captures: tuple[Capture, ...], response_count: int) -> None:
        assert self._request.save_part and self._document.response
        part = self._result(self._document.response, captures, response_count)
        del self._recorder.responses[:response_count]
        self._page_hook.queued_urls.clear()
        session = self._tab.network.session
        with self._deadline.paused():
            if self._config.login:
                session.secrets.add_cookies(await self._tab.page.context.cookies())
            await self._request.save_part(session.redactor.redact_page(part))

    async def result_so_far(self) -> Fetched:
        """Returns the states that the actions have captured, followed by the present one."""
        assert self._document.response
        return self._result(self._document.response, (*self._log.captures, await self._preparer.capture()))

    async def _capture_with_required_fields(self) -> Capture:
        if self._app:
            # If a changed route lacks a field, the page is loaded in full afterwards, and that visit does the waiting.
            return await self._preparer.capture()
        capture, is_complete = await self._preparer.capture_when(lambda capture: not self._missing_fields(capture))
        if is_complete or not (self._config.browser.headed and self._config.browser.pause_on_missing):
            return capture
        show_button = f"({read_scripts('pause')})({json.dumps(self._missing_fields(capture))})"
        with suppress(DocumentGone):
            await self._tab.evaluate(show_button, extra_seconds=_MAX_USER_PAUSE_SECONDS)
        return await self._preparer.capture()

    async def _remove_banners(self) -> None:
        if self._config.snapshot.remove_banners:
            with suppress(DocumentGone):
                await self._tab.evaluate("overlays.removeConsent()")

    def _page_view(self, capture: Capture) -> PageView:
        assert self._document.response
        return PageView(self._config, self._result(self._document.response, (capture,)), capture)

    def _missing_fields(self, capture: Capture) -> list[str]:
        """Returns the required fields that are neither in this capture nor in the visit's first one."""
        if not self._config.rules:
            return []
        missing = missing_required(self._page_view(capture), self._request.detail_of)
        if missing and self._log.first:
            missing_at_first = missing_required(self._page_view(self._log.first), self._request.detail_of)
            return [name for name in missing if name in missing_at_first]
        return missing

    async def _screenshot(self) -> bytes | None:
        try:
            return await asyncio.wait_for(self._capturer.screenshot(), self._config.browser.timeout)
        except (Error, TimeoutError, DocumentGone):
            self._capturer.warnings.append("the screenshot could not be taken")
            return None

    async def _with_discoveries(self, fetched: Fetched) -> Fetched:
        self._document.make_final()
        if not self._log.captures:
            await self._log.add(fetched.captures[0], {}, may_start_part=False)
        self._log.protect_last()
        await self._discoverer.explore_page()
        await self._recorder.wait_for_bodies(self._config.browser.timeout)
        return replace(self._result(fetched.document, tuple(self._log.captures)), screenshot=fetched.screenshot)

    async def _keep_discovered_state(self) -> bool:
        # Other states would give the rows again, without the fields and details that the actions have added to them.
        if self._has_loops:
            return False
        return await self._log.add(await self._preparer.capture(), {}, may_start_part=True)

    def _warnings(self) -> tuple[str, ...]:
        warnings = [
            *self._navigation.warnings,
            *self._subrequest_interceptor.warnings,
            *self._waiter.warnings,
            *self._preparer.warnings,
            *self._runner.warnings,
            *self._discoverer.warnings,
            *self.controls.guard.warnings,
            *self._capturer.warnings,
            *self._recorder.warnings,
        ]
        if any(status["sources"]["isStillGrowing"] for status in self._waiter.statuses.values()):
            warnings.append("the page was still adding content")
        distinct = tuple(dict.fromkeys(warnings))
        if len(distinct) > _MAX_WARNINGS:
            return (*distinct[:_MAX_WARNINGS], f"and {len(distinct) - _MAX_WARNINGS} more")
        return distinct

    def _result(self, document: Response, captures: tuple[Capture, ...], response_count: int | None = None) -> Fetched:
        redirects = self._document.redirects
        distinct_responses = {
            (response.url, response.method, response.request_body, response.digest): response
            for response in self._recorder.responses[:response_count]
        }
        return Fetched(
            document=document,
            final_url=self._document.url,
            fetched_at=self._fetched_at,
            captures=self._page_hook.with_queued_urls(captures),
            responses=(*redirects, *distinct_responses.values(), *self._capturer.made_responses.values()),
            redirects=tuple(redirect.url for redirect in redirects),
            redirect_status=redirects[0].status if redirects else None,
            routes=tuple(dict.fromkeys([*self._navigation.routes, *self._capturer.routes, *self.controls.routes])),
            warnings=self._warnings(),
            latency=self._navigation_interceptor.latency,
            waits=self._waiter.log.longest(),
        )


def _same_origin_responses(request: FetchRequest) -> dict[str, Response]:
    """Only these can be requested conditionally: on another origin, the added header would fail the CORS check."""
    origin = urls.origin(request.url)
    return {url: response for url, response in request.conditional.items() if urls.origin(url) == origin}
