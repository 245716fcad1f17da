"""Passes each CDP event of a tab to the part of the visit that handles it."""

from dataclasses import dataclass

from crawler.fetch.auth.session import Session
from crawler.fetch.browser.click_pacer import ClickPacer
from crawler.fetch.browser.interception import InterceptedRequest, SubrequestInterceptor
from crawler.fetch.browser.navigation import NavigationTracker
from crawler.fetch.browser.navigation_interceptor import NavigationInterceptor
from crawler.fetch.browser.response_recorder import ResponseRecorder
from crawler.fetch.browser.tab import Event, Tab
from crawler.fetch.browser.traffic import API_TYPES, Traffic
from crawler.fetch.browser.write_guard import WriteGuard


@dataclass(frozen=True)
class PageEventRouter:
    """Events about the main document go to the navigation classes, and those about other requests to the rest."""

    tab: Tab
    session: Session
    navigation: NavigationTracker
    navigation_interceptor: NavigationInterceptor
    subrequest_interceptor: SubrequestInterceptor
    traffic: Traffic
    recorder: ResponseRecorder
    write_guard: WriteGuard
    pacer: ClickPacer

    def listen(self) -> None:
        self.tab.listeners = {
            "Fetch.requestPaused": self.on_intercepted,
            "Network.requestWillBeSent": self._on_request,
            "Network.requestServedFromCache": self.traffic.on_cached,
            "Network.responseReceived": self.traffic.on_response,
            "Network.dataReceived": self._on_data,
            "Network.loadingFinished": self._on_finished,
            "Network.loadingFailed": self._on_failed,
            "Page.frameNavigated": self._on_navigated,
            "Page.frameRequestedNavigation": self.navigation.on_scheduled,
            "Page.frameScheduledNavigation": self.navigation.on_scheduled,
            "Page.frameDetached": lambda event: self.traffic.forget(frame_id=event["frameId"]),
            "Page.domContentEventFired": self.navigation.on_parsed,
        }

    def on_intercepted(self, event: Event) -> None:
        intercepted = InterceptedRequest(self.tab, self.session, event)
        if not intercepted.has_response and not self.write_guard.allows(
            intercepted.method, intercepted.url, event["request"].get("postData"), event["resourceType"]
        ):
            if intercepted.is_main_document:
                self.navigation.pending.cancel()
            self.tab.spawn(intercepted.abort())
        elif not intercepted.is_main_document:
            self.tab.spawn(self.subrequest_interceptor.handle(intercepted))
        elif intercepted.has_response:
            self.tab.spawn(self.navigation_interceptor.handle_response(intercepted))
        else:
            # This is set before the task starts, so that the page cannot be found ready in between.
            self.navigation.pending.start_request()
            self.tab.spawn(self.navigation_interceptor.handle_request(intercepted))

    def _is_about_main_document(self, event: Event) -> bool:
        return bool(event["requestId"] == self.navigation.pending.request_id)

    def _on_request(self, event: Event) -> None:
        if event.get("type") == "Document" and event.get("frameId") == self.tab.frame_id:
            return
        # A redirect keeps its request id, so this is the request that was redirected, if there is one.
        previous = self.traffic.pending.get(event["requestId"])
        if request := self.traffic.on_request(event):
            self.recorder.on_request(request)
            if request.resource_type in API_TYPES:
                self.write_guard.learn(request.method, request.url, request.body)
            if request.resource_type in (*API_TYPES, "Document") and not self.traffic.is_heartbeat(request):
                self.pacer.count_request()
            if previous and "redirectResponse" in event:
                self.recorder.on_redirect(previous, event["redirectResponse"])

    def _on_data(self, event: Event) -> None:
        if self._is_about_main_document(event):
            self.navigation.on_data(event)
        else:
            self.traffic.on_data(event)

    def _on_finished(self, event: Event) -> None:
        if self._is_about_main_document(event):
            self.navigation.on_finished(event)
        elif request := self.traffic.on_finished(event):
            self.recorder.on_finished(request)

    def _on_failed(self, event: Event) -> None:
        if self._is_about_main_document(event):
            self.navigation.on_failed(event)
        elif request := self.traffic.on_failed(event):
            self.recorder.on_failed(request, event)

    def _on_navigated(self, event: Event) -> None:
        frame = event["frame"]
        if frame["id"] != self.tab.frame_id:
            self.traffic.forget(frame_id=frame["id"], except_loader_id=frame["loaderId"])
        elif self.navigation.on_committed(frame):
            self.traffic.forget(except_loader_id=frame["loaderId"])
            self.traffic.count_activity()
            if not self.navigation.document.is_final:
                self.recorder.clear_warnings()
