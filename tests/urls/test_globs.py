"""Wildcard patterns for names and for URLs."""

import pytest

from crawler.urls.globs import any_glob, url_glob


def test_any_glob_matches_whole_texts():
    matches = any_glob(["utm_*", "ref?"])
    assert [text for text in ("utm_", "utm_id", "ref1", "ref", "ref12", "x_utm_id") if matches(text)] == [
        "utm_",
        "utm_id",
        "ref1",
    ]


def test_case_matters_unless_it_is_ignored():
    assert not any_glob(["utm_*"])("UTM_ID")
    assert any_glob(["utm_*"], ignore_case=True)("UTM_ID")


def test_no_patterns_match_nothing():
    assert not any(map(any_glob([]), ["", "a"]))


@pytest.mark.parametrize(
    ("pattern", "url", "expected"),
    [
        ("/docs/*", "/docs/a/b?c", True),
        ("/docs", "/docs/a", False),
        ("/list?page=*", "/list?page=2", True),
        ("/list?page=*", "/list/page=2", False),
        ("/a?id[0]=*", "/a?id[0]=7", True),
        ("/[ab]", "/a", False),
        ("*.pdf", "/a-pdf", False),
    ],
)
def test_only_the_star_is_a_wildcard_in_urls(pattern, url, expected):
    assert url_glob(pattern)(url) is expected


@pytest.mark.timeout(10)
def test_many_stars_do_not_take_exponential_time():
    assert not url_glob("*a" * 30 + "b")("a" * 2000)
