"""The job that every peer is given, and the common form of its output."""

import argparse
import json
import os
import shutil
from pathlib import Path

BROWSER = os.environ.get("CRAWLER_BROWSER") or shutil.which("chromium-headless-shell")

parser = argparse.ArgumentParser(description="Crawl one origin and save each page's HTML.")
parser.add_argument("seed")
parser.add_argument("out", type=Path)
parser.add_argument("--wait", help="a CSS selector that matches once a page is ready (default: the peer's own wait)")
parser.add_argument("--pages", type=int, default=10_000)
parser.add_argument("--tabs", type=int, default=6)
parser.add_argument("--no-browser", action="store_true", help="fetch with HTTP alone (Scrapy only)")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)
saved = 0


def save(url: str, final_url: str | None, html: str) -> None:
    global saved
    saved += 1
    path = args.out / f"{saved}.html"
    path.write_text(html, encoding="utf-8", errors="replace")
    with open(args.out / "pages.jsonl", "a") as index:
        print(json.dumps({"url": url, "final_url": final_url, "snapshot": path.name}), file=index)
