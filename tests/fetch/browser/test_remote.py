"""Crawling in a browser that the user has started."""

import socket

import pytest

import crawler
from tests.support.crawls import crawl
from tests.support.server import computed, links, reply


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.browser
def test_the_users_session_is_used_and_only_our_tabs_are_closed(serve, tmp_path, playwright, browser_type_launch_args):
    site = serve({
        "/login": reply("<h1>mine", Set_Cookie="who=ann"),
        "*": computed(lambda request: f"<h1>{request.cookies.get('who')}</h1><script>alert(1)</script>{links('/a', '/logout')}"),
    })  # fmt: skip
    port = free_port()
    options = {**browser_type_launch_args, "args": [f"--remote-debugging-port={port}"]}
    with playwright.chromium.launch_persistent_context(tmp_path / "profile", **options) as context:
        # This connection must leave the crawl's dialogs to the crawl.
        context.on("dialog", lambda _: None)
        [page] = context.pages
        page.goto(f"{site.url}login")
        rules = {"name": "r", "fields": {"who": "h1"}}
        result = crawl(site, tmp_path / "out", rules=rules, browser={"cdp_url": f"http://127.0.0.1:{port}"})
        assert result.fields("who") == ["ann", "ann"] and not site.hits("/logout")
        assert page.inner_text("h1") == "mine"
        targets = context.new_cdp_session(page).send("Target.getTargets")["targetInfos"]
        assert [target["url"] for target in targets if target["type"] == "page"] == [f"{site.url}login"]
    assert f":{port}".encode() not in (tmp_path / "out" / "catalogue.sqlite").read_bytes()


def test_settings_that_a_running_browser_would_ignore_are_refused():
    with pytest.raises(crawler.ConfigError, match=r"remove browser\.locale"):
        crawler.Scraper({"browser": {"cdp_url": "http://127.0.0.1:8929", "locale": "zh-CN"}})
