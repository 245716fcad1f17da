"""How long the viewer's records screens take with 100,000 records, as ratios to reading those records once."""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlencode

from aiohttp.test_utils import make_mocked_request

from benchmarks.search import CHINESE, ENGLISH, SITE
from crawler import urls
from crawler.archive.database import open_to_write
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter, OfflinePaths
from crawler.config import load_config
from crawler.model import Capture, Extraction, Fetched, Lease, Link, Record, Response, timestamp
from crawler.tree.parsing import to_xml
from crawler.viewer import record_downloads, record_screens
from crawler.viewer.request_context import RequestContext, ViewerState

RECORDS_PER_PAGE = 20
RULE = {"name": "product", "each": "li", "fields": {"sku": "b"}, "key": ["sku"]}
FILTERS = {"f.price": "1000-5000", "f.added": "2024-03..2024-08"}
SCREENS = [
    ("first table", record_screens.table, {}),
    ("next page", record_screens.table, {"start": 50}),
    ("price and date ranges", record_screens.table, FILTERS),
    ("text filter", record_screens.table, {"f.name": "ab"}),
    ("find", record_screens.table, {"find": "ab"}),
    ("find again", record_screens.table, {"find": "cd"}),
    ("sort by name", record_screens.table, {"sort": "name"}),
    ("group by two fields", record_screens.groups, {"by": "brand", "then": "category"}),
    ("compare", record_screens.compare, {"pick": '{"_key":"S99999"}'}),
    ("filtered rows as CSV", record_downloads.download, FILTERS | {"format": "csv"}),
    ("filtered rows as XLSX", record_downloads.download, FILTERS | {"format": "xlsx"}),
]


def product(number: int) -> Record:
    rng = random.Random(number)
    language = CHINESE if number % 3 == 0 else ENGLISH
    fields = {
        "sku": f"S{number}",
        "name": language.space.join(language.words(rng, 5)),
        "brand": f"Brand {rng.randrange(50)}",
        "category": f"分类{rng.randrange(20)}",
        "price": rng.randrange(100, 2_000_000) / 100,
        "price_currency": "¥",
        "added": str(date(2024, 1, 1) + timedelta(rng.randrange(366))),
        "image": f"{SITE}/images/{number}.jpg",
        "description": language.space.join(language.words(rng, 25)),
    }
    return Record("product", fields, f"S{number}")


def save(writer: ArchiveWriter, lease: Lease) -> None:
    first = int(lease.url.rpartition("/")[2])
    records = tuple(map(product, range(first, first + RECORDS_PER_PAGE)))
    response = Response(lease.url, 200, {"content-type": "text/html"}, "Document", None)
    fetched = Fetched(response, lease.url, timestamp(), (Capture(to_xml("<p>", lease.url, "UTF-8", urls.resolve, 9)),))
    writer.save(lease, fetched, lambda *_: Extraction((), records), OfflinePaths("none"))
    writer.offline_page_written(lease.url_id)


def fill(root: Path, records: int) -> None:
    with open_to_write(root) as db:
        writer = ArchiveWriter(db, root, load_config({"seeds": [SITE], "rules": [RULE]}))
        writer.add_seeds([Link(f"{SITE}/list/{first}", cost=0) for first in range(0, records, RECORDS_PER_PAGE)])
        while isinstance(lease := writer.lease(urls.site(SITE)), Lease):
            save(writer, lease)
        writer.close(is_finished=True)


def cpu_seconds(function: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder for the archive, to be used again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = options.keep or Path(scratch)
        if not (root / "catalogue.sqlite").exists():
            fill(root, options.records)
        with closing(ArchiveReader.open(root)) as archive, closing(ViewerState(root)) as state:
            reading = cpu_seconds(list, archive.records())
            print(json.dumps({"step": "read every record", "cpu_seconds": round(reading, 2)}))
            for step, screen, query in SCREENS:
                context = RequestContext(make_mocked_request("GET", f"/records?{urlencode(query)}"), state, archive)
                seconds = cpu_seconds(screen, context)
                print(
                    json.dumps({"step": step, "cpu_seconds": round(seconds, 2), "ratio": round(seconds / reading, 2)})
                )


if __name__ == "__main__":
    main()
