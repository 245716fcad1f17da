"""Dates as sites write them, in ISO 8601. Raises ValueError, with the cause, rather than guess."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta

_CLOCK = (
    r"(?:[\sT,]*(?:(?:星期|周)[一二三四五六日天]\s*)?(?P<half>凌晨|早上|上午|中午|下午|晚上)?\s*"
    r"(?P<hour>\d{1,2})[:时時点](?:(?P<minute>\d{1,2})(?:[:分](?:(?P<second>\d{1,2})(?:\.\d+)?)?)?)?"
    r"\s*(?P<meridiem>[AaPp]\.?[Mm]\b)?\s*(?P<zone>Z\b|UTC\b(?![-+])|GMT\b(?![-+])|(?:GMT|UTC|(?<=\d:\d\d:\d\d)|(?<=\.\d{3})|(?<=T\d\d:\d\d)|(?=\+|-\d{4}))[-+]\d\d:?\d\d(?!\d))?)?"
)
_YEAR_FIRST = re.compile(
    r"(?<!\d)(?P<year>\d{4})\s*[-/.年년]\s*(?P<month>\d{1,2})\s*[-/.月월]\s*(?P<day>\d{1,2})(?!\d)\s*[日号號일]?"
    + _CLOCK
)
_NUMERIC = re.compile(r"(?<![\d.:/-])(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)(?!\d)" + _CLOCK)
_NAMED_DAY = re.compile(r"(?i)(大前天|前天|昨[天日]|今[天日]|明[天日]|后天|yesterday|today|tomorrow)(?: at)?" + _CLOCK)
_AGO = re.compile(
    r"(?i)(\d+|半|[一二两兩三四五六七八九十]{1,3}|\ban?)\s*[个個]?\s*"
    r"(秒|分|小[时時]|天|日|周|週|星期|月|年|sec|min|h|d|w|mo|y)(?:[钟鐘]?[之以]?前|[a-z]* ago)"
)
# fmt: off
_DAYS = {"大前天": -3, "前天": -2, "昨": -1, "今": 0, "明": 1, "后": 2, "yes": -1, "tod": 0, "tom": 1}
_SECONDS = {"秒": 1, "sec": 1, "分": 60, "min": 60, "小时": 3600, "小時": 3600, "h": 3600}
_SPANS = {"天": 1, "日": 1, "d": 1, "周": 7, "週": 7, "星期": 7, "w": 7}
_MONTHS = {"月": 1, "mo": 1, "年": 12, "y": 12}
# fmt: on
_NUMERALS = str.maketrans("〇零一二两兩三四五六七八九", "0012223456789")
_LONGEST = 300


def read_date(text: str, now: datetime, order: str | None = None) -> str:
    if len(text) > _LONGEST:
        raise ValueError("too long to be one date")
    try:
        found = set(_candidates(unicodedata.normalize("NFKC", text).strip(), now, order))
    except OverflowError:
        raise ValueError("not a date") from None
    if len(found) > 1:
        raise ValueError("several dates in it; pick one with regex")
    return found.pop()


def _candidates(text: str, now: datetime, order: str | None) -> list[str]:
    if re.search("年.+月", text):
        text = re.sub("[〇零一二三四五六七八九十]+(?=[年月日号])", lambda match: str(_count(match[0])), text)
    if matches := list(_YEAR_FIRST.finditer(text)):
        return [_with_clock(date(int(one["year"]), int(one["month"]), int(one["day"])), one) for one in matches]
    if matches := list(_NUMERIC.finditer(text)):
        return [_with_clock(_numeric(one, order), one) for one in matches]
    if matches := list(_AGO.finditer(text)):
        if re.search(r"\d(\.|\s*[^\W\d]{1,7},?\s*(and )?)$", text[: matches[0].start()]):
            raise ValueError("a time span in several parts; pick one with regex")
        return [_ago(_count(one[1]), one[2].lower(), now) for one in matches]
    if match := _NAMED_DAY.search(text):
        days = next(days for start, days in _DAYS.items() if match[1].lower().startswith(start))
        return [_with_clock(now.date() + timedelta(days), match)]
    if re.search("(?i)刚刚|剛剛|just now", text):
        return [now.isoformat(timespec="seconds")]
    if re.fullmatch(r"(19|20)\d{6}", text):
        return [date.fromisoformat(text).isoformat()]
    if re.fullmatch(r"1\d{9}(\d{3})?", text):
        return [datetime.fromtimestamp(int(text[:10]), now.tzinfo).isoformat()]
    return [_spelled_out(text, now)]


def _count(text: str) -> float:
    if text.lower() in ("半", "a", "an"):
        return 0.5 if text == "半" else 1
    tens, ten, ones = text.translate(_NUMERALS).rpartition("十")
    return int(tens or 1) * 10 + int(ones or 0) if ten else int(ones)


def _numeric(match: re.Match[str], order: str | None) -> date:
    readings = set()
    for candidate in [order] if order else ["DMY", "MDY", "YMD"]:
        parts = dict(zip(candidate, match.group(1, 2, 3), strict=True))
        with suppress(ValueError):
            year = datetime.strptime(parts["Y"], "%Y" if len(parts["Y"]) == 4 else "%y").year
            readings.add(date(year, int(parts["M"]), int(parts["D"])))
    if len(readings) != 1:
        raise ValueError("can be read two ways; set date_order to DMY, MDY or YMD" if readings else "not a date")
    return readings.pop()


def _with_clock(day: date, match: re.Match[str]) -> str:
    if match["hour"] is None:
        return day.isoformat()
    hour, half = int(match["hour"]), match["half"] or (match["meridiem"] or " ")[0].lower()
    if half in ("下午", "晚上", "p") or (half == "中午" and hour < 6):
        hour = hour % 12 + 12
    elif half in ("凌晨", "a"):
        hour %= 12
    clock = time(hour, int(match["minute"] or 0), int(match["second"] or 0))
    zone = match["zone"] and (match["zone"].lstrip("GMTUCZ") or "Z")
    return datetime.fromisoformat(f"{day}T{clock}{zone or ''}").isoformat()


def _ago(count: float, unit: str, now: datetime) -> str:
    if unit in _SECONDS:
        return (now - timedelta(seconds=count * _SECONDS[unit])).isoformat(timespec="seconds")
    months = count * _MONTHS.get(unit, 0)
    if unit in _SPANS or months < 1:
        return (now - timedelta(days=count * _SPANS.get(unit, 30))).date().isoformat()
    year, month = divmod(now.year * 12 + now.month - 1 - int(months), 12)
    return date(year, month + 1, min(now.day, calendar.monthrange(max(year, 1), month + 1)[1])).isoformat()


def _spelled_out(text: str, now: datetime) -> str:
    """Month names and relative phrases, in any language."""
    import dateparser

    has_year = re.search(r"(?<!\d)\d{4}(?!\d)", text)
    settings = {
        "RELATIVE_BASE": now.replace(tzinfo=None),
        "STRICT_PARSING": True,
        "PARSERS": ["absolute-time"] if has_year else ["relative-time"],
    }
    unlabelled = re.sub(r"^\D*:\s*|^(?i:[a-z ]+ (on|since)|published|posted|updated)\s+", "", text)
    parsed = dateparser.parse(unlabelled, settings=settings) if re.search(r"\d", text) else None
    if parsed is None or not (has_year or re.search(r"[^\W\d年月日号]", unlabelled)):
        raise ValueError("not a whole date, with year, month and day")
    return parsed.isoformat() if re.search(r"\d:\d\d", text) else parsed.date().isoformat()
