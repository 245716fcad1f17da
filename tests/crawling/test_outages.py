"""One bad page, one bad minute or one hanging host costs only itself."""

import threading

import pytest

import crawler
from crawler.archive.causes import reason_kind
from crawler.fetch.backoff import Backoff
from crawler.fetch.http.http_fetcher import HttpFetcher
from crawler.frontier import open_pages
from tests.support.crawls import Result, crawl
from tests.support.server import NEVER, links, reply

PAGES = [f"/p{number}" for number in range(6)]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(Backoff, "delay", lambda *_: 0.01)


@pytest.mark.slow
@pytest.mark.parametrize("status", [500, 502, 503])
def test_an_outage_uses_up_no_attempts(serve, tmp_path, status):
    async def answer(request):
        is_down = 3 < len(site.log) < 30
        return await reply(links(*PAGES), status=status if is_down else 200)(request)

    site = serve({"*": answer})
    result = crawl(site, tmp_path, render="http", politeness={"retries": 0, "per_host": 1})
    assert result.saved == {"/", *PAGES} and len(site.log) > 30


@pytest.mark.slow
def test_a_host_that_refuses_connections_for_a_while_loses_no_page(serve, tmp_path):
    files = {"*": links(*PAGES)}
    site, events = serve(files), crawler.Events()

    @events.once("page")
    def go_down(_):
        site.close()
        threading.Timer(0.3, serve, (files, site.port)).start()

    assert crawl(site, tmp_path, render="http", events=events).saved == {"/", *PAGES}


@pytest.mark.slow
@pytest.mark.parametrize("status", [500, 503])
def test_a_page_that_always_fails_on_a_working_host_uses_its_attempts(serve, tmp_path, status):
    site = serve({"/": links("/bad"), "/bad": reply("", status=status)})
    result = crawl(site, tmp_path, render="http")
    assert (result.summary.state, result.pages["/bad"].status, len(site.hits("/bad"))) == ("finished", status, 3)


def test_an_unexpected_error_fails_only_its_page(serve, tmp_path, monkeypatch):
    fetch = HttpFetcher.fetch

    async def fetch_with_a_bug(self, request):
        if request.url.endswith("/p1"):
            raise RecursionError("too deep")
        return await fetch(self, request)

    monkeypatch.setattr(HttpFetcher, "fetch", fetch_with_a_bug)
    result = crawl(serve({"*": links(*PAGES)}), tmp_path, render="http")
    assert result.saved == {"/", *PAGES} - {"/p1"}
    assert result.pages["/p1"].error == "could not be fetched: RecursionError('too deep')"


@pytest.mark.slow
@pytest.mark.parametrize("hanging_path", ["/robots.txt", "/"])
def test_hanging_hosts_do_not_hold_up_a_healthy_one(serve, tmp_path, monkeypatch, hanging_path):
    monkeypatch.setattr(open_pages, "_STALL_SECONDS", 0.05)
    hanging, healthy = [serve({hanging_path: NEVER}) for _ in range(4)], serve({"*": links(*PAGES)})
    outcomes, events = [], crawler.Events()
    events.on("page", lambda page: outcomes.append(page.outcome))
    config = {
        "seeds": [site.url for site in (*hanging, healthy)],
        "render": "http",
        "browser": {"tabs": 2, "timeout": 2},
        "politeness": {"delay": 0, "retries": 0},
    }
    crawler.crawl(config, tmp_path, events=events)
    assert outcomes == ["saved"] * 7 + ["failed"] * 4
    assert Result(tmp_path, healthy.origin).saved == {"/", *PAGES}


@pytest.mark.parametrize(
    "reason",
    [
        "robots.txt is unreachable: Cannot connect to host {0}:443 [Connect call failed ('{0}', 443)]",
        "HTTP 503 Service Unavailable for https://{0}/api?page=2",
        "Hostname mismatch, certificate is not valid for '{0}'.",
    ],
)
def test_failures_are_grouped_by_cause_and_not_by_host(reason):
    (kind,) = {reason_kind(reason.format(host)) for host in ("10.0.0.1", "example.com")}
    assert kind.startswith(reason[:17])
