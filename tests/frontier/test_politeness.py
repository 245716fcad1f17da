"""The pace of requests, as the server's log shows it."""

import time
from email.utils import formatdate
from itertools import pairwise

import pytest

from tests.support.crawls import both_renderers, crawl
from tests.support.server import in_turn, links, peak_concurrency, redirect, reply, text

pytestmark = pytest.mark.slow


@both_renderers
def test_per_host_limits_concurrent_requests(serve, tmp_path, render):
    site = serve({"/": links("/0", "/1", "/2", "/3"), "/0": redirect("/1"), "*": reply("leaf", after=0.4)})
    crawl(site, tmp_path, render=render, politeness={"per_host": 2})
    assert peak_concurrency(site.page_hits()) == 2


@both_renderers
def test_crawl_delay_spaces_requests_including_redirects(serve, tmp_path, render):
    robots = text("User-agent: *\nCrawl-delay: 0.4")
    site = serve({"/robots.txt": robots, "/": links("/0", "/1"), "/0": redirect("/2"), "*": "leaf"})
    crawl(site, tmp_path, render=render, politeness={"delay": 0.1})
    assert min(later.start - hit.start for hit, later in pairwise(site.page_hits())) > 0.3


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_pauses_the_whole_host(serve, short_backoff, tmp_path, as_date):
    async def busy(request):
        # A date is rounded down to the second, so this one is between one and two seconds away.
        retry_after = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
        return await text("", status=429, Retry_After=retry_after)(request)

    site = serve({"/": links("/a", "/b"), "/a": in_turn(busy, "a"), "/b": "b"})
    assert crawl(site, tmp_path, render="http", politeness={"per_host": 1}).saved == {"/", "/a", "/b"}
    assert site.hits("/b")[0].start - site.hits("/a")[0].start >= 1


def test_a_host_that_slows_gets_one_page_at_a_time(serve, tmp_path):
    site = serve({"/": links(*(f"/{n}" for n in range(14))), "*": in_turn(*["quick"] * 6, reply("slow", after=0.55))})
    crawl(site, tmp_path, render="http", politeness={"per_host": 3})
    assert peak_concurrency(site.page_hits()[-3:]) == 1


def test_a_slow_host_does_not_starve_another(serve, tmp_path):
    home = links(*(f"/{n}" for n in range(4)))
    slow = serve({"/": home, "/robots.txt": text("User-agent: *\nCrawl-delay: 0.4"), "*": "x"})
    quick = serve({"/": home, "*": "x"})
    crawl(slow, tmp_path, render="http", seeds=[slow.url, quick.url], browser={"tabs": 2})
    assert quick.page_hits()[-1].start < slow.page_hits()[2].start
