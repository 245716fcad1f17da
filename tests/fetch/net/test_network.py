"""Crawling through a proxy."""

import asyncio
import base64
import os
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import pytest
from aiohttp import web

from crawler.config import load_config
from crawler.errors import ConfigError
from crawler.fetch.net.proxies import checked_proxy, system_proxy
from crawler.fetch.net.socks_relay import open_relay
from tests.support.crawls import crawl
from tests.support.server import png

each_render_mode = pytest.mark.parametrize("render", [pytest.param("browser", marks=pytest.mark.browser), "http"])


@each_render_mode
def test_every_request_goes_through_the_proxy(serve, tmp_path, render):
    site = serve({"/": "<img src=/g.png>", "/g.png": png()})

    async def forward(request):
        if request.headers.get("Proxy-Authorization") != f"Basic {base64.b64encode(b'ann:p@ss1234').decode()}":
            return web.Response(status=407, headers={"Proxy-Authenticate": 'Basic realm="x"'})
        async with aiohttp.request("GET", site.origin + request.url.path, headers={"Via": "proxy"}) as response:
            return web.Response(body=await response.read(), status=response.status, content_type=response.content_type)

    proxy = serve({"*": forward})
    result = crawl(site, tmp_path, render=render, proxy=f"http://ann:p%40ss1234@127.0.0.1:{proxy.port}")
    assert result.saved == {"/"} and {hit.path: hit.headers.get("Via") for hit in site.log} == dict.fromkeys(
        ("/robots.txt", "/", "/g.png"), "proxy"
    )


@pytest.mark.parametrize(
    "proxy",
    ["ftp://proxy.test:21", "proxy.test:8080", "http://proxy.test/path", "http://a:99999", "socks5://a:b@proxy.test:1"],
)
def test_a_bad_proxy_is_refused(proxy):
    with pytest.raises(ConfigError, match="proxy"):
        checked_proxy(load_config({"seeds": ["http://site.test/"], "proxy": proxy}))


@pytest.fixture
def proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return lambda **values: [monkeypatch.setenv(name, value) for name, value in values.items()]


@pytest.mark.parametrize(
    ("variables", "url"),
    [
        ({"https_proxy": "proxy.test:3128"}, "http://proxy.test:3128"),
        ({"ALL_PROXY": "socks5h://proxy.test"}, "socks5://proxy.test:1080"),
        ({"all_proxy": "socks://proxy.test:7890/", "http_proxy": "http://[::1]:7891"}, "http://[::1]:7891"),
        ({"http_proxy": "http://proxy.test", "no_proxy": "a.test, *"}, None),
    ],
)
def test_the_systems_proxy_is_read_as_other_programs_read_it(proxy_variables, variables, url):
    proxy_variables(**variables)
    assert getattr(system_proxy(), "url", None) == url


def test_no_proxy_names_domains_ports_and_ranges(proxy_variables):
    proxy_variables(https_proxy="proxy.test:1", no_proxy=".a.test, *.b.test,c.test:8080,10.0.0.0/8,::1")
    direct = ["a.test", "x.a.test", "x.b.test", "c.test:8080", "10.1.2.3", "[::1]:81"]
    proxied = ["aa.test", "c.test", "11.1.2.3"]
    assert [host for host in direct + proxied if system_proxy().applies_to(f"http://{host}/")] == proxied


@each_render_mode
def test_a_system_socks_proxy_is_used_except_for_no_proxy(serve, tmp_path, render, proxy_variables):
    proxied, direct = serve({"/": "<p>one"}), serve({"/": "<p>two"})
    ports = set()

    class RecordingGuard:
        async def allowed_addresses(self, host, port):
            ports.add(port)
            return ["127.0.0.1"] if port in (proxied.port, direct.port) else []

    async def crawl_through_relay():
        # The relay is a SOCKS server. It takes host names, and no addresses.
        async with open_relay(RecordingGuard()) as relay:
            proxy_variables(all_proxy=relay, no_proxy=f"localhost:{direct.port}")
            seeds = [f"http://localhost:{site.port}/" for site in (proxied, direct)]
            config = {"seeds": seeds, "render": render, "scope": {"allow_private": False}}
            return await asyncio.to_thread(crawl, proxied, tmp_path, **config)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, crawl_through_relay()).result()
    assert proxied.hits("/") and direct.hits("/") and ports == {proxied.port}
