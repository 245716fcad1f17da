"""How long it takes to compare two crawls of 100,000 pages and records, as ratios to reading one crawl once."""

import argparse
import hashlib
import json
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from aiohttp.test_utils import make_mocked_request
from sqlalchemy import Connection, insert

from benchmarks.search import SITE, url_of, words_of
from crawler import urls
from crawler.analysis.diff_report import changes
from crawler.archive import catalogue
from crawler.archive.batching import batches
from crawler.archive.blobs import Blobs
from crawler.archive.database import open_to_write
from crawler.archive.layout import key_digest
from crawler.archive.reader import ArchiveReader
from crawler.config import load_config
from crawler.model import timestamp
from crawler.tree.parsing import to_xml
from crawler.viewer import change_screens
from crawler.viewer.request_context import RequestContext, ViewerState

CONFIG = load_config({"seeds": [SITE], "rules": [{"name": "product", "fields": {"name": "h1", "price": "b"}}]})
IMAGES_PER_PAGE = 5
# One page in this many has a new price.
CHANGED_EVERY = 100
SCREENS = {
    "records": (change_screens.overview, "show=records"),
    "records, filtered and sorted": (change_screens.overview, "field=price&sort=fall&f.price=>100"),
    "pages": (change_screens.overview, "show=pages"),
    "one page": (change_screens.page, f"url={url_of(CHANGED_EVERY)}"),
}


def add_pages(db: Connection, blobs: Blobs, crawl: int, numbers: list[int]) -> None:
    """The rows are inserted directly, because a crawl of this size takes long. Only changed pages get their blobs."""
    rows = {table: [] for table in (catalogue.visits, catalogue.captures, catalogue.responses, catalogue.records)}
    for number in numbers:
        url, key, price = url_of(number), {"crawl_id": crawl, "url_id": number}, float(number % 900)
        blob = hashlib.sha256(url.encode()).hexdigest()
        if number % CHANGED_EVERY == 0:
            price += crawl
            words, space = words_of(number)
            html = f"<b>{price}</b>" + "".join(f"<p>{space.join(part)}" for part in batches(words, 50))
            blob, _ = blobs.put(to_xml(html, url, "UTF-8", urls.resolve, 9), compress=True)
        saved = {"state": "saved", "final_id": number, "final_url": url, "fetched_at": timestamp(), "status": 200}
        rows[catalogue.visits].append(key | saved | {"host": urls.site(SITE), "depth": 1, "title": f"Item {number}"})
        rows[catalogue.captures].append(key | {"position": 0, "blob": blob})
        fields = {"name": f"Item {number}", "price": price, "price_currency": "¥"}
        rows[catalogue.records].append(key | {"position": 0, "rule": "product", "fields": fields})
        for position in range(1 + IMAGES_PER_PAGE):
            response = {"url": f"{SITE}/{position}.png", "kind": "Image" if position else "Document", "blob": "0" * 64}
            same = {"method": "GET", "status": 200, "headers": {}, "transcoded": False}
            rows[catalogue.responses].append(key | response | same | {"position": position})
    for table, values in rows.items():
        db.execute(insert(catalogue.STORED[table]), values)


def fill(root: Path, pages: int) -> None:
    identity, numbers = CONFIG.scope.identity(), range(1, pages + 1)
    with open_to_write(root) as db, db.begin():
        addresses = [{"id": n, "key": key_digest(identity.key(url_of(n))), "url": url_of(n)} for n in numbers]
        db.execute(insert(catalogue.urls), addresses)
        for crawl in (1, 2):
            times = {"started_at": timestamp(), "finished_at": timestamp()}
            db.execute(insert(catalogue.crawls).values(id=crawl, config=CONFIG.for_archive(), **times))
            for batch in batches(numbers, 5000):
                add_pages(db, Blobs(root), crawl, batch)


def cpu_seconds(function: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder for the archive, to be used again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = options.keep or Path(scratch)
        if not (root / "catalogue.sqlite").exists():
            fill(root, options.pages)
        with closing(ArchiveReader.open(root)) as archive, closing(ViewerState(root)) as state:
            seconds = {
                "read one crawl": cpu_seconds(lambda: [*archive.pages(), *archive.records()]),
                "crawler diff": cpu_seconds(lambda: [*changes(archive, 1, 2, ())]),
                "the viewer's comparison": cpu_seconds(state.changes.between, 1, 2, 3600),
            }
            for name, (screen, query) in SCREENS.items():
                context = RequestContext(make_mocked_request("GET", f"/?{query}"), state, archive)
                screen(context)
                seconds[name] = cpu_seconds(screen, context)
    for name, taken in seconds.items():
        ratio = taken / seconds["read one crawl"]
        print(json.dumps({"step": name, "cpu_seconds": round(taken, 3), "ratio": round(ratio, 3)}))


if __name__ == "__main__":
    main()
