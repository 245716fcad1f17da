"""A browser tab that is reused for many pages, and is controlled through its own CDP session."""

import asyncio
import base64
import inspect
import json
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error, Page

from crawler.errors import FetchError
from crawler.fetch.browser.readiness_limits import ReadinessLimits
from crawler.fetch.net.network import Network

# The parameters of a CDP event, or the reply to a CDP command.
Event = dict[str, Any]
# CDP's resource types for static assets.
STATIC_TYPES = ("Script", "Stylesheet", "Image", "Font")
# The crawler's scripts run in an isolated world, which shares the page's DOM but none of its JavaScript objects.
WORLD_NAME = "snapshot-crawler"
_WORLD_SCRIPTS = (
    "call_sites",
    "tracker",
    "source_report",
    "fast_forward",
    "seen",
    "scrolling",
    "styles",
    "overlays",
    "carousels",
    "media",
    "capture",
)
_PAGE_SCRIPTS = ("timer_hooks", "hooks", "control_hooks")
_EVENTS = (
    "Fetch.requestPaused",
    "Network.requestWillBeSent",
    "Network.requestServedFromCache",
    "Network.responseReceived",
    "Network.dataReceived",
    "Network.loadingFinished",
    "Network.loadingFailed",
    "Page.frameNavigated",
    "Page.frameRequestedNavigation",
    "Page.frameScheduledNavigation",
    "Page.frameDetached",
    "Page.frameAttached",
    "Page.domContentEventFired",
)
# A CDP error that contains one of these means that the document was replaced or removed.
_DOCUMENT_GONE_ERRORS = ("context", "navigated", "No frame", "Promise was collected", "detached", "node with given id")


class DocumentGone(Exception):
    """The document was replaced or removed during a call to it."""


class ScriptError(Exception):
    """JavaScript that the crawler ran in the page threw an exception."""


@cache
def read_scripts(*names: str) -> str:
    """Returns the named files of the js/ folder, joined together."""
    return "\n".join(
        (files("crawler.fetch.browser") / "js" / f"{name}.js").read_text(encoding="utf-8") for name in names
    )


@dataclass(frozen=True)
class TabSettings:
    script_timeout: float
    """How many seconds a call into the page may take."""
    max_body_bytes: int
    """The size of the largest response body that will be read from the browser."""
    needs_painting: bool
    """Whether the page is looked at, clicked or saved as a screenshot."""
    readiness_limits: ReadinessLimits


