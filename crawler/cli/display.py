"""A crawl's progress and summary, on stderr: one live line on a terminal, and plain lines elsewhere."""

import shlex
import sys
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from crawler.cli.terminal import pluralize, print_message, printable

if TYPE_CHECKING:
    from crawler.crawling.wait_totals import WaitTotal
    from crawler.events import Events
    from crawler.model import Page, Progress, Summary

_SECONDS_BETWEEN_LINES = 2.0
_MAX_FAILURES_SHOWN = 50


class Display:
    """Shows a crawl's events to a person. `JsonLog` does the same for a program."""

    def __init__(self, events: "Events") -> None:
        from rich.console import Console
        from rich.status import Status

        from crawler.events import CAUSES, SHARED_LOCATION, WAITS

        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._status = Status("Starting", console=self._console, refresh_per_second=4) if sys.stderr.isatty() else None
        self._last_line_at = time.monotonic()
        self._failures = 0
        self._printed_notices: set[str] = set()
        self.summary: Summary | None = None
        self._causes: dict[str, Counter[str]] = {}
        self._waits: list[WaitTotal] = []
        self._database: str | None = None
        events.on(SHARED_LOCATION, self._on_shared_location)
        events.on(CAUSES, self._causes.update)
        events.on(WAITS, self._waits.extend)
        events.on("started", self._on_started)
        events.on("progress", self._on_progress)
        events.on("page", self._on_page)
        events.on("notice", self.notice)
        events.on("finished", self._on_finished)

    def notice(self, text: str) -> None:
        self._printed_notices.add(text)
        self._console.print(printable(text))

    def print_data(self, line: str) -> None:
        """Print a line to stdout. If that is the terminal, print it above the live line."""
        if self._status and sys.stdout.isatty():
            self._console.print(printable(line))
        else:
            # While the live line is shown, Rich redirects `sys.stdout` to stderr.
            print(printable(line), file=sys.__stdout__, flush=True)

    def _on_shared_location(self, location: str) -> None:
        self._database = location

    def _on_started(self, archive: Path) -> None:
        self.notice(f"Crawling into {self._database or archive}")
        if self._status:
            self._status.start()

    def _on_progress(self, progress: "Progress") -> None:
        line = (
            f"saved {progress.saved:,} · queued {progress.queued:,} · failed {progress.failed:,} · "
            f"{progress.pages_per_second:.1f} pages/s"
        )
        if progress.list_pages:
            line += f" · {pluralize(progress.list_pages, 'page')} of long lists"
        if self._status:
            self._status.update(line)
        elif time.monotonic() - self._last_line_at >= _SECONDS_BETWEEN_LINES:
            self._last_line_at = time.monotonic()
            print_message(line.replace(" ·", ","))

    def _on_page(self, page: "Page") -> None:
        if page.outcome != "failed":
            return
        self._failures += 1
        if self._failures <= _MAX_FAILURES_SHOWN:
            self.notice(f"failed: {page.url} ({page.error})")

    def _on_finished(self, summary: "Summary") -> None:
        self.summary = summary

    def close(self) -> None:
        if self._status:
            self._status.stop()
        if self.summary:
            print_message(
                format_summary(
                    self.summary, self._causes, self._waits, self._printed_notices, is_shared=bool(self._database)
                )
            )


def format_summary(
    summary: "Summary",
    causes: dict[str, Counter[str]],
    waits: "list[WaitTotal]",
    printed_notices: set[str],
    *,
    is_shared: bool,
) -> str:
    """Return the text that is printed when a run ends."""
    headline = {
        "finished": f"Finished in {summary.seconds:.1f} s",
        "already finished": "This crawl is already finished (--refresh crawls again; a wider limit or scope goes on)",
        "stopped": f"Stopped: {summary.reason}",
        "interrupted": "Interrupted",
    }[summary.state]
    if summary.state == "finished" and summary.reason:
        headline += f", at {summary.reason}"
    lines = ["", f"{headline}.", f"{', '.join(_totals(summary))}."]
    lines += [line for state, reasons in causes.items() for line in top_reasons(state, reasons)]
    if waits:
        lines.append("Largest waits, summed over all tabs:")
        lines += [f"  {wait.seconds:>6,.1f} s on {pluralize(wait.pages, 'page')}: {wait.cause}" for wait in waits]
    lines += [notice for notice in summary.notices if notice not in printed_notices or "seed" in notice]
    lines += [f"Problem: {problem}." for problem in summary.problems]
    steps = _next_steps(summary, is_shared=is_shared)
    return "\n".join([*lines, "", *(f"{name + ':':9}{step}" for name, step in steps.items())])


def _totals(summary: "Summary") -> list[str]:
    totals = [f"{pluralize(summary.saved, 'page')} saved"]
    if summary.records:
        totals.append(pluralize(summary.records, "record"))
    for state in ("redirected", "failed", "skipped", "queued"):
        if count := getattr(summary, state):
            totals.append(f"{count:,} {state}")
    if summary.pages_with_warnings:
        totals.append(f"{summary.pages_with_warnings:,} with warnings")
    return totals


def _next_steps(summary: "Summary", *, is_shared: bool) -> dict[str, str]:
    folder = shlex.quote(str(summary.archive))
    steps = {}
    if summary.state in ("stopped", "interrupted"):
        steps["Resume"] = "run the same command again"
    if is_shared:
        if summary.saved:
            steps["Copy"] = f"crawler pull CONFIG --out {folder}"
        return steps
    if summary.saved:
        steps["Browse"] = (summary.archive.resolve() / "index.html").as_uri()
        steps["Search"] = f"crawler serve {folder}"
        steps["Export"] = f"crawler export {folder} {'records' if summary.records else 'pages'} --format csv"
    if summary.failed or summary.pages_with_warnings:
        steps["Ask why"] = f"crawler explain {folder} URL"
    return steps


def top_reasons(state: str, reasons: Counter[str], limit: int = 4) -> list[str]:
    return [f"  {count:>6,} {state}: {reason[:160]}" for reason, count in reasons.most_common(limit)]
