"""Compares this crawler's speed with that of others, on the same browser. Prints a table and draws docs/speed.svg."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from html import escape
from pathlib import Path

from lxml import html

import crawler
from benchmarks.measure import measure, our_command
from benchmarks.shop import products
from benchmarks.sites import SHOP_RULES, served
from crawler.fetch.browser.launch import ensure_browser

ROOT = Path(__file__).parent.parent
ROUNDS = 3
MAX_RUN_SECONDS = 120
MANUAL_PAGES = 150
READY_SELECTOR = ".price, .products, body:has(a.category) .lead"
PACKAGES = {
    "crawl4ai": ["crawl4ai==0.9.5"],
    "crawlee": ["crawlee[playwright]==1.11.0"],
    "scrapy": ["scrapy==2.19.0", "scrapy-playwright==0.0.48"],
}
RENDERING_PEERS = {"Crawl4AI": "crawl4ai", "Crawlee": "crawlee", "scrapy-playwright": "scrapy"}
RUNNERS = {
    "shop": ["ours, browser", "ours, auto", *RENDERING_PEERS],
    "manual": ["ours, browser", "ours, http", *RENDERING_PEERS, "Scrapy, no browser"],
}
Figures = dict[str, float]


def peer_python(name: str) -> Path:
    """Returns the Python of a peer's own virtual environment, which is created on first use."""
    folder = ROOT / ".bench" / name
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *PACKAGES[name]], check=True)
    return folder / "bin/python"


def command_of(runner: str, site: str, seed: str, folder: Path) -> list[str]:
    if runner.startswith("ours"):
        job = {"rules": SHOP_RULES} if site == "shop" else {"scope": {"max_pages": MANUAL_PAGES}}
        return our_command({"seeds": [seed], "render": runner.split()[1], **job}, folder)
    name = RENDERING_PEERS.get(runner, "scrapy")
    options = ["--wait", READY_SELECTOR] if site == "shop" else ["--pages", str(MANUAL_PAGES)]
    script = ROOT / f"benchmarks/peers/with_{name}.py"
    if runner not in RENDERING_PEERS:
        options.append("--no-browser")
    return [str(peer_python(name)), str(script), seed, str(folder / "out"), *options]


def read_output(out: Path) -> tuple[int, set[tuple[str, float]]]:
    """Returns the number of pages saved, and each product's name and price."""
    if not (out / "pages.jsonl").exists():
        with crawler.open_archive(out) as archive:
            pages = sum(page.outcome == "saved" for page in archive.pages())
            return pages, {(record["name"], record["price"]) for record in archive.records()}
    rows, found = [json.loads(line) for line in (out / "pages.jsonl").read_text().splitlines()], set()
    for row in (row for row in rows if "/product/" in row["url"]):
        page = html.fromstring((out / row["snapshot"]).read_text(encoding="utf-8"))
        for price in page.cssselect(".price"):
            found.add((page.findtext(".//h1"), float(price.text[1:].replace(",", ""))))
    return len(rows), found


def run_once(runner: str, site: str, seed: str) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        cost = measure(command_of(runner, site, seed, Path(scratch)), MAX_RUN_SECONDS)
        pages, found = read_output(Path(scratch, "out"))
        sizes = {file.stat().st_ino: file.stat().st_size for file in Path(scratch, "out").rglob("*") if file.is_file()}
    right = sum((product["name"], product["price"]) in found for product in products(270))
    figures = {"pages": pages, "rate": pages / cost.seconds, "cpu": 1000 * cost.cpu_seconds / pages}
    return figures | {"memory": cost.peak_bytes / 1e6, "disk": sum(sizes.values()) / 1e6, "right": right}


def compare(site: str) -> dict[str, Figures]:
    """Returns each runner's median figures.

    Of the peers that render, only the fastest runs again after the first round, because ratios are relative to it.
    """
    runs: dict[str, list[Figures]] = defaultdict(list)
    runners = RUNNERS[site]
    with served(site) as seed:
        for _ in range(ROUNDS):
            for runner in runners:
                runs[runner].append(run_once(runner, site, seed))
                print(site, runner, runs[runner][-1], file=sys.stderr, flush=True)
            fastest = max(RENDERING_PEERS, key=lambda peer: (runs[peer][0]["right"], runs[peer][0]["rate"]))
            runners = [runner for runner in runners if runner == fastest or runner not in RENDERING_PEERS]
    medians = {
        runner: {name: statistics.median(run[name] for run in results) for name in results[0]}
        for runner, results in runs.items()
    }
    return {
        runner: figures | {"runs": len(runs[runner]), "ratio": figures["rate"] / medians[fastest]["rate"]}
        for runner, figures in medians.items()
    }


def table(results: dict[str, dict[str, Figures]]) -> str:
    lines = [
        "| Site | Crawler | Runs | Pages | Pages/s | Ratio | CPU ms/page | Peak MB | Disk MB | Right records |",
        "|---" * 10 + "|",
    ]
    for site, runners in results.items():
        for runner, figures in runners.items():
            numbers = "{runs} | {pages:.0f} | {rate:.1f} | {ratio:.1f}× | {cpu:.0f} | {memory:.0f} | {disk:.1f}".format(
                **figures
            )
            right = f"{figures['right']:.0f} of 270" if site == "shop" else ""
            lines.append(f"| {site} | {runner} | {numbers} | {right} |")
    return "\n".join(lines)


def chart(results: dict[str, dict[str, Figures]]) -> str:
    shapes, y = [], 0
    scale = 400 / max(figures["rate"] for runners in results.values() for figures in runners.values())
    for site, runners in results.items():
        y += 30
        shapes.append(f'<text x="10" y="{y}" font-weight="bold">{site}: pages a second</text>')
        for runner, figures in runners.items():
            y += 22
            width = figures["rate"] * scale
            colour = "#2563eb" if "ours" in runner else "#9aa3b2"
            shapes.append(f'<text x="150" y="{y}" text-anchor="end">{escape(runner)}</text>')
            shapes.append(f'<rect x="160" y="{y - 13}" width="{width:.0f}" height="16" fill="{colour}"/>')
            shapes.append(f'<text x="{166 + width:.0f}" y="{y}">{figures["rate"]:.1f}</text>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{y + 20}" style="font:13px sans-serif">'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])


if __name__ == "__main__":
    os.environ["CRAWLER_BROWSER"] = ensure_browser("none", headed=False)
    measured = {site: compare(site) for site in RUNNERS}
    print(table(measured))
    (ROOT / "docs/speed.svg").write_text(chart(measured))
