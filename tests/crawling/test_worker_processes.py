"""Crawls whose pages are read in worker processes."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import threading

import psutil
import pytest

import crawler
from crawler.crawling import commit_order
from crawler.crawling.offline_updater import OfflineUpdater
from crawler.fetch.http import http_fetcher, served_page
from crawler.offline.page_writer import OfflineWriter
from tests.support.crawls import Result, both_renderers, crawl, run_cli, settings
from tests.support.server import css, held_until, links, png, redirect, reply, sound

pytestmark = pytest.mark.slow

FILES = {
    "/": "<link rel=stylesheet href=/a.css><h1>目录</h1><a href=/old>Old</a><a href=/gone>Gone</a><a href=/wall>Wall</a>"
    + "".join(f"<li><a href=/item/{number}>Item {number}</a> <b>{number}</b></li>" for number in range(4)),
    "/a.css": css("h1 { background: url(/a.png) }"),
    "/a.png": png(),
    "/a.wav": sound(1),
    "/old": redirect("/new"),
    "/new": "<h1>New</h1><img src=/a.png><iframe src=/frame></iframe><audio src=/a.wav></audio><a href=/none>None</a>",
    "/frame": "<p>In a frame <img data-src=/a.png>",
    "/gone": "<p class=sold>Sold",
    "/wall": "<title>Just a moment...</title>",
    **{f"/item/{number}": f"<h1>Item {number}</h1><i>{number}.50</i><a href=/>Back</a>" for number in range(4)},
}
RULES = [
    {"name": "page", "gone_if": ".sold", "fields": {"heading": "h1"}},
    {
        "name": "item",
        "each": "li",
        "fields": {"number": {"css": "b", "type": "int"}},
        "detail": {"fields": {"price": {"css": "i", "type": "float"}}},
    },
]


def contents(result):
    files = {
        path.name: re.sub(rb'snapshot-date" content="[^"]*', b"", path.read_bytes())
        for folder in ("pages", "assets")
        for path in (result.folder / folder).glob("*/*")
    }
    pages = {path: (page.outcome, page.title, page.error, page.warnings) for path, page in result.pages.items()}
    records = sorted(repr(record | {"_fetched_at": None}) for record in result.records)
    return pages, records, sorted(map(repr, result.links)), files


@both_renderers
def test_processes_give_the_same_archive(serve, tmp_path, request, render):
    site = serve(FILES)
    local = crawl(site, tmp_path / "local", render=render, rules=RULES)
    request.getfixturevalue("only_worker_processes")
    in_processes = crawl(site, tmp_path / "processes", render=render, rules=RULES)
    assert sorted(record["price"] for record in local.records if record["_rule"] == "item") == [0.5, 1.5, 2.5, 3.5]
    assert "challenge" in local.pages["/wall"].error
    assert contents(in_processes) == contents(local)

    assert run_cli("extract", tmp_path / "processes").returncode == 0
    assert contents(Result(tmp_path / "processes", site.origin)) == contents(local)


def test_hooks_that_cannot_be_pickled_run_in_this_process(serve, tmp_path, only_worker_processes):
    site, lock, callers = serve(FILES), threading.Lock(), set()

    def on_link(link):
        with lock:
            callers.add(os.getpid())
        return "/item/3" not in link.url

    hooks = {"on_link": on_link, "on_record": lambda record: record | {"process": os.getpid()}}
    crawler.crawl(settings(site, render="http", rules=RULES), tmp_path, hooks=hooks)
    result = Result(tmp_path, site.origin)
    assert "/item/2" in result.saved and "/item/3" not in result.saved
    assert callers == set(result.fields("process")) == {os.getpid()}


def test_the_pages_within_a_limit_do_not_depend_on_which_page_is_quicker(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(commit_order, "_MAX_SECONDS", 60)
    sections = {"/a": reply(links("/a1", "/a2"), after=0.3), "/b": links("/b1", "/b2")}
    site = serve(
        {"/": links("/a", "/b"), **sections, **{f"/{name}": f"<p>{name}" for name in ("a1", "a2", "b1", "b2")}}
    )
    assert crawl(site, tmp_path, render="http", scope={"max_pages": 5}).saved == {"/", "/a", "/b", "/a1", "/a2"}


def test_a_changed_record_is_emitted_after_its_first_version(serve, tmp_path, monkeypatch):
    item_committed, list_committed, write_page = threading.Event(), asyncio.Event(), OfflineUpdater.write_page

    async def write_the_item_last(self, thread, lease, *arguments):
        if lease.url.endswith("/item"):
            item_committed.set()
            await list_committed.wait()
            await asyncio.sleep(0.3)
        elif lease.url.endswith("/list"):
            list_committed.set()
        await write_page(self, thread, lease, *arguments)

    monkeypatch.setattr(OfflineUpdater, "write_page", write_the_item_last)
    listing = held_until(item_committed, f"<h1>Teas</h1>{links('/item')}")
    site = serve({"/": links("/item", "/list"), "/item": "<h1>Item</h1>", "/list": listing})
    rules = [
        {"name": "list", "match": "/list", "follow": {"css": "a", "carry": {"list": "h1"}}},
        {"name": "item", "match": "/item", "fields": {"name": "h1"}},
    ]
    events, emitted = crawler.Events(), []
    events.on("record", lambda record: emitted.append(record.get("list")))
    crawl(site, tmp_path, render="http", rules=rules, events=events)
    assert emitted == [None, "Teas"]


def read_page_or_die(response, url, *arguments, **options):
    if url.endswith("/a"):
        os.kill(os.getpid(), signal.SIGKILL)
    return served_page.read_page(response, url, *arguments, **options)


def write_or_die(writer, fetched):
    if fetched.final_url.endswith("/b"):
        os.kill(os.getpid(), signal.SIGKILL)
    # Only the test's own process has this method replaced.
    return OfflineWriter.write(writer, fetched)


def test_a_worker_that_dies_costs_only_its_page(serve, tmp_path, monkeypatch, only_worker_processes):
    site = serve({"/": links("/a", "/b", "/c"), "/a": "<p>Page A", "/b": "<p>Page B", "/c": "<p>Page C"})
    monkeypatch.setattr(http_fetcher, "read_page", read_page_or_die)
    monkeypatch.setattr(OfflineWriter, "write", write_or_die)
    result = crawl(site, tmp_path, render="http")
    assert (result.summary.state, result.saved) == ("finished", {"/", "/b", "/c"})
    assert result.pages["/a"].error == "could not be read: its worker process died (Killed)"
    assert result.pages["/b"].warnings[0].startswith("not in the offline copy: its worker process died")
    assert "Page C" in result.html("/c")


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_script_without_a_main_guard_leaves_no_process_and_resumes(serve, tmp_path, ending):
    paths = [f"/{number}" for number in range(400)]
    site = serve({"/": links(*paths), **{path: f"<p>Page {path}" + "<b>word</b>" * 500 for path in paths}})
    config, script = settings(site, render="http"), tmp_path / "script.py"
    script.write_text(
        "import crawler, signal\n"
        "from crawler.workers import worker_pool\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "worker_pool.MIN_SECONDS_OF_WORK, worker_pool.process_limit = 0, lambda: 2\n"
        "worker_pool.WorkerPool._work_locally = lambda _: None\n"
        "events = crawler.Events()\n"
        "events.on('page', lambda page: print(page.url, flush=True))\n"
        f"crawler.crawl({config!r}, {str(tmp_path / 'out')!r}, events=events)\n"
    )
    with psutil.Popen(
        [sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    ) as parent:
        announced = [parent.stdout.readline() for _ in range(20)]
        workers = parent.children()
        # Ctrl-C goes to the whole process group.
        os.killpg(parent.pid, ending)
        announced += parent.stdout
    assert len(workers) == 2
    _, alive = psutil.wait_procs(workers, 5)
    assert [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []
    if ending == signal.SIGINT:
        interrupted = Result(tmp_path / "out", site.origin)
        assert len(announced) == len(interrupted.saved)
        assert all(f"Page {path}<" in interrupted.html(path) for path in interrupted.saved - {"/"})
    resumed = crawl(site, tmp_path / "out", render="http", scope={"max_pages": 60})
    assert all(f"Page {path}<" in resumed.html(path) for path in resumed.saved - {"/"})
