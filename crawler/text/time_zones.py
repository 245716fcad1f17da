"""Reads the time zone that is written after a time of day."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_OFFSET = re.compile(
    r"\s*[(\[]?(?P<base>(?i:GMT|UTC?)\s*)?(?P<sign>[-+−])(?(base)\s*)(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
    r"(?![\d:])[)\]]?"
)
_NAME = re.compile(r"[\s,]*[(\[]?(?P<name>[A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+)+|[A-Za-z]{1,5})(?![A-Za-z])[)\]]?")
# fmt: off
# Hours east of UTC, for the abbreviations that nearly always mean one zone.
_USUAL_OFFSETS = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2,
    "EET": 2, "EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "WIB": 7, "AWST": 8, "ACST": 9.5,
    "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6,
    "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}
# Abbreviations with several meanings. One is chosen if it is the standard offset of the browser's zone. A zone that
# the time zone database itself calls by the abbreviation, as it calls Dublin's summer time IST, needs no entry.
_POSSIBLE_OFFSETS = {
    "CST": (-6, 8), "IST": (5.5,), "AST": (-4, 3), "GST": (4, -2), "SST": (-11, 8), "AMT": (-4, 4), "ECT": (-5,),
    "BST": (6,),
}
# fmt: on
_ZONES_BY_NAME = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
}
_BEIJING_TIME = re.compile("北京时间|北京時間|中国标准时间")


def split_zone(text: str, time_end: int, year: int, browser_zone: tzinfo | None) -> tuple[tzinfo | None, str]:
    """Return the zone of the time that ends at `time_end`, and the text without that zone.

    Raise ValueError if the zone's name could mean several zones.
    """
    before = text[:time_end]
    if (match := _OFFSET.match(text, time_end)) and _is_offset(match, before):
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        # The zone's name may follow its offset, as in "GMT+0800 (CST)".
        after = re.sub(r"^\s*(\(.*?\)|[A-Z]{3,5}\b)", "", text[match.end() :])
        return timezone(offset if match["sign"] == "+" else -offset), before + after
    if (match := _NAME.match(text, time_end)) and (zone := _named_zone(match["name"], year, browser_zone)):
        return zone, before + text[match.end() :]
    if _BEIJING_TIME.search(text):
        return timezone(timedelta(hours=8)), _BEIJING_TIME.sub("", text)
    return None, text


def _is_offset(match: re.Match[str], before: str) -> bool:
    """Tell an offset from the end of a range, as in 14:00-16:00, and from a count, as in 14:00 +3."""
    hours, minutes = int(match["hours"]), match["minutes"]
    if hours > (14 if match["sign"] == "+" else 12) or minutes not in (None, "00", "30", "45"):
        return False
    if match["base"]:
        return True
    if len(match["hours"]) < 2:
        return False
    if re.search(r"(\d:\d\d:\d\d([.,]\d+)?|\dT[\d:.,]+)$", before):
        return True
    if minutes is None:
        return match[0].startswith("+")
    has_space_before = match[0][0].isspace()
    return match["sign"] != "-" or ":" not in match[0] or (has_space_before and not _could_end_range(hours, before))


def _could_end_range(hours: int, before: str) -> bool:
    start = re.search(r"(\d\d?):\d\d$", before)
    return start is not None and int(start[1]) <= hours


def _named_zone(name: str, year: int, browser_zone: tzinfo | None) -> tzinfo | None:
    if "/" in name or name in _ZONES_BY_NAME:
        try:
            return ZoneInfo(_ZONES_BY_NAME.get(name, name))
        except (ZoneInfoNotFoundError, OSError):
            return None
    # In lower case, most abbreviations are also words of some language.
    if name.lower() in ("z", "utc", "gmt", "cst", "pst", "pdt", "edt"):
        name = name.upper()
    for month in (1, 7):
        local = datetime(year, month, 1, tzinfo=browser_zone or UTC)
        offset = local.utcoffset() or timedelta()
        if local.tzname() == name:
            return timezone(offset)
        if not local.dst() and offset / timedelta(hours=1) in _POSSIBLE_OFFSETS.get(name, ()):
            return timezone(offset)
    if name in _USUAL_OFFSETS:
        return timezone(timedelta(hours=_USUAL_OFFSETS[name]))
    if name in _POSSIBLE_OFFSETS:
        raise ValueError(f"{name} names several time zones; set browser.timezone to the one that the site means")
    if re.fullmatch("[A-Z]{2,4}T", name):
        # dateparser knows the rarer abbreviations, but is slow to import.
        from dateparser.timezone_parser import pop_tz_offset_from_string

        rare_zone = pop_tz_offset_from_string(f"00:00 {name}")[1]
        if rare_zone and not isinstance(rare_zone, str):
            return timezone(rare_zone.utcoffset(None))
    return None
