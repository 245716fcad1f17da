"""One warm tab, driven over its own CDP session."""

import asyncio
import inspect
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error, Page

from crawler.config import Config
from crawler.errors import FetchError
from crawler.fetch.net.network import Network

Event = dict[str, Any]
STATIC = ("Script", "Stylesheet", "Image", "Font")
WORLD = "snapshot-crawler"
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
_GONE = ("context", "navigated", "No frame", "Promise was collected", "detached", "node with given id")


class DocumentGone(Exception):
    """The document went away while it was being asked."""


class ScriptError(Exception):
    """An expression threw."""


@cache
def script(*names: str) -> str:
    return "\n".join(
        (files("crawler.fetch.browser") / "js" / f"{name}.js").read_text(encoding="utf-8") for name in names
    )


def _our_world() -> str:
    return script("tracker", "scrolling", "styles", "capture")


class Tab:
    """`listeners` belong to the page being loaded; between pages there are none."""

    def __init__(self, page: Page, cdp: CDPSession, config: Config, network: Network) -> None:
        self.page = page
        self.config = config
        self.network = network
        self.frame_id = ""
        self.frames: dict[str, str] = {}
        self.listeners: dict[str, Callable[[Event], None]] = {}
        self.on_death: Callable[[str], None] = lambda _: None
        # A loader stands for one document. Requests of those that the tab has left are nobody's.
        self.loaders: set[str] = set()
        self.old_loaders: set[str] = set()
        self.pages = 0
        self.is_blank = True
        self.is_broken = False
        self.blocked: list[str] = []
        self._cdp = cdp
        self._patterns: list[dict[str, str]] = []
        self._worlds: dict[str, int] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    @classmethod
    async def open(cls, context: BrowserContext, config: Config, network: Network) -> "Tab":
        page = await context.new_page()
        tab = cls(page, await context.new_cdp_session(page), config, network)
        for name in _EVENTS:
            listener = partial(tab._dispatch, name)
            # Playwright asks for a listener's signature at every event, which costs more than the listener.
            listener.__signature__ = inspect.signature(listener)  # type: ignore[attr-defined]
            tab._cdp.on(name, listener)
        page.on("crash", lambda _: tab._died("the page crashed its tab"))
        page.on("close", lambda _: tab._died("the tab was closed"))
        page.on("popup", lambda popup: tab.spawn(popup.close()))
        storage = f"globalThis.signedInStorage = {json.dumps(network.session.state.get('sessionStorage'))};"
        largest = 2 * max(config.limits.asset_bytes, config.limits.dom_bytes)
        tree, *_ = await asyncio.gather(
            tab.send("Page.getFrameTree"),
            tab.send("Page.enable"),
            tab.send("Network.enable", maxResourceBufferSize=min(largest, 2**30), maxTotalBufferSize=2**30),
            tab.intercept(),
            tab.send("Page.addScriptToEvaluateOnNewDocument", source=storage + _our_world(), worldName=WORLD),
            tab.send("Page.addScriptToEvaluateOnNewDocument", source=script("hooks")),
        )
        await tab._spare_the_painting()
        tab.frame_id = tree["frameTree"]["frame"]["id"]
        return tab

    async def _spare_the_painting(self) -> None:
        """Where nobody looks or clicks, the page is laid out in full but only one pixel of it is drawn."""
        config, size = self.config, self.page.viewport_size
        is_seen = config.browser.headed or config.snapshot.screenshot or config.browser.device
        if size and not (is_seen or config.actions or any(rule.actions for rule in config.rules)):
            pixel = {"x": 0, "y": 0, "width": 1, "height": 1, "scale": 1}
            screen = {
                "screenWidth": size["width"],
                "screenHeight": size["height"],
                "deviceScaleFactor": 1,
                "mobile": False,
            }
            await self.send("Emulation.setDeviceMetricsOverride", **size, **screen, viewport=pixel)

    async def intercept(self, *, everything: bool = False, statics: bool = False) -> None:
        """Documents are always held, both before they are asked for and when they are answered."""
        answers = [{"resourceType": kind} for kind in ("Document", *(STATIC if statics else ()))]
        requests = [{}] if everything or self.network.checks_every_request else answers
        patterns = [*requests, *(pattern | {"requestStage": "Response"} for pattern in answers)]
        if patterns != self._patterns:
            await self.send("Fetch.enable", patterns=patterns)
            self._patterns = patterns

    async def block(self, patterns: list[str]) -> None:
        if patterns != self.blocked:
            await self.send("Network.setBlockedURLs", urls=patterns)
            self.blocked = patterns

    def _dispatch(self, name: str, event: Event) -> None:
        if name == "Page.frameAttached":
            self.frames[event["frameId"]] = event["parentFrameId"]
        elif name == "Page.frameDetached":
            self.frames.pop(event["frameId"], None)
        elif name == "Page.frameNavigated":
            self._worlds.pop(event["frame"]["id"], None)
            if event["frame"]["id"] == self.frame_id:
                self.frames.clear()
                self._worlds.clear()
        if listener := self.listeners.get(name):
            listener(event)
        elif name == "Fetch.requestPaused":
            self.spawn(self.send("Fetch.failRequest", requestId=event["requestId"], errorReason="Aborted"))

    def _died(self, how: str) -> None:
        self.is_broken = True
        self.on_death(how)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        """Run beside the visit. The request or tab that the work is about may be gone by then."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and not isinstance(task.exception(), Error | None):
            self._died(f"internal error: {task.exception()!r}")

    async def send(self, method: str, /, **parameters: Any) -> Event:
        return await self._cdp.send(method, parameters)

    async def world(self, frame: str) -> int:
        if frame not in self._worlds:
            made = await self.send("Page.createIsolatedWorld", frameId=frame, worldName=WORLD)
            self._worlds[frame] = made["executionContextId"]
        return self._worlds[frame]

    async def call(self, function: str, *arguments: Any, frame: str | None = None, waits: float = 0) -> Any:
        """Call one of our functions in a frame. `waits` is how long it may wait by design."""
        return await self.evaluate(f"{function}(...{json.dumps(arguments)})", frame=frame, waits=waits)

    async def evaluate(self, expression: str, *, frame: str | None = None, waits: float = 0) -> Any:
        frame, timeout = frame or self.frame_id, self.config.browser.timeout
        try:
            async with asyncio.timeout(max(timeout, 5) + waits):
                try:
                    return await self._evaluate(expression, frame)
                except ScriptError as error:
                    # A frame's first, empty document gets no scripts of ours.
                    if "is not defined" not in str(error):
                        raise
                    return await self._evaluate(f"{_our_world()};{expression}", frame)
        except TimeoutError:
            self.is_broken = True
            raise FetchError(f"the page's script kept its tab busy for {timeout:g} s", retryable=True) from None
        except Error as error:
            self._worlds.pop(frame, None)
            if (
                not self.is_broken
                and "closed" not in error.message.replace("navigated or closed", "")
                and any(word in error.message for word in _GONE)
            ):
                raise DocumentGone from None
            raise

    async def _evaluate(self, expression: str, frame: str) -> Any:
        context = await self.world(frame)
        reply = await self.send(
            "Runtime.evaluate", expression=expression, contextId=context, awaitPromise=True, returnByValue=True
        )
        if problem := reply.get("exceptionDetails"):
            raise ScriptError(problem.get("exception", {}).get("description", problem["text"]).partition("\n")[0])
        return reply["result"].get("value")

    async def hand_over(self, node: int, frame: str, function: str, *arguments: Any) -> None:
        """Call `function` in a frame's world, with a node that only CDP can name as `this`."""
        found = await self.send("DOM.resolveNode", backendNodeId=node, executionContextId=await self.world(frame))
        await self.send(
            "Runtime.callFunctionOn",
            objectId=found["object"]["objectId"],
            functionDeclaration=function,
            arguments=[{"value": value} for value in arguments],
        )

    async def clear(self) -> None:
        """Leave the page, so that nothing of it runs on, and the next URL gets a new document."""
        if not self.is_blank:
            try:
                await self.page.goto("about:blank", timeout=3000, wait_until="commit")
                self.is_blank = True
            except Error:
                self.is_broken = True

    def stop_listening(self) -> None:
        self.listeners, self.on_death = {}, lambda _: None

    async def close(self) -> None:
        self.stop_listening()
        for task in self._tasks:
            task.cancel()
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self.page.close(), 5)
