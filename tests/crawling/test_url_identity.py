"""Session ids in URLs, the rules that an older archive keeps, and the choice of an original among duplicates."""

import secrets
import sqlite3
from contextlib import closing

import pytest

from tests.support.crawls import both_renderers, crawl, exported
from tests.support.server import computed, links, reply

pytestmark = pytest.mark.slow
STORIES = [f"/story?sid={number}" for number in ("507f1f77bcf86cd799439011", "507f191e810c19729de860ea")]


def test_a_sid_that_names_a_story_is_kept(serve, tmp_path):
    def story(request):
        return links(*(f"/{view}?{request.query_string}" for view in ("story", "comments", "print")))

    site = serve({"/": links(*STORIES), "/story": computed(story), "*": "page"})
    assert len(crawl(site, tmp_path, render="http").saved) == 7


def test_a_sid_that_is_in_all_links_is_a_session(serve, tmp_path):
    def page(request):
        session = secrets.token_hex(16)
        targets = ["/"] if request.path == "/b" else ["/", "/a", "/b"]
        return links(*(f"{target}?sid={session}" for target in targets))

    site = serve({"*": computed(page)})
    result = crawl(site, tmp_path, render="http")
    assert set(result.pages) == result.saved == {"/", "/a", "/b"}
    assert sorted(len(hit.path.partition("sid=")[2]) for hit in site.page_hits()) == [0, 32, 32]
    assert result.file("/a").name in result.html("/")


def test_a_site_with_one_script_and_a_new_session_on_each_page_ends(serve, tmp_path):
    def page(request):
        session = secrets.token_hex(16)
        return links(*(f"/p?n={number}&sid={session}" for number in (1, 2)))

    result = crawl(serve({"*": computed(page)}), tmp_path, render="http", scope={"max_pages": 9})
    assert result.saved == {"/", "/p?n=1", "/p?n=2"}


@both_renderers
def test_a_sid_that_a_session_cookie_has_too_is_a_session(serve, tmp_path, render):
    session = "c1" * 16
    site = serve({"/": reply(links(f"/a?sid={session}", "/b"), Set_Cookie=f"board_sid={session}"), "*": "page"})
    assert crawl(site, tmp_path, render=render).saved == {"/", "/a", "/b"}


def test_an_archive_keeps_the_rules_that_it_was_made_with(serve, tmp_path):
    site = serve({"*": "page"})
    crawl(site, tmp_path / "old", render="http")
    with closing(sqlite3.connect(tmp_path / "old" / "catalogue.sqlite")) as db, db:
        db.execute("DELETE FROM meta WHERE key = 'identity'")
    site.files["/"] = links(*STORIES, "/p?srsltid=Ab12")
    assert crawl(site, tmp_path / "old", render="http", refresh=True).saved == {"/", "/story", "/p?srsltid=Ab12"}
    assert crawl(site, tmp_path / "new", render="http").saved == {"/", *STORIES, "/p"}


def test_the_canonical_url_is_the_original_of_its_duplicates(serve, tmp_path):
    kettle = "<link rel=canonical href='/products/kettle?utm_source=x'><h1>Kettle</h1><p>It boils water.</p>"
    # Some sites name one canonical URL on all their pages. That makes no page a duplicate.
    other = "<link rel=canonical href=/products/kettle><h1>Cup</h1><p>It holds tea.</p>"
    site = serve({"/": links("/a/kettle", "/b/kettle", "/cup"), "/cup": other + links("/products/kettle"), "*": kettle})
    crawl(site, tmp_path, render="http")
    pairs = {row["url"]: row["duplicate_of"] for row in exported(tmp_path, "duplicates")}
    assert pairs == {f"{site.url}{name}/kettle": f"{site.url}products/kettle" for name in "ab"}
