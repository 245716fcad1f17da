"""Captures a tab's DOM, with all of its frames, as one XML tree, and takes screenshots."""

import base64
import hashlib
import math
import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from lxml import etree
from playwright.async_api import Error

from crawler.config.schema import Limits
from crawler.errors import FetchError, over_limit
from crawler.fetch.browser.tab import DocumentGone, Event, ScriptError, Tab, read_scripts
from crawler.model import Capture, Response

# These find the placeholder attributes that capture.js writes. The page's own text cannot match them, because
# capture.js escapes `<` in text and `"` in attribute values.
_FRAME_PLACEHOLDER = re.compile(rb'(<(?:i?frame|object|embed) [^<]*?) ?_frame="(\w+)"([^<>]*>)')
_SHEETS_PLACEHOLDER = re.compile(r'(<[^<]*? _sheets=")([\d ]+)"')
_CANVAS_PLACEHOLDER = re.compile(r'(<(?:canvas|video) [^<]*?)_shoot="([^"]+)"')
_MAX_CANVAS_SCREENSHOTS = 20
_MAX_SCREENSHOT_HEIGHT = 10_000


@dataclass
class Capturer:
    """Makes a visit's captures, and collects the style sheets, warnings and routes that come with them."""

    tab: Tab
    # What is stored like a response, but was made by the capture: adopted style sheets and recorded widgets.
    made_responses: dict[str, Response] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    routes: list[str] = field(default_factory=list)

    async def capture(self, limits: Limits) -> Capture:
        xml = await self._capture_frame(self.tab.frame_id, limits)
        if len(xml) > limits.dom_bytes:
            raise FetchError(over_limit("the page's DOM", "dom_bytes", limits.dom_bytes))
        capture = Capture(xml)
        if self.tab.child_frames and _depth_of(capture) > limits.dom_depth:
            raise FetchError(over_limit("the page's DOM, with its frames,", "dom_depth", limits.dom_depth))
        return capture

    async def _capture_frame(self, frame_id: str, limits: Limits) -> bytes:
        """Returns the frame's XML, with each child frame's XML inside the element that holds that frame."""
        child_xml = await self._capture_child_frames(frame_id, limits)
        xml = await self._run_capture("capture", frame_id, limits, child_xml)
        assert xml is not None
        return xml

    async def capture_part(self, function: str, limits: Limits) -> bytes | None:
        """Call a function in the page that passes some of its elements to capture.js, or else returns null."""
        child_xml = await self._capture_child_frames(self.tab.frame_id, limits)
        return await self._run_capture(function, self.tab.frame_id, limits, child_xml)

    async def _run_capture(
        self, function: str, frame_id: str, limits: Limits, child_xml: dict[bytes, bytes]
    ) -> bytes | None:
        options = {"maxDepth": limits.dom_depth, "maxBytes": limits.dom_bytes}
        result = await self.tab.call(function, options, frame_id=frame_id)
        if result is None:
            return None
        if limit_name := result.get("exceededLimit"):
            raise FetchError(over_limit("the page's DOM", limit_name, getattr(limits, limit_name)))
        self.warnings += result["warnings"]
        self.routes += result["routes"]
        xml = self._with_sheet_names(result["xml"], result["sheets"])
        xml = await self._with_canvas_screenshots(xml)
        if not child_xml:
            return xml.encode()

        def insert_child(match: re.Match[bytes]) -> bytes:
            tag_start, child_id, tag_end = match.groups()
            return tag_start.rstrip() + tag_end + child_xml.get(child_id, b"")

        return _FRAME_PLACEHOLDER.sub(insert_child, xml.encode())

    async def _capture_child_frames(self, frame_id: str, limits: Limits) -> dict[bytes, bytes]:
        """Returns each child frame's XML by its id, and tells capture.js which element holds which frame."""
        child_xml = {}
        child_ids = [child_id for child_id, parent_id in self.tab.child_frames.items() if parent_id == frame_id]
        for child_id in child_ids:
            try:
                child_xml[child_id.encode()] = await self._capture_frame(child_id, limits)
                owner = await self.tab.send("DOM.getFrameOwner", frameId=child_id)
                set_frame_id = "function (id) { globalThis.capture?.frameIds.set(this, id) }"
                await self.tab.call_on_node(owner["backendNodeId"], frame_id, set_frame_id, child_id)
            except (DocumentGone, Error, ScriptError):
                # A frame that the page has removed in the meantime is not missing from the capture.
                if child_id in self.tab.child_frames:
                    self.warnings.append("a frame could not be captured")
        return child_xml

    def _with_sheet_names(self, xml: str, sheets: list[str]) -> str:
        """Replaces the numbers of adopted style sheets with names that are made from their content.

        Each sheet is kept as a response, so it is stored once however many shadow roots and pages share it.
        """
        if not sheets:
            return xml
        names = []
        for sheet in sheets:
            body = sheet.encode()
            name = f"sheet:{hashlib.sha256(body).hexdigest()[:16]}"
            names.append(name)
            self.made_responses[name] = Response(name, 200, {"content-type": "text/css"}, "Stylesheet", body)

        def insert_names(match: re.Match[str]) -> str:
            return match[1] + " ".join(names[int(number)] for number in match[2].split()) + '"'

        return _SHEETS_PLACEHOLDER.sub(insert_names, xml)

    async def _with_canvas_screenshots(self, xml: str) -> str:
        """A script may not read a canvas or a video that shows another site's image, so a screenshot is used."""
        if "_shoot=" not in xml:
            return xml
        for match in list(_CANVAS_PLACEHOLDER.finditer(xml))[:_MAX_CANVAS_SCREENSHOTS]:
            area = dict(zip(("x", "y", "width", "height"), map(float, match[2].split()), strict=True))
            try:
                image = base64.b64encode(await _screenshot_of(self.tab, area)).decode()
                xml = xml.replace(match[0], f'{match[1]}_image="data:image/png;base64,{image}"')
            except Error:
                self.warnings.append("a canvas or a video could not be captured")
        return xml

    async def find_closed_shadow_roots(self) -> None:
        """Tell tracker.js about closed shadow roots that are declared in HTML. No hook sees them, but CDP does."""
        document = await self.tab.send("DOM.getDocument", depth=-1, pierce=True)
        queue: deque[tuple[Event, str]] = deque([(document["root"], self.tab.frame_id)])
        while queue:
            node, frame_id = queue.popleft()
            if node.get("shadowRootType") == "closed":
                with suppress(Error):
                    await self.tab.call_on_node(
                        node["backendNodeId"], frame_id, "function () { tracker.addRoot(this) }"
                    )
            for child in (*node.get("children", ()), *node.get("shadowRoots", ())):
                queue.append((child, frame_id))
            if "contentDocument" in node:
                queue.append((node["contentDocument"], node["frameId"]))
        await self.tab.send("DOM.disable")

    async def screenshot(self) -> bytes:
        """Shows the page as its offline copy will: without consent boxes, and with carousels on their first slide."""
        await self.tab.evaluate("capture.beginScreenshot()")
        try:
            width, height = await self.tab.evaluate(f"{read_scripts('screenshot')}; screenshots.prepare()")
            return await _screenshot_of(self.tab, screenshot_area(width, height))
        finally:
            await self.tab.evaluate("globalThis.screenshots?.restore?.(); capture.endScreenshot()")


def _depth_of(capture: Capture) -> float:
    """capture.js limits the depth of each document, but the depths of nested frames add up."""
    try:
        root = capture.root
    except etree.XMLSyntaxError as error:
        if "depth" not in str(error):
            raise
        return math.inf
    depth = deepest = -1
    for event, _ in etree.iterwalk(root, events=("start", "end")):
        depth += 1 if event == "start" else -1
        deepest = max(deepest, depth)
    return deepest


def screenshot_area(width: int, height: int) -> dict[str, float]:
    """Returns the area that a screenshot covers on a page of this size."""
    return {"x": 0, "y": 0, "width": width, "height": min(max(height, 100), _MAX_SCREENSHOT_HEIGHT)}


async def _screenshot_of(tab: Tab, area: dict[str, float]) -> bytes:
    reply = await tab.send(
        "Page.captureScreenshot", clip=area | {"scale": 1}, captureBeyondViewport=True, optimizeForSpeed=True
    )
    return base64.b64decode(reply["data"])
