"""Crawler traps: endless sets of URLs, recognised by the form of the URLs or by pages that show nothing new."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache

from cachetools import FIFOCache, LRUCache

from crawler import urls
from crawler.config.schema import Traps
from crawler.model import Extraction, Fetched, Link
from crawler.urls import reasons
from crawler.urls.patterns import MONTHS, UrlPattern

_DATE_IN_URL = re.compile(
    rf"(?i)(?<!\d)\d{{4}}[-/_]\d\d?(?!\d)|[?&](ym|year|month|week|day|\w*date\w*)=|calendar|/\d{{4}}/({MONTHS})"
)
# This matches days, weeks, months, years and punctuation. It leaves other numbers, such as the figures in a table.
_DATE_WORDS = re.compile(
    r"(?i)\d{4}\.\d\d?\.\d\d?|\d\d?\.\d\d?\.\d{4}|(?<![\d.])(\d{8}|\d{6}|[12]\d{3}|[0-5]?\d)(st|nd|rd|th)?(?!\.?\d)"
    rf"|\b({MONTHS}|mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}}\b|[一二三四五六七八九十初廿]|\W"
)
_PERCENT_ESCAPED_AGAIN = re.compile(r"(?<=%)(?:25)+(?=[0-9A-Fa-f]{2})")
_HTML_ESCAPED_AGAIN = re.compile(r"(?i)(?:amp(?:;|%3B))+")
_DOUBLED_ESCAPES = re.compile(r"(?i)(?:%5C)+|%C3%83%C2%8[23](?:%C3%8[23]%C2%[89AB][0-9A-F]){1,2}")
_MAX_PATTERNS = 2000
_MAX_HASHES_PER_PATTERN = 500
# A page this large is unlikely to be a trap's, and reading its text would be slow.
MAX_COMPARED_BYTES = 500_000


def trap_in_url(url: str, growth: int, limits: Traps) -> str | None:
    """Return the name of the limit that the URL breaks. `growth` counts the links in a row that lengthened it."""
    if growth > limits.growth:
        return f"{reasons.TRAP}.growth"
    if escape_depth(url) > limits.repeats:
        return f"{reasons.TRAP}.repeats"
    path, _, query = urls.local_part(url).replace("#", "/").partition("?")
    # Short numbers also repeat in normal paths, such as /tiles/0/0/0/0.
    segments = [segment for segment in path.split("/") if segment and not (segment.isdigit() and len(segment) < 3)]
    pairs = list(filter(None, query.split("&")))
    groups = [segments, pairs]
    # One link may list many values of a parameter. It is a trap only if a chain of links added them one by one.
    if growth > limits.repeats:
        groups.append([pair.partition("=")[0] for pair in pairs])
    for parts in groups:
        if len(parts) > limits.repeats and max(Counter(parts).values()) > limits.repeats:
            return f"{reasons.TRAP}.repeats"
    return None


def escape_depth(url: str) -> int:
    """Return how many times the most escaped part of the URL has been escaped: 1 for `%2F`, 2 for `%252F`."""
    depth = 0
    if "%" in url:
        depth = 1 + max((len(match[0]) // 2 for match in _PERCENT_ESCAPED_AGAIN.finditer(url)), default=0)
        # Each round of escaping doubles a backslash, and doubles a UTF-8 byte that is read as Latin-1.
        depth = max([depth, *((match[0].count("%")).bit_length() for match in _DOUBLED_ESCAPES.finditer(url))])
    if "amp" in url:
        depth = max([depth, *(match[0].lower().count("amp") for match in _HTML_ESCAPED_AGAIN.finditer(url))])
    return depth


def only_lengthens(source: str, target: str) -> bool:
    """Whether `target` is `source` with some characters inserted at one place."""
    # The insertion is either in the last few characters of `source` or before them. Most links fail this quick test.
    if len(target) <= len(source) or not (target.startswith(source[:-8]) or target.endswith(source[-8:])):
        return False
    return target.endswith(source[len(os.path.commonprefix([source, target])) :])  # noqa: RUF071


@lru_cache(maxsize=8192)
def _pattern_of(url: str) -> UrlPattern | None:
    """This is cached, because most links of a page are on every other page too."""
    return UrlPattern.of(url) if urls.is_web(url) else None


@dataclass(frozen=True)
class SeriesPage:
    """A page that links to `more` pages of its own kind. `content` is a digest of all else that it shows."""

    pattern: UrlPattern
    is_dated: bool
    more: set[str]
    content: bytes


def as_series_page(fetched: Fetched, links: tuple[Link, ...]) -> SeriesPage | None:
    url = fetched.final_url
    pattern = UrlPattern.of(url)
    if not fetched.captures or not pattern.varies or len(fetched.captures[0].xml) > MAX_COMPARED_BYTES:
        return None
    more = {link.target for link in links if _pattern_of(link.target) == pattern}
    if not more - {url}:
        return None
    is_dated = bool(_DATE_IN_URL.search(urls.local_part(url)))
    if is_dated:
        more |= {link.target for link in links if _DATE_IN_URL.search(link.target)}
    others = (link.target for link in links if not link.reason and link.target not in more)
    return SeriesPage(pattern, is_dated, more, content_digest(_text_without_position(fetched, is_dated), others))


@dataclass
class _PatternHistory:
    content_hashes: FIFOCache[bytes, bool] = field(default_factory=lambda: FIFOCache(_MAX_HASHES_PER_PATTERN))
    empty_in_a_row: int = 0


class EmptyPageDetector:
    """Finds endless pagers and calendars.

    A page counts as empty if an earlier page with the same URL pattern had the same text and the same other links,
    apart from page numbers and dates.
    """

    def __init__(self, limits: Traps) -> None:
        self._limits = limits
        self._histories: LRUCache[UrlPattern, _PatternHistory] = LRUCache(_MAX_PATTERNS)

    def check(self, series: SeriesPage | None, extraction: Extraction) -> Extraction:
        """After too many empty pages in a row, mark this page's links to more such pages as skipped."""
        if series is None:
            return extraction
        history = self._histories.setdefault(series.pattern, _PatternHistory())
        history.empty_in_a_row = history.empty_in_a_row + 1 if series.content in history.content_hashes else 0
        history.content_hashes[series.content] = True
        limit_name = "calendar" if series.is_dated else "empty_pages"
        if history.empty_in_a_row < getattr(self._limits, limit_name):
            return extraction
        reason = f"{reasons.TRAP}.{limit_name}"
        links = (replace(link, skip_reason=reason) if link.target in series.more else link for link in extraction.links)
        return replace(extraction, links=tuple(links))


def content_digest(text: str, others: Iterable[str]) -> bytes:
    """Unlike `hash`, this is the same in every process. The order of `others` and their repeats do not matter."""
    return hashlib.sha256("\0".join([text, *sorted(set(others))]).encode(errors="replace")).digest()[:16]


def _text_without_position(fetched: Fetched, is_dated: bool) -> str:
    """Return the page's text without the dates and page numbers that only say where in the series it is."""
    text = " ".join(fetched.captures[0].lines)
    if is_dated:
        text = _DATE_WORDS.sub(" ", text)
    url_numbers = [int(digits) for digits in re.findall(r"\d{1,18}", urls.local_part(fetched.final_url))]

    def without_page_number(match: re.Match[str]) -> str:
        # A pager also shows the numbers of the pages just before and after this one.
        return "" if any(abs(int(match[0]) - number) <= 5 for number in url_numbers) else match[0]

    return "".join(re.sub(r"\d{1,18}", without_page_number, text).split())
