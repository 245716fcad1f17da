"""Checking an archive: that its blobs are intact, and that its snapshots look like the live pages."""

import asyncio
import base64
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image, ImageChops
from playwright.async_api import BrowserContext, Error, Page, async_playwright

from crawler.archive.reader import ArchiveReader
from crawler.archive.rows import Visit
from crawler.errors import ArchiveError, ConfigError, DamagedBlob
from crawler.fetch.browser.capture import screenshot_area
from crawler.fetch.browser.launch import launch
from crawler.fetch.browser.pool import context_options
from crawler.offline.templates import has_title_ending, template

_TABS = 3
_MAX_PAGES_IN_REPORT = 50
_MAX_NAMED_PAGES = 20
_PICTURE_KINDS = ("live", "offline", "difference")
# Two pixels agree if no colour channel differs by more than this, out of 255. Anti-aliasing varies between renderings.
_TOLERANCE = 24
_FINISH_RENDERING = """async () => {
  for (const animation of document.getAnimations()) try { animation.finish() } catch {}
  document.documentElement.getBoundingClientRect();
  await document.fonts.ready;
  return [innerWidth, document.scrollingElement?.scrollHeight ?? 0];
}"""


@dataclass
class SnapshotCheck:
    """The result of opening one snapshot offline.

    `number` is the page's `url_id`, which names its pictures in the report. `uncaptured` lists the assets that the
    crawl could not save. `agreement` is the percentage of pixels that match the screenshot, if there is one.
    """

    url: str
    number: int
    faults: list[str] = field(default_factory=list)
    uncaptured: list[str] = field(default_factory=list)
    agreement: float | None = None
    has_pictures: bool = False


def check_report_folder(report: Path) -> None:
    """Refuse a folder in which the report would overwrite a file that an earlier report did not write."""
    if has_title_ending(report / "index.html", ": live and offline"):
        return
    for pattern in ("index.html", *(f"[0-9]*-{kind}.png" for kind in _PICTURE_KINDS)):
        if found := next(report.glob(pattern), None):
            raise ConfigError(f"the report would overwrite {found}; name another folder with -o")


def check_blobs(archive: ArchiveReader) -> tuple[int, list[str]]:
    """Return the number of blobs in use, and a message for each one that is missing or damaged."""
    faults, used = [], archive.blobs_in_use()
    for digest in sorted(used):
        try:
            archive.blobs.get(digest)
        except DamagedBlob as error:
            pages = archive.urls_using_blob(digest)
            more = f" and {len(pages) - _MAX_NAMED_PAGES:,} more" if len(pages) > _MAX_NAMED_PAGES else ""
            faults.append(f"{error}; it is part of {', '.join(pages[:_MAX_NAMED_PAGES])}{more}")
    return len(used), faults


async def check_snapshots(archive: ArchiveReader, report: Path, advance: Callable[[], None]) -> list[SnapshotCheck]:
    """Open every snapshot offline. If the crawl took screenshots, write a comparison to the folder `report`."""
    checks: list[SnapshotCheck] = []
    visits = list(archive.visits_in_state("saved"))
    if any(visit.screenshot for visit in visits):
        # An empty report marks the folder as ours, so that a later run may replace the pictures of an interrupted one.
        _write_report(archive, [], report)
    saved = iter(visits)
    async with async_playwright() as playwright:
        browser = await launch(playwright)
        context = await browser.new_context(**await context_options(playwright, archive.config), offline=True)
        await asyncio.gather(*(_check_in_tab(archive, context, saved, checks, report, advance) for _ in range(_TABS)))
        await browser.close()
    compared = _worst_first(checks)
    if compared:
        _write_report(archive, compared, report)
    return checks


def _write_report(archive: ArchiveReader, compared: list[SnapshotCheck], report: Path) -> None:
    shown = compared[:_MAX_PAGES_IN_REPORT]
    html = template("verify.html").render(name=archive.config.name, shown=shown, rest=compared[len(shown) :])
    report.mkdir(parents=True, exist_ok=True)
    (report / "index.html").write_text(html, encoding="utf-8")


