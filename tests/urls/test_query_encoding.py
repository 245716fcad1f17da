"""Queries on pages that are not UTF-8."""

import pytest

from crawler import urls
from crawler.mime.charsets import decode_body
from tests.support.server import links, reply

# Among these are characters that Python's codecs write differently, and some that each charset lacks.
_SAMPLE = "表①～〜−－¥‾髙똠한€ｱ丂碁═十嘅😀é￢纊ⅰก"


@pytest.mark.browser
def test_a_query_is_encoded_as_chromium_encodes_it(page, serve):
    markup = links(*(f"?q=&#{ord(character)};" for character in _SAMPLE))
    labels = ("shift_jis", "euc-jp", "euc-kr", "big5", "gb2312", "gb18030", "latin1", "tis-620")
    site = serve({f"/{label}": reply(markup, f"text/html; charset={label}") for label in labels})
    for label in labels:
        page.goto(site.url + label)
        charset = decode_body({"content-type": f"text/html; charset={label}"}, markup.encode())[0]
        ours = [urls.resolve(f"?q={character}", page.url, charset) for character in _SAMPLE]
        assert ours == page.evaluate("[...document.links].map(link => link.href)")


def test_only_the_query_has_the_pages_charset():
    assert urls.resolve("/日?q=日本#日", "http://a/", "ISO-2022-JP") == "http://a/%E6%97%A5?q=%1B$BF|K\\%1B(B#%E6%97%A5"
