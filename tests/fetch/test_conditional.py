"""Which stored responses are requested conditionally, and how."""

from dataclasses import replace

import pytest

from crawler.fetch import conditional
from crawler.model import Response

STORED = Response("http://site.test/a", 200, {"etag": '"1"'}, "Document", b"body")
MONDAY, TUESDAY = "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"etag": '"1"', "last-modified": MONDAY, "date": TUESDAY}, {"if-none-match": '"1"'}),
        ({"etag": '"1"\n"2"'}, {"if-none-match": '"1"'}),
        ({"etag": '"1"', "cache-control": "private, no-store"}, {}),
        ({"last-modified": MONDAY, "date": TUESDAY}, {"if-modified-since": MONDAY}),
        ({"last-modified": MONDAY, "date": MONDAY}, {}),
        ({"last-modified": MONDAY}, {}),
        ({"last-modified": "yesterday", "date": TUESDAY}, {}),
    ],
)
def test_conditions(headers, expected):
    assert conditional.request_headers(replace(STORED, headers=headers)) == expected


@pytest.mark.parametrize(
    "change", [{"method": "POST"}, {"status": 404}, {"body": None}, {"transcoded": True}, {"headers": {}}]
)
def test_only_an_exact_copy_with_a_validator_is_reusable(change):
    other = replace(STORED, url="http://site.test/b", **change)
    assert conditional.reusable([STORED, other]) == {STORED.url: STORED}


def test_a_reused_response_has_the_headers_of_its_decoded_body():
    headers = {"etag": '"1"', "content-encoding": "gzip", "transfer-encoding": "chunked", "content-length": "2"}
    assert conditional.as_served(replace(STORED, headers=headers)).headers == {"etag": '"1"', "content-length": "4"}
