"""robots.txt, robots meta tags and `nofollow`."""

import pytest

from crawler.config.schema import Politeness
from crawler.frontier.robots import RobotsFile
from tests.support.crawls import both_renderers, crawl
from tests.support.server import in_turn, links, redirect, reply, script, text


@pytest.mark.slow
@both_renderers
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
    ignoring_robots = crawl(site, tmp_path / "off", render=render, politeness={"robots": False})
    assert {"/no/1", "/never/1", "/never/2"} < ignoring_robots.saved


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nDisallow: /*.php$", "/x.php?y", True),
        ("User-agent: *\rDisallow: /中", "/%E4%B8%AD", False),
        ("User-agent: *\nDisallow: /%B2%E8", "/%b2%e8/1", False),
        ("User-agent: *\nDisallow: /%B2%E8", "/%B1%ED", True),
        ("User-agent: *\nDisallow: /\udcb2\udce8", "/%B2%E8", False),
        ("User-agent: *\nDisallow: /\udcb2\udce8", "/%B1%ED", True),
        ("User-agent: *\nAllow: /中\nDisallow: /*.html?print", "/%E4%B8%AD.html?print", False),
        ("User-agent: *\nDisallow:\u00a0/a # 注释", "/a", False),
        ("User-agent: snapshot-crawler2\nDisallow: /", "/a", True),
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
    assert (
        RobotsFile(rules.encode(errors="surrogateescape"), "snapshot-crawler").allows(f"http://example.com{path}")
        is allowed
    )


@pytest.mark.parametrize(
    ("user_agent", "name"),
    [
        ("MJ12bot/1.4", "mj12bot"),
        ("Mozilla/5.0 (compatible; Bot2/1.0)", "Bot2"),
        ("Mozilla/5.0 360Spider", "360Spider"),
    ],
)
def test_a_name_with_digits_gets_its_own_group(user_agent, name):
    rules = f"User-agent: {name}\nDisallow: /ours\n\nUser-agent: {name}0\nUser-agent: MJ\nDisallow: /theirs"
    file = RobotsFile(rules.encode(), Politeness(user_agent=user_agent).robot_name)
    assert not file.allows("http://a/ours") and file.allows("http://a/theirs")


@pytest.mark.slow
def test_an_unreachable_robots_txt_forbids_while_it_lasts(serve, short_backoff, tmp_path):
    site = serve({"/robots.txt": text("", status=503), "/": "home"})
    result = crawl(site, tmp_path, render="http", politeness={"retries": 1})
    assert result.pages["/"].error == "robots.txt is unreachable: HTTP 503" and not site.hits("/")
    assert result.summary.problems == ["nothing could be saved"]
    site.files["/robots.txt"] = text("", status=403)
    assert crawl(site, tmp_path, render="http").saved == {"/"}


@pytest.mark.slow
def test_a_429_on_robots_txt_is_waited_out(serve, tmp_path):
    rules = text("User-agent: *\nDisallow: /no")
    site = serve({"/robots.txt": in_turn(text("", status=429, Retry_After="1"), rules), "*": links("/no")})
    assert crawl(site, tmp_path, render="http").saved == {"/"}
    assert [hit.path for hit in site.log] == ["/robots.txt", "/robots.txt", "/"]
