"""URL patterns, from the narrowest to the widest."""

import pytest

from crawler.urls.patterns import UrlPattern

URL = "https://www.example.com/news/2024/item-7.html?sort=new&page=2"


@pytest.mark.parametrize(
    ("url", "pattern"),
    [
        (URL, "example.com/news/*/item-*.html?sort=new&page=*"),
        ("http://example.com:8080/", "example.com:8080/"),
        ("http://example.com/2024/March/marching", "example.com/*/*/marching"),
        ("http://example.com/list?offset=-3&id=a-3", "example.com/list?offset=*&id=a-*"),
        ("http://example.com/app/#/users/7", "example.com/app#/users/*"),
    ],
)
def test_numbers_and_months_vary(url, pattern):
    assert str(UrlPattern.of(url)) == pattern


@pytest.mark.parametrize(
    ("widen", "local_part"),
    [
        (UrlPattern.without_values, "/news/*/item-*.html?page&sort"),
        (UrlPattern.without_query, "/news/*/item-*.html"),
        (UrlPattern.without_ids, "/news/*/*.html?sort=new&page=*"),
        (UrlPattern.with_first_word, "/news/*/item?sort=new&page=*"),
        (UrlPattern.with_any_name, "/news/*/*?sort=new&page=*"),
    ],
)
def test_a_pattern_can_be_widened(widen, local_part):
    assert widen(UrlPattern.of(URL)).local_part == local_part


def test_with_first_folder_keeps_the_number_of_segments():
    assert UrlPattern.of("http://example.com/docs/guide/setup").with_first_folder().local_part == "/docs/*/*"


def test_hashes_have_one_pattern_without_ids():
    first, second = (UrlPattern.of(f"http://example.com/p/{name}") for name in ("3fa9c1", "b-77e0"))
    assert first != second and first.without_ids() == second.without_ids()


def test_a_pattern_varies_only_if_it_has_a_wildcard():
    assert UrlPattern.of(URL).varies and not UrlPattern.of("http://example.com:8080/about").varies


def test_a_long_pattern_is_cut():
    assert len(UrlPattern.of("http://example.com/" + "a" * 5000).local_part) == 300
