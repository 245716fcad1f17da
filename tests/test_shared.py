"""One crawl by several workers, on PostgreSQL and S3."""

import json
import signal
import subprocess
import sys
import urllib.request
from collections import Counter
from itertools import pairwise

import pytest

import crawler
from crawler.config import load_config
from crawler.distributed.connection import connect
from crawler.distributed.heartbeat import Heartbeat
from tests.support.crawls import Result, command, settings
from tests.support.fleet import Fleet
from tests.support.server import NEVER, in_turn, links, png, redirect, reply, script
from tests.support.services import free_ports, until

RULES = [{"name": "page", "match": "/p/*", "fields": {"n": {"css": "h1", "type": "int"}}}]


@pytest.fixture
def fleet_for(tmp_path, storage):
    fleets = []

    def make(site, **config):
        given = {"render": "http", "rules": RULES, **config, "storage": storage | config.get("storage", {})}
        fleets.append(Fleet(tmp_path, settings(site, **given)))
        return fleets[-1]

    yield make
    for fleet in fleets:
        fleet.close()


def web_of(pages, after=0.0):
    """Each page is linked from several, so that workers find it at once."""
    onward = {n: links(*(f"/p/{to % pages}" for to in (n + 1, 2 * n, 3 * n + 1, n // 2))) for n in range(pages)}
    return {"/": links("/p/0"), **{f"/p/{n}": reply(f"<h1>{n}</h1>{onward[n]}", after=after) for n in range(pages)}}


def page_hits(site):
    return [hit for hit in site.log if hit.path.startswith("/p/")]


def numbers(fleet, site):
    return sorted(Result(fleet.pull(), site.origin).fields("n"))


def test_workers_share_a_crawl_and_a_hosts_places(serve, fleet_for):
    site = serve(web_of(120, after=0.15))
    fleet = fleet_for(site, politeness={"per_host": 3})
    fleet.start(count=3)
    fleet.wait()
    hits, status = page_hits(site), fleet.status()
    assert max(sum(other.start <= hit.start < other.end for other in hits) for hit in hits) == 3
    assert len(hits) == 120 and numbers(fleet, site) == list(range(120))
    saved = [worker["saved"] for worker in status["workers"]]
    assert (status["state"], sum(saved), len(saved)) == ("finished", 121, 3) and sorted(saved)[1] > 0


def test_a_kill_a_freeze_and_a_restart_lose_nothing(serve, fleet_for, postgres):
    site = serve(web_of(90, after=0.3))
    fleet = fleet_for(site, politeness={"delay": 0.1, "per_host": 6})
    killed, frozen, steady = (fleet.start() for _ in range(3))
    until(lambda: len(page_hits(site)) > 15)
    killed.kill()
    frozen.send_signal(signal.SIGSTOP)
    until(lambda: [worker["state"] for worker in fleet.status()["workers"]].count("lost") == 2)
    postgres.stop()
    until(lambda: "Waiting for the database" in fleet.said(steady))
    postgres.start()
    frozen.send_signal(signal.SIGCONT)
    fleet.wait(frozen, steady)
    assert numbers(fleet, site) == list(range(90))
    assert min(later.start - one.start for one, later in pairwise(page_hits(site))) >= 0.1


def test_a_stalled_worker_cannot_commit_over_another(serve, fleet_for):
    site = serve({"/": links("/p/1"), "/p/1": in_turn(reply("<h1>1</h1>", after=1), "<h1>2</h1>")})
    fleet = fleet_for(site)
    stalled = fleet.start()
    until(lambda: site.hits("/p/1"))
    stalled.send_signal(signal.SIGSTOP)
    fleet.wait(fleet.start())
    stalled.send_signal(signal.SIGCONT)
    fleet.wait()
    assert numbers(fleet, site) == [2]


def test_a_slow_page_keeps_its_lease(serve, fleet_for):
    site = serve({"/": links("/p/1"), "/p/1": reply("<h1>1</h1>", after=7)})
    fleet = fleet_for(site)
    fleet.start(count=2)
    fleet.wait()
    assert len(site.hits("/p/1")) == 1


def test_a_heartbeat_reads_each_lease_once(serve, fleet_for):
    """Even when the planner's statistics say that nothing is leased."""
    fleet = fleet_for(serve({"/": "<h1>One</h1>"}))
    fleet.wait(fleet.start())
    with connect(load_config(fleet.file).storage, "AUTOCOMMIT") as db:

        def rows_read():
            db.exec_driver_sql("SELECT pg_stat_force_next_flush()")
            counted = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'visits'"
            count = db.exec_driver_sql(counted).scalar()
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


def test_limits_and_back_off_hold_for_the_fleet(serve, fleet_for):
    site = serve(web_of(200, after=0.2))
    site.files["/p/13"] = in_turn(reply("", status=429, Retry_After="3"), site.files["/p/13"])
    fleet = fleet_for(site, scope={"max_pages": 50})
    fleet.start(count=3)
    fleet.wait()
    assert fleet.status()["saved"] == 50 and len(page_hits(site)) == 50
    refused = site.hits("/p/13")[0].end
    assert not [hit for hit in page_hits(site) if refused + 0.7 < hit.start < refused + 3]


def test_sigterm_hands_leases_back(serve, fleet_for):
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
    other = command("run", fleet.file, "--set", "politeness.delay=2")
    assert other.returncode == 2 and "politeness.delay is 2.0 here, and 0.0 there" in other.stderr
    elsewhere = command("run", fleet.file, "--set", f"storage.blobs={s3.new_place()['blobs']}")
    assert elsewhere.returncode == 2 and "storage.blobs is not where" in elsewhere.stderr


def test_a_restart_of_the_store_is_ridden_out(serve, fleet_for, s3):
    site = serve(web_of(40, after=0.2))
    fleet = fleet_for(site)
    worker = fleet.start()
    until(lambda: len(page_hits(site)) > 5)
    s3.stop()
    until(lambda: "Waiting for the blob store" in fleet.said(worker))
    asked = len(page_hits(site))
    s3.start()
    fleet.wait()
    assert asked < 40 and numbers(fleet, site) == list(range(40)) and len(page_hits(site)) == 40


@pytest.mark.parametrize(("ending", "code"), [("patience", 3), ("signal", 130)])
def test_a_database_that_stays_away(serve, fleet_for, postgres, ending, code):
    site = serve(web_of(30, after=0.2))
    fleet = fleet_for(site, storage={"patience": 2 if ending == "patience" else 600})
    worker = fleet.start()
    until(lambda: len(page_hits(site)) > 5)
    postgres.stop()
    try:
        until(lambda: "Waiting for the database" in fleet.said(worker))
        if ending == "signal":
            worker.terminate()
        assert worker.wait(60) == code and "Traceback" not in fleet.said(worker)
    finally:
        postgres.start()
    fleet.wait(fleet.start())
    assert numbers(fleet, site) == list(range(30))


def test_a_pulled_copy_is_an_ordinary_archive(serve, fleet_for, tmp_path, offline):
    page = script("setTimeout(() => say(7), 50)", "<h1 id=out></h1><p>笔记本电脑<img src=/i.png>")
    site = serve({"/": links("/old"), "/old": redirect("/p/1"), "/p/1": page, "/i.png": png()})
    fleet = fleet_for(site, render="browser", storage={"blobs": str(tmp_path / "shared folder")})
    assert crawler.crawl(fleet.file).saved == 2
    site.files["/p/1"] = page.replace("say(7)", "say(8)")
    fleet.pull()
    fleet.wait(fleet.start("--refresh"))
    folder = fleet.pull()
    assert json.loads(command("diff", folder, "--json").stdout)["fields"] == {"n": [7, 8]}
    assert json.loads(command("search", folder, "电脑", "--json").stdout)["url"] == f"{site.origin}/p/1"
    for arguments in (
        ["verify"],
        ["extract"],
        ["explain", f"{site.origin}/old"],
        ["export", "wacz", "-o", tmp_path / "a.wacz"],
    ):
        assert command(arguments[0], folder, *arguments[1:]).returncode == 0
    shown = offline(Result(folder, site.origin).file("/"))
    shown.click("a")
    assert shown.inner_text("h1") == "8"


def test_pull_overwrites_no_other_archive(serve, fleet_for, tmp_path):
    fleet = fleet_for(site := serve({"/": "shared"}))
    assert "holds no crawl yet" in command("pull", fleet.file, "--out", tmp_path / "own").stderr
    fleet.wait(fleet.start())
    crawler.crawl(settings(site, render="http"), tmp_path / "own")
    refused = command("pull", fleet.file, "--out", tmp_path / "own")
    assert refused.returncode == 2 and "holds another archive" in refused.stderr


def test_logs_and_metrics(serve, fleet_for, postgres, s3):
    site, (port,) = serve({"/": links("/p/1", "/p/2"), "/p/1": "<h1>1</h1>", "/p/2": NEVER}), free_ports(1)
    fleet = fleet_for(site)
    worker = fleet.start("--log-json", "--metrics", str(port))
    until(lambda: site.hits("/p/2"))
    until(
        lambda: (
            b'crawler_pages_total{outcome="saved"} 2.0'
            in urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read()
        )
    )
    worker.terminate()
    worker.wait()
    events = Counter(json.loads(line)["event"] for line in fleet.said(worker).splitlines())
    assert (events["page"], events["finished"]) == (2, 1)
    stored = b"".join(file.read_bytes() for file in fleet.pull().glob("catalogue*")) + fleet.said(worker).encode()
    assert (
        b"/p/1" in stored
        and postgres.password.encode() not in stored
        and s3.keys["AWS_SECRET_ACCESS_KEY"].encode() not in stored
    )


@pytest.mark.parametrize(
    ("variable", "value", "told"),
    [
        ("PGPASSWORD", "wrong", "password authentication failed"),
        ("AWS_SECRET_ACCESS_KEY", "wrong", "cannot use storage.blobs"),
    ],
)
def test_wrong_credentials_are_named(serve, fleet_for, monkeypatch, variable, value, told):
    fleet = fleet_for(serve({}))
    monkeypatch.setenv(variable, value)
    result = command("run", fleet.file)
    assert result.returncode == 2 and told in result.stderr


def test_a_missing_driver_gives_the_install_command():
    without = "import sys; sys.modules['psycopg'] = None; from crawler.cli import main; main()"
    storage = "storage={database: 'postgresql://127.0.0.1/x', blobs: x}"
    result = subprocess.run(
        [sys.executable, "-c", without, "check", "http://127.0.0.1/", "--set", storage], capture_output=True, text=True
    )
    assert result.returncode == 2 and "pip install 'snapshot-crawler[cluster]'" in result.stderr
