"""Compares this crawler's speed with that of others, on the same browser. Prints tables and draws docs/speed.svg.

`python -m benchmarks.speed SITE...` runs only the named sites, and draws no chart.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urljoin

from lxml import html

import crawler
from benchmarks.apps import APPS, App, served_app
from benchmarks.measure import PROGRAMS, measure, our_command
from benchmarks.shop import products
from benchmarks.sites import SHOP_RULES, served
from benchmarks.speed_report import BASELINE, OURS, OURS_HTTP, PLAIN_SCRAPY, Figures, chart, report
from crawler.fetch.browser.launch import ensure_browser

ROOT = Path(__file__).parent.parent
ROUNDS = 3
MAX_RUN_SECONDS = 120
APP_PAGES = 30
MANUAL_PAGES = 150
READY_SELECTOR = ".price, .products, body:has(a.category) .lead"
PACKAGES = {
    "crawl4ai": ["crawl4ai==0.9.5"],
    "crawlee": ["crawlee[playwright]==1.11.0"],
    "scrapy": ["scrapy==2.19.0", "scrapy-playwright==0.0.48"],
}
PEERS = {BASELINE: "crawl4ai", "Crawlee": "crawlee", "scrapy-playwright": "scrapy", PLAIN_SCRAPY: "scrapy"}
# No ratio is relative to these, so they run only in the first round.
OTHER_PEERS = ["Crawlee", "scrapy-playwright"]
RUNNERS = {name: [OURS, BASELINE] for name in APPS} | {
    "shop": [OURS, "ours, auto", BASELINE, *OTHER_PEERS],
    "manual": [OURS, OURS_HTTP, BASELINE, *OTHER_PEERS, PLAIN_SCRAPY],
}


def peer_python(name: str) -> Path:
    """Returns the Python of a peer's own virtual environment, which is created on first use."""
    folder = ROOT / ".bench" / name
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *PACKAGES[name]], check=True)
    return folder / "bin/python"


def command_of(runner: str, site: str, seed: str, folder: Path) -> list[str]:
    max_pages = APP_PAGES if site in APPS else MANUAL_PAGES
    if runner not in PEERS:
        job = {"rules": SHOP_RULES} if site == "shop" else {"scope": {"max_pages": max_pages}}
        return our_command({"seeds": [seed], "render": runner.split()[1], **job}, folder)
    options = ["--wait", READY_SELECTOR] if site == "shop" else ["--pages", str(max_pages)]
    if runner == PLAIN_SCRAPY:
        options.append("--no-browser")
    script = ROOT / f"benchmarks/peers/with_{PEERS[runner]}.py"
    return [str(peer_python(PEERS[runner])), str(script), seed, str(folder / "out"), *options]


def saved_html(out: Path) -> Iterator[str]:
    """Yields the HTML of each page that a crawler has saved. A file that is no web page counts as an empty one."""
    if (out / "pages.jsonl").exists():
        for line in (out / "pages.jsonl").read_text().splitlines():
            yield (out / json.loads(line)["snapshot"]).read_text(encoding="utf-8")
        return
    with crawler.open_archive(out) as archive:
        for page in archive.pages():
            if page.outcome == "saved":
                yield "" if page.file else archive.html(page.url)


def shop_results(out: Path, pages: list[str]) -> Figures:
    if (out / "pages.jsonl").exists():
        trees = [html.fromstring(page) for page in pages]
        prices = [
            (tree, price) for tree in trees if not tree.find_class("products") for price in tree.find_class("price")
        ]
        found = {(tree.findtext(".//h1"), float(price.text[1:].replace(",", ""))) for tree, price in prices}
    else:
        with crawler.open_archive(out) as archive:
            found = {(record["name"], record["price"]) for record in archive.records()}
    expected = products(270)
    return {"right": sum((product["name"], product["price"]) in found for product in expected), "of": len(expected)}


def late_content(app: App, pages: list[str]) -> Figures:
    """Counts the pages that should have content from their scripts, and those of them that do."""
    if not (app.expects_late and app.has_late):
        return {}
    trees = [html.fromstring(page.encode(), parser=html.HTMLParser(encoding="utf-8")) for page in pages if page]
    expecting = [tree for tree in trees if tree.xpath(app.expects_late)]
    return {"right": sum(bool(tree.xpath(app.has_late)) for tree in expecting), "of": len(expecting)}


def run_once(runner: str, site: str, seed: str) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        cost = measure(command_of(runner, site, seed, Path(scratch)), MAX_RUN_SECONDS)
        pages = list(saved_html(out))
        sizes = {file.stat().st_ino: file.stat().st_size for file in out.rglob("*") if file.is_file()}
        figures = {
            "pages": len(pages),
            "seconds": cost.seconds,
            "rate": len(pages) / cost.seconds,
            "cpu": 1000 * cost.cpu_seconds / len(pages),
            "memory": cost.peak_bytes / 1e6,
            "disk": sum(sizes.values()) / 1e6,
            **{program: cost.cpu_seconds_by_program[program] for program in PROGRAMS},
        }
        if site == "shop":
            figures |= shop_results(out, pages)
        elif site in APPS:
            figures |= late_content(APPS[site], pages)
    return figures


def compare(site: str) -> dict[str, Figures]:
    """Returns each runner's median figures."""
    runs: dict[str, list[Figures]] = defaultdict(list)
    with served_app(site) if site in APPS else served(site) as seed:
        for round_number in range(ROUNDS):
            for runner in RUNNERS[site]:
                if round_number == 0 or runner not in OTHER_PEERS:
                    runs[runner].append(run_once(runner, site, seed))
                    print(site, runner, runs[runner][-1], file=sys.stderr, flush=True)
    return {
        runner: {name: statistics.median(run[name] for run in results) for name in results[0]} | {"runs": len(results)}
        for runner, results in runs.items()
    }


def carousel_ratio() -> float:
    """Returns the time for six product pages whose carousel moves, divided by that for the same pages with it still."""
    seconds: dict[str, list[float]] = {"": [], "?still": []}
    with served_app("Next.js shop") as seed:
        for query in [*seconds] * ROUNDS:
            seeds = [urljoin(seed, f"/product/{1001 + number}{query}") for number in range(6)]
            with tempfile.TemporaryDirectory() as scratch:
                command = our_command({"seeds": seeds, "scope": {"max_depth": 0}}, Path(scratch))
                seconds[query].append(measure(command, MAX_RUN_SECONDS).seconds)
    return statistics.median(seconds[""]) / statistics.median(seconds["?still"])


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(RUNNERS):
        sys.exit(f"no such site: {', '.join(unknown)}; the sites are {', '.join(RUNNERS)}")
    os.environ["CRAWLER_BROWSER"] = ensure_browser("none", headed=False)
    measured = {site: compare(site) for site in sys.argv[1:] or RUNNERS}
    print(report(measured))
    if "Next.js shop" in measured:
        print(
            f"With its carousel moving, the Next.js shop takes {carousel_ratio():.2f} times as long as with it still."
        )
    if not sys.argv[1:]:
        (ROOT / "docs/speed.svg").write_text(chart(measured))
