"""robots.txt, pacing, retries, scope, seeds and traps, as the server's log shows them."""

import gzip
import time
from email.utils import formatdate
from itertools import pairwise

import pytest

from crawler.frontier.robots import RobotsFile
from tests.support.crawls import command, crawl
from tests.support.server import in_turn, links, redirect, reply, script, text

both_ways = pytest.mark.parametrize("render", ["browser", "http"])


def page_hits(site):
    return [hit for hit in site.log if hit.path not in ("/robots.txt", "/favicon.ico")]


def most_at_once(hits):
    return max(sum(other.start <= hit.start < other.end for other in hits) for hit in hits)


def made_by(function):
    async def handler(request):
        return await reply(function(request))(request)

    return handler


@both_ways
def test_what_robots_forbid_is_never_requested(serve, tmp_path, render):
    site = serve({
        "/robots.txt": text("\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: Snapshot-Crawler\nDisallow: /no\nAllow: /no/but"),
        "/": links("/no/1", "/no/but", "/hop", "/script", "/meta", "/header", "/for-others") + '<a rel="ugc NoFollow" href="/never/1">x</a>',
        "/hop": redirect("/no/2"), "/script": script("location = '/no/3'"),
        "/meta": '<meta name=ROBOTS content="noindex,nofollow">' + links("/never/2"),
        "/header": reply(links("/never/3"), X_Robots_Tag="none"),
        "/for-others": reply(links("/yes"), X_Robots_Tag="otherbot: noindex, nofollow"), "*": "leaf",
    })  # fmt: skip
    result = crawl(site, tmp_path / "on", render=render)
    assert {hit.path for hit in site.log if hit.path.startswith(("/no", "/never", "/yes"))} == {"/no/but", "/yes"}
    assert result.pages["/hop"].error == f"robots.txt (redirect to {site.url}no/2)"
    assert all("snapshot-crawler/" in hit.headers["User-Agent"] for hit in site.log)
    assert {"/no/1", "/never/1", "/never/2"} < crawl(
        site, tmp_path / "off", render=render, politeness={"robots": False}
    ).saved


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nDisallow: /*.php$", "/x.php?y", True),
        ("User-agent: *\rDisallow: /中", "/%E4%B8%AD", False),
        ("User-agent: snap\nDisallow: /", "/a", True),
        ("User-agent: snapshot-crawler/2.0\nDisallow: /", "/a", False),
        (
            "User-agent: snapshot-crawler\nDisallow: /a\nUser-agent: b\nDisallow: /\nUser-agent: snapshot-crawler\nDisallow: /c",
            "/c",
            False,
        ),
    ],
)
def test_robots_rules(rules, path, allowed):
    assert RobotsFile(rules.encode(), "snapshot-crawler").allows(f"http://example.com{path}") is allowed


def test_an_unreachable_robots_txt_forbids_while_it_lasts(serve, tmp_path):
    site = serve({"/robots.txt": text("", status=503), "/": "home"})
    result = crawl(site, tmp_path, render="http", politeness={"retries": 1})
    assert result.pages["/"].error == "robots.txt is unreachable: HTTP 503" and not site.hits("/")
    assert result.summary.problems == ["nothing could be saved"]
    site.files["/robots.txt"] = text("", status=403)
    assert crawl(site, tmp_path, render="http").saved == {"/"}


@both_ways
def test_delay_and_concurrency(serve, tmp_path, render):
    files = {"/": links(*(f"/{n}" for n in range(6))), "/0": redirect("/1"), "*": reply("leaf", after=0.5)}
    site = serve(files)
    crawl(site, tmp_path / "a", render=render, politeness={"per_host": 2})
    assert most_at_once(page_hits(site)) == 2
    site = serve(files | {"/robots.txt": text("User-agent: *\nCrawl-delay: 0.6")})
    crawl(site, tmp_path / "b", render=render, politeness={"delay": 0.1})
    assert min(later.start - hit.start for hit, later in pairwise(page_hits(site))) > 0.5


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_pauses_the_whole_host(serve, tmp_path, as_date):
    async def busy(request):
        return await text("", status=429, Retry_After=formatdate(time.time() + 3, usegmt=True) if as_date else "2")(
            request
        )

    site = serve({"/": links("/a", "/b"), "/a": in_turn(busy, "a"), "/b": "b"})
    assert crawl(site, tmp_path, render="http", politeness={"per_host": 1}).saved == {"/", "/a", "/b"}
    assert site.hits("/b")[0].start - site.hits("/a")[0].start >= 2


def test_a_host_that_slows_gets_one_page_at_a_time(serve, tmp_path):
    site = serve({"/": links(*(f"/{n}" for n in range(16))), "*": in_turn(*["quick"] * 6, reply("slow", after=0.7))})
    crawl(site, tmp_path, render="http", politeness={"per_host": 3})
    assert most_at_once(page_hits(site)[-3:]) == 1


def test_a_slow_host_does_not_starve_another(serve, tmp_path):
    home = links(*(f"/{n}" for n in range(5)))
    slow, quick = (
        serve({"/": home, "/robots.txt": text("User-agent: *\nCrawl-delay: 1"), "*": "x"}),
        serve({"/": home, "*": "x"}),
    )
    crawl(slow, tmp_path, render="http", seeds=[slow.url, quick.url], browser={"tabs": 2})
    assert page_hits(quick)[-1].start < page_hits(slow)[2].start


@both_ways
def test_only_passing_faults_are_retried_and_blocks_are_not_saved(serve, tmp_path, render):
    site = serve({
        "/": links("/flaky", "/down", "/missing", "/challenge", "/slider", "/article"),
        "/flaky": in_turn(text("", status=502), "ok"), "/down": text("", status=500),
        "/challenge": reply("<title>Just a moment...</title>", status=503), "/slider": "<title>安全验证</title><p>请拖动滑块",
        "/article": "<title>Access denied, and why</title><p>" + "Words about it. " * 100,
    })  # fmt: skip
    config = {"render": render, "politeness": {"retries": 1}, "expect": {"max_failures": "50%"}}
    result = crawl(site, tmp_path, **config)
    assert result.saved == {"/", "/flaky", "/article"} and "expect.max_failures" in result.summary.problems[0]
    assert [len(site.hits(path)) for path in ("/down", "/missing", "/challenge")] == [2, 1, 1]
    assert all(result.pages[path].error.startswith("blocked") for path in ("/challenge", "/slider"))
    explained = command("explain", tmp_path, f"{site.url}down").stdout
    assert all(words in explained for words in ("failed attempt 2", "(seed)", "link '/down'"))
    site.files["/down"] = "mended"
    assert "/down" in crawl(site, tmp_path, retry_failed=True, **config).saved


def test_www_is_the_same_site_and_another_host_is_not(serve, tmp_path):
    other = serve({"*": "other"})
    site = serve({"/away": redirect(other.url), "/a": "a"})
    bare, www = f"http://shop.localhost:{site.port}/", f"http://www.shop.localhost:{site.port}/"

    async def home(request):
        return await (
            reply(links(f"{bare}a", f"{www}a", f"http://m.shop.localhost:{site.port}/a"))
            if "www" in request.host
            else redirect(www)
        )(request)

    site.files["/"] = home
    result = crawl(site, tmp_path / "a", seeds=[bare, f"{bare}away"], politeness={"robots": False})
    assert result.saved == {bare, f"{bare}a"} and not other.log
    assert "on another host" in result.summary.notices[0]
    assert (
        len(crawl(site, tmp_path / "b", seeds=[bare], scope={"subdomains": True}, politeness={"robots": False}).saved)
        == 3
    )


def test_sitemaps(serve, tmp_path):
    def sitemap(kind, *paths):
        entries = "".join(f"<{kind}><loc> {site.origin}{path} </loc></{kind}>" for path in paths)
        root = "urlset" if kind == "url" else "sitemapindex"
        return f'\n<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'.encode()

    site = serve({"*": "leaf"})
    site.files |= {
        "/robots.txt": text(f"Sitemap: {site.url}index.xml"),
        "/index.xml": reply(sitemap("sitemap", "/index.xml", "/a.gz", "/bomb.gz", "/b.txt"), "text/xml"),
        "/a.gz": reply(gzip.compress(sitemap("url", "/1?a=1&amp;b=2", "/cart/2")), "application/gzip"),
        "/bomb.gz": reply(gzip.compress(bytes(5_000_000)), "application/gzip"),
        "/b.txt": in_turn(text("", status=502), text(f"{site.url}3\nhttp://example.invalid/")),
    }
    seeds = [{"sitemap": site.url}, f"{site.url}n/{{08..12..2}}"]
    result = crawl(
        site, tmp_path, render="http", seeds=seeds, scope={"exclude": "/cart/*"}, limits={"sitemap_bytes": "1MB"}
    )
    assert result.saved == {"/1?a=1&b=2", "/3", "/n/08", "/n/10", "/n/12"}
    assert "limits.sitemap_bytes" in result.summary.notices[0] and "other hosts" in result.summary.notices[1]


def test_traps_end_by_name_and_long_pagination_is_none(serve, tmp_path):
    def calendar(request):
        year, month = divmod(int(request.query["year"]) * 12 + int(request.query["month"]), 12)
        return f"<h1>{year}-{month}</h1>No events" + links(f"/cal?year={year}&month={month + 1}")

    def listing(request):
        page = int(request.query["page"])
        return f"<li>Item {page * 37}" + (links(f"/list?page={page + 1}") if page < 150 else "")

    site = serve({
        "/": links("/cal?year=2020&month=1", "/list?page=1", "/empty?p=1", "/d/", "/q?x", "/rates?date=2021-05-16&n=1"),
        "/rates": made_by(lambda request: f"Rate 6.{4000 + (n := int(request.query['n'])) * 37}" + links(f"/rates?date=2021-05-16&n={min(n + 1, 120)}")),
        "/cal": made_by(calendar), "/list": made_by(listing),
        "/empty": made_by(lambda request: "No results" + links(f"/empty?p={int(request.query['p']) + 1}")),
        "/q": made_by(lambda request: links(f"{request.raw_path}x")), "*": links("more/"),
    })  # fmt: skip
    result = crawl(site, tmp_path, render="http", scope={"traps": {"empty_pages": 30}})
    skipped = sorted(page.error for page in result.pages.values() if page.outcome == "skipped")
    assert skipped == [f"scope.traps.{name}" for name in ("calendar", "empty_pages", "growth", "repeats")]
    assert {"/list?page=150", "/rates?date=2021-05-16&n=120"} < result.saved


def test_budgets(serve, tmp_path):
    site = serve({"*": made_by(lambda request: f"{request.path} " + links(f"/{int(request.path[1:] or 0) + 1}"))})
    timed = crawl(site, tmp_path, render="http", scope={"max_time": "500ms"}, politeness={"delay": 0.2})
    assert (timed.summary.state, timed.summary.reason) == ("stopped", "scope.max_time is up")
    sized = crawl(site, tmp_path, render="http", scope={"max_bytes": "10KB"})
    assert sized.summary.reason == "scope.max_bytes" and timed.saved < sized.saved
