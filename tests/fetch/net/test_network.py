"""Crawling through a proxy."""

import base64

import aiohttp
import pytest
from aiohttp import web

from crawler.config import load_config
from crawler.errors import ConfigError
from crawler.fetch.net.network import checked_proxy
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


@pytest.mark.parametrize("proxy", ["socks5://proxy.test:1080", "proxy.test:8080", "http://proxy.test/path"])
def test_a_proxy_must_be_an_http_url(proxy):
    with pytest.raises(ConfigError, match="proxy"):
        checked_proxy(load_config({"seeds": ["http://site.test/"], "proxy": proxy}))
