"""The worker pool, with real processes."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from crawler.errors import Refused, WorkerDied
from crawler.workers import worker_pool
from crawler.workers.worker_pool import WorkerPool
from tests.support.crawls import in_thread

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def process_id(_=None):
    return os.getpid()


def square_unless_three(number):
    if number == 3:
        os.kill(os.getpid(), signal.SIGSEGV)
    print("what a library prints does not disturb the results", flush=True)
    return number * number


def refuse(url):
    raise Refused("exclude", url)


def work_for(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass
    return os.getpid()


def hang_with_a_child(marker):
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
    Path(marker).touch()
    re.match("(a+)+$", "a" * 60 + "b")


class Adder:
    def __init__(self, total):
        self.total = total

    def add(self, number):
        self.total += number
        return self.total


def results(pool, function, items):
    return [call.exception() or call.result() for _, call in pool.map(function, items, len(items))]


def warm_up(pool):
    """Returns the id of a worker process, once one takes the calls."""
    while (found := results(pool, process_id, [0])[0]) == os.getpid():
        time.sleep(0.01)
    return found


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(worker_pool, "MIN_SECONDS_OF_WORK", 0)
    with WorkerPool(1) as pool:
        warm_up(pool)
        yield pool


def test_little_work_starts_no_process():
    before = psutil.Process().children()
    with WorkerPool(2) as pool:
        assert set(results(pool, work_for, [0.01] * 30)) == {os.getpid()}
        assert psutil.Process().children() == before


@pytest.mark.parametrize(
    ("beside_browser", "seconds", "starts"), [(False, 5, True), (True, 5, False), (True, 20, True)]
)
def test_beside_a_browser_a_process_starts_only_for_more_work(monkeypatch, beside_browser, seconds, starts):
    started = []
    monkeypatch.setattr(WorkerPool, "_work_through_process", lambda _, worker: started.append(worker))
    with WorkerPool(1, beside_browser=beside_browser) as pool:
        pool.note_progress(0, seconds * 5)
        for call_seconds in (0.2, 0):
            in_thread(asyncio.run, pool.run("key", work_for, call_seconds))
    assert bool(started) == starts


def test_much_work_goes_to_processes_which_end_with_the_pool():
    others = set()
    with WorkerPool(2) as pool:
        for _, call in pool.map(work_for, [0.01] * 100_000, 100_000):
            others |= {call.result()} - {os.getpid()}
            if len(others) == 2:
                break
    assert len(others) == 2
    assert not any(map(psutil.pid_exists, others))


def test_only_a_few_items_are_taken_ahead(pool):
    items = iter(range(1000))
    next(pool.map(process_id, items, 1000))
    assert next(items) < 20


def test_a_call_that_kills_its_process_fails_alone(pool):
    *before, death, after = results(pool, square_unless_three, [1, 2, 3, 4])
    assert (before, after) == ([1, 4], 16)
    assert isinstance(death, WorkerDied)
    assert "Segmentation fault" in str(death)


def test_a_process_that_is_killed_from_outside_costs_nothing(pool):
    os.kill(warm_up(pool), signal.SIGKILL)
    assert results(pool, square_unless_three, [5]) == [25]


def test_errors_come_back_with_their_traceback(pool):
    (error,) = results(pool, int, ["x"])
    assert isinstance(error, ValueError)
    (error,) = results(pool, refuse, ["http://a.test/"])
    assert "exclude: http://a.test/" in str(error)
    assert "in refuse" in error.__notes__[0]


def test_a_shared_object_is_built_once_in_a_process(pool):
    async def add():
        adder = pool.share(Adder, 10)
        return [await adder.run("key", Adder.add, number) for number in (1, 2)]

    assert in_thread(asyncio.run, add()) == [11, 13]


@pytest.mark.parametrize("python", ["/bin/false", "/no/such/python"])
def test_the_work_is_done_here_if_no_process_can_start(monkeypatch, caplog, python):
    monkeypatch.setattr(worker_pool, "MIN_SECONDS_OF_WORK", 0)
    monkeypatch.setattr(sys, "executable", python)
    with WorkerPool(1) as pool:
        while "a worker process could not start" not in caplog.text:
            assert results(pool, work_for, [0.01]) == [os.getpid()]
        assert results(pool, work_for, [0.01]) == [os.getpid()]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_worker_and_its_child_end_with_a_script_that_has_no_main_guard(tmp_path, ending):
    script, marker = tmp_path / "script.py", tmp_path / "busy"
    script.write_text(
        f"import signal, sys; sys.path.insert(0, {str(ROOT)!r})\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from tests.workers.test_worker_pool import *\n"
        f"print('run', file=open({str(tmp_path / 'runs')!r}, 'a'), flush=True)\n"
        "worker_pool.MIN_SECONDS_OF_WORK = 0\n"
        "with WorkerPool(1) as pool:\n"
        "    warm_up(pool)\n"
        f"    results(pool, hang_with_a_child, [{str(marker)!r}])\n"
    )
    parent = psutil.Popen([sys.executable, script], stderr=subprocess.DEVNULL)
    while not marker.exists():
        assert parent.poll() is None
        time.sleep(0.02)
    children = parent.children(recursive=True)
    assert len(children) == 2
    parent.send_signal(ending)
    parent.wait(30)
    _, alive = psutil.wait_procs(children, 5)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert (tmp_path / "runs").read_text() == "run\n"
