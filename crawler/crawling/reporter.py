"""The events that a run emits, and its summary."""

import json
import time
from collections import Counter
from collections.abc import Callable
from typing import Literal

from crawler import events
from crawler.archive.collapses import Collapse
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter, Committed
from crawler.config import Config
from crawler.crawling.link_notices import link_notices
from crawler.events import Events
from crawler.model import Fetched, Progress, Summary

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
        self._notices: list[str] = []
        self.collapses: list[Collapse] = []
        emitter.emit(events.CONFIG, config)

    def notify(self, message: str, *, in_summary: bool = True) -> None:
        message = self.redact(message)
        if in_summary and len(self._notices) < _MAX_NOTICES:
            self._notices.append(message)
        self._emitter.emit(events.NOTICE, message)

    def committed(self, committed: Committed, fetched: Fetched | None = None) -> None:
        for page in committed.pages:
            self._emitter.emit(events.PAGE, page)
            if page.outcome == "saved":
                self._saved_in_this_run += 1
                self._emitter.emit(events.CONTENT, page, fetched)
        for record in committed.records:
            self._emitter.emit(events.RECORD, record)
        self.progress()

    def progress(self) -> None:
        counts = self._writer.counts
        rate = self._saved_in_this_run / max(time.monotonic() - self._started, 0.001)
        queued = self._writer.pages_left
        progress = Progress(counts["saved"], counts["redirected"], counts["failed"], counts["skipped"], queued, rate)
        self._emitter.emit(events.PROGRESS, progress)

    def summary(self, archive: ArchiveReader, state: RunState, reason: str | None) -> Summary:
        counts, records = archive.counts(), archive.record_counts()
        is_finished = state in ("finished", "already finished")
        notices = list(self._notices)
        if is_finished and counts["saved"]:
            unmatched = [rule.name for rule in self._config.rules if rule.fields and not records[rule.name]]
            notices += [f"The rule {name!r} matched nothing; try it with `crawler debug`." for name in unmatched]
        if is_finished and (earlier := LastGoodReader(archive).earlier_count()):
            notices.append(
                f"{earlier:,} pages of earlier crawls were not saved again. Search, the viewer and index.html show "
                "their last good versions, and `crawler export --last-good` includes them."
            )
        notices += link_notices(self._config, archive)
        notices += _exclude_suggestion(archive)
        causes = {name: archive.reasons(name) for name in ("failed", "skipped")} | {"warned": archive.warning_kinds()}
        self._emitter.emit(events.CAUSES, causes)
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
                f"{collapse}, such as {collapse.url}; try the rule there with `crawler debug`, or accept the change "
                "by running again with --set expect.max_drop=false"
            )
        return problems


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
