"""The CPU time that a crawl of `manual` takes in its main process and in its worker processes.

The main process's time for each page limits the rate, however many cores there are.
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil

import crawler
from benchmarks.sites import served

BROWSER_PAGES = 150
# The first pages include the imports, and are read in the main process while the workers start.
WARM_UP_PAGES = 30


def worker_seconds() -> float:
    workers = (child for child in psutil.Process().children() if "crawler.workers" in " ".join(child.cmdline()))
    return sum(sum(worker.cpu_times()[:2]) for worker in workers)


def main(render: str) -> None:
    main_seconds: list[float] = []
    in_workers = 0.0

    def on_page(page: crawler.Page) -> None:
        nonlocal in_workers
        main_seconds.append(time.process_time())
        if len(main_seconds) % 25 == 0:
            in_workers = 1000 * worker_seconds() / len(main_seconds)

    events = crawler.Events()
    events.on("page", on_page)
    with served("manual") as seed, tempfile.TemporaryDirectory() as scratch:
        config = {"seeds": [seed], "render": render, "politeness": {"per_host": 6, "delay": 0}, "browser": {"tabs": 6}}
        if render != "http":
            config["scope"] = {"max_pages": BROWSER_PAGES}
        crawler.crawl(config, Path(scratch, "out"), events=events)
        pages, total = len(main_seconds), time.process_time()
    later = 1000 * (main_seconds[-1] - main_seconds[WARM_UP_PAGES - 1]) / (pages - WARM_UP_PAGES)
    print(f"{pages} pages by {render}. CPU ms a page:")
    print(f"  main process, with start-up: {1000 * total / pages:.1f}")
    print(f"  main process, after the first {WARM_UP_PAGES} pages: {later:.1f}")
    print(f"  worker processes: {in_workers:.1f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "http")
