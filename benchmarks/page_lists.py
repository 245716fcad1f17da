"""How long index.html and the viewer's lists of pages take, in an archive and in one ten times as large."""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import Page, sync_playwright
from sqlalchemy import insert

from crawler.archive import catalogue
from crawler.archive.database import open_to_write
from crawler.archive.last_good import LastGoodReader
from crawler.archive.layout import TEMPORARY_FOLDER, key_digest, snapshot_path
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter
from crawler.config import load_config
from crawler.fetch.browser.launch import ensure_browser
from crawler.model import timestamp
from crawler.offline.index_page import write_index

SITE = "https://example.com"


def url_of(number: int) -> str:
    paths = (
        f"/news/{2000 + number % 25}/{number % 12 + 1:02}/story-{number}.html",
        f"/index.php?m=content&catid={number % 97}&id={number}",
        f"/wiki/{quote('条目')}{number}",
        f"/product/{number // 8}/{number}",
    )
    return SITE + paths[number % 4]


def fill(root: Path, pages: int) -> None:
    """Write the rows of two crawls, with no content. In the second, one page in ten fails and one in ten is gone."""
    config, rng = load_config(SITE), random.Random(1)
    identity = config.scope.identity()
    with open_to_write(root) as db:
        ArchiveWriter(db, root, config).close(is_finished=True)
        urls, visits = [], []
        for number in range(1, pages + 1):
            url = url_of(number)
            urls.append({"id": number, "key": key_digest(identity.key(url)), "url": url})
            title = f"{''.join(chr(rng.randrange(0x4E00, 0x6000)) for _ in range(12))} Page {number}"
            saved = {"state": "saved", "status": 200, "reason": None, "final_id": number, "final_url": url}
            saved |= {"title": title, "snapshot": snapshot_path(identity.key(url))}
            status = {0: 500, 1: 404}.get(number % 10)
            failed = dict.fromkeys(saved) | {"state": "failed", "status": status, "reason": f"HTTP {status}"}
            common = {"url_id": number, "host": "example.com", "depth": len(str(number)), "fetched_at": timestamp()}
            visits += [common | saved | {"crawl_id": 1}, common | (failed if status else saved) | {"crawl_id": 2}]
        with db.begin():
            times = {"started_at": timestamp(), "finished_at": timestamp()}
            db.execute(insert(catalogue.crawls).values(id=2, config=config.for_archive(), **times))
            db.execute(insert(catalogue.urls), urls)
            db.execute(insert(catalogue.stored_visits), visits)


@contextmanager
def viewer(root: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "crawler", "serve", str(root), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stderr.readline())[0]
        finally:
            server.terminate()


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return round(time.perf_counter() - started, 2)


def measure(root: Path, page: Page) -> dict[str, float]:
    def show(address: str, ready: str) -> None:
        page.goto(address)
        page.wait_for_selector(ready, timeout=120_000)

    (root / TEMPORARY_FOLDER).mkdir(exist_ok=True)
    with closing(ArchiveReader.open(root)) as archive:
        found = {"write index.html": seconds(lambda: write_index(LastGoodReader(archive), root))}
    index = (root / "index.html").as_uri()
    steps = {
        "open index.html": (index, ".pages li"),
        "filter": (f"{index}#filter=story-400.html", ".pages li:only-child"),
        "choose a section": (f"{index}#section=/wiki", ".pages li:nth-child(50)"),
        "sort by title": (f"{index}#sort=title&page=2", "text=Page 2 of"),
    }
    with viewer(root) as origin:
        steps |= {
            "viewer: Pages, the first time": (f"{origin}/pages", ".pages li"),
            "viewer: Health": (f"{origin}/health", ".causes"),
            "viewer: Pages again": (f"{origin}/pages", ".pages li"),
            "viewer: failed pages": (f"{origin}/health/pages?state=failed&reason=HTTP+404&start=500", ".rows"),
            "viewer: front page": (origin, "h1"),
        }
        return found | {name: seconds(partial(show, *step)) for name, step in steps.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    pages = parser.parse_args().pages
    results = []
    with sync_playwright() as playwright:
        path = ensure_browser(playwright.chromium.executable_path, headed=False)
        page = playwright.chromium.launch(executable_path=path).new_page()
        for size in (pages // 10, pages):
            with tempfile.TemporaryDirectory() as folder:
                fill(Path(folder), size)
                results.append(measure(Path(folder), page))
    small, large = results
    for name in large:
        ratio = round(large[name] / max(small[name], 0.01), 1)
        print(json.dumps({"step": name, "seconds": large[name], "against a tenth of the pages": ratio}))


if __name__ == "__main__":
    main()
