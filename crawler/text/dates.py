"""Converts dates, as sites write them, to ISO 8601. A text that is unclear raises ValueError, with the cause."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from crawler.text.time_zones import split_zone

_TIME = (
    r"(?:[\sTt,]*(?:(?:星期|周)[一二三四五六日天]\s*)?(?P<half>凌晨|早上|上午|中午|下午|晚上)?\s*"
    r"(?P<hour>\d{1,2})[:时時点](?:(?P<minute>\d{1,2})(?:[:分](?:(?P<second>\d{1,2})(?:[.,]\d+)?秒?)?)?)?"
    r"(?:\s*(?P<meridiem>[AaPp]\.?[Mm]\b\.?))?)?"
)
# The ISO 8601 forms that the other patterns do not read: those without separators, and week dates.
_COMPACT_ISO = re.compile(
    r"(?<!\d)(?:\d{8}(?=T\d\d)|\d{4}-?W\d\d-?\d|\d{4}-\d\d-\d\d(?=T\d\d(?!:)))(T[\d:]+)?(?:[.,]\d+)?"
)
_CLOCK = re.compile(r"(?i)\d:\d\d(?::\d\d(?:\.\d+)?)?(?:\s*(?:[ap]\.?m\b\.?|Uhr))?|\d\s*[ap]\.?m\b\.?")
_ENGLISH_MONTH = re.compile(
    r"(?i)\b(jan(uary)?|feb(ruary)?|march|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)\b"
)
_YEAR_FIRST = re.compile(
    r"(?<!\d)(?P<year>\d{4})\s*[-/.年년]\s*(?P<month>\d{1,2})\s*[-/.月월]\s*(?P<day>\d{1,2})(?!\d)\s*[日号號일]?"
    + _TIME
)
_NUMERIC = re.compile(r"(?<![\d.:/-])(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)(?!\d)" + _TIME)
_NAMED_DAY = re.compile(r"(?i)(大前天|前天|昨[天日]|今[天日]|明[天日]|后天|yesterday|today|tomorrow)(?: at)?" + _TIME)
_AGO = re.compile(
    r"(?i)(\d+|半|[一二两兩三四五六七八九十]{1,3}|\ban?)\s*[个個]?\s*"
    r"(秒|分|小[时時]|天|日|周|週|星期|月|年|sec|min|h|d|w|mo|y)(?:[钟鐘]?[之以]?前|[a-z]* ago)"
)
# fmt: off
_DAY_OFFSETS = {"大前天": -3, "前天": -2, "昨": -1, "今": 0, "明": 1, "后": 2, "yes": -1, "tod": 0, "tom": 1}
_SECONDS_PER_UNIT = {"秒": 1, "sec": 1, "分": 60, "min": 60, "小时": 3600, "小時": 3600, "h": 3600}
_DAYS_PER_UNIT = {"天": 1, "日": 1, "d": 1, "周": 7, "週": 7, "星期": 7, "w": 7}
_MONTHS_PER_UNIT = {"月": 1, "mo": 1, "年": 12, "y": 12}
# fmt: on
_NUMERALS = str.maketrans("〇零一二两兩三四五六七八九", "0012223456789")
_MAX_TEXT_LENGTH = 300


def read_date(text: str, now: datetime, order: str | None = None) -> str:
    """Return the one date in the text. Relative dates count from `now`. `order` is DMY, MDY or YMD, if known."""
    if len(text) > _MAX_TEXT_LENGTH:
        raise ValueError("too long to be one date")
    try:
        found = set(_candidates(unicodedata.normalize("NFKC", text).strip(), now, order))
    except OverflowError:
        raise ValueError("not a date") from None
    if len(found) > 1:
        raise ValueError("several dates in it; pick one with regex")
    return found.pop()


def _candidates(text: str, now: datetime, order: str | None) -> list[str]:
    """Return every date in the text that has the first format which matches."""
    if re.search("年.+月", text):
        text = re.sub("[〇零一二三四五六七八九十]+(?=[年月日号])", lambda match: str(_count(match[0])), text)
    if matches := list(_COMPACT_ISO.finditer(text)):
        return [_compact_iso(match, now) for match in matches]
    if matches := list(_YEAR_FIRST.finditer(text)):
        return [
            _with_time(date(int(match["year"]), int(match["month"]), int(match["day"])), match, now)
            for match in matches
        ]
    if matches := list(_NUMERIC.finditer(text)):
        return [_with_time(_numeric(match, order), match, now) for match in matches]
    if matches := list(_AGO.finditer(text)):
        if re.search(r"\d(\.|\s*[^\W\d]{1,7},?\s*(and )?)$", text[: matches[0].start()]):
            raise ValueError("a time span in several parts; pick one with regex")
        return [_ago(_count(match[1]), match[2].lower(), now) for match in matches]
    if match := _NAMED_DAY.search(text):
        days = next(days for start, days in _DAY_OFFSETS.items() if match[1].lower().startswith(start))
        return [_with_time(now.date() + timedelta(days), match, now)]
    if re.search("(?i)刚刚|剛剛|just now", text):
        return [now.isoformat(timespec="seconds")]
    if re.fullmatch(r"(19|20)\d{6}", text):
        return [date.fromisoformat(text).isoformat()]
    if re.fullmatch(r"1\d{9}(\d{3})?", text):
        return [datetime.fromtimestamp(int(text[:10]), now.tzinfo).isoformat()]
    return [_with_dateparser(text, now)]


def _count(text: str) -> float:
    """Read a number written in digits, in Chinese numerals, or as "a" or "an"."""
    if text.lower() in ("半", "a", "an"):
        return 0.5 if text == "半" else 1
    tens, ten, ones = text.translate(_NUMERALS).rpartition("十")
    return int(tens or 1) * 10 + int(ones or 0) if ten else int(ones)


def _numeric(match: re.Match[str], order: str | None) -> date:
    dates = set()
    for candidate in [order] if order else ["DMY", "MDY", "YMD"]:
        parts = dict(zip(candidate, match.group(1, 2, 3), strict=True))
        with suppress(ValueError):
            year = datetime.strptime(parts["Y"], "%Y" if len(parts["Y"]) == 4 else "%y").year
            dates.add(date(year, int(parts["M"]), int(parts["D"])))
    if len(dates) != 1:
        raise ValueError("can be read two ways; set date_order to DMY, MDY or YMD" if dates else "not a date")
    return dates.pop()


def _compact_iso(match: re.Match[str], now: datetime) -> str:
    moment = datetime.fromisoformat(match[0])
    if not match[1]:
        return moment.date().isoformat()
    zone, _ = split_zone(match.string, match.end(), moment.year, now.tzinfo)
    return moment.replace(tzinfo=zone).isoformat(timespec="seconds")


def _with_time(day: date, match: re.Match[str], now: datetime) -> str:
    if match["hour"] is None:
        return day.isoformat()
    hour, half = int(match["hour"]), match["half"] or (match["meridiem"] or " ")[0].lower()
    if half in ("下午", "晚上", "p") or (half == "中午" and hour < 6):
        hour = hour % 12 + 12
    elif half in ("凌晨", "a"):
        hour %= 12
    clock = time(hour, int(match["minute"] or 0), int(match["second"] or 0))
    zone, _ = split_zone(match.string, match.end(), day.year, now.tzinfo)
    return datetime.combine(day, clock, zone).isoformat()


def _ago(count: float, unit: str, now: datetime) -> str:
    if unit in _SECONDS_PER_UNIT:
        return (now - timedelta(seconds=count * _SECONDS_PER_UNIT[unit])).isoformat(timespec="seconds")
    months = count * _MONTHS_PER_UNIT.get(unit, 0)
    if unit in _DAYS_PER_UNIT or months < 1:
        return (now - timedelta(days=count * _DAYS_PER_UNIT.get(unit, 30))).date().isoformat()
    year, month = divmod(now.year * 12 + now.month - 1 - int(months), 12)
    return date(year, month + 1, min(now.day, calendar.monthrange(max(year, 1), month + 1)[1])).isoformat()


def _with_dateparser(text: str, now: datetime) -> str:
    """Read month names and relative phrases in any language. This is slow, so it is tried last."""
    year = re.search(r"(?<![\d+])(?<!:\d\d-)(?<!:\d\d -)(?!0000)\d{4}(?!\d)", text)
    zone = None
    if clock := _CLOCK.search(text):
        zone, text = split_zone(text, clock.end(), int(year[0]) if year else now.year, now.tzinfo)
    unlabelled = re.sub(r"^\D*:\s*|^(?i:[a-z ]+ (on|since)|published|posted|updated)\s+", "", text)
    parsed = None
    if _may_be_whole(unlabelled, has_year=bool(year)):
        import dateparser

        settings = {
            "RELATIVE_BASE": now.replace(tzinfo=None),
            "STRICT_PARSING": True,
            "PARSERS": ["absolute-time"] if year else ["relative-time"],
        }
        parsed = dateparser.parse(unlabelled, settings=settings)
    if parsed is None:
        raise ValueError("not a whole date, with year, month and day")
    if zone is None and not re.search(r"\d:\d\d", text):
        return parsed.date().isoformat()
    return parsed.replace(tzinfo=zone or parsed.tzinfo).isoformat()


def _may_be_whole(text: str, *, has_year: bool) -> bool:
    """Refuse the common partial dates early. dateparser loads every language before it does so, which takes seconds."""
    has_words = bool(re.search(r"[^\W\d年月日号]", text))
    numbers = re.findall(r"\d+", text)
    if has_year:
        return len(numbers) >= (2 if has_words else 3)
    return has_words and bool(numbers) and not _ENGLISH_MONTH.search(text)
