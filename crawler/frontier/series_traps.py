"""Traps that are endless series of pages which show nothing new, such as a calendar or a pager with no last page."""

import hashlib
import re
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
_MAX_PATTERNS = 2000
_MAX_HASHES_PER_PATTERN = 500
# A page this large is unlikely to be a trap's, and reading its text would be slow.
MAX_COMPARED_BYTES = 500_000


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
