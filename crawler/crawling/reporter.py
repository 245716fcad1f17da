"""The events that a run emits, and its summary."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Literal

from crawler import events
from crawler.archive.causes import reason_kind
from crawler.archive.collapses import Collapse
from crawler.archive.last_good import LastGoodReader
from crawler.archive.queue import QueueEntry
from crawler.archive.reader import ArchiveReader
from crawler.archive.repeated_rows import RepeatedRows
from crawler.archive.writer import ArchiveWriter, Committed
from crawler.config import Config
from crawler.crawling.link_notices import link_notices
from crawler.crawling.wait_totals import WaitTotals
from crawler.events import Events
from crawler.model import DETAIL_URL, Fetched, Page, Progress, Row, Summary
from crawler.rules import PageView
from crawler.rules.unused_controls import UnusedControls
from crawler.urls import reasons

RunState = Literal["finished", "already finished", "stopped", "interrupted"]
_MAX_NOTICES = 50
_MAX_SUGGESTED_EXCLUDES = 4
_MIN_URLS_FOR_SUGGESTION = 10


class Reporter:
    def __init__(self, config: Config, emitter: Events, writer: ArchiveWriter, redact: Callable[[str], str]) -> None:
        self.redact = redact
        self._config = config
        self._emitter = emitter
        self._writer = writer
        self._started = time.monotonic()
        self._saved_in_this_run = 0
        self._list_pages = 0
        self._repeated_rows = RepeatedRows()
        self._stated_totals: Counter[str] = Counter()
        self._unused_controls = UnusedControls(config)
        self._waits = WaitTotals()
        self._notices: list[str] = []
        self.collapses: list[Collapse] = []
        emitter.emit(events.CONFIG, config)

    def notify(self, message: str, *, in_summary: bool = True) -> None:
        message = self.redact(message)
        if in_summary and len(self._notices) < _MAX_NOTICES:
            self._notices.append(message)
        self._emitter.emit(events.NOTICE, message)

    def controls_to_find(self, fetched: Fetched) -> frozenset[str]:
        return self._unused_controls.kinds_to_find(fetched)

    def committed(
        self, committed: Committed, fetched: Fetched | None = None, controls: list[str] | None = None
    ) -> None:
        """`controls` are the unused controls of the page, if a worker has looked for them already."""
        for page in committed.pages:
            self._emitter.emit(events.PAGE, page)
            if page.outcome == "saved":
                self._saved_in_this_run += 1
                self._emitter.emit(events.CONTENT, page, fetched)
                if fetched:
                    self._unused_controls.examine(fetched, controls)
        if fetched:
            self._waits.add(fetched.waits)
        self._stated_totals |= Counter(committed.totals)
        self.records_changed(committed.records)
        self.progress()

    @property
    def has_record_listeners(self) -> bool:
        return bool(self._emitter.listeners(events.RECORD))

    def records_changed(self, records: Iterable[Row]) -> None:
        for record in filter(self._repeated_rows.is_new, records):
            self._emitter.emit(events.RECORD, record)

    async def wait_for_listeners(self) -> None:
        await self._emitter.wait_for_room()

    def part_saved(self, page: Page, part: Fetched) -> None:
        self._list_pages += sum(view.dialog_id is None for view in PageView.of(self._config, part))
        self._emitter.emit(events.CONTENT, page, part)

    def rows_lack_details(self, rows: list[tuple[QueueEntry, Row]]) -> None:
        """Call this at the end of a finished crawl. Each row comes after the entry of its detail page."""
        if not rows:
            return
        causes = Counter(f"{detail.state} ({reason_kind(detail.reason or '')})" for detail, _ in rows)
        listed = ", ".join(f"{count:,} {cause}" for cause, count in causes.most_common(3))
        self._notices.append(
            f"This crawl did not save the detail page for {len(rows):,} of the records, which are kept: {listed}. "
            f"One such page is {self.redact(rows[0][1].get(DETAIL_URL) or rows[0][1]['_url'])}"
        )
        for detail, record in rows:
            # The other records were emitted when their detail failed or was refused.
            if detail.reason in (reasons.MAX_PAGES, reasons.MAX_BYTES) and self._repeated_rows.is_new(record):
                self._emitter.emit(events.RECORD, record)

    def progress(self) -> None:
        counts = self._writer.counts
        rate = self._saved_in_this_run / max(time.monotonic() - self._started, 0.001)
        queued = self._writer.pages_left
        outcomes = counts["saved"], counts["redirected"], counts["failed"], counts["skipped"]
        progress = Progress(*outcomes, queued, rate, self._list_pages)
        self._emitter.emit(events.PROGRESS, progress)

    def summary(self, archive: ArchiveReader, state: RunState, reason: str | None) -> Summary:
        counts, records = archive.counts(), archive.record_counts()
        is_finished = state in ("finished", "already finished")
        notices = self._notices + self._emitter.unknown_event_notices()
        extracted = archive.extracted_counts() if archive.has_hook_results() else records
        if is_finished and counts["saved"]:
            empty = [rule.name for rule in self._config.rules if rule.field_types and not records[rule.name]]
            notices += [_no_records_notice(name, extracted[name]) for name in empty]
        if state == "finished" and reason is None:
            notices += [
                f"The list of the rule {name!r} states a total of {total:,}, but the crawl has {extracted[name]:,} "
                "of its records; see that its pager's links are followed, and are within scope.max_depth."
                for name, total in self._stated_totals.items()
                if extracted[name] < total
            ]
        notices += map(self.redact, self._unused_controls.notices())
        if is_finished and (earlier := LastGoodReader(archive).earlier_count()):
            notices.append(
                f"{earlier:,} pages of earlier crawls were not saved again. Search, the viewer and index.html show "
                "their last good versions, and `crawler export --last-good` includes them."
            )
        notices += link_notices(self._config, archive)
        notices += _exclude_suggestion(archive)
        causes = {name: archive.reasons(name) for name in ("failed", "skipped")} | {"warned": archive.warning_kinds()}
        self._emitter.emit(events.CAUSES, causes)
        self._emitter.emit(events.WAITS, self._waits.largest())
        return Summary(
            archive=archive.root,
            state=state,
            saved=counts["saved"],
            redirected=counts["redirected"],
            failed=counts["failed"],
            skipped=counts["skipped"],
            queued=counts["queued"],
            records=records.total(),
            pages_with_warnings=counts["warned"],
            seconds=time.monotonic() - self._started,
            reason=self.redact(reason) if reason else None,
            problems=self._problems(counts, records.total(), is_finished=is_finished),
            notices=notices,
        )

    def _problems(self, counts: Counter[str], records: int, *, is_finished: bool) -> list[str]:
        """Return the reasons for exit code 1."""
        expect, problems = self._config.expect, []
        if is_finished and not counts["saved"]:
            problems.append("nothing could be saved")
        for name, minimum, found in (
            ("pages", expect.min_pages, counts["saved"]),
            ("records", expect.min_records, records),
        ):
            if is_finished and minimum is not None and found < minimum:
                problems.append(f"{found:,} {name}, and expect.min_{name} is {minimum:,}")
        if maximum := expect.max_failures:
            tried = counts["saved"] + counts["failed"]
            if counts["failed"] > (float(maximum[:-1]) / 100 * tried if maximum.endswith("%") else int(maximum)):
                problems.append(f"{counts['failed']:,} of {tried:,} pages failed, and expect.max_failures is {maximum}")
        for collapse in self.collapses:
            problems.append(
                f"{collapse}, such as {collapse.url}; find new selectors with `crawler repair`, try the rule there "
                "with `crawler debug`, or accept the change by running again with --set expect.max_drop=false"
            )
        return problems


def _no_records_notice(rule: str, extracted: int) -> str:
    if extracted:
        return f"on_record returned nothing, or failed, for every record of the rule {rule!r}."
    return f"The rule {rule!r} matched nothing; try it with `crawler debug`."


def _exclude_suggestion(archive: ArchiveReader) -> list[str]:
    """Suggest excludes for the largest patterns of pages that hold little new content."""
    largest = archive.deferred_patterns(_MAX_SUGGESTED_EXCLUDES)
    patterns = {pattern: count for pattern, count in largest if count >= _MIN_URLS_FOR_SUGGESTION}
    if not patterns:
        return []
    return [
        f"{sum(patterns.values()):,} URLs look like utility pages or repeat other pages, and were put last. To leave "
        f"them out, set scope.exclude: {json.dumps(list(patterns), ensure_ascii=False)}, or scope.skip_utility_pages."
    ]
