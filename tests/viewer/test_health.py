"""The Health screen during a run, and after it has stopped."""

import json
import subprocess
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from crawler.archive.causes import warning_kind
from tests.support.crawls import COMMAND, crawl, run_cli
from tests.support.server import NEVER, held_until, links, reply
from tests.support.services import until
from tests.support.viewer import running_viewer

expect.set_options(timeout=30_000)


@contextmanager
def running_crawl(site, folder):
    run = [*COMMAND, "run", site.url, "--out", folder, "--set", "render=http", "--set", "politeness.delay=0"]
    with subprocess.Popen(run, stderr=subprocess.DEVNULL) as crawling:
        try:
            until(lambda: site.hits("/never"))
            yield crawling
        finally:
            crawling.kill()


@pytest.mark.slow
@pytest.mark.parametrize(("signal", "reason"), [("terminate", "interrupted"), ("kill", "killed")])
def test_health_follows_a_run_and_keeps_the_focus(serve, tmp_path, page, signal, reason):
    released = threading.Event()
    site = serve({"/": links("/slow", "/never"), "/slow": held_until(released, reply("", status=404)), "/never": NEVER})
    with running_crawl(site, tmp_path) as crawling, running_viewer(tmp_path) as origin:
        page.goto(f"{origin}/health")
        expect(page.locator(".badge")).to_have_text("running")
        page.focus("#failed")
        released.set()
        expect(page.locator(".causes")).to_contain_text("404")
        getattr(crawling, signal)()
        expect(page.locator(".badge")).to_have_text("unfinished")
        expect(page.locator("main .notice")).to_contain_text(reason)
        expect(page.locator("#failed")).to_be_focused()
    assert reason in json.loads(run_cli("status", tmp_path, "--json").stdout)["reason"]


@pytest.mark.slow
def test_health_says_when_the_viewer_is_gone(serve, tmp_path, page):
    with running_crawl(serve({"/": links("/never"), "/never": NEVER}), tmp_path), running_viewer(tmp_path) as origin:
        page.goto(f"{origin}/health")
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    expect(page.locator(".badge")).to_have_text("unknown")


@pytest.mark.slow
def test_a_stopped_crawl_shows_its_reason(serve, tmp_path, page):
    crawl(serve({"/": NEVER}), tmp_path, render="http", scope={"max_time": 0.2})
    with running_viewer(tmp_path) as origin:
        page.goto(f"{origin}/health")
        expect(page.locator("main .notice")).to_contain_text("Stopped: scope.max_time is up")


@pytest.mark.slow
def test_warnings_are_counted_by_cause(serve, tmp_path, page):
    prices = {"/1": "面议", "/2": "it's free", "/3": "call us", "/4": "1 or 2"}
    site = serve({"/": links(*prices)} | {path: f"<b>{price}</b>" for path, price in prices.items()})
    crawl(site, tmp_path, render="http", rules=[{"name": "tea", "fields": {"price": {"css": "b", "type": "float"}}}])
    with running_viewer(tmp_path) as origin:
        page.goto(f"{origin}/health")
        expect(page.locator(".causes .number")).to_have_text(["3", "1"])
        page.click("text=tea.price: a value is no float: no number in it")
        expect(page.locator(".rows li")).to_contain_text(["面议", "it's free", "call us"])


@pytest.mark.parametrize(
    ("warning", "values"),
    [
        ("a.b: required, but missing (the regex does not match {!r})", ["x", 'it\'s "y"']),
        ("a.b: {0!r} is no float: {0} can be read two ways; set decimal to '.' or ','", ["1.234", "5,678"]),
        ("a.b: required, but missing (no attribute id; the match has {})", ["class, href", "none"]),
        ("a.each: the page states a total of {0}{1}, but {0} rows were read; see", ["1,200", "7"]),
        ("a.detail: no page or dialog was found for {} of the rows; open them", ["3", "1,000"]),
        ("the page tried to go to {}, and stayed (scope.hosts)", ["http://a.test/", "weixin:x"]),
        ("on_record raised KeyError: {}", ["'a'", "'b'"]),
        ("not loaded (HTTP 404): {}", ["http://a.test/1.png", "blob:http://a.test/2"]),
    ],
)
def test_the_values_in_a_warning_are_no_part_of_its_cause(warning, values):
    assert len({warning_kind(warning.format(value, f" for tab {value}")) for value in values}) == 1


@pytest.mark.parametrize(
    "warning",
    [
        "not loaded (HTTP 404)",
        "wait_for a[title='1 of 2'] > h1: it never matched",
        "not settled within browser.timeout (30 s)",
        "saved although the server answered 404, because its scripts drew a page",
    ],
)
def test_statuses_selectors_and_limits_are_part_of_the_cause(warning):
    assert warning_kind(warning) == warning
