"""Traps in which each page leads to longer URLs end quickly at the defaults."""

from urllib.parse import quote

import pytest

from crawler.frontier.traps import escape_depth
from tests.support.crawls import crawl
from tests.support.server import links, reply

RELATIVE = links("shop/", "news/", "about/", "help/")


def computed(body):
    async def handler(request):
        return await reply(body(request.raw_path))(request)

    return handler


def named_links(targets):
    return "".join(f'<a href="{target}">Link {number}</a>' for number, target in enumerate(targets))


@pytest.mark.slow
@pytest.mark.parametrize(
    "body",
    [
        lambda path: RELATIVE,
        lambda path: f"<p>{path} was not found, in 0.{len(path)} s.</p>{RELATIVE}",
        lambda path: named_links(f"/{name}?next={quote(path, safe='')}" for name in ("login", "join", "help", "faq")),
    ],
)
def test_a_site_that_answers_every_url_with_one_page(serve, tmp_path, body):
    result = crawl(serve({"*": computed(body)}), tmp_path, render="http", scope={"max_pages": 100})
    assert 5 <= len(result.saved) <= 21
    assert "scope.traps.copies" in {page.error for page in result.pages.values()}


@pytest.mark.slow
def test_equal_index_pages_in_sibling_folders_are_no_trap(serve, tmp_path):
    folders = [f"/v{number}/" for number in range(6)]
    site = serve({"/": links(*folders), **dict.fromkeys(folders, links("api/")), "*": "The API"})
    assert crawl(site, tmp_path, render="http").saved == {"/", *folders, *(f"{folder}api/" for folder in folders)}


@pytest.mark.slow
def test_a_tree_whose_pages_differ_is_no_trap(serve, tmp_path):
    def body(path):
        return f"<p>Text {path.replace('/', ' ')}</p>" + (links("a/", "b/") if path.count("/") < 4 else "")

    assert len(crawl(serve({"*": computed(body)}), tmp_path, render="http").saved) == 15


@pytest.mark.parametrize(
    ("query", "depth"),
    [
        ("q=tea&example=1", 0),
        ("q=%E8%8C%B6", 1),
        ("q=100%25", 1),
        ("next=%252F", 2),
        ("next=%2525252F", 4),
        ("a=1&amp;amp;amp;amp;b=2", 4),
        ("q=" + "%5C" * 8, 4),
        ("q=" + quote("é".encode().decode("latin-1").encode().decode("latin-1")), 4),
    ],
)
def test_escape_depth(query, depth):
    assert escape_depth(f"http://example.com/?{query}") == depth
