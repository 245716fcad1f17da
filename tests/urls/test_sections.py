"""The sections of a site, as its URLs show them."""

from collections import Counter

import pytest

from crawler.urls.sections import group_into_sections


def outline(urls):
    """Returns the number of URLs directly in each section, by the names on the way to it."""
    sections, section_of_url = group_into_sections(urls)
    paths = []
    for name, parent in sections:
        paths.append(name if parent is None else f"{paths[parent]} > {name}")
    return dict.fromkeys(paths, 0) | Counter(paths[section] for section in section_of_url)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("/", {"a.test": 1}),
        ("/ /about /docs /docs/ /docs/a /blog/only", {"a.test": 3, "a.test > /docs": 3}),
        ("/ /2024/03/a/ /2024/03/b/", {"a.test": 1, "a.test > /2024/03": 2}),
        ("/docs/v2/a /docs/v2/b", {"a.test/docs/v2": 2}),
        ("/wiki/Tea /wiki/分类:甲 /wiki/分类:乙", {"a.test/wiki": 1, "a.test/wiki > /分类:": 2}),
        ("/ /#/list /#/item/1 /#/item/2", {"a.test": 2, "a.test > #/item": 2}),
        ("/#/list /#/item?id=1 /#/item?id=2", {"a.test": 1, "a.test > #/item?id=": 2}),
        ("/ /?p=1 /?p=2 /?cat=1 /?cat=2", {"a.test": 1, "a.test > ?p=": 2, "a.test > ?cat=": 2}),
        (
            "/i.php?id=1&do=show /i.php?id=2&do=show /i.php?do=list&id=3 /i.php?id=4&do=list",
            {"a.test/i.php?do=": 0, "a.test/i.php?do= > show&id=": 2, "a.test/i.php?do= > list&id=": 2},
        ),
    ],
)
def test_sections_follow_folders_routes_and_parameters(paths, expected):
    assert outline([f"https://a.test{path}" for path in paths.split()]) == expected


def test_each_host_is_a_section():
    urls = ["http://a.test/", "https://www.a.test/x", "http://b.test:8/", "http://b.test:8/x"]
    assert outline(urls) == {"": 0, " > a.test": 2, " > b.test:8": 2}


def test_no_urls_have_one_empty_section():
    assert outline([]) == {"": 0}


def test_endless_paths_give_few_sections():
    assert len(outline([f"http://a.test{'/x' * n}/" for n in range(1000)])) < 30
