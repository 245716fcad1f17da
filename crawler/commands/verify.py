"""Checking an archive: that its blobs are whole, and that its snapshots show what the live pages did."""

import asyncio
import base64
import hashlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image, ImageChops
from playwright.async_api import BrowserContext, Error, Page, async_playwright

from crawler.archive.blobs import Blobs
from crawler.archive.reader import Archive
from crawler.archive.rows import Visit
from crawler.errors import ArchiveError
from crawler.fetch.browser.capture import picture_area
from crawler.fetch.browser.launch import launch
from crawler.fetch.browser.pool import context_options
from crawler.offline.templates import template

_TABS = 3
_SHOWN_IN_THE_REPORT = 50
# Of 255. Smoothing of edges differs a little between two renderings of one page.
_TOLERANCE = 24
_SETTLE = """async () => {
  for (const animation of document.getAnimations()) try { animation.finish() } catch {}
  document.documentElement.getBoundingClientRect();
  await document.fonts.ready;
  return [innerWidth, document.scrollingElement?.scrollHeight ?? 0];
}"""


@dataclass
class View:
    """One snapshot, opened offline. `agreement` is a percentage of pixels."""

    url: str
    number: int
    faults: list[str] = field(default_factory=list)
    uncaptured: list[str] = field(default_factory=list)
    agreement: float | None = None


def check_blobs(archive: Archive) -> tuple[int, list[str]]:
    faults = []
    for digest in sorted(used := archive.blobs_in_use()):
        try:
            if hashlib.sha256(archive.blobs.get(digest)).hexdigest() != digest:
                faults.append(f"the blob {Blobs(archive.root).find(digest)} is damaged: it does not match its hash")
        except ArchiveError as error:
            faults.append(str(error))
    return len(used), faults


async def view_all(archive: Archive, report: Path, advance: Callable[[], None]) -> list[View]:
    views: list[View] = []
    saved = iter(list(archive.visits_in_state("saved")))
    async with async_playwright() as playwright:
        browser = await launch(playwright)
        context = await browser.new_context(**await context_options(playwright, archive.config), offline=True)
        await asyncio.gather(*(_view_some(archive, context, saved, views, report, advance) for _ in range(_TABS)))
        await browser.close()
    compared = sorted((view for view in views if view.agreement is not None), key=lambda view: view.agreement or 0)
    if compared:
        shown = compared[:_SHOWN_IN_THE_REPORT]
        html = template("verify.html").render(name=archive.config.name, shown=shown, rest=compared[len(shown) :])
        (report / "index.html").write_text(html, encoding="utf-8")
    return views


async def _view_some(
    archive: Archive,
    context: BrowserContext,
    saved: Iterator[Visit],
    views: list[View],
    report: Path,
    advance: Callable[[], None],
) -> None:
    page, view = await context.new_page(), View("", 0)
    page.on("requestfailed", lambda request: view.faults.append(f"missing asset {request.url[:200]}"))
    for visit in saved:
        views.append(view := View(visit.url, visit.url_id))
        missing = [name for name in (visit.snapshot, visit.file) if name and not (archive.root / name).is_file()]
        view.faults += [f"missing file {name}; `crawler export site` builds it again" for name in missing]
        try:
            if not missing and visit.snapshot and not visit.file:
                await _open(page, archive.root / visit.snapshot, view)
            if not missing and visit.screenshot:
                live, offline = archive.blobs.get(visit.screenshot), await _screenshot(page)
                await asyncio.to_thread(_compare, live, offline, view, report)
                _keep_the_worst_pictures(views, report)
        except (Error, ArchiveError, OSError) as error:
            view.faults.append(str(error).partition("\n")[0])
        advance()


async def _open(page: Page, file: Path, view: View) -> None:
    await page.goto(file.resolve().as_uri(), timeout=120_000)
    for frame in page.frames:
        view.uncaptured += await frame.locator("[data-missing]").evaluate_all(
            "all => all.map(one => one.dataset.missing)"
        )
    view.uncaptured = list(dict.fromkeys(view.uncaptured))


async def _screenshot(page: Page) -> bytes:
    clip = picture_area(*await page.evaluate(_SETTLE)) | {"scale": 1}
    cdp = await page.context.new_cdp_session(page)
    shot = await cdp.send(
        "Page.captureScreenshot", {"clip": clip, "captureBeyondViewport": True, "optimizeForSpeed": True}
    )
    await cdp.detach()
    return base64.b64decode(shot["data"])


def _compare(live: bytes, offline: bytes, view: View, report: Path) -> None:
    pictures = [Image.open(io.BytesIO(data)).convert("RGB") for data in (live, offline)]
    width, height = (max(sizes) for sizes in zip(*(picture.size for picture in pictures), strict=True))
    red, green, blue = ImageChops.difference(*(picture.crop((0, 0, width, height)) for picture in pictures)).split()
    differing = ImageChops.lighter(red, ImageChops.lighter(green, blue)).point(lambda level: 255 * (level > _TOLERANCE))
    view.agreement = 100 * differing.histogram()[0] / (width * height)
    report.mkdir(parents=True, exist_ok=True)
    (report / f"{view.number}-live.png").write_bytes(live)
    (report / f"{view.number}-offline.png").write_bytes(offline)
    ImageChops.invert(differing).convert("1").save(report / f"{view.number}-difference.png")


def _keep_the_worst_pictures(views: list[View], report: Path) -> None:
    if len(views) % _SHOWN_IN_THE_REPORT == 0:
        compared = sorted((view for view in views if view.agreement is not None), key=lambda view: view.agreement or 0)
        kept = {str(view.number) for view in (*compared[:_SHOWN_IN_THE_REPORT], *views[-_TABS:])}
        for picture in report.glob("[0-9]*-*.png"):
            if picture.name.partition("-")[0] not in kept:
                picture.unlink()
