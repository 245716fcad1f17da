"""A shared crawl loses nothing when workers or the database go down."""

import random
import signal
import threading
from itertools import pairwise

import pytest

from tests.support.numbered_site import linked_pages, numbered_hits, saved_numbers
from tests.support.server import NEVER, held_until, in_turn, links
from tests.support.services import until


def test_a_kill_a_freeze_and_a_restart_lose_nothing(serve, fleet_for, postgres):
    site, restarted = serve(linked_pages(36, after=0.05)), threading.Event()
    # One page is held back, so that the crawl cannot finish before the database has restarted.
    site.files["/p/35"] = held_until(restarted, site.files["/p/35"])
    fleet = fleet_for(site, politeness={"delay": 0.1, "per_host": 6}, storage={"lease": 2})
    killed, frozen, steady = (fleet.start() for _ in range(3))
    until(lambda: len(numbered_hits(site)) > 8 and len(fleet.status()["workers"]) == 3)
    killed.kill()
    frozen.send_signal(signal.SIGSTOP)
    until(lambda: [worker["state"] for worker in fleet.status()["workers"]].count("lost") == 2)
    postgres.stop()
    until(lambda: "Waiting for the database" in fleet.stderr(steady))
    postgres.start()
    restarted.set()
    frozen.send_signal(signal.SIGCONT)
    fleet.wait(frozen, steady)
    assert saved_numbers(fleet, site) == list(range(36))
    assert min(later.start - hit.start for hit, later in pairwise(numbered_hits(site))) >= 0.1


def test_a_worker_stays_although_others_saved_every_page_that_it_counted_at_its_start(serve, fleet_for):
    counted = threading.Event()
    site = serve({"/": held_until(counted, links("/p/1")), "/p/1": in_turn(NEVER, "<h1>1</h1>")})
    fleet = fleet_for(site)
    first = fleet.start()
    until(lambda: site.hits("/"))
    with fleet.connect() as blocker, fleet.connect() as db:
        # A worker counts the queue and then stores its config. This lock holds the second worker between the two.
        with blocker.transaction():
            blocker.execute("UPDATE crawls SET bytes = bytes")
            second = fleet.start()
            until(lambda: db.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())
            counted.set()
            until(lambda: site.hits("/p/1"))
            first.kill()
            # By now, the second worker's heartbeats have told it that the only page it counted is saved.
            until(lambda: fleet.status()["workers"][0]["state"] == "lost")
        fleet.wait(second)
    assert saved_numbers(fleet, site) == [1]


def test_a_worker_that_restarts_past_max_bytes_finishes_the_crawl(serve, fleet_for):
    both_open = threading.Event()
    large = held_until(both_open, f"<h1>2</h1>{random.Random(1).randbytes(40_000).hex()}")
    site = serve({"/": links("/p/1", "/p/2"), "/p/1": NEVER, "/p/2": large})
    fleet = fleet_for(site, scope={"max_bytes": 20_000}, storage={"lease": 6})
    first = fleet.start()
    until(lambda: site.hits("/p/1") and site.hits("/p/2"))
    both_open.set()
    until(lambda: fleet.status()["saved"] == 2)
    first.kill()
    fleet.wait(fleet.start())
    status = fleet.status()
    assert status["finished_at"] and (status["queued"], status["skipped"]) == (0, 1)


@pytest.mark.parametrize(("ending", "patience", "code"), [("patience", 1, 3), ("signal", 600, 130)])
def test_a_worker_exits_cleanly_while_the_database_is_down(serve, fleet_for, postgres, ending, patience, code):
    site, stopped = serve(linked_pages(12, after=0.05)), threading.Event()
    # One page is held back, so that the crawl cannot finish before the database stops.
    site.files["/p/11"] = held_until(stopped, site.files["/p/11"])
    fleet = fleet_for(site, storage={"patience": patience, "lease": 1.5})
    worker = fleet.start()
    until(lambda: len(numbered_hits(site)) > 3)
    postgres.stop()
    stopped.set()
    try:
        until(lambda: "Waiting for the database" in fleet.stderr(worker))
        if ending == "signal":
            worker.terminate()
        assert worker.wait(60) == code and "Traceback" not in fleet.stderr(worker)
    finally:
        postgres.start()
    fleet.wait(fleet.start())
    assert saved_numbers(fleet, site) == list(range(12))
