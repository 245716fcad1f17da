"""Shared crawls that keep their blobs in S3. They are in one file, so that the S3 server starts only once."""

import json
import urllib.request
from collections import Counter

import pytest

from tests.support.crawls import run_cli
from tests.support.numbered_site import linked_pages, numbered_hits, saved_numbers
from tests.support.server import NEVER, links, peak_concurrency, reply, sound
from tests.support.services import free_ports, until


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("PGPASSWORD", "wrong", "password authentication failed"),
        ("AWS_SECRET_ACCESS_KEY", "wrong", "cannot use storage.blobs"),
    ],
)
def test_wrong_credentials_are_named(serve, fleet_for, storage, monkeypatch, variable, value, message):
    fleet = fleet_for(serve({}), storage=storage)
    monkeypatch.setenv(variable, value)
    result = run_cli("run", fleet.file)
    assert result.returncode == 2 and message in result.stderr


def test_another_config_is_refused(serve, fleet_for, storage, s3):
    site = serve({"/": NEVER})
    fleet = fleet_for(site, storage=storage)
    fleet.start()
    until(lambda: site.hits("/"))
    other = run_cli("run", fleet.file, "--set", "politeness.delay=2")
    assert other.returncode == 2 and "politeness.delay is 2.0 here, and 0.0 there" in other.stderr
    elsewhere = run_cli("run", fleet.file, "--set", f"storage.blobs={s3.new_place()['blobs']}")
    assert elsewhere.returncode == 2 and "storage.blobs is not where" in elsewhere.stderr


def test_workers_share_a_crawl_and_the_limit_per_host(serve, fleet_for, storage):
    site = serve(linked_pages(45, after=0.1))
    fleet = fleet_for(site, politeness={"per_host": 3}, storage=storage)
    fleet.start(count=3)
    fleet.wait()
    hits, status = numbered_hits(site), fleet.status()
    assert peak_concurrency(hits) == 3
    assert len(hits) == 45 and saved_numbers(fleet, site) == list(range(45))
    saved = [worker["saved"] for worker in status["workers"]]
    assert (status["state"], sum(saved), len(saved)) == ("finished", 46, 3) and sorted(saved)[1] > 0


def test_a_sound_goes_to_the_bucket_and_into_the_pulled_copy(serve, fleet_for, storage):
    fleet = fleet_for(
        serve({"/": "<audio src=a.wav></audio>", "/a.wav": reply(sound(1), "audio/wav")}), storage=storage
    )
    fleet.start()
    fleet.wait()
    assert [file.read_bytes() for file in fleet.pull().glob("assets/*/*.wav")] == [sound(1)]


def test_logs_and_metrics_count_pages_and_no_credential_is_stored(serve, fleet_for, storage, postgres, s3):
    site, (port,) = serve({"/": links("/p/1", "/p/2"), "/p/1": "<h1>1</h1>", "/p/2": NEVER}), free_ports(1)
    fleet = fleet_for(site, storage=storage)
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


def test_a_worker_waits_for_the_blob_store_to_restart(serve, fleet_for, storage, s3):
    site = serve(linked_pages(40, after=0.1))
    fleet = fleet_for(site, storage=storage)
    worker = fleet.start()
    until(lambda: len(numbered_hits(site)) > 5)
    s3.stop()
    until(lambda: "Waiting for the blob store" in fleet.stderr(worker))
    fetched_before_restart = len(numbered_hits(site))
    s3.start()
    fleet.wait()
    assert (
        fetched_before_restart < 40 and saved_numbers(fleet, site) == list(range(40)) and len(numbered_hits(site)) == 40
    )
