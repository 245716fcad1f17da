"""Measures whether a page costs more time or memory in a long crawl, or with a long queue, than in a short one.

python -m benchmarks.endurance [PRODUCTS [RENDER]]. The default, 9,100 products, gives just over 10,000 pages.
"""

import json
import statistics
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks.measure import measure, our_command
from benchmarks.sites import SHOP_RULES, served
from crawler.archive.batching import batches
from crawler.archive.database import open_to_write
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter
from crawler.config import load_config
from crawler.errors import ArchiveError
from crawler.model import Link


def long_crawl(folder: Path, products: int, render: str) -> dict[str, object]:
    samples: list[tuple[float, int, int]] = []

    def record_sample(memory: int) -> None:
        with suppress(ArchiveError), closing(ArchiveReader.open(folder / "out")) as archive:
            samples.append((time.monotonic(), archive.counts()["saved"], memory))

    with served("shop", products=products) as seed:
        cost = measure(
            our_command({"seeds": [seed], "rules": SHOP_RULES, "render": render}, folder), products, record_sample
        )
    with closing(ArchiveReader.open(folder / "out")) as archive:
        figures: dict[str, object] = {"pages": archive.counts()["saved"], "peak_mb": round(cost.peak_bytes / 1e6)}
    # Memory rises and falls as tabs are replaced, so each figure is the mean over 500 pages.
    for start in range(250, samples[-1][1] - 400, 500):
        window = [sample for sample in samples if start <= sample[1] < start + 500]
        rate = (window[-1][1] - window[0][1]) / (window[-1][0] - window[0][0])
        figures[f"around {start + 250}"] = {
            "mb": round(statistics.mean(sample[2] for sample in window) / 1e6),
            "pages_per_second": round(rate, 1),
        }
    return figures


def lease_milliseconds(folder: Path, queued: int) -> float:
    """Returns the mean time to lease one page from a queue of this length."""
    with open_to_write(folder) as db:
        writer = ArchiveWriter(db, folder, load_config("https://example.com/"))
        for batch in batches((Link(f"https://example.com/item/{n}", cost=0) for n in range(queued)), 2000):
            writer.add_seeds(batch)
        started = time.perf_counter()
        for _ in range(2000):
            writer.lease("example.com")
        return round((time.perf_counter() - started) / 2, 3)


if __name__ == "__main__":
    products, render = int(sys.argv[1]) if sys.argv[1:] else 9100, sys.argv[2] if sys.argv[2:] else "browser"
    with tempfile.TemporaryDirectory() as scratch:
        leases = {queued: lease_milliseconds(Path(scratch, str(queued)), queued) for queued in (10_000, 1_000_000)}
        print(
            json.dumps({"lease_ms": leases, "python_mb": round(psutil.Process().memory_info().rss / 1e6)}), flush=True
        )
        print(json.dumps(long_crawl(Path(scratch), products, render)))
