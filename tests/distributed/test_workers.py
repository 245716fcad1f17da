"""Several workers share one crawl, its limits and its leases."""

import json
import signal
import subprocess
import sys
import threading

import pytest

import crawler
from crawler.config import load_config
from crawler.distributed.connection import connect
from crawler.distributed.heartbeat import Heartbeat
from tests.support.crawls import Result, run_cli, settings
from tests.support.numbered_site import linked_pages, numbered_hits, saved_numbers
from tests.support.server import NEVER, held_until, in_turn, links, png, redirect, reply, script
from tests.support.services import until


def test_limits_and_back_off_hold_for_the_fleet(serve, fleet_for):
    site = serve(linked_pages(100, after=0.05))
    site.files["/p/4"] = in_turn(reply("", status=429, Retry_After="2"), site.files["/p/4"])
    fleet = fleet_for(site, scope={"max_pages": 16})
    fleet.start(count=3)
    fleet.wait()
    assert fleet.status()["saved"] == 16 and len(numbered_hits(site)) == 16
    refused = site.hits("/p/4")[0].end
    assert not [hit for hit in numbered_hits(site) if refused + 0.7 < hit.start < refused + 2]


def test_a_stalled_worker_cannot_commit_over_another(serve, fleet_for):
    frozen = threading.Event()
    site = serve({"/": links("/p/1"), "/p/1": in_turn(held_until(frozen, "<h1>1</h1>"), "<h1>2</h1>")})
    fleet = fleet_for(site, storage={"lease": 1})
    stalled = fleet.start()
    until(lambda: site.hits("/p/1"))
    stalled.send_signal(signal.SIGSTOP)
    frozen.set()
    fleet.wait(fleet.start())
    stalled.send_signal(signal.SIGCONT)
    fleet.wait()
    assert saved_numbers(fleet, site) == [2]


def test_a_slow_page_keeps_its_lease(serve, fleet_for):
    site = serve({"/": links("/p/1"), "/p/1": reply("<h1>1</h1>", after=3.5)})
    fleet = fleet_for(site, storage={"lease": 1.5})
    fleet.start(count=2)
    fleet.wait()
    assert len(site.hits("/p/1")) == 1


def test_a_heartbeat_reads_each_lease_once(serve, fleet_for):
    """This must hold even when the query planner's statistics say that nothing is leased."""
    fleet = fleet_for(serve({"/": "<h1>One</h1>"}))
    fleet.wait(fleet.start())
    with connect(load_config(fleet.file).storage, "AUTOCOMMIT") as db:

        def rows_read():
            db.exec_driver_sql("SELECT pg_stat_force_next_flush()")
            query = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'stored_visits'"
            count = db.exec_driver_sql(query).scalar()
            db.commit()
            return count

        db.exec_driver_sql("""
            ALTER TABLE stored_visits SET (autovacuum_enabled = off);
            INSERT INTO stored_visits (crawl_id, url_id, state, host, depth, is_seed, growth, attempts, not_before)
            SELECT 1, n, 'queued', 'h', 0, false, 0, 0, 0 FROM generate_series(100, 20000) n;
            ANALYZE stored_visits;
            UPDATE stored_visits SET state = 'leased', leased_until = 1e12 WHERE url_id BETWEEN 101 AND 300
        """)
        before = rows_read()
        Heartbeat(db, 1, "worker", 60).beat([], [], 0)
        assert 200 <= rows_read() - before <= 1000


def test_sigterm_releases_leases(serve, fleet_for):
    site = serve({"/": links("/p/1"), "/p/1": in_turn(NEVER, "<h1>1</h1>")})
    fleet = fleet_for(site, storage={"lease": 600})
    first = fleet.start()
    until(lambda: site.hits("/p/1"))
    first.terminate()
    assert first.wait(30) == 130
    fleet.wait(fleet.start(), seconds=60)
    assert [worker["state"] for worker in fleet.status()["workers"]] == ["left", "left"]


@pytest.mark.slow
def test_a_missing_driver_gives_the_install_command():
    program = "import sys; sys.modules['psycopg'] = None; from crawler.cli import main; main()"
    storage = "storage={database: 'postgresql://127.0.0.1/x', blobs: x}"
    result = subprocess.run(
        [sys.executable, "-c", program, "check", "http://127.0.0.1/", "--set", storage], capture_output=True, text=True
    )
    assert result.returncode == 2 and "pip install 'snapshot-crawler[cluster]'" in result.stderr


def test_a_pulled_copy_is_an_ordinary_archive(serve, fleet_for, tmp_path, offline):
    page = script("setTimeout(() => say(7), 50)", "<h1 id=out></h1><p>笔记本电脑<img src=/i.png>")
    site = serve({"/": links("/old"), "/old": redirect("/p/1"), "/p/1": page, "/i.png": png()})
    fleet = fleet_for(site, render="browser", storage={"blobs": str(tmp_path / "shared folder")})
    assert crawler.crawl(fleet.file).saved == 2
    site.files["/p/1"] = page.replace("say(7)", "say(8)")
    fleet.pull()
    fleet.wait(fleet.start("--refresh"))
    folder = fleet.pull()
    assert json.loads(run_cli("diff", folder, "--json").stdout)["fields"] == {"n": [7, 8]}
    assert json.loads(run_cli("search", folder, "电脑", "--json").stdout)["url"] == f"{site.origin}/p/1"
    for arguments in (
        ["verify"],
        ["extract"],
        ["explain", f"{site.origin}/old"],
        ["export", "wacz", "-o", tmp_path / "a.wacz"],
    ):
        assert run_cli(arguments[0], folder, *arguments[1:]).returncode == 0
    shown = offline(Result(folder, site.origin).file("/"))
    shown.click("a")
    assert shown.inner_text("h1") == "8"


def test_pull_overwrites_no_other_archive(serve, fleet_for, tmp_path):
    fleet = fleet_for(site := serve({"/": "shared"}))
    assert "holds no crawl yet" in run_cli("pull", fleet.file, "--out", tmp_path / "own").stderr
    fleet.wait(fleet.start())
    crawler.crawl(settings(site, render="http"), tmp_path / "own")
    refused = run_cli("pull", fleet.file, "--out", tmp_path / "own")
    assert refused.returncode == 2 and "holds another archive" in refused.stderr
