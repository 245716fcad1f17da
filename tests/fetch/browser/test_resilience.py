"""A page that goes wrong in the browser costs only itself."""

import asyncio

import psutil
import pytest

from crawler.fetch.browser import visit
from crawler.fetch.browser.capture import Capturer
from tests.support.crawls import crawl
from tests.support.server import Site, computed, links, reply, script, text

pytestmark = pytest.mark.browser


def nested(depth, inner):
    return script(
        f"let e = out; for (let i = 0; i < {depth}; i++) e = e.appendChild(document.createElement('span'));"
        f"e.innerHTML = '{inner}'",
        "<p id=out></p>",
    )


def countdown(request):
    left = int(request.query["left"])
    return script(f"location = '?left={left - 1}'") if left else "arrived"


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    files = {
        "/deep": nested(700, "<iframe src=/deep1></iframe>"),
        "/deep1": nested(700, "<iframe src=/deep2></iframe>"),
        "/deep2": nested(700, "end"),
        "/endless": script("location = '?n=' + Math.random()"),
        "/ping": '<meta http-equiv=refresh content="0;url=/pong">',
        "/pong": script("location.replace('/ping')"),
        "/chain": computed(countdown),
        "/": links("/deep", "/deep1", "/endless", "/ping", "/chain?left=5"),
    }
    with Site(files) as site:
        yield site, crawl(site, tmp_path_factory.mktemp("resilience"))


def test_the_depths_of_nested_frames_add_up(crawled):
    _, result = crawled
    assert result.pages["/deep"].error == "the page's DOM, with its frames, is over limits.dom_depth (1,500)"
    assert "/deep1" in result.saved


@pytest.mark.parametrize("path", ["/endless", "/ping"])
def test_an_endless_script_redirect_fails_its_page_and_queues_nothing(crawled, path):
    site, result = crawled
    assert result.pages[path].error == "an endless redirect by script or refresh"
    assert len([hit for hit in site.log if hit.path.startswith(path)]) <= 11


def test_a_short_chain_of_script_redirects_is_followed(crawled):
    assert "arrived" in crawled[1].html("/chain?left=0")


def test_a_stuck_visit_fails_its_page(serve, tmp_path, monkeypatch):
    capture = Capturer.capture

    async def capture_or_hang(self, *arguments, **options):
        if self.tab.page.url.endswith("/stuck"):
            await asyncio.Event().wait()
        return await capture(self, *arguments, **options)

    monkeypatch.setattr(Capturer, "capture", capture_or_hang)
    monkeypatch.setattr(visit, "_OVERTIME_IN_TIMEOUTS", 0)
    monkeypatch.setattr(visit, "_MIN_OVERTIME_SECONDS", 1)
    site = serve({"/": links("/stuck", "/fine"), "*": "text"})
    result = crawl(site, tmp_path, browser={"timeout": 3}, politeness={"retries": 0})
    assert result.saved == {"/", "/fine"}
    assert result.pages["/stuck"].error.startswith("the visit made no progress for 4 s")


def test_a_dead_driver_is_restarted_and_costs_no_attempt(serve, tmp_path):
    earlier_children = set(psutil.Process().children())
    killed = []

    def kill_the_driver_once(_):
        if not killed:
            new_children = set(psutil.Process().children()) - earlier_children
            killed.extend(child for child in new_children if "run-driver" in child.cmdline())
            killed[0].kill()
        return "text"

    site = serve({"/": links("/a", "/kill", "/b", "/c"), "/kill": computed(kill_the_driver_once), "*": "text"})
    result = crawl(site, tmp_path, politeness={"retries": 0})
    assert killed and result.saved == {"/", "/a", "/kill", "/b", "/c"}


@pytest.mark.parametrize("allow_private", [True, False])
def test_only_the_guard_keeps_a_fulfilled_document_from_a_local_origin(serve, tmp_path, allow_private):
    other = serve({"/data": text("arrived", Access_Control_Allow_Origin="*")})
    page = script(f"fetch('{other.url}data').then(r => r.text()).then(say)")
    # A page with no Content-Type is read by the crawler, and then handed to the browser.
    site = serve({"/": reply(page, "")})
    result = crawl(site, tmp_path, scope={"allow_private": allow_private})
    assert ("arrived" in result.html("/")) == allow_private
    assert bool(other.hits("/data")) == allow_private
