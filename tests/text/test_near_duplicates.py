"""Exact and near duplicates of a page's main text."""

import random

from crawler.text.near_duplicates import DuplicateIndex, fingerprint
from tests.support.pages import prose
from tests.text.samples import MENU, text_of


def test_duplicates_are_grouped():
    long, chinese = prose(1, 400), "".join(random.Random(1).choices([chr(0x4E00 + n) for n in range(900)], k=500))
    pages = {
        "/a": f"<p>{long}",
        "/a-print": f"{MENU}<p>{long}",
        "/a-revised": f"<p>{long} Updated at noon.",
        "/half": f"<p>{long[: len(long) // 2]} {prose(2, 200)}",
        "/zh": f"<p>{chinese}",
        "/zh-copy": f"<p>转载：{chinese}",
        "/cheap": "<h1>Pen</h1>¥1",
        "/dear": "<h1>Pen</h1>¥9",
        "/empty": "<img>",
        "/void": "<hr>",
    }
    index, duplicates = DuplicateIndex(), set()
    for path, html in pages.items():
        signature = fingerprint(text_of(html).text)
        if signature and (match := index.find_or_add(path, signature)):
            duplicates.add((path, match.original, match.is_exact))
    assert duplicates == {("/a-print", "/a", True), ("/a-revised", "/a", False), ("/zh-copy", "/zh", False)}


def test_a_text_without_words_has_no_fingerprint():
    assert fingerprint(" ... ") is None


def test_a_page_is_not_a_duplicate_of_itself():
    index, text = DuplicateIndex(), prose(1, 400)
    assert [index.find_or_add("/a", fingerprint(version)) for version in (text, text, f"{text} Updated.")] == [None] * 3
