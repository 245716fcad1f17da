import os
import shutil
import subprocess

import pytest
from hypothesis import settings

from crawler.fetch.backoff import Backoff
from crawler.fetch.browser.launch import ensure_browser, find_browser
from crawler.workers import worker_pool
from tests.support.server import Site
from tests.support.services import Missing, Postgres, SeaweedFS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

_MARKERS_BY_FIXTURE = {"playwright": "browser", "postgres": "slow", "s3": "slow", "only_worker_processes": "slow"}


@pytest.fixture(scope="session", autouse=True)
def _node_compile_cache(tmp_path_factory):
    """Every crawl starts Playwright's driver. With this cache, Node.js does not compile the driver again each time."""
    os.environ.setdefault("NODE_COMPILE_CACHE", str(tmp_path_factory.mktemp("node-compile-cache")))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks tests by the fixtures that they use. `page`, `offline` and `display` all depend on `playwright`."""
    for item in items:
        for fixture, marker in _MARKERS_BY_FIXTURE.items():
            if fixture in item.fixturenames:
                item.add_marker(marker)


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args, playwright):
    path = ensure_browser(playwright.chromium.executable_path, headed=False)
    return {**browser_type_launch_args, "executable_path": path}


@pytest.fixture
def serve():
    """Returns a function that starts a `Site`. Every site is closed when the test ends."""
    sites = []

    def start(files, port=0):
        sites.append(Site(files, port))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def short_backoff(monkeypatch):
    """Makes the waits before retries 20 times shorter, for tests that are not about their length."""
    delay = Backoff.delay
    monkeypatch.setattr(Backoff, "delay", lambda *arguments, **options: delay(*arguments, **options) / 20)


@pytest.fixture
def only_worker_processes(monkeypatch):
    """Makes a pool hand all its calls to two processes. It would run those of a small crawl itself."""
    monkeypatch.setattr(worker_pool, "MIN_SECONDS_OF_WORK", 0)
    monkeypatch.setattr(worker_pool, "process_limit", lambda: 2)
    monkeypatch.setattr(worker_pool.WorkerPool, "_work_locally", lambda _: None)


def _running(server, **options):
    try:
        with server(**options) as running:
            yield running
    except Missing as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def postgres():
    # Tests crash the server but not the machine, so no commit is lost without fsync.
    yield from _running(Postgres, fsync="off")


@pytest.fixture(scope="session")
def s3():
    yield from _running(SeaweedFS)


@pytest.fixture
def storage(postgres, s3, monkeypatch):
    """Returns the `storage` section of a config for a new crawl, and puts the credentials in the environment."""
    for name, value in {"PGPASSWORD": postgres.password, **s3.keys}.items():
        monkeypatch.setenv(name, value)
    return {"database": postgres.new_database(), **s3.new_place(), "lease": 3}


@pytest.fixture
def offline(page):
    """Returns a function that opens a file of the offline copy. The test fails if the page requests anything not on disk."""
    bad_requests = []

    def on_request(request):
        if request.url.startswith("http"):
            bad_requests.append(request.url)

    page.context.set_offline(True)
    page.on("request", on_request)
    page.on("requestfailed", lambda request: bad_requests.append(request.url))

    def open_file(file):
        page.goto(file.resolve().as_uri())
        return page

    yield open_file
    assert not bad_requests


@pytest.fixture
def display(monkeypatch, playwright):
    """Starts a virtual X display, for tests that open a window."""
    if not shutil.which("Xvfb") or not find_browser(playwright.chromium.executable_path, headed=True):
        pytest.skip("a window needs Xvfb and full Chromium")
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-screen", "0", "1700x1000x24", "-nolisten", "tcp"]
    server = subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        monkeypatch.setenv("DISPLAY", f":{pipe.readline().strip()}")
    yield
    server.terminate()
    server.wait()
