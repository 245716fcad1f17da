"""Messages and progress bars that all commands share. They go to stderr, which leaves stdout for data."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_MAX_UNREADABLE_SHOWN = 10
# Where no bar can be drawn, a job of at least this many steps is announced with one line.
_MIN_TOTAL_TO_ANNOUNCE = 200


def printable(text: str) -> str:
    """Replace control characters, so that crawled text cannot send commands to the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def print_message(text: str = "") -> None:
    print(printable(text), file=sys.stderr, flush=True)


def pluralize(count: int, noun: str) -> str:
    """Return text such as "1 page" or "1,200 pages"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def print_unreadable(files: list[tuple[str, str]]) -> None:
    for url, reason in files[:_MAX_UNREADABLE_SHOWN]:
        print_message(f"no text from {url}: {reason}")
    remaining = len(files) - _MAX_UNREADABLE_SHOWN
    if remaining > 0:
        print_message(f"and from {remaining:,} more; the `error` column of `crawler export ARCHIVE text` has all.")


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function that advances the bar by one step."""
    from rich.console import Console
    from rich.progress import Progress

    is_shown = sys.stderr.isatty() and total > 0
    if total >= _MIN_TOTAL_TO_ANNOUNCE and not is_shown:
        print_message(f"{label}: {total:,}")
    with Progress(console=Console(stderr=True), transient=True, disable=not is_shown) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)
