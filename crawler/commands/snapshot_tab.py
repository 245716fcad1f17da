"""Opens snapshots from disk for `crawler verify`."""

import base64
from dataclasses import dataclass
from pathlib import Path

from playwright.async_api import BrowserContext, Page, Request

from crawler.fetch.browser.capture import screenshot_area
from crawler.fetch.browser.tab import read_scripts
from crawler.offline.assets import EMPTY_URL

_LOAD_TIMEOUT_MS = 120_000
_FINISH_RENDERING = """async () => {
  for (const animation of document.getAnimations()) try { animation.finish() } catch {}
  document.documentElement.getBoundingClientRect();
  await document.fonts.ready;
}"""


@dataclass(frozen=True)
class Findings:
    """`faults` are files of the offline copy that do not load. `uncaptured` are those that the crawl did not save."""

    faults: list[str]
    uncaptured: list[str]


class SnapshotTab:
    """A tab with no network."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._failed_urls: list[str] = []
        page.on("requestfailed", self._on_request_failed)

    @classmethod
    async def new(cls, context: BrowserContext) -> "SnapshotTab":
        return cls(await context.new_page())

    def _on_request_failed(self, request: Request) -> None:
        # The browser itself cancels the request for a video once it has read enough, or when the page is left.
        if request.failure != "net::ERR_ABORTED":
            self._failed_urls.append(request.url[:200])

    async def open(self, file: Path) -> Findings:
        self._failed_urls = []
        await self._page.goto(file.resolve().as_uri(), timeout=_LOAD_TIMEOUT_MS)
        await self._page.evaluate(_FINISH_RENDERING)
        uncaptured, unplayable = [], []
        for frame in self._page.frames:
            missing = await frame.evaluate(read_scripts("missing_assets"), EMPTY_URL)
            uncaptured += missing["uncaptured"]
            unplayable += missing["unplayable"]
        faults = [f"missing asset {url}" for url in self._failed_urls]
        faults += [f"cannot play {url}" for url in unplayable if url not in self._failed_urls]
        return Findings(list(dict.fromkeys(faults)), list(dict.fromkeys(uncaptured)))

    async def screenshot(self) -> bytes:
        size = await self._page.evaluate(f"{read_scripts('screenshot')}; screenshots.prepare()")
        cdp = await self._page.context.new_cdp_session(self._page)
        reply = await cdp.send(
            "Page.captureScreenshot",
            {"clip": screenshot_area(*size) | {"scale": 1}, "captureBeyondViewport": True, "optimizeForSpeed": True},
        )
        await cdp.detach()
        return base64.b64decode(reply["data"])