class Tab:
    def __init__(self, page: Page, cdp: CDPSession, network: Network, settings: TabSettings) -> None:
        self.page = page
        self.network = network
        self.readiness_limits = settings.readiness_limits
        self.script_timeout = settings.script_timeout
        # The id of the main frame, and for each other frame the id of its parent.
        self.frame_id = ""
        self.child_frames: dict[str, str] = {}
        # The current visit sets these two. Between visits, nothing listens.
        self.listeners: dict[str, Callable[[Event], None]] = {}
        self.on_crash: Callable[[str], None] = lambda _: None
        # CDP gives each document a loader id. Requests with an old one come from a page that the tab has left.
        self.loader_ids: set[str] = set()
        self.old_loader_ids: set[str] = set()
        self.page_count = 0
        self.is_blank = True
        # The pool closes a broken tab instead of reusing it.
        self.is_broken = False
        self.blocked_patterns: list[str] = []
        self._cdp = cdp
        self._intercept_patterns: list[dict[str, str]] = []
        self._world_ids: dict[str, int] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    @classmethod
    async def open(cls, context: BrowserContext, network: Network, settings: TabSettings) -> "Tab":
        page = await context.new_page()
        tab = cls(page, await context.new_cdp_session(page), network, settings)
        for name in _EVENTS:
            listener = partial(tab._dispatch, name)
            # Playwright inspects a listener's signature at every event. Unless it is stored, that takes longer
            # than the listener itself.
            listener.__signature__ = inspect.signature(listener)  # type: ignore[attr-defined]
            tab._cdp.on(name, listener)
        page.on("crash", lambda _: tab._report_crash("the page crashed its tab"))
        page.on("close", lambda _: tab._report_crash("the tab was closed"))
        page.on("popup", lambda popup: tab.spawn(popup.close()))
        storage = f"globalThis.signedInStorage = {json.dumps(network.session.state.get('sessionStorage'))};"
        buffer_bytes = min(2 * settings.max_body_bytes, 2**30)
        frame_tree, *_ = await asyncio.gather(
            tab.send("Page.getFrameTree"),
            tab.send("Page.enable"),
            tab.send("Network.enable", maxResourceBufferSize=buffer_bytes, maxTotalBufferSize=2**30),
            tab.intercept(),
            tab.send(
                "Page.addScriptToEvaluateOnNewDocument", source=storage + tab._world_scripts(), worldName=WORLD_NAME
            ),
            tab.send("Page.addScriptToEvaluateOnNewDocument", source=read_scripts(*_PAGE_SCRIPTS)),
        )
        if not settings.needs_painting:
            await tab._paint_one_pixel()
        tab.frame_id = frame_tree["frameTree"]["frame"]["id"]
        return tab

    def _world_scripts(self) -> str:
        return self.readiness_limits.as_script() + read_scripts(*_WORLD_SCRIPTS)

    @asynccontextmanager
    async def at_width(self, width: int) -> AsyncIterator[None]:
        """Lay the page out for a narrower screen in this block. A window that the user sees keeps its size."""
        size = self.page.viewport_size
        if size is None:
            yield
            return
        await self.page.set_viewport_size({"width": width, "height": size["height"]})
        try:
            yield
        finally:
            if not self.is_broken:
                await self.page.set_viewport_size(size)

    async def _paint_one_pixel(self) -> None:
        """Save CPU time: the page is still laid out at its full size, but only one pixel of it is drawn."""
        size = self.page.viewport_size
        if size is None:
            return
        await self.send(
            "Emulation.setDeviceMetricsOverride",
            **size,
            screenWidth=size["width"],
            screenHeight=size["height"],
            deviceScaleFactor=1,
            mobile=False,
            viewport={"x": 0, "y": 0, "width": 1, "height": 1, "scale": 1},
        )

    async def intercept(self, *, all_requests: bool = False, static_assets: bool = False) -> None:
        """Choose which requests the browser pauses.

        Documents are always paused twice: before the request is sent, and when the response arrives. `static_assets`
        does the same for those. `all_requests` pauses every request before it is sent.
        """
        resource_types = ["Document"]
        if static_assets:
            resource_types += STATIC_TYPES
        by_type = [{"resourceType": resource_type} for resource_type in resource_types]
        # An empty pattern matches every request.
        request_patterns = [{}] if all_requests or self.network.checks_every_request else by_type
        response_patterns = [pattern | {"requestStage": "Response"} for pattern in by_type]
        patterns = [*request_patterns, *response_patterns]
        if patterns != self._intercept_patterns:
            await self.send("Fetch.enable", patterns=patterns)
            self._intercept_patterns = patterns

    async def block(self, patterns: list[str]) -> None:
        if patterns != self.blocked_patterns:
            await self.send("Network.setBlockedURLs", urls=patterns)
            self.blocked_patterns = patterns

    def ignore_earlier_requests(self) -> None:
        """Mark all documents so far as old, so that their requests are not counted for the next page."""
        self.old_loader_ids |= self.loader_ids

    def _dispatch(self, name: str, event: Event) -> None:
        if name == "Page.frameAttached":
            self.child_frames[event["frameId"]] = event["parentFrameId"]
        elif name == "Page.frameDetached":
            self.child_frames.pop(event["frameId"], None)
        elif name == "Page.frameNavigated":
            self._world_ids.pop(event["frame"]["id"], None)
            if event["frame"]["id"] == self.frame_id:
                self.child_frames.clear()
                self._world_ids.clear()
        if listener := self.listeners.get(name):
            listener(event)
        elif name == "Fetch.requestPaused":
            # No visit is running, so the request comes from a page that was left in the tab.
            self.spawn(self.send("Fetch.failRequest", requestId=event["requestId"], errorReason="Aborted"))

    def _report_crash(self, reason: str) -> None:
        self.is_broken = True
        self.on_crash(reason)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        """Run `work` in the background. Playwright's errors are ignored, because its request or tab may be gone."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)
        return task

    def _on_task_done(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and not isinstance(task.exception(), Error | None):
            self._report_crash(f"internal error: {task.exception()!r}")

    async def send(self, method: str, /, **parameters: Any) -> Event:
        return await self._cdp.send(method, parameters)

    async def response_body(self, request_id: str, headers: dict[str, str]) -> tuple[bytes, bool]:
        """Returns a finished request's body, and whether it may differ from the bytes that the server sent.

        It may differ because the browser gives text only after decoding it, and it is encoded again here as UTF-8.
        """
        reply = await self.send("Network.getResponseBody", requestId=request_id)
        if reply["base64Encoded"]:
            return base64.b64decode(reply["body"]), False
        content_type = headers.get("content-type", "").lower()
        is_utf8 = "utf-8" in content_type or ("json" in content_type and "charset" not in content_type)
        return reply["body"].encode(errors="replace"), not (reply["body"].isascii() or is_utf8)

    async def _world_id(self, frame_id: str) -> int:
        if frame_id not in self._world_ids:
            world = await self.send("Page.createIsolatedWorld", frameId=frame_id, worldName=WORLD_NAME)
            self._world_ids[frame_id] = world["executionContextId"]
        return self._world_ids[frame_id]

    async def call(self, function: str, *arguments: Any, frame_id: str | None = None, extra_seconds: float = 0) -> Any:
        """Call one of the functions in js/ with JSON arguments. The other parameters are those of `evaluate`."""
        expression = f"{function}(...{json.dumps(arguments)})"
        return await self.evaluate(expression, frame_id=frame_id, extra_seconds=extra_seconds)

    async def evaluate(self, expression: str, *, frame_id: str | None = None, extra_seconds: float = 0) -> Any:
        """Evaluate JavaScript in the isolated world of a frame, by default the main frame.

        `extra_seconds` is added to the timeout, for code that is meant to wait.
        """
        frame_id = frame_id or self.frame_id
        timeout = max(self.script_timeout, self.readiness_limits.min_script_timeout)
        try:
            async with asyncio.timeout(timeout + extra_seconds):
                try:
                    return await self._evaluate(expression, frame_id)
                except ScriptError as error:
                    if "is not defined" not in str(error):
                        raise
                    # The browser does not add the crawler's scripts to a frame's initial, empty document.
                    return await self._evaluate(f"{self._world_scripts()};{expression}", frame_id)
        except TimeoutError:
            self.is_broken = True
            message = f"the page's script kept its tab busy for {timeout:g} s"
            raise FetchError(message, retryable=True) from None
        except Error as error:
            self._world_ids.pop(frame_id, None)
            is_tab_closed = "closed" in error.message.replace("navigated or closed", "")
            if (
                not self.is_broken
                and not is_tab_closed
                and any(text in error.message for text in _DOCUMENT_GONE_ERRORS)
            ):
                raise DocumentGone from None
            raise

    async def _evaluate(self, expression: str, frame_id: str) -> Any:
        context = await self._world_id(frame_id)
        reply = await self.send(
            "Runtime.evaluate", expression=expression, contextId=context, awaitPromise=True, returnByValue=True
        )
        if exception := reply.get("exceptionDetails"):
            raise ScriptError(exception.get("exception", {}).get("description", exception["text"]).partition("\n")[0])
        return reply["result"].get("value")

    async def call_on_node(self, backend_node_id: int, frame_id: str, function: str, *arguments: Any) -> None:
        """Call `function` in a frame's isolated world, with `this` set to a node that was found through CDP."""
        world_id = await self._world_id(frame_id)
        node = await self.send("DOM.resolveNode", backendNodeId=backend_node_id, executionContextId=world_id)
        await self.send(
            "Runtime.callFunctionOn",
            objectId=node["object"]["objectId"],
            functionDeclaration=function,
            arguments=[{"value": value} for value in arguments],
        )

    async def clear(self) -> None:
        """Go to a blank page, so that the old page's scripts stop and the next URL gets a new document."""
        if not self.is_blank:
            try:
                await self.page.goto("about:blank", timeout=3000, wait_until="commit")
                self.is_blank = True
            except Error:
                self.is_broken = True

    def end_visit(self) -> None:
        self._stop_listening()
        self.page_count += 1

    def _stop_listening(self) -> None:
        self.listeners = {}
        self.on_crash = lambda _: None

    async def close(self) -> None:
        self._stop_listening()
        for task in self._tasks:
            task.cancel()
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self.page.close(), 5)
