"""A shared crawl goes on when a frozen worker, or another program, holds a lock in the database."""

import signal
import threading
from contextlib import closing, contextmanager

import pytest

from crawler.config import load_config
from crawler.distributed.connection import connect
from crawler.distributed.heartbeat import Heartbeat, application_name
from tests.support.numbered_site import saved_numbers
from tests.support.server import NEVER, held_until, in_turn, links
from tests.support.services import until

TABLE_LOCK = "LOCK TABLE stored_visits IN EXCLUSIVE MODE"
ROW_LOCK = "UPDATE stored_visits SET depth = depth WHERE state = 'leased'"


def rows(fleet, query):
    with fleet.connect() as db:
        return db.execute(query).fetchall()


@contextmanager
def frozen_in_a_commit(fleet, worker, lock):
    """A signal cannot be timed to arrive during a commit, so a connection with the worker's name takes the lock."""
    (worker_id,) = (key for key, name in rows(fleet, "SELECT id, name FROM workers") if name.endswith(f":{worker.pid}"))
    with closing(fleet.connect(application_name=application_name(worker_id))) as commit:
        commit.execute(f"BEGIN; {lock}")
        worker.send_signal(signal.SIGSTOP)
        yield


@pytest.mark.parametrize("other_starts", ["before", "after"])
@pytest.mark.parametrize("lock", [TABLE_LOCK, ROW_LOCK], ids=["table", "row"])
def test_the_locks_of_a_frozen_worker_do_not_stop_the_others(serve, fleet_for, lock, other_starts):
    site = serve({"/": links("/p/1"), "/p/1": in_turn(NEVER, "<h1>1</h1>")})
    fleet = fleet_for(site)
    frozen = fleet.start()
    until(lambda: site.hits("/p/1"))
    if other_starts == "before":
        fleet.start()
        until(lambda: "saved 1" in fleet.stderr(fleet.workers[1]))
    with frozen_in_a_commit(fleet, frozen, lock):
        if other_starts == "after":
            fleet.start()
        fleet.wait(fleet.workers[1], seconds=60)
    assert saved_numbers(fleet, site) == [1]


def test_a_lock_is_released_if_its_worker_was_lost_already(serve, fleet_for):
    locked = threading.Event()
    site = serve({"/": links("/p/1"), "/p/1": in_turn(NEVER, held_until(locked, "<h1>1</h1>"))})
    fleet = fleet_for(site)
    frozen = fleet.start()
    until(lambda: site.hits("/p/1"))
    frozen.send_signal(signal.SIGSTOP)
    other = fleet.start()
    until(lambda: len(site.hits("/p/1")) == 2)
    with frozen_in_a_commit(fleet, frozen, TABLE_LOCK):
        locked.set()
        fleet.wait(other, seconds=60)
    assert saved_numbers(fleet, site) == [1]


def test_a_heartbeat_leaves_the_expired_leases_of_other_running_workers(serve, fleet_for):
    """Other workers cannot renew their leases while they wait for a lock.

    A worker does reclaim its own expired lease. It has one if the database's reply to its request for a lease was lost.
    """
    fleet = fleet_for(serve({"/": "<h1>One</h1>"}))
    fleet.wait(fleet.start())
    with fleet.connect() as db:
        for url_id, (worker, lost_at) in enumerate({"this": 1e12, "running": 1e12, "dead": 0}.items(), start=100):
            db.execute("INSERT INTO workers VALUES (%s, 1, '', 'running', 0, 0, %s, 0)", [worker, lost_at])
            db.execute(
                "INSERT INTO stored_visits (crawl_id, url_id, state, host, depth, is_seed, growth, attempts, "
                "not_before, token, leased_until) VALUES (1, %s, 'leased', %s, 0, false, 0, 0, 0, %s, 0)",
                [url_id, f"{worker}.example", f"{worker}-token"],
            )
    with connect(load_config(fleet.file).storage, "READ COMMITTED") as db:
        totals = Heartbeat(db, 1, "this", 60).beat([], [], 0)
    assert totals.hosts_with_reclaimed_pages == {"this.example", "dead.example"}


def test_a_worker_may_take_longer_than_its_lease_to_count_the_queue(serve, fleet_for):
    released = threading.Event()
    site = serve({"/": links("/p/1"), "/p/1": held_until(released, "<h1>1</h1>")})
    fleet = fleet_for(site)
    fleet.start()
    until(lambda: site.hits("/p/1"))
    with fleet.connect() as maintenance, maintenance.transaction():
        # `VACUUM FULL` takes this lock. Even readers must wait for it.
        maintenance.execute("LOCK TABLE stored_visits IN ACCESS EXCLUSIVE MODE")
        fleet.start()
        until(lambda: rows(fleet, "SELECT 1 FROM workers WHERE lost_at + 2 < (SELECT max(seen_at) FROM workers)"))
    released.set()
    fleet.wait()
    assert saved_numbers(fleet, site) == [1]
