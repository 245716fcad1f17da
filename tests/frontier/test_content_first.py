"""The default order spends a page limit on content."""

import json
import re

import pytest

from crawler.config import load_config
from crawler.config.values import first_match
from crawler.frontier.content_first import ContentScorer
from crawler.frontier.utility_pages import utility_pattern
from crawler.model import Link
from tests.support.crawls import crawl
from tests.support.pages import prose
from tests.support.server import links

SITE = "http://example.com"


@pytest.mark.parametrize(
    ("source", "target", "text"),
    [
        ("/wiki/Tea", "/index.php?title=Tea&action=history", ""),
        ("/wiki/Tea", "/index.php?title=Tea&oldid=4", ""),
        ("/wiki/Tea", "/index.php?title=Special:UserLogin", ""),
        ("/doku.php?id=tea", "/doku.php?id=tea&do=revisions", ""),
        ("/", "/wp-login.php", ""),
        ("/post/", "/post/?replytocom=7", ""),
        ("/post/", "/post/feed/", ""),
        ("/pages/12", "/pages/12/history", ""),
        ("/a/b/src/x.py", "/a/b/raw/x.py", ""),
        ("/shop", "/shop?orderby=price", ""),
        ("/shop", "/shop?colour=red&size=m", ""),
        ("/", "/forum.php?mod=post&action=reply&tid=3", ""),
        ("/news/1.html", "/dy.jsp?n=1", "【打印本页】"),
    ],
)
def test_a_utility_page_gets_a_pattern_that_would_exclude_it(source, target, text):
    pattern = utility_pattern(SITE + target, text, SITE + source)
    assert first_match([pattern], SITE + target) and not first_match([pattern], SITE + source)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("/", "/history"),
        ("/about", "/about/history"),
        ("/wiki/Tea", "/wiki/History"),
        ("/wiki/Tea", "/index.php?title=History"),
        ("/blog", "/blog/fine-print"),
        ("/blog", "/blog/how-to-edit-photos"),
        ("/", "/?p=12"),
        ("/list?sort=new", "/list?sort=new&page=2"),
        ("/index.php", "/index.php?m=content&c=index&a=show&id=4"),
        ("/", "/forum.php?mod=viewthread&tid=3"),
    ],
)
def test_content_is_no_utility_page(source, target):
    assert utility_pattern(SITE + target, "A title", SITE + source) is None


def wiki(serve):
    def article(number):
        tools = links(*(f"/w?title={number}&action={action}" for action in ("edit", "history")))
        return f"{tools}<p>{prose(number, 30)}</p>{links(*(f'/a/{n}' for n in (2 * number, 2 * number + 1) if n < 16))}"

    return serve({"/": article(1), **{f"/a/{number}": article(number) for number in range(2, 16)}, "*": "A form"})


ARTICLES = {"/", *(f"/a/{number}" for number in range(2, 16))}


@pytest.mark.slow
def test_a_limit_is_spent_on_content_and_the_summary_suggests_excludes(serve, tmp_path):
    site = wiki(serve)
    result = crawl(site, tmp_path / "a", render="http", scope={"max_pages": 15}, politeness={"per_host": 1})
    assert result.saved == ARTICLES
    (notice,) = result.summary.notices
    excludes = json.loads(re.search(r"scope.exclude: (.*\]),", notice)[1])
    assert crawl(site, tmp_path / "b", render="http", scope={"exclude": excludes}).saved == ARTICLES


@pytest.mark.slow
def test_without_a_limit_the_pages_and_depths_are_those_of_strict_breadth_first(serve, tmp_path):
    site, depths = wiki(serve), []
    for order in ("content", "breadth"):
        site.log.clear()
        result = crawl(site, tmp_path / order, render="http", order=order, politeness={"per_host": 1})
        depths.append({path: page.depth for path, page in result.pages.items()})
    assert depths[0] == depths[1] and len(depths[0]) == 45
    strict = [depths[1][hit.path] for hit in site.log if hit.path in depths[1]]
    assert strict == sorted(strict)


@pytest.mark.slow
@pytest.mark.parametrize("order", ["content", "breadth"])
def test_a_key_skips_utility_pages(serve, tmp_path, order):
    result = crawl(wiki(serve), tmp_path, render="http", order=order, scope={"skip_utility_pages": True})
    assert result.saved == ARTICLES
    assert result.pages["/w?title=1&action=edit"].error == "scope.skip_utility_pages"


@pytest.mark.slow
def test_a_pattern_whose_pages_bring_nothing_new_goes_after_deeper_content(serve, tmp_path):
    menu = f"<p>{prose(0, 100)}</p>"
    site = serve(
        {
            "/": menu + links(*(f"/slot/{number}" for number in range(20)), "/news"),
            "/news": menu + links("/news/one"),
            "/news/one": prose(1, 50),
            "*": menu,
        }
    )
    result = crawl(site, tmp_path, render="http", scope={"max_pages": 8}, politeness={"per_host": 1})
    assert "/news/one" in result.saved


@pytest.mark.parametrize(
    ("target", "goes_later"), [("api#/pets", True), ("api#pets", False), ("#/a", False), ("app#/a", False)]
)
def test_the_hash_routes_of_one_inner_page_go_later(target, goes_later):
    scorer = ContentScorer(load_config({"seeds": ["http://a.test/app#/home"]}))
    assert (scorer.score_by_url(Link(f"http://a.test/{target}")).score < -2) == goes_later
