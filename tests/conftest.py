import os
import shutil
import subprocess

import pytest
from hypothesis import settings

from crawler.fetch.browser.launch import ensure_browser, find_browser
from tests.support.server import Site
from tests.support.services import Missing, Postgres, SeaweedFS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

_MARKERS_BY_FIXTURE = {"playwright": "browser", "postgres": "slow", "s3": "slow"}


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
    sites = []

    def start(files, port=0):
        sites.append(Site(files, port))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


def _running(server):
    try:
        with server() as running:
            yield running
    except Missing as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def postgres():
    yield from _running(Postgres)


@pytest.fixture(scope="session")
def s3():
    yield from _running(SeaweedFS)


@pytest.fixture
def storage(postgres, s3, monkeypatch):
    """A config's `storage` section for a new crawl, with the credentials in the environment."""
    for name, value in {"PGPASSWORD": postgres.password, **s3.keys}.items():
        monkeypatch.setenv(name, value)
    return {"database": postgres.new_database(), **s3.new_place(), "lease": 3}


@pytest.fixture
def offline(page):
    """Opens a file of the copy, and fails the test if it asks for anything that is not on disk."""
    faults = []
    page.context.set_offline(True)
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
    page.on("requestfailed", lambda request: faults.append(request.url))

    def open_file(file):
        page.goto(file.resolve().as_uri())
        return page

    yield open_file
    assert not faults


@pytest.fixture
def display(monkeypatch, playwright):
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
