"""A crawl's progress and summary, on stderr: one live line on a terminal, and plain lines elsewhere."""

import re
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crawler.config import Config
    from crawler.events import Events
    from crawler.model import Page, Progress, Summary

_SECONDS_BETWEEN_LINES = 2.0
_MOST_FAILURES_SHOWN = 50
_WORTH_A_LINE = 200


def printable(text: str) -> str:
    """Crawled text must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def say(text: str = "") -> None:
    print(printable(text), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def say_unreadable(files: list[tuple[str, str]]) -> None:
    for url, reason in files[:10]:
        say(f"no text from {url}: {reason}")
    if files[10:]:
        say(f"and from {len(files) - 10:,} more; the `error` column of `crawler export ARCHIVE text` has all.")


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import Progress

    is_shown = sys.stderr.isatty() and total > 0
    if total >= _WORTH_A_LINE and not is_shown:
        say(f"{label}: {total:,}")
    with Progress(console=Console(stderr=True), transient=True, disable=not is_shown) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


class Display:
    def __init__(self, events: "Events") -> None:
        from rich.console import Console
        from rich.status import Status

        from crawler.events import CAUSES, CONFIG

        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._status = Status("Starting", console=self._console, refresh_per_second=4) if sys.stderr.isatty() else None
        self._line_at = time.monotonic()
        self._failures = 0
        self._said: set[str] = set()
        self.summary: Summary | None = None
        self._causes: dict[str, Counter[str]] = {}
        self._database: str | None = None
        events.on(CONFIG, self._configured)
        events.on(CAUSES, self._causes.update)
        events.on("started", self._started)
        events.on("progress", self._progress)
        events.on("page", self._page)
        events.on("notice", self.note)
        events.on("finished", self._finished)

    def note(self, text: str) -> None:
        self._said.add(text)
        self._console.print(printable(text))

    def data(self, line: str) -> None:
        """For standard output, which may be the terminal that the live line is on."""
        if self._status and sys.stdout.isatty():
            self._console.print(printable(line))
        else:
            print(printable(line), file=sys.__stdout__, flush=True)

    def _configured(self, config: "Config") -> None:
        if config.storage:
            from crawler.distributed.connection import place_of

            self._database = place_of(config.storage)

    def _started(self, archive: Path) -> None:
        self.note(f"Crawling into {self._database or archive}")
        if self._status:
            self._status.start()

    def _progress(self, progress: "Progress") -> None:
        line = (
            f"saved {progress.saved:,} · queued {progress.queued:,} · failed {progress.failed:,} · "
            f"{progress.pages_per_second:.1f} pages/s"
        )
        if self._status:
            self._status.update(line)
        elif time.monotonic() - self._line_at >= _SECONDS_BETWEEN_LINES:
            self._line_at = time.monotonic()
            say(line.replace(" ·", ","))

    def _page(self, page: "Page") -> None:
        self._failures += page.outcome == "failed"
        if page.outcome == "failed" and self._failures <= _MOST_FAILURES_SHOWN:
            self.note(f"failed: {page.url} ({page.error})")

    def _finished(self, summary: "Summary") -> None:
        self.summary = summary

    def close(self) -> None:
        if self._status:
            self._status.stop()
        if self.summary:
            say(describe(self.summary, self._causes, self._said, is_shared=bool(self._database)))


def describe(summary: "Summary", causes: dict[str, Counter[str]], already_said: set[str], *, is_shared: bool) -> str:
    folder = shlex.quote(str(summary.archive))
    opening = {
        "finished": f"Finished in {summary.seconds:.1f} s" + (f", at {summary.reason}" if summary.reason else ""),
        "already finished": "This crawl is already finished (--refresh crawls again; a wider limit or scope goes on)",
        "stopped": f"Stopped: {summary.reason}",
        "interrupted": "Interrupted",
    }[summary.state]
    totals = [
        f"{counted(summary.saved, 'page')} saved",
        *([counted(summary.records, "record")] * bool(summary.records)),
    ]
    others = {name: getattr(summary, name) for name in ("redirected", "failed", "skipped", "queued")}
    totals += [f"{count:,} {name}" for name, count in others.items() if count]
    totals += [f"{summary.pages_with_warnings:,} with warnings"] * bool(summary.pages_with_warnings)
    lines = ["", f"{opening}.", f"{', '.join(totals)}."]
    lines += [line for state, reasons in causes.items() for line in top_reasons(state, reasons)]
    lines += [notice for notice in summary.notices if notice not in already_said or "seed" in notice]
    lines += [f"Problem: {problem}." for problem in summary.problems]
    steps = {
        "Resume": summary.state in ("stopped", "interrupted") and "run the same command again",
        "Browse": summary.saved and (summary.archive.resolve() / "index.html").as_uri(),
        "Search": summary.saved and f"crawler serve {folder}",
        "Export": summary.saved and f"crawler export {folder} {'records' if summary.records else 'pages'} --format csv",
        "Ask why": (summary.failed or summary.pages_with_warnings) and f"crawler explain {folder} URL",
    }
    if is_shared:
        steps = {"Resume": steps["Resume"], "Copy": summary.saved and f"crawler pull CONFIG --out {folder}"}
    return "\n".join([*lines, "", *(f"{name + ':':9}{step}" for name, step in steps.items() if step)])


def top_reasons(state: str, reasons: Counter[str], most: int = 4) -> list[str]:
    return [f"  {count:>6,} {state}: {reason[:160]}" for reason, count in reasons.most_common(most)]
