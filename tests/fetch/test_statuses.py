"""How statuses, content types and network errors are classified."""

import pytest

from crawler.fetch import statuses
from crawler.model import Response


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"content-type": "Text/HTML; charset=gbk"}, True),
        ({"content-type": "application/xhtml+xml", "content-disposition": "inline"}, True),
        ({"content-type": "text/html", "content-disposition": "Attachment; filename=a.html"}, False),
        ({"content-type": "application/pdf"}, False),
        ({}, False),
    ],
)
def test_is_page(headers, expected):
    assert statuses.is_page(headers) == expected


@pytest.mark.parametrize(
    ("headers", "body", "expected"),
    [({}, b"\xef\xbb\xbf\n<html>", True), ({}, b"%PDF", False), ({"content-type": "text/plain"}, b"<html>", False)],
)
def test_is_untyped_markup(headers, body, expected):
    assert statuses.is_untyped_markup(Response("http://site.test/", 200, headers, "Document", body)) == expected


@pytest.mark.parametrize(
    ("status", "message", "retryable", "is_host_error"),
    [
        (404, "HTTP 404 Not Found", False, False),
        (429, "HTTP 429 Too Many Requests", True, True),
        (500, "HTTP 500 Internal Server Error", True, False),
        (503, "HTTP 503 Service Unavailable", True, True),
        (522, "HTTP 522", True, False),
    ],
)
def test_status_error(status, message, retryable, is_host_error):
    error = statuses.status_error(status, {})
    assert (str(error), error.status, error.retryable, error.is_host_error) == (
        message,
        status,
        retryable,
        is_host_error,
    )


@pytest.mark.parametrize(("status", "retryable"), [(503, False), (429, True)])
def test_a_bot_challenge_is_retried_only_with_status_429(status, retryable):
    error = statuses.status_error(status, {"cf-mitigated": "challenge"})
    assert str(error).endswith(f", HTTP {status}") and error.retryable == retryable


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (" 120 ", 120),
        ("Mon, 01 Jan 2024 00:01:30 GMT", 30),
        ("Mon, 01 Jan 2024 00:00:00 GMT", 0),
        ("soon", None),
        ("", None),
    ],
)
def test_retry_after_is_measured_by_the_servers_clock(value, seconds):
    headers = {"retry-after": value, "date": "Mon, 01 Jan 2024 00:01:00 GMT"}
    assert statuses.status_error(503, headers).retry_after == seconds


@pytest.mark.parametrize(
    ("name", "message", "retryable", "is_host_error"),
    [
        ("net::ERR_CONNECTION_RESET", "net::ERR_CONNECTION_RESET", True, False),
        ("net::ERR_SOCKS_CONNECTION_FAILED", "net::ERR_CONNECTION_FAILED", True, True),
        (
            "net::ERR_CERT_DATE_INVALID",
            "net::ERR_CERT_DATE_INVALID; to accept the certificate, set browser.ignore_https_errors: true",
            False,
            False,
        ),
        ("net::ERR_TOO_MANY_REDIRECTS", "more than 20 redirects", False, False),
    ],
)
def test_network_error(name, message, retryable, is_host_error):
    error = statuses.network_error(name)
    assert (str(error), error.retryable, error.is_host_error) == (message, retryable, is_host_error)
