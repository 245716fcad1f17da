"""Measures the time that `snapshot.interactive` adds to each page of the five applications."""

import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.apps import APPS, served_app
from benchmarks.measure import measure, our_command
from benchmarks.speed import MAX_RUN_SECONDS, ROUNDS, saved_html

MAX_PAGES = 12


def table_row(name: str) -> str:
    seconds: dict[bool, list[float]] = defaultdict(list)
    with served_app(name) as seed:
        for interactive in [False, True] * ROUNDS:
            config = {"seeds": [seed], "scope": {"max_pages": MAX_PAGES}, "snapshot": {"interactive": interactive}}
            with tempfile.TemporaryDirectory() as scratch:
                seconds[interactive].append(measure(our_command(config, Path(scratch)), MAX_RUN_SECONDS).seconds)
                pages = len(list(saved_html(Path(scratch, "out"))))
    plain, recorded = statistics.median(seconds[False]), statistics.median(seconds[True])
    return f"| {name} | {pages} | {plain:.1f} s | {recorded:.1f} s | {(recorded - plain) / pages:.1f} s |"


if __name__ == "__main__":
    print("| Application | Pages | Without | With | Added for each page |\n|---|---|---|---|---|")
    for app_name in APPS:
        print(table_row(app_name), flush=True)
