"""A shared crawl of format 1 can be read, is migrated by the first worker that joins, and keeps older workers out."""

import time

import psycopg
import pytest

from tests.distributed.conftest import RULES
from tests.support.crawls import Result, crawl
from tests.support.format_1 import TABLES, all_rows, share_as_format_1
from tests.support.numbered_site import linked_pages, numbered_hits, saved_numbers


@pytest.fixture
def shared(serve, fleet_for, tmp_path):
    """Yields a site of which a crawl of format 1 has saved a part, the fleet for it, and a database connection."""
    site = serve(linked_pages(20))
    crawl(site, tmp_path / "local", render="http", rules=RULES, scope={"max_pages": 8})
    fleet = fleet_for(site)
    with fleet.connect() as database:
        share_as_format_1(tmp_path / "local", database, tmp_path / "blobs")
        yield site, fleet, database


def format_in(database):
    return database.execute("SELECT value FROM meta WHERE key = 'format'").fetchone()[0]


def test_format_1_is_pulled_resumed_and_refreshed(shared, tmp_path):
    site, fleet, database = shared
    assert fleet.status()["saved"] == 8
    local, pulled = all_rows(tmp_path / "local"), all_rows(fleet.pull())
    assert pulled | {"crawls": None} == local | {"crawls": None} and format_in(database) == "1"

    fleet.start(count=2)
    fleet.wait()
    assert format_in(database) == "2" and len(numbered_hits(site)) == 20
    assert saved_numbers(fleet, site) == list(range(20))
    links = Result(tmp_path / "pulled", site.origin).links

    fleet.wait(fleet.start("--refresh"))
    assert database.execute("SELECT DISTINCT crawl_id FROM stored_links").fetchall() == [(1,)]
    assert saved_numbers(fleet, site) == list(range(20)) and fleet.status()["crawl"] == 2
    assert Result(tmp_path / "pulled", site.origin).links == links


def test_the_workers_of_format_1_are_waited_for_and_then_kept_out(shared):
    _, fleet, database = shared
    database.execute("INSERT INTO workers VALUES ('old', 1, 'host:1', 'running', 0, 1e12, 1e12, 0)")
    worker = fleet.start("--set", "scope.max_pages=8")
    while worker.poll() is None:
        database.execute("UPDATE workers SET seen_at = date_part('epoch', clock_timestamp())")
        time.sleep(0.1)
    assert worker.poll() == 2 and "1 running worker of an earlier release" in fleet.stderr(worker)
    assert format_in(database) == "1"

    # The old worker's heartbeats have now stopped, as after a kill, but it is not yet marked as lost.
    fleet.wait(fleet.start("--set", "scope.max_pages=8"))
    assert format_in(database) == "2"
    for statement in ("UPDATE visits SET state = 'failed'", "UPDATE visits SET token = NULL WHERE false"):
        with pytest.raises(psycopg.OperationalError, match="upgrade snapshot-crawler"):
            database.execute(statement)
    # The first release reads the format only if it finds either all of its tables or none.
    tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
    assert not {name for (name,) in tables} & {*TABLES, "workers", "tallies", "hosts", "places"}