def _worst_first(checks: list[SnapshotCheck]) -> list[SnapshotCheck]:
    """Return the results that have a screenshot, those that agree least first."""
    return sorted((check for check in checks if check.agreement is not None), key=lambda check: check.agreement or 0)


async def _check_in_tab(
    archive: ArchiveReader,
    context: BrowserContext,
    saved: Iterator[Visit],
    checks: list[SnapshotCheck],
    report: Path,
    advance: Callable[[], None],
) -> None:
    """Check snapshots in one tab until `saved`, which all the tabs share, is exhausted."""
    page, check = await context.new_page(), SnapshotCheck("", 0)
    page.on("requestfailed", lambda request: check.faults.append(f"missing asset {request.url[:200]}"))
    for visit in saved:
        check = SnapshotCheck(visit.url, visit.url_id)
        checks.append(check)
        missing = [name for name in (visit.snapshot, visit.file) if name and not (archive.root / name).is_file()]
        check.faults += [f"missing file {name}; `crawler export site` builds it again" for name in missing]
        try:
            if not missing and visit.snapshot and not visit.file:
                await _open(page, archive.root / visit.snapshot, check)
            if not missing and visit.screenshot:
                live, offline = archive.blobs.get(visit.screenshot), await _screenshot(page)
                await asyncio.to_thread(_compare, live, offline, check, report)
                _delete_unused_pictures(checks, report)
        except (Error, ArchiveError, OSError) as error:
            check.faults.append(str(error).partition("\n")[0])
        advance()


async def _open(page: Page, file: Path, check: SnapshotCheck) -> None:
    await page.goto(file.resolve().as_uri(), timeout=120_000)
    for frame in page.frames:
        check.uncaptured += await frame.locator("[data-missing]").evaluate_all(
            "elements => elements.map(element => element.dataset.missing)"
        )
    check.uncaptured = list(dict.fromkeys(check.uncaptured))


async def _screenshot(page: Page) -> bytes:
    clip = screenshot_area(*await page.evaluate(_FINISH_RENDERING)) | {"scale": 1}
    cdp = await page.context.new_cdp_session(page)
    screenshot = await cdp.send(
        "Page.captureScreenshot", {"clip": clip, "captureBeyondViewport": True, "optimizeForSpeed": True}
    )
    await cdp.detach()
    return base64.b64decode(screenshot["data"])


def _compare(live: bytes, offline: bytes, check: SnapshotCheck, report: Path) -> None:
    pictures = [Image.open(io.BytesIO(data)).convert("RGB") for data in (live, offline)]
    width, height = (max(sizes) for sizes in zip(*(picture.size for picture in pictures), strict=True))
    red, green, blue = ImageChops.difference(*(picture.crop((0, 0, width, height)) for picture in pictures)).split()
    differing = ImageChops.lighter(red, ImageChops.lighter(green, blue)).point(lambda level: 255 * (level > _TOLERANCE))
    check.agreement = 100 * differing.histogram()[0] / (width * height)
    (report / f"{check.number}-live.png").write_bytes(live)
    (report / f"{check.number}-offline.png").write_bytes(offline)
    ImageChops.invert(differing).convert("1").save(report / f"{check.number}-difference.png")
    check.has_pictures = True


def _delete_unused_pictures(checks: list[SnapshotCheck], report: Path) -> None:
    """From time to time, delete the pictures that the report will not show, to limit the disk space in use."""
    if len(checks) % _MAX_PAGES_IN_REPORT == 0:
        compared = _worst_first(checks)
        kept = {str(check.number) for check in (*compared[:_MAX_PAGES_IN_REPORT], *checks[-_TABS:])}
        for check in compared:
            if check.has_pictures and str(check.number) not in kept:
                check.has_pictures = False
                for kind in _PICTURE_KINDS:
                    (report / f"{check.number}-{kind}.png").unlink(missing_ok=True)
