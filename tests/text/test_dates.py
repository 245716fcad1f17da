"""Dates keep their time zone."""

import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from crawler.text.dates import read_date


def read(text, zone=None):
    return read_date(text, datetime(2024, 3, 1, tzinfo=ZoneInfo(zone) if zone else UTC))


@pytest.mark.parametrize(
    ("text", "offset"),
    [
        ("20210516T100000Z", "+00:00"), ("20210516T1000+0530", "+05:30"), ("2021-W19-7T10:00:00-05", "-05:00"),
        ("2021-05-16T10:00:00.123456-05:00", "-05:00"), ("2021-05-16T10:00:00,5-05:00", "-05:00"),
        ("2021-05-16 10:00:00 -05:00", "-05:00"), ("2021-05-16T10:00:00+08", "+08:00"), ("2021-05-16t10:00:00z", "+00:00"),
        ("2021-05-16T10:00-05:00", "-05:00"), ("2021-05-16 10:00 -05:00", "-05:00"), ("2021-05-16 10:00 −03:30", "-03:30"),
        ("2021-05-16 10:00 GMT+8", "+08:00"), ("2021-05-16 10:00 (UTC+5:30)", "+05:30"), ("16.05.2021 10:00 CEST", "+02:00"),
        ("2021-05-16 10:00:00 +0800 CST", "+08:00"), ("5/16/2021 10:00 a.m. ET", "-04:00"), ("2021-05-16 10:00 PST", "-08:00"),
        ("2021-05-16 10:00 Asia/Tokyo", "+09:00"), ("北京时间2021年5月16日10时", "+08:00"), ("Posted 20210516T100000Z", "+00:00"),
        ("2021-05-16 10:00-11:00", ""), ("2021-05-16 10:00:00-11:00:00", ""), ("2021-05-16 10:00 - 11:00", ""),
        ("2021-05-16 10:00 +3", ""), ("2021-05-16 10:00 by Ann", ""), ("2021-05-16 10:00 NEW", ""),
    ],
)  # fmt: skip
def test_a_time_keeps_its_offset(text, offset):
    assert read(text) == f"2021-05-16T10:00:00{offset}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "offset"),
    [
        ("Sun, 16 May 2021 10:00:00 -0500", "-05:00"), ("Sun May 16 2021 10:00:00 GMT+0800 (中国标准时间)", "+08:00"),
        ("Sun May 16 10:00:00 CST 2021", "+08:00"), ("May 16, 2021 10:00 AM EDT", "-04:00"), ("May 16, 2021 10am ET", "-04:00"),
        ("16 May 2021 10:00 +05:45", "+05:45"), ("2021-05-16 10:00 NPT", "+05:45"), ("2021-05-16 10:00 EDIT", ""),
    ],
)  # fmt: skip
def test_a_date_in_words_keeps_its_offset(text, offset):
    assert read(text, "Asia/Shanghai") == f"2021-05-16T10:00:00{offset}"


@pytest.mark.parametrize(
    ("name", "zone", "offset"),
    [
        ("CST", "Asia/Shanghai", "+08:00"), ("CST", "Asia/Singapore", "+08:00"), ("CST", "America/Chicago", "-06:00"),
        ("IST", "Asia/Kolkata", "+05:30"), ("IST", "Europe/Dublin", "+01:00"), ("IST", "Asia/Jerusalem", "+02:00"),
        ("PST", "Asia/Manila", "+08:00"), ("BST", "Asia/Dhaka", "+06:00"),
    ],
)  # fmt: skip
def test_an_ambiguous_zone_follows_the_browser(name, zone, offset):
    assert read(f"2021-05-16 10:00 {name}", zone) == f"2021-05-16T10:00:00{offset}"


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("text", ["2021-05-16 10:00 CST", "May 16, 2021 10:00 AM IST", "yesterday 10:00 (CST)"])
def test_an_ambiguous_zone_is_otherwise_refused(text, zone):
    with pytest.raises(ValueError, match=r"set browser\.timezone"):
        read(text, zone)


@pytest.mark.parametrize(
    "text", ["5月16日", "May 2021", "2021", "12", "May 16", "2021年5月", "2021-05", "16 May 10:00"]
)
def test_a_partial_date_is_refused_without_loading_every_language(text, monkeypatch):
    monkeypatch.setitem(sys.modules, "dateparser", None)
    with pytest.raises(ValueError, match="not a whole date"):
        read(text)
