"""Capturing a tab: its frames' trees as one, and its picture."""

import base64
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import Error

from crawler.errors import FetchError, over_limit
from crawler.fetch.browser.tab import DocumentGone, Event, ScriptError, Tab
from crawler.model import Capture, Response

# Text and values are escaped, so `"` here can only be the serialiser's own.
_FRAME = re.compile(rb'(<(?:i?frame|object|embed) [^<]*?) ?_frame="(\w+)"([^<>]*>)')
_SHEETS = re.compile(r'(<[^<]*? _sheets=")([\d ]+)"')
_SHOOT = re.compile(r'(<canvas [^<]*?)_shoot="([^"]+)"')
_TALLEST_PICTURE = 10_000


@dataclass
class Capturer:
    """Gathers, over one visit, what its captures refer to."""

    tab: Tab
    sheets: dict[str, Response] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    routes: list[str] = field(default_factory=list)

    async def capture(self) -> Capture:
        limit = self.tab.config.limits.dom_bytes
        xml = await self._document(self.tab.frame_id)
        if len(xml) > limit:
            raise FetchError(over_limit("the page's DOM", "dom_bytes", limit))
        return Capture(xml)

    async def _document(self, frame: str) -> bytes:
        limits, inner = self.tab.config.limits, {}
        for child in [child for child, parent in self.tab.frames.items() if parent == frame]:
            try:
                inner[child.encode()] = await self._document(child)
                owner = await self.tab.send("DOM.getFrameOwner", frameId=child)
                mark = "function (id) { globalThis.capture?.frameIds.set(this, id) }"
                await self.tab.hand_over(owner["backendNodeId"], frame, mark, child)
            except (DocumentGone, Error, ScriptError):
                self.warnings += ["a frame could not be captured"] if child in self.tab.frames else []
        taken = await self.tab.call("capture", {"depth": limits.dom_depth, "bytes": limits.dom_bytes}, frame=frame)
        if key := taken.get("over"):
            raise FetchError(over_limit("the page's DOM", key, getattr(limits, key)))
        self.warnings += taken["warnings"]
        self.routes += taken["routes"]
        xml: str = await self._with_pictures(self._with_sheets(taken["xml"], taken["sheets"]))
        if not inner:
            return xml.encode()
        return _FRAME.sub(lambda match: match[1].rstrip() + match[3] + inner.get(match[2], b""), xml.encode())

    def _with_sheets(self, xml: str, texts: list[str]) -> str:
        """Adopted sheets are kept as responses, so each is stored once however many roots and pages share it."""
        names = []
        for body in map(str.encode, texts):
            names.append(name := f"sheet:{hashlib.sha256(body).hexdigest()[:16]}")
            self.sheets[name] = Response(name, 200, {"content-type": "text/css"}, "Stylesheet", body)
        if not names:
            return xml
        return _SHEETS.sub(lambda match: f'{match[1]}{" ".join(names[int(n)] for n in match[2].split())}"', xml)

    async def _with_pictures(self, xml: str) -> str:
        """A canvas that holds another site's image cannot be read, only photographed."""
        for match in list(_SHOOT.finditer(xml))[:20] if "_shoot=" in xml else ():
            clip = dict(zip(("x", "y", "width", "height"), map(float, match[2].split()), strict=True))
            try:
                image = base64.b64encode(await _photograph(self.tab, clip)).decode()
                xml = xml.replace(match[0], f'{match[1]}_image="data:image/png;base64,{image}"')
            except Error:
                self.warnings.append("a canvas could not be captured")
        return xml

    async def find_closed_roots(self) -> None:
        """A closed root that the parser made passes no hook, and only CDP can see it."""
        top = await self.tab.send("DOM.getDocument", depth=-1, pierce=True)
        pending: list[tuple[Event, str]] = [(top["root"], self.tab.frame_id)]
        for node, frame in pending:
            if node.get("shadowRootType") == "closed":
                with suppress(Error):
                    await self.tab.hand_over(node["backendNodeId"], frame, "function () { tracker.addRoot(this) }")
            pending += [(child, frame) for child in (*node.get("children", ()), *node.get("shadowRoots", ()))]
            pending += [(node["contentDocument"], node["frameId"])] if "contentDocument" in node else []
        await self.tab.send("DOM.disable")

    async def screenshot(self) -> bytes:
        width, height = await self.tab.evaluate("[innerWidth, document.scrollingElement?.scrollHeight ?? 0]")
        return await _photograph(self.tab, picture_area(width, height))


def picture_area(width: int, height: int) -> dict[str, float]:
    return {"x": 0, "y": 0, "width": width, "height": min(max(height, 100), _TALLEST_PICTURE)}


async def _photograph(tab: Tab, clip: dict[str, float]) -> bytes:
    shot = await tab.send(
        "Page.captureScreenshot", clip=clip | {"scale": 1}, captureBeyondViewport=True, optimizeForSpeed=True
    )
    return base64.b64decode(shot["data"])
