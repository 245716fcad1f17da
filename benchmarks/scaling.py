"""Leases and commits per second for fleets of real workers, with rendering replaced by a timed wait.

All else is the product: PostgreSQL, the frontier, reading links, blobs in a folder. No page is requested.
"""

import argparse
import asyncio
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from crawler import cli, urls
from crawler.crawling import run
from crawler.crawling.fetchers import Fetchers
from crawler.fetch import FetchRequest
from crawler.model import Capture, Fetched, Response, timestamp
from crawler.tree.parsing import to_xml
from tests.support.services import Postgres, until

TABS, HOSTS, KNOWN_LINKS = 6, 1000, 29
# The short wait gives a worker about the rate of a fast one. The long one leaves a small machine idle cores at 32.
SHORT_WAIT, LONG_WAIT = 0.5, 8.0
_WARM_UP_SECONDS = 60
_TOTALS = """
SELECT count(*) FILTER (WHERE state = 'saved'), count(*) FILTER (WHERE state IN ('saved', 'leased')),
       pg_wal_lsn_diff(pg_current_wal_lsn(), '0/0'), extract(epoch FROM now())
FROM visits WHERE state IN ('saved', 'leased')
"""


async def timed_wait(_: Fetchers, request: FetchRequest) -> Fetched:
    """A page with links to known URLs of its host, and to one new URL."""
    await request.gate(request.url)
    request.on_response()
    chance = random.Random(request.url)
    await asyncio.sleep(float(Path(os.environ["WAIT_FILE"]).read_text()) * chance.uniform(0.5, 1.5))
    paths = [*chance.sample(range(int(os.environ["URLS_PER_HOST"])), KNOWN_LINKS), chance.randrange(10**9, 10**10)]
    links = "".join(f'<li><a href="/item/{path}">Item {path}</a></li>' for path in paths)
    html = f"<!doctype html><title>{request.url}</title><p>{chance.randbytes(200).hex(' ', 4)}</p><ul>{links}</ul>"
    response = Response(request.url, 200, {"content-type": "text/html"}, "Document", html.encode())
    capture = Capture(to_xml(html, request.url, "UTF-8", urls.resolve, 100))
    return Fetched(response, request.url, timestamp(), (capture,), via="http")


@dataclass(frozen=True)
class Totals:
    commits: int
    leases: int
    wal: float
    at: float
    database_cpu: float
    workers_cpu: float


def cpu_seconds(pids: list[int]) -> float:
    total = 0.0
    for parent in map(psutil.Process, pids):
        for process in (parent, *parent.children()):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


class Bench:
    def __init__(self, postgres: Postgres, folder: Path, queued: int) -> None:
        self._postgres, self._folder, database = postgres, folder, postgres.new_database()
        self._db = postgres.connect(database.rpartition("/")[2])
        told = {"URLS_PER_HOST": str(queued // HOSTS), "WAIT_FILE": str(folder / "wait")}
        self._environment = os.environ | told | {"PGPASSWORD": postgres.password}
        seeds = (f"http://h{n % HOSTS}.bench.test/item/{n // HOSTS}\n" for n in range(queued))
        (folder / "seeds.txt").write_text("".join(seeds))
        config = {
            "seeds": [{"file": "seeds.txt"}],
            "render": "http",
            "browser": {"tabs": TABS},
            "scope": {"allow_private": True},
            "politeness": {"robots": False},
            "storage": {"database": database, "blobs": str(folder / "blobs")},
        }
        (folder / "blobs").mkdir()
        (folder / "shared.yaml").write_text(json.dumps(config))
        self._workers: list[subprocess.Popen[bytes]] = []

    def one(self, query: str) -> Any:
        return self._db.execute(query).fetchone()

    def _set_wait(self, seconds: float) -> None:
        (self._folder / "next").write_text(str(seconds))
        (self._folder / "next").replace(self._folder / "wait")

    def grow_to(self, count: int) -> None:
        self._set_wait(LONG_WAIT)
        command = [sys.executable, "-m", "benchmarks.scaling", "--worker", str(self._folder / "shared.yaml")]
        with (self._folder / "log").open("a") as log:
            while len(self._workers) < count:
                self._workers.append(subprocess.Popen(command, env=self._environment, stderr=log))
        until(lambda: self._at_work() == count, 1800)
        # A worker starts its analysis processes once it has had enough work. That cost must come before the figures.
        self._set_wait(SHORT_WAIT)
        time.sleep(_WARM_UP_SECONDS)

    def _at_work(self) -> int:
        assert all(worker.poll() is None for worker in self._workers), (self._folder / "log").read_text()[-3000:]
        time.sleep(1)
        has_tables = self.one("SELECT to_regclass('tallies')")[0]
        return int(self.one("SELECT count(*) FROM tallies WHERE saved > 0")[0]) if has_tables else 0

    def _totals(self) -> Totals:
        commits, leases, wal, at = self.one(_TOTALS)
        cpu = cpu_seconds([self._postgres.pid]), cpu_seconds([worker.pid for worker in self._workers])
        return Totals(commits, leases, float(wal), float(at), *cpu)

    def measure(self, wait: float, seconds: float) -> dict[str, float]:
        self._set_wait(wait)
        time.sleep(2 * LONG_WAIT)
        before = self._totals()
        time.sleep(seconds)
        after = self._totals()
        pages, passed = after.commits - before.commits, after.at - before.at
        return {
            "workers": len(self._workers),
            "wait": wait,
            "leases_per_second": round((after.leases - before.leases) / passed, 1),
            "commits_per_second": round(pages / passed, 1),
            "share_of_ideal": round(pages / passed / (len(self._workers) * TABS / wait), 2),
            "database_cpu_ms": round(1000 * (after.database_cpu - before.database_cpu) / pages, 1),
            "worker_cpu_ms": round(1000 * (after.workers_cpu - before.workers_cpu) / pages, 1),
            "wal_kb": round((after.wal - before.wal) / pages / 1000, 1),
        }

    def bytes_per_row(self) -> dict[str, int]:
        """With indexes."""
        sizes = {}
        for table in ("urls", "visits", "links", "responses", "captures"):
            # The plain names are views, which take no space.
            size, rows = self.one(f"SELECT pg_total_relation_size('stored_{table}'), count(*) FROM {table}")
            sizes[table] = round(size / rows)
        return sizes

    def close(self) -> None:
        for worker in self._workers:
            worker.send_signal(signal.SIGKILL)
            worker.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--fleets", type=int, nargs="+", default=[1, 2, 4, 8, 16, 32])
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        Fetchers.fetch = timed_wait  # type: ignore[method-assign]
        # Spares each of 32 workers on one machine the check of a million seeds before it joins.
        run.seed_sites = lambda config: {f"h{n}.bench.test" for n in range(HOSTS)}  # type: ignore[attr-defined]
        sys.argv[1:] = ["run", options.worker]
        cli.main()
    print(f"Rendering is replaced by a timed wait, {TABS} at once in each worker.", flush=True)
    with tempfile.TemporaryDirectory() as scratch, Postgres(shared_buffers="1GB", max_wal_size="8GB") as postgres:
        bench = Bench(postgres, Path(scratch), options.urls)
        try:
            for count in sorted(options.fleets):
                bench.grow_to(count)
                for wait in (LONG_WAIT, SHORT_WAIT):
                    print(json.dumps(bench.measure(wait, options.seconds)), flush=True)
            print(json.dumps({"bytes_per_row": bench.bytes_per_row()}))
        finally:
            bench.close()


if __name__ == "__main__":
    main()
