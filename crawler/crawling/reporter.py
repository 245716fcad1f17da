"""What a run tells its listeners, as it goes and at its end."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Literal

from crawler import events
from crawler.archive.reader import Archive
from crawler.archive.writer import ArchiveWriter, Committed
from crawler.config import Config
from crawler.events import Events
from crawler.model import Fetched, Progress, Summary

State = Literal["finished", "already finished", "stopped", "interrupted"]


class Reporter:
    def __init__(self, config: Config, emitter: Events, ledger: ArchiveWriter, redact: Callable[[str], str]) -> None:
        self.redact = redact
        self._config = config
        self._emitter = emitter
        self._ledger = ledger
        self._started = time.monotonic()
        self._saved_here = 0
        self._notices: list[str] = []
        emitter.emit(events.CONFIG, config)

    def notify(self, message: str, *, lasting: bool = True) -> None:
        message = self.redact(message)
        self._notices += [message] if lasting and len(self._notices) < 50 else []
        self._emitter.emit(events.NOTICE, message)

    def committed(self, committed: Committed, fetched: Fetched | None) -> None:
        for page in committed.pages:
            self._saved_here += page.outcome == "saved"
            self._emitter.emit(events.PAGE, page)
            if page.outcome == "saved":
                self._emitter.emit(events.CONTENT, page, fetched)
        for record in committed.records:
            self._emitter.emit(events.RECORD, record)
        self.progress()

    def progress(self) -> None:
        counts = self._ledger.queue.counts
        rate = self._saved_here / max(time.monotonic() - self._started, 0.001)
        queued = self._ledger.pages_left
        progress = Progress(counts["saved"], counts["redirected"], counts["failed"], counts["skipped"], queued, rate)
        self._emitter.emit(events.PROGRESS, progress)

    def summary(self, archive: Archive, state: State, reason: str | None) -> Summary:
        counts, records = archive.counts(), archive.record_counts()
        idle = [rule.name for rule in self._config.rules if rule.fields and not records[rule.name]]
        advice = [f"The rule {name!r} matched nothing; try it with `crawler debug`." for name in idle]
        is_over = state in ("finished", "already finished")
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
            reason=reason and self.redact(reason),
            problems=self._problems(counts, records.total(), is_over=is_over),
            notices=self._notices + (advice if is_over and counts["saved"] else []),
        )

    def _problems(self, counts: Counter[str], records: int, *, is_over: bool) -> list[str]:
        expect, problems = self._config.expect, []
        if is_over and not counts["saved"]:
            problems.append("nothing could be saved")
        for name, least, found in (
            ("pages", expect.min_pages, counts["saved"]),
            ("records", expect.min_records, records),
        ):
            if is_over and least is not None and found < least:
                problems.append(f"{found:,} {name}, and expect.min_{name} is {least:,}")
        if most := expect.max_failures:
            tried = counts["saved"] + counts["failed"]
            if counts["failed"] > (float(most[:-1]) / 100 * tried if most.endswith("%") else int(most)):
                problems.append(f"{counts['failed']:,} of {tried:,} pages failed, and expect.max_failures is {most}")
        return problems
