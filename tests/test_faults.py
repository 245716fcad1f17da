"""Whatever dies, nothing is lost or doubled."""

import json
import random
import resource
import signal
import subprocess
import time

import psutil
import pytest

from benchmarks.kills import kill_and_resume
from tests.support.crawls import COMMAND, Result, command, crawl, settings
from tests.support.server import NEVER, in_turn, links, reply, script


def start(site, folder, **config):
    (folder / "site.yaml").write_text(json.dumps(settings(site, **config)))
    return subprocess.Popen(
        [*COMMAND, "run", folder / "site.yaml", "--out", folder / "out"], stderr=subprocess.PIPE, text=True
    )


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def running(processes):
    return [one for one in processes if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]


def test_kills_at_random_moments(tmp_path):
    report = kill_and_resume(tmp_path, kills=4, pages=40, chance=random.Random(1))
    assert report["kills"] == 4 and report["faults"] == []


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_no_browser_and_resumes(serve, tmp_path, how, code):
    site = serve(
        {
            "/": "<title>Home</title>" + links("/hung", "/busy"),
            "/hung": in_turn(NEVER, "ok"),
            "/busy": in_turn(script("for (;;);"), "ok"),
        }
    )
    run = start(site, tmp_path)
    wait_until(lambda: site.hits("/hung") and site.hits("/busy"))
    second = command("run", tmp_path / "site.yaml", "--out", tmp_path / "out")
    assert second.returncode == 2 and "another run" in second.stderr
    assert (
        json.loads(command("status", tmp_path / "out", "--json").stdout).items()
        >= {"state": "running", "saved": 1, "queued": 2}.items()
    )
    children = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(how)
    assert run.wait(60) == code and "Traceback" not in run.stderr.read()
    wait_until(lambda: not running(children))
    assert how == signal.SIGKILL or "Home" in (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert crawl(site, tmp_path / "out").saved == {"/", "/hung", "/busy"} and len(site.hits("/")) == 1


def test_an_endless_script_costs_only_its_own_page(serve, tmp_path):
    site = serve(
        {
            "/": links("/loop", "/later", "/a", "/b"),
            "/loop": script("for (;;);"),
            "/later": script("onpagehide = () => { for (;;); }"),
            "*": "ok",
        }
    )
    result = crawl(site, tmp_path, browser={"timeout": 2, "tabs": 1}, politeness={"retries": 0})
    assert result.saved == {"/", "/later", "/a", "/b"} and "busy" in result.pages["/loop"].error


@pytest.mark.parametrize("victim", ["renderer", "browser"])
def test_a_killed_process_costs_no_page(serve, tmp_path, victim):
    site = serve({"/": links("/a", "/b"), "/a": script("fetch('/slow')"), "/slow": in_turn(NEVER, "ok"), "/b": "ok"})
    run = start(site, tmp_path, politeness={"retries": int(victim == "renderer"), "per_host": 1})
    wait_until(lambda: site.hits("/slow"))
    for child in running(psutil.Process(run.pid).children(recursive=True)):
        line = " ".join(child.cmdline())
        if (
            "--type=renderer" in line
            if victim == "renderer"
            else "--remote-debugging-pipe" in line and "--type" not in line
        ):
            child.kill()
    assert run.wait(90) == 0
    assert Result(tmp_path / "out", site.origin).saved == {"/", "/a", "/b"} and len(site.hits("/b")) == 1


@pytest.mark.parametrize("room", [200_000, 1_500_000])
def test_a_full_disk_stops_cleanly_and_resumes(serve, tmp_path, room):
    site = serve(
        {"/": links("/a", "/big", "/b"), "/big": reply(random.Random(1).randbytes(2_000_000), "image/png"), "*": "ok"}
    )
    arguments = ("run", site.url, "--out", tmp_path, "--set", "render=http", "--set", "politeness.delay=0")
    full = command(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert full.returncode == 3 and "disk is full" in full.stderr and "Traceback" not in full.stderr
    assert command(*arguments).returncode == 0 and len(Result(tmp_path, site.origin).saved) == 4
