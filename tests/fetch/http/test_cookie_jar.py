"""Which cookies the HTTP client sends to which URL."""

import pytest

from crawler.fetch.http.cookie_jar import CookieJar


@pytest.mark.parametrize(
    ("attributes", "url", "is_sent"),
    [
        ("", "http://www.a.test/shop/cart", True),
        ("", "http://www.a.test/shop", True),
        ("", "http://www.a.test/shopping", False),
        ("", "http://sub.www.a.test/shop/", False),
        ("Domain=.A.test; Path=/", "http://b.a.test/", True),
        ("Domain=a.test; Path=/", "http://a.test/", True),
        ("Domain=a.test; Path=/", "http://ba.test/", False),
        ("Domain=test; Path=/", "http://www.a.test/", False),
        ("Domain=b.test; Path=/", "http://b.test/", False),
        ("Secure", "http://www.a.test/shop/", False),
        ("Secure", "https://www.a.test/shop/", True),
        ("Expires=Fri, 31 Dec 9999 23:59:59 GMT", "http://www.a.test/shop/", True),
        ("Expires=Mon, 01 Jan 0001 00:00:00 GMT", "http://www.a.test/shop/", False),
        ("Expires=0; Max-Age=x", "http://www.a.test/shop/", True),
        ("Max-Age=" + "9" * 5000, "http://www.a.test/shop/", True),
    ],
    ids=lambda value: str(value)[:40],
)
def test_domain_path_and_expiry(attributes, url, is_sent):
    jar = CookieJar()
    jar.add_from_header("https://www.a.test/shop/login", f"id=1; {attributes}")
    assert jar.pairs_for(url) == (["id=1"] if is_sent else [])


def test_the_browsers_cookies_keep_their_names_and_expiry_and_can_be_deleted():
    jar, common = CookieJar(), {"value": "1", "domain": ".a.test", "path": "/", "secure": False}
    jar.add_from_browser(
        common | {"name": name, "expires": expires} for name, expires in (("user[id]", -1), ("old", 5), ("path", 9e9))
    )
    assert jar.pairs_for("http://www.a.test/") == ["user[id]=1", "path=1"]
    jar.add_from_header("http://www.a.test/", "path=; Domain=a.test; Max-Age=0")
    assert jar.pairs_for("http://www.a.test/") == ["user[id]=1"]


def test_a_flood_of_cookies_is_limited_and_leaves_the_first():
    jar = CookieJar()
    for number in range(300):
        jar.add_from_header("http://a.test/", f"c{number}=1")
    pairs = jar.pairs_for("http://a.test/")
    assert (len(pairs), pairs[0], pairs[-1]) == (180, "c0=1", "c299=1")
