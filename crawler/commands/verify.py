"""Checking an archive: that its blobs are intact, and that its snapshots look like the live pages."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, Error, async_playwright

from crawler.analysis.screenshots import compare_screenshots
from crawler.archive.batching import batches
from crawler.archive.blobs import Blobs
from crawler.archive.reader import ArchiveReader
from crawler.archive.rows import Visit
from crawler.commands.snapshot_tab import SnapshotTab
from crawler.errors import ArchiveError, WorkerDied
from crawler.fetch.browser.context_options import context_options
from crawler.fetch.browser.launch import launch
from crawler.offline.verify_report import Report, SnapshotCheck
from crawler.urls.patterns import UrlPattern
from crawler.workers.worker_pool import WorkerPool

_TABS = 3
_BLOBS_PER_CALL = 50
_MAX_NAMED_PAGES = 20
_PHONE = {"viewport": {"width": 390, "height": 844}, "device_scale_factor": 3, "is_mobile": True, "has_touch": True}
_MIN_AGREEMENT_WITHOUT_JS = 99.5


@dataclass(frozen=True)
class VerifyOptions:
    """The flags of `crawler verify` that say how snapshots are checked."""

    min_agreement: float = 0
    sample: int | None = None
    phone: bool = False
    no_js: bool = False


def check_blobs(archive: ArchiveReader) -> tuple[int, list[str]]:
    """Return the number of blobs in use, and a message for each one that is missing or damaged."""
    faults, used = [], archive.blobs_in_use()
    groups = list(batches(sorted(used), _BLOBS_PER_CALL))
    with WorkerPool() as workers:
        for _, call in workers.map(Blobs(archive.root).damage_among, groups, len(groups)):
            for digest, damage in call.result().items():
                pages = archive.urls_using_blob(digest)
                more = f" and {len(pages) - _MAX_NAMED_PAGES:,} more" if len(pages) > _MAX_NAMED_PAGES else ""
                faults.append(f"{damage}; it is part of {', '.join(pages[:_MAX_NAMED_PAGES])}{more}")
    return len(used), faults


def sample_of(visits: list[Visit], size: int) -> list[Visit]:
    """Take pages from each URL pattern in turn, the most common first, so that few pages cover many layouts."""
    by_pattern = defaultdict(list)
    for visit in visits:
        by_pattern[str(UrlPattern.of(visit.url).without_values().with_first_folder())].append(visit)
    rounds = itertools.zip_longest(*sorted(by_pattern.values(), key=len, reverse=True))
    return list(itertools.islice(filter(None, itertools.chain.from_iterable(rounds)), size))


class SnapshotChecker:
    """Looks for the files of all saved pages, and opens the snapshots offline, in several tabs at once."""

    def __init__(self, archive: ArchiveReader, options: VerifyOptions) -> None:
        self._archive = archive
        self._options = options
        self._workers = WorkerPool()
        visits = list(archive.visits_in_state("saved"))
        self.has_pictures = options.phone or any(visit.screenshot for visit in visits)
        self.checks = {visit.url_id: self._check_files(visit) for visit in visits}
        pages = [visit for visit in visits if visit.snapshot and not (visit.file or self.checks[visit.url_id].faults)]
        self.to_open = sample_of(pages, options.sample) if options.sample else pages

    def _check_files(self, visit: Visit) -> SnapshotCheck:
        missing = [name for name in (visit.snapshot, visit.file) if name and not (self._archive.root / name).is_file()]
        faults = [f"missing file {name}; `crawler export site` builds it again" for name in missing]
        return SnapshotCheck(visit.url, visit.url_id, faults)

    async def open_snapshots(self, report: Report | None, advance: Callable[[], None]) -> None:
        """Complete `checks`, and add them all to the report."""
        if self.to_open:
            async with async_playwright() as playwright:
                browser = await launch(playwright)
                as_crawled = await context_options(playwright, self._archive.config) | {"offline": True}
                settings: dict[str, dict[str, Any]] = {"offline": as_crawled}
                if self._options.phone:
                    settings["phone"] = as_crawled | _PHONE
                if self._options.no_js:
                    settings["no-js"] = as_crawled | {"java_script_enabled": False}
                contexts = {name: await browser.new_context(**options) for name, options in settings.items()}
                remaining = iter(self.to_open)
                with self._workers:
                    await asyncio.gather(*(self._work(contexts, remaining, report, advance) for _ in range(_TABS)))
                await browser.close()
        if report:
            for url_id in self.checks.keys() - {visit.url_id for visit in self.to_open}:
                report.add(self.checks[url_id], {})

    async def _work(
        self,
        contexts: dict[str, BrowserContext],
        remaining: Iterator[Visit],
        report: Report | None,
        advance: Callable[[], None],
    ) -> None:
        """Check snapshots until `remaining`, which all the tabs share, is exhausted."""
        tabs = {name: await SnapshotTab.new(context) for name, context in contexts.items()}
        for visit in remaining:
            check = self.checks[visit.url_id]
            pictures: dict[str, bytes] = {}
            try:
                await self._check_page(tabs, visit, check, pictures)
            except (Error, ArchiveError, OSError, WorkerDied) as error:
                check.faults.append(str(error).partition("\n")[0])
            if report:
                report.add(check, pictures)
            advance()

    async def _check_page(
        self, tabs: dict[str, SnapshotTab], visit: Visit, check: SnapshotCheck, pictures: dict[str, bytes]
    ) -> None:
        file = self._archive.root / str(visit.snapshot)
        findings = await tabs["offline"].open(file)
        check.was_opened = True
        check.faults += findings.faults
        check.uncaptured += findings.uncaptured
        if visit.screenshot:
            live, offline = self._archive.blobs.get(visit.screenshot), await tabs["offline"].screenshot()
            check.agreement, difference = await self._workers.run(visit.url, compare_screenshots, live, offline)
            pictures |= {"live": live, "offline": offline, "difference": difference}
            if check.agreement < self._options.min_agreement:
                check.faults.append(f"{check.agreement:.2f}% of pixels agree")
        if "phone" in tabs:
            pictures["phone"] = await _check_on_phone(tabs["phone"], file, check)
        if "no-js" in tabs:
            with_js = pictures.get("offline") or await tabs["offline"].screenshot()
            await tabs["no-js"].open(file)
            without_js = await tabs["no-js"].screenshot()
            agreement, _ = await self._workers.run(visit.url, compare_screenshots, with_js, without_js)
            if agreement < _MIN_AGREEMENT_WITHOUT_JS:
                check.faults.append(f"without JavaScript, {agreement:.2f}% of pixels stay the same")
                pictures |= {"offline": with_js, "no-js": without_js}


async def _check_on_phone(tab: SnapshotTab, file: Path, check: SnapshotCheck) -> bytes:
    """Add to `check` what is missing only on a phone, and return the phone's screenshot."""
    findings = await tab.open(file)
    check.faults += [f"{fault} (on a phone)" for fault in findings.faults if fault not in check.faults]
    check.uncaptured += [f"{name} (on a phone)" for name in findings.uncaptured if name not in check.uncaptured]
    return await tab.screenshot()
