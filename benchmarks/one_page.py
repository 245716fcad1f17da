"""Compares `Scraper.scrape` with Crawl4AI's `arun`. Each fetches the VitePress pages to Markdown, one after another."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import crawler
from benchmarks.apps import served_app
from benchmarks.measure import our_command
from benchmarks.speed import MAX_RUN_SECONDS, peer_python
from crawler.fetch.browser.launch import ensure_browser

ROUNDS = 5
OUR_SCRIPT = """
import sys, time, crawler
with crawler.Scraper({"politeness": {"delay": 0}}) as scraper:
    for url in sys.argv[1:]:
        assert scraper.scrape(url).markdown, url
        print(time.time())
"""


def page_urls(seed: str, folder: Path) -> list[str]:
    subprocess.run(our_command({"seeds": [seed]}, folder), check=True, capture_output=True, timeout=MAX_RUN_SECONDS)
    with crawler.open_archive(folder / "out") as archive:
        return sorted(page.url for page in archive.pages() if page.outcome == "saved")


def seconds_of_each_page(command: list[str]) -> list[float]:
    """The first page's time includes the imports and the start of the browser."""
    started_at = time.time()
    output = subprocess.run(command, check=True, capture_output=True, timeout=MAX_RUN_SECONDS).stdout
    return [end - start for start, end in pairwise([started_at, *map(float, output.split())])]


if __name__ == "__main__":
    commands = {
        "Ours": [sys.executable, "-c", OUR_SCRIPT],
        "Crawl4AI": [str(peer_python("crawl4ai")), str(Path(__file__).parent / "peers/scrape_with_crawl4ai.py")],
    }
    runs: dict[str, list[list[float]]] = {name: [] for name in commands}
    with served_app("VitePress") as seed_url, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(CRAWLER_BROWSER=ensure_browser("none", headed=False), CRAWL4_AI_BASE_DIRECTORY=scratch)
        urls = page_urls(seed_url, Path(scratch))
        for name in [*commands] * ROUNDS:
            runs[name].append(seconds_of_each_page(commands[name] + urls))
    print(f"| | First of {len(urls)} pages | Each later page |\n|---|---|---|")
    for name, times in runs.items():
        first = statistics.median(run[0] for run in times)
        later = statistics.median(statistics.mean(run[1:]) for run in times)
        print(f"| {name} | {first:.1f} s | {later:.2f} s |")
