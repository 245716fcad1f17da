"""Several workers share one crawl, its limits and its leases."""

import json
import signal
import subprocess
import sys
import threading
import urllib.request
from collections import Counter

import pytest

import crawler
from crawler.config import load_config
from crawler.distributed.connection import connect
from crawler.distributed.heartbeat import Heartbeat
from tests.support.crawls import Result, run_cli, settings
from tests.support.numbered_site import linked_pages, numbered_hits, saved_numbers
from tests.support.server import NEVER, held_until, in_turn, links, peak_concurrency, png, redirect, reply, script
from tests.support.services import free_ports, until


def test_workers_share_a_crawl_and_the_limit_per_host(serve, fleet_for):
    site = serve(linked_pages(45, after=0.1))
    fleet = fleet_for(site, politeness={"per_host": 3})
    fleet.start(count=3)
    fleet.wait()
    hits, status = numbered_hits(site), fleet.status()
    assert peak_concurrency(hits) == 3
    assert len(hits) == 45 and saved_numbers(fleet, site) == list(range(45))
    saved = [worker["saved"] for worker in status["workers"]]
    assert (status["state"], sum(saved), len(saved)) == ("finished", 46, 3) and sorted(saved)[1] > 0


def test_limits_and_back_off_hold_for_the_fleet(serve, fleet_for):
    site = serve(linked_pages(100, after=0.05))
    site.files["/p/4"] = in_turn(reply("", status=429, Retry_After="2"), site.files["/p/4"])
    fleet = fleet_for(site, scope={"max_pages": 30})
    fleet.start(count=3)
    fleet.wait()
    assert fleet.status()["saved"] == 30 and len(numbered_hits(site)) == 30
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
            query = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'visits'"
            count = db.exec_driver_sql(query).scalar()
            db.commit()
            return count

        db.exec_driver_sql("""
            ALTER TABLE visits SET (autovacuum_enabled = off);
            INSERT INTO visits (crawl_id, url_id, state, host, depth, is_seed, growth, attempts, not_before)
            SELECT 1, n, 'queued', 'h', 0, false, 0, 0, 0 FROM generate_series(100, 20000) n;
            ANALYZE visits;
            UPDATE visits SET state = 'leased', leased_until = 1e12 WHERE url_id BETWEEN 101 AND 300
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


def test_another_config_is_refused(serve, fleet_for, s3):
    site = serve({"/": NEVER})
    fleet = fleet_for(site)
    fleet.start()
    until(lambda: site.hits("/"))
    other = run_cli("run", fleet.file, "--set", "politeness.delay=2")
    assert other.returncode == 2 and "politeness.delay is 2.0 here, and 0.0 there" in other.stderr
    elsewhere = run_cli("run", fleet.file, "--set", f"storage.blobs={s3.new_place()['blobs']}")
    assert elsewhere.returncode == 2 and "storage.blobs is not where" in elsewhere.stderr


def test_logs_and_metrics_count_pages_and_no_credential_is_stored(serve, fleet_for, postgres, s3):
    site, (port,) = serve({"/": links("/p/1", "/p/2"), "/p/1": "<h1>1</h1>", "/p/2": NEVER}), free_ports(1)
    fleet = fleet_for(site)
    worker = fleet.start("--log-json", "--metrics", str(port))
    until(lambda: site.hits("/p/2"))
    two_saved = b'crawler_pages_total{outcome="saved"} 2.0'
    until(lambda: two_saved in urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read())
    worker.terminate()
    worker.wait()
    events = Counter(json.loads(line)["event"] for line in fleet.stderr(worker).splitlines())
    assert (events["page"], events["finished"]) == (2, 1)
    stored = b"".join(file.read_bytes() for file in fleet.pull().glob("catalogue*")) + fleet.stderr(worker).encode()
    assert b"/p/1" in stored
    assert postgres.password.encode() not in stored
    assert s3.keys["AWS_SECRET_ACCESS_KEY"].encode() not in stored


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("PGPASSWORD", "wrong", "password authentication failed"),
        ("AWS_SECRET_ACCESS_KEY", "wrong", "cannot use storage.blobs"),
    ],
)
def test_wrong_credentials_are_named(serve, fleet_for, monkeypatch, variable, value, message):
    fleet = fleet_for(serve({}))
    monkeypatch.setenv(variable, value)
    result = run_cli("run", fleet.file)
    assert result.returncode == 2 and message in result.stderr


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
