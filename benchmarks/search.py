"""How long a query takes in an archive of 100,000 generated pages, a third of them Chinese."""

import argparse
import itertools
import json
import random
import statistics
import string
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from crawler import urls
from crawler.archive.batching import batches
from crawler.archive.database import open_to_write
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter, OfflinePaths
from crawler.config import load_config
from crawler.model import Capture, Extraction, Fetched, Lease, Link, Response, timestamp
from crawler.search.index import Index
from crawler.tree.parsing import to_xml

SITE = "https://example.com"
WORDS_PER_PAGE = 400
LINKS_PER_PAGE = 10
ROUNDS = 300


class Language:
    """Words follow Zipf's law, and so do the characters of Chinese words."""

    def __init__(self, alphabet: str, lengths: list[int], space: str, rng: random.Random) -> None:
        self.space, letters = space, zipf(len(alphabet))
        candidates = ("".join(rng.choices(alphabet, cum_weights=letters, k=rng.choice(lengths))) for _ in range(10**5))
        self._words = list(dict.fromkeys(candidates))
        self._weights = zipf(len(self._words))

    def words(self, rng: random.Random, count: int) -> list[str]:
        return rng.choices(self._words, cum_weights=self._weights, k=count)


def zipf(count: int) -> list[float]:
    return list(itertools.accumulate(1 / (rank + 2.7) for rank in range(count)))


ENGLISH = Language(string.ascii_lowercase, [3, 4, 5, 6, 7, 8, 9], " ", random.Random(1))
# This is the first level of GB 2312, which holds the 3,755 characters in common use.
_COMMON = [bytes([row, cell]).decode("gb2312", "ignore") for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF)]
CHINESE = Language("".join(_COMMON), [1, 2, 2, 2, 3], "", random.Random(2))


def url_of(number: int) -> str:
    return f"{SITE}/part{number % 20}/{number}"


def words_of(number: int) -> tuple[list[str], str]:
    language = CHINESE if number % 3 == 0 else ENGLISH
    return language.words(random.Random(number), WORDS_PER_PAGE), language.space


def save(writer: ArchiveWriter, lease: Lease, pages: int) -> None:
    number = int(lease.url.rpartition("/")[2])
    words, space = words_of(number)
    text = "".join(f"<p>{space.join(paragraph)}.</p>" for paragraph in batches(words[6:], 50))
    html = f"<!doctype html><title>{space.join(words[:6])}</title><article>{text}</article>"
    rng = random.Random(-number)
    targets = [int(pages * rng.random() ** 3) for _ in range(LINKS_PER_PAGE)]
    links = tuple(Link(url_of(target), space.join(rng.sample(words, 2))) for target in targets)
    response = Response(lease.url, 200, {"content-type": "text/html"}, "Document", None)
    fetched = Fetched(response, lease.url, timestamp(), (Capture(to_xml(html, lease.url, "UTF-8", urls.resolve, 9)),))
    writer.save(lease, fetched, lambda *_: Extraction(links), OfflinePaths("none"))
    writer.offline_page_written(lease.url_id)


def fill(root: Path, pages: int) -> None:
    with open_to_write(root) as db:
        writer = ArchiveWriter(db, root, load_config(SITE))
        for batch in batches((Link(url_of(number), cost=0) for number in range(pages)), 2000):
            writer.add_seeds(batch)
        while isinstance(lease := writer.lease(urls.site(SITE)), Lease):
            save(writer, lease, pages)
        writer.close(is_finished=True)


def queries(pages: int) -> Iterator[tuple[str, str]]:
    """Yield a kind and a query. Queries use the pages' own text, so they often hold common words, which are slow."""
    rng = random.Random(3)
    for _ in range(ROUNDS):
        words, space = words_of(rng.randrange(pages))
        at, language = rng.randrange(10, WORDS_PER_PAGE - 3), "English" if space else "Chinese"
        yield f"{language}, one word", words[at]
        yield f"{language}, three words", " ".join(rng.sample(words, 3))
        yield f"{language}, phrase", f'"{space.join(words[at : at + 3])}"'
        yield f"{language}, exclusion and site:", f"{words[at]} -{words[at + 1]} site:example.com/part{at % 20}"
        if space:
            yield "English, prefix", f"{words[at][:3]}*"
        longest = max(words[at : at + 3], key=len)
        yield f"{language}, misspelled", longest[:-2] + longest[:-3:-1] + longest[-1]


@contextmanager
def no_bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    yield lambda: None


def percentiles(seconds: list[float]) -> dict[str, float]:
    cuts = statistics.quantiles(seconds, n=20)
    return {"median_ms": round(cuts[9] * 1000, 1), "p95_ms": round(cuts[18] * 1000, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder for the archive, to be used again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = options.keep or Path(scratch)
        if not (root / "catalogue.sqlite").exists():
            fill(root, options.pages)
        with closing(ArchiveReader.open(root)) as archive, closing(Index(root)) as index:
            started = time.monotonic()
            index.update(archive, no_bar)
            size = sum(file.stat().st_size for file in (root / "views").rglob("*") if file.is_file())
            built = {"build_seconds": round(time.monotonic() - started), "views_mb": round(size / 1e6)}
            print(json.dumps({"pages": archive.counts()["saved"]} | built), flush=True)
            index.search("warm 热")
            timings: dict[str, list[float]] = {}
            for kind, query in queries(options.pages):
                started = time.perf_counter()
                index.search(query)
                timings.setdefault(kind, []).append(time.perf_counter() - started)
    for kind, seconds in [*sorted(timings.items()), ("all", [*itertools.chain(*timings.values())])]:
        print(json.dumps({"kind": kind, "queries": len(seconds)} | percentiles(seconds)))


if __name__ == "__main__":
    main()
