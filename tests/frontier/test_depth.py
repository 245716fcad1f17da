"""Depth, `scope.max_pages`, budgets, and widening the scope of a finished crawl."""

import pytest

from tests.support.crawls import both_renderers, crawl, signal_after_page
from tests.support.server import computed, held_until, links, redirect, reply


@pytest.mark.slow
@both_renderers
def test_depth_is_the_shortest_distance_when_the_short_path_is_slow(serve, tmp_path, render):
    events, long_path_done = signal_after_page("/meet")
    site = serve({
        "/": links("/slow", "/a"), "/slow": held_until(long_path_done, links("/meet")),
        "/a": links("/b"), "/b": links("/meet"), "/meet": links("/beyond"), "/beyond": links("/too-deep"), "*": "leaf",
    })  # fmt: skip
    result = crawl(site, tmp_path, render=render, events=events, scope={"max_depth": 3})
    depths = {path: page.depth for path, page in result.pages.items()}
    assert depths == {"/": 0, "/slow": 1, "/a": 1, "/b": 2, "/meet": 2, "/beyond": 3, "/too-deep": 4}
    assert result.pages["/too-deep"].error == "scope.max_depth" and not site.hits("/too-deep")


@both_renderers
def test_redirects_that_converge_save_one_page_at_the_least_depth(serve, tmp_path, render):
    events, long_path_done = signal_after_page("/leaf")
    site = serve({
        "/": links("/old", "/a"), "/old": held_until(long_path_done, redirect("/hop", 301)), "/hop": redirect("/new"),
        "/a": links("/older"), "/older": redirect("/new"), "/new": "<title>New</title>" + links("/leaf"), "/leaf": "leaf",
    })  # fmt: skip
    result = crawl(site, tmp_path, render=render, events=events)
    assert result.saved == {"/", "/a", "/new", "/leaf"}
    assert (result.pages["/new"].depth, result.pages["/leaf"].depth) == (1, 2)
    for alias in (result.pages["/old"], result.pages["/older"]):
        assert (alias.outcome, alias.final_url, alias.snapshot) == (
            "redirected",
            f"{site.url}new",
            result.pages["/new"].snapshot,
        )


@pytest.mark.slow
def test_max_pages_is_exact_and_can_be_widened(serve, tmp_path):
    site = serve({"/": links("/bad", *(f"/{n}" for n in range(12))), "/bad": reply("", status=404), "*": "leaf"})
    first = crawl(site, tmp_path, render="http", scope={"max_pages": 5})
    assert len(first.saved) == 5 and len([hit for hit in site.log if hit.path[1:].isdigit()]) == 4
    assert {page.error for page in first.pages.values() if page.outcome == "skipped"} == {"scope.max_pages"}
    request_count = len(site.log)
    assert crawl(site, tmp_path, render="http", scope={"max_pages": 5}).summary.state == "already finished"
    assert len(site.log) == request_count
    assert len(crawl(site, tmp_path, render="http").saved) == 13 and len(site.hits("/0")) == 1


def test_a_wider_scope_and_new_seeds_continue_from_what_is_saved(serve, tmp_path, offline):
    other = serve({"/": "<h1>other</h1>"})
    site = serve({"/": links("/a", "/cart/1", other.url), "/a": links("/b"), "*": "leaf"})
    assert crawl(site, tmp_path, render="http", scope={"max_depth": 1, "exclude": "/cart/*"}).saved == {"/", "/a"}
    wider = crawl(site, tmp_path, render="http", seeds=[site.url, f"{site.url}lonely"], scope={"hosts": other.origin})
    assert wider.saved == {"/", "/a", "/b", "/cart/1", "/lonely", other.url} and len(site.hits("/")) == 1
    page = offline(wider.file("/"))
    page.get_by_text(other.url).click()
    assert page.inner_text("h1") == "other"


@pytest.mark.slow
def test_max_time_and_max_bytes_stop_a_crawl(serve, tmp_path):
    site = serve({"*": computed(lambda request: f"{request.path} " + links(f"/{int(request.path[1:] or 0) + 1}"))})
    timed = crawl(site, tmp_path, render="http", scope={"max_time": "500ms"}, politeness={"delay": 0.2})
    assert (timed.summary.state, timed.summary.reason) == ("stopped", "scope.max_time is up")
    sized = crawl(site, tmp_path, render="http", scope={"max_bytes": "10KB"})
    assert sized.summary.reason == "scope.max_bytes" and timed.saved < sized.saved
