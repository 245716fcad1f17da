"""The redirect and refresh policy."""

import pytest

from crawler.fetch import redirects
from crawler.model import Response


@pytest.mark.parametrize("status", [200, 300, 301, 302, 303, 304, 307, 308])
def test_a_redirect_needs_a_redirect_status_and_a_location(status):
    with_location = Response("http://site.test/", status, {"location": "/next"}, "Document", None)
    assert redirects.is_redirect(with_location) == (status not in (200, 300, 304))
    assert not redirects.is_redirect(Response("http://site.test/", status, {}, "Document", None))


def test_too_many_redirects_is_permanent():
    error = redirects.too_many_redirects()
    assert str(error) == "more than 20 redirects" and not error.retryable


@pytest.mark.parametrize("content", ["0; url=/a", " 5 , /a", "5.9;url=/a"])
def test_a_quick_refresh_is_followed(content):
    assert redirects.follows_refresh(content)


@pytest.mark.parametrize("content", ["6; url=/a", "30; url=/a", "0", "", "soon; url=/a"])
def test_a_slow_or_malformed_refresh_is_not_followed(content):
    assert not redirects.follows_refresh(content)
