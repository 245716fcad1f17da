"""Makes a tab show a visit's URL: by a navigation, or by a change of route in the application that it has loaded."""

from crawler.errors import FetchError, RetryWithoutPenalty
from crawler.fetch import FetchRequest, statuses
from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.navigation import NavigationTracker
from crawler.fetch.browser.page_events import PageEventRouter
from crawler.fetch.browser.readiness import ReadinessWaiter
from crawler.fetch.browser.routes import RouteChangeUnavailable, SinglePageApp
from crawler.fetch.browser.tab import DocumentGone, Event, Tab
from crawler.fetch.browser.traffic import Traffic


class PageLoader:
    def __init__(
        self,
        tab: Tab,
        request: FetchRequest,
        navigation: NavigationTracker,
        traffic: Traffic,
        events: PageEventRouter,
        waiter: ReadinessWaiter,
        deadline: Deadline,
    ) -> None:
        self._tab = tab
        self._request = request
        self._navigation = navigation
        self._document = navigation.document
        self._traffic = traffic
        self._events = events
        self._waiter = waiter
        self._deadline = deadline

    async def navigate(self, blocked_urls: list[str], started_navigation: Event | None) -> None:
        """Navigate, and return once the tab has a new document or a file has been downloaded."""
        tab = self._tab
        if "#" in self._request.url and not started_navigation:
            # If only the fragment differed from the tab's URL, the browser would keep the old document.
            await tab.clear()
        tab.ignore_earlier_requests()
        if self._request.bypasses_cache:
            await tab.send("Network.setCacheDisabled", cacheDisabled=True)
        await tab.block(blocked_urls)
        await tab.intercept(static_assets=bool(self._request.conditional))
        self._events.listen()
        navigate_task = None
        if started_navigation:
            self._events.on_intercepted(started_navigation)
        else:
            navigate_task = tab.spawn(tab.send("Page.navigate", url=self._request.url))
            navigate_task.add_done_callback(lambda _: self._traffic.changed.set())
        while self._document.response is None and self._document.file is None:
            await self._waiter.wait_for_network_event(0.25)
            if navigate_task and navigate_task.done():
                self._raise_if_navigate_failed(navigate_task.result())
            self._raise_if_load_timed_out()

    def _raise_if_navigate_failed(self, reply: Event) -> None:
        error = reply.get("errorText")
        # The navigation to a file is always aborted, once the file has been read.
        if not error or self._document.file:
            return
        if "ABORTED" in error:
            # The page that the tab showed before has interrupted this navigation with one of its own.
            raise RetryWithoutPenalty("the tab's previous page interrupted the navigation")
        raise statuses.network_error(error)

    def _raise_if_load_timed_out(self) -> None:
        if not self._deadline.has_expired:
            return
        self._tab.is_broken = True
        if self._tab.page_count and not self._navigation.pending.is_waiting_for_server:
            raise RetryWithoutPenalty("the tab's previous page kept it busy")
        raise FetchError(f"no answer within browser.timeout ({self._deadline.timeout:g} s)", retryable=True)

    async def change_route(self, app: SinglePageApp) -> None:
        await self._request.gate(self._request.url)
        self._deadline.restart()
        self._events.listen()
        self._navigation.reuse_document(app.document)
        try:
            await app.change_route(self._tab, self._request.url, self._waiter.wait_until_ready)
        except DocumentGone:
            raise RouteChangeUnavailable from None
