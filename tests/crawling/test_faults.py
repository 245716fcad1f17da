"""No page is lost or saved twice when a process dies, a script hangs or the disk fills."""

import json
import random
import signal
import subprocess

import psutil
import pytest

from tests.support.crawls import COMMAND, Result, command, crawl, run_cli, settings
from tests.support.processes import CliProcess
from tests.support.server import NEVER, in_turn, links, reply, script
from tests.support.services import until


def run_arguments(site, folder, **config):
    """Writes a config for `site`, and returns the CLI arguments that crawl it into `folder / "out"`."""
    (folder / "site.yaml").write_text(json.dumps(settings(site, **config)), encoding="utf-8")
    return ["run", folder / "site.yaml", "--out", folder / "out"]


def running(processes):
    return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


def chromium_role(process):
    """Returns "browser" or "renderer" for those processes of Chromium, and None for any other."""
    command_line = " ".join(process.cmdline())
    if "--type=renderer" in command_line:
        return "renderer"
    if "--remote-debugging-pipe" in command_line and "--type" not in command_line:
        return "browser"
    return None


@pytest.mark.browser
@pytest.mark.parametrize(("signal_name", "code"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_a_stopped_run_leaves_no_browser_and_resumes(serve, tmp_path, signal_name, code):
    site = serve(
        {
            "/": "<title>Home</title>" + links("/hung", "/busy"),
            "/hung": in_turn(NEVER, "ok"),
            "/busy": in_turn(script("for (;;);"), "ok"),
        }
    )
    arguments = run_arguments(site, tmp_path)
    # This is a new interpreter and not a fork, because what Python prints as it exits is under test too.
    run = subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, encoding="utf-8")
    until(lambda: site.hits("/hung") and site.hits("/busy"))
    second = run_cli(*arguments)
    assert second.returncode == 2 and "another run" in second.stderr
    status = json.loads(run_cli("status", tmp_path / "out", "--json").stdout)
    assert (status["state"], status["saved"], status["queued"]) == ("running", 1, 2)
    children = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(signal.Signals[signal_name])
    assert run.wait(60) == code and "Traceback" not in run.stderr.read()
    until(lambda: not running(children))
    assert signal_name == "SIGKILL" or "Home" in (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert crawl(site, tmp_path / "out").saved == {"/", "/hung", "/busy"} and len(site.hits("/")) == 1


@pytest.mark.browser
def test_an_endless_script_fails_only_its_own_page(serve, short_backoff, tmp_path):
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


@pytest.mark.browser
@pytest.mark.parametrize(("victim", "retries"), [("renderer", 1), ("browser", 0)])
def test_a_killed_chromium_process_loses_no_page(serve, tmp_path, victim, retries):
    site = serve({"/": links("/a", "/b"), "/a": script("fetch('/slow')"), "/slow": in_turn(NEVER, "ok"), "/b": "ok"})
    arguments = run_arguments(site, tmp_path, politeness={"retries": retries, "per_host": 1})
    run = CliProcess(*arguments, log=tmp_path / "log", cwd=tmp_path)
    until(lambda: site.hits("/slow"))
    for child in running(psutil.Process(run.pid).children(recursive=True)):
        if chromium_role(child) == victim:
            child.kill()
    assert run.wait(90) == 0
    assert Result(tmp_path / "out", site.origin).saved == {"/", "/a", "/b"} and len(site.hits("/b")) == 1


@pytest.mark.slow
@pytest.mark.parametrize("max_file_bytes", [200_000, 1_500_000])
def test_a_full_disk_stops_cleanly_and_resumes(serve, tmp_path, max_file_bytes):
    import resource  # Windows has no such module.

    site = serve(
        {"/": links("/a", "/big", "/b"), "/big": reply(random.Random(1).randbytes(2_000_000), "image/png"), "*": "ok"}
    )
    arguments = ("run", site.url, "--out", tmp_path, "--set", "render=http", "--set", "politeness.delay=0")
    full = command(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
    )
    assert full.returncode == 3 and "disk is full" in full.stderr and "Traceback" not in full.stderr
    assert run_cli(*arguments).returncode == 0 and len(Result(tmp_path, site.origin).saved) == 4
