"""Starting Chromium."""

import asyncio
from unittest import mock

import pytest
from playwright.async_api import Error

from crawler.fetch.browser import launch
from tests.support.crawls import crawl, in_thread
from tests.support.server import reply, script, text


@pytest.mark.parametrize(
    ("is_root", "has_sandbox", "reason"), [(True, True, "root"), (False, False, "this system"), (False, True, None)]
)
def test_a_missing_sandbox_is_reported_once(monkeypatch, caplog, is_root, has_sandbox, reason):
    async def start(*, chromium_sandbox, **_):
        if chromium_sandbox and not has_sandbox:
            raise Error("No usable sandbox!")

    monkeypatch.setattr(launch, "_is_root", lambda: is_root)
    monkeypatch.setattr(launch, "ensure_browser", lambda *_, **__: "chromium")
    launch._warn_once_of_missing_sandbox.cache_clear()
    for _ in range(2):
        in_thread(asyncio.run, launch.launch(mock.Mock(**{"chromium.launch": start})))
    assert [reason in message for message in caplog.messages] == ([True] if reason else [])


@pytest.mark.browser
def test_a_page_that_answers_304_may_still_load_from_another_local_origin(serve, tmp_path):
    other = serve({"/data": text("arrived", Access_Control_Allow_Origin="*")})
    page = script(f"fetch('{other.url}data').then(r => r.text()).then(say)")
    site = serve({"/": reply(page, ETag='"1"')})
    crawl(site, tmp_path)
    site.files["/"] = reply("", status=304, ETag='"1"')
    assert ">arrived<" in crawl(site, tmp_path, refresh=True).html("/")
    assert len(other.hits("/data")) == 2
