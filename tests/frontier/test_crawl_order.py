"""The order in which a crawl visits pages, and the sections that it gives up on."""

import pytest

from tests.support.crawls import crawl
from tests.support.pages import prose
from tests.support.server import links

ONE_AT_A_TIME = {"render": "http", "politeness": {"per_host": 1}}


def test_depth_first_visits_children_before_siblings(serve, tmp_path):
    tree = {"/": links("/a", "/b", "/c", "/d"), **{f"/{n}": links(f"/{n}/1") for n in "abcd"}}
    site = serve({**tree, **{f"/{n}/1": links(f"/{n}/2") for n in "abcd"}, "*": "leaf"})
    result = crawl(site, tmp_path, order="depth", scope={"max_pages": 6}, **ONE_AT_A_TIME)
    assert "/a/2" in result.saved and "/d" not in result.saved


@pytest.mark.slow
@pytest.mark.parametrize(("topic", "phrase"), [("solar panels", "A solar panel"), ("太阳能", "太陽能电池板")])
def test_a_focused_crawl_follows_anchors_and_learns_from_url_patterns(serve, tmp_path, topic, phrase):
    others, wanted = [f"/misc/{n}" for n in range(40)], [f"/item/{n}" for n in range(10)]
    site = serve(
        {
            "/": f"<ul>{''.join(f'<li>{links(path)}' for path in [*others, *wanted[1:]])}<li><a href=/item/0>{phrase}</a>",
            "*": prose(1, 50),
        }
    )
    site.files |= {path: f"<title>{phrase}</title><p>{phrase}. {prose(2, 20)} {phrase}." for path in wanted}
    result = crawl(site, tmp_path, order="focused", topic=topic, scope={"max_pages": 14}, **ONE_AT_A_TIME)
    assert set(wanted) <= result.saved


@pytest.mark.slow
def test_only_the_section_of_duplicates_is_dropped(serve, tmp_path):
    copies, stories = [f"/print/{n}" for n in range(40)], {f"/story/{n}": prose(n, 80) for n in range(40)}
    site = serve({"/": links(*copies, *stories), **stories, "*": prose(99, 80)})
    result = crawl(site, tmp_path, scope={"duplicates": {"pages": 5}}, **ONE_AT_A_TIME)
    assert set(stories) <= result.saved and len(result.saved & set(copies)) < 15
    assert "duplicates" in result.pages["/print/39"].error
