"""Properties of URLs, checked on generated examples from a fixed seed."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler import urls
from crawler.archive.layout import snapshot_path
from crawler.urls.identity import Identity

PIECES = [*"/?#&=;.%!aA中 \\:@", "..", "%2F", "%61", "%e4", "utm_x=1", "#/", "www.", "//", "CON"]
references = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
addresses = references.map(lambda reference: urls.resolve(f"http://www.example.com/{reference}"))
IDENTITY = Identity()


@given(references, st.sampled_from(["utf-8", "GBK", "Shift_JIS"]))
def test_resolving_is_stable(reference, charset):
    url = urls.resolve(reference, "http://example.com/a/b?c", charset)
    assert url is None or (url.isascii() and urls.resolve(url) == url)


@given(addresses)
def test_a_page_has_one_identity(url):
    key, clean = IDENTITY.key(url), IDENTITY.clean(url)
    assert IDENTITY.clean(clean) == clean and IDENTITY.key(clean) == key
    assert IDENTITY.key(url.replace("http://www.", "https://", 1)) == key
    assert "#" in url or IDENTITY.key(f"{url}#part") == key


@pytest.mark.slow
@given(addresses, addresses)
def test_paths_are_portable_and_distinct(url, other):
    keys = IDENTITY.key(url), IDENTITY.key(other)
    assert re.fullmatch(r"pages/[0-9a-f]{2}/[a-z0-9-]{20,60}\.html", snapshot_path(keys[0]))
    assert (snapshot_path(keys[0]) == snapshot_path(keys[1])) == (keys[0] == keys[1])
