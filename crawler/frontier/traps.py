"""Endless URL spaces. A trap is known by the form of its URLs, or by pages that show nothing new."""

import os
import re
from collections import Counter, OrderedDict
from dataclasses import dataclass, field, replace

from crawler import tree, urls
from crawler.config.schema import Traps
from crawler.model import Extraction, Fetched, Link
from crawler.urls import reasons

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATED = re.compile(
    rf"(?i)(?<!\d)\d{{4}}[-/_]\d\d?(?!\d)|[?&](ym|year|month|week|day|\w*date\w*)=|calendar|/\d{{4}}/({_MONTHS})"
)
# Days, weeks and years, and not a table's figures.
_DATE_WORDS = re.compile(
    r"(?i)\d{4}\.\d\d?\.\d\d?|\d\d?\.\d\d?\.\d{4}|(?<![\d.])(\d{8}|\d{6}|[12]\d{3}|[0-5]?\d)(st|nd|rd|th)?(?!\.?\d)"
    rf"|\b({_MONTHS}|mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}}\b|[一二三四五六七八九十初廿]|\W"
)
_MOST_SHAPES = 2000
_MOST_PRINTS = 500


def by_form(url: str, growth: int, limits: Traps) -> str | None:
    if growth > limits.growth:
        return f"{reasons.TRAP}.growth"
    path, _, query = urls.local_part(url).replace("#", "/").partition("?")
    # Short numbers repeat in honest paths, as in /tiles/0/0/0/0.
    segments = [segment for segment in path.split("/") if segment and not (segment.isdigit() and len(segment) < 3)]
    pairs = list(filter(None, query.split("&")))
    # One link may list many values of a parameter; a chain of links that each add one is a trap.
    names = [pair.partition("=")[0] for pair in pairs] if growth > limits.repeats else []
    for parts in (segments, pairs, names):
        if len(parts) > limits.repeats and max(Counter(parts).values()) > limits.repeats:
            return f"{reasons.TRAP}.repeats"
    return None


def only_lengthens(source: str, target: str) -> bool:
    """Whether `target` is `source` with something put in."""
    if len(target) <= len(source):
        return False
    return target.endswith(source[len(os.path.commonprefix([source, target])) :])  # noqa: RUF071


def _shape(url: str) -> str:
    return re.sub(rf"(?i)-?\d+|(?<=[/=-])({_MONTHS})[a-z]*", "0", url.partition("://")[2])[:300]


@dataclass
class _Run:
    prints: set[int] = field(default_factory=set)
    barren: int = 0


class EmptyPageDetector:
    """Counts, for each shape of URL, the pages in a row that showed nothing new."""

    def __init__(self, limits: Traps) -> None:
        self._limits = limits
        self._runs: OrderedDict[str, _Run] = OrderedDict()

    def cut(self, fetched: Fetched, reading: Extraction) -> Extraction:
        """Past the limit, a barren page's links to more of its kind are barred."""
        url, shape = fetched.final_url, _shape(fetched.final_url)
        if not fetched.captures or "0" not in shape.partition("/")[2] or len(fetched.captures[0].xml) > 500_000:
            return reading
        run = self._runs[shape] = self._runs.pop(shape, _Run())
        if len(self._runs) > _MOST_SHAPES:
            self._runs.popitem(last=False)
        if not any(_shape(link.target) == shape and link.target != url for link in reading.links):
            return reading
        is_dated = bool(_DATED.search(urls.local_part(url)))

        def is_more_of_it(link: Link) -> bool:
            return _shape(link.target) == shape or (is_dated and bool(_DATED.search(link.target)))

        others = frozenset(link.target for link in reading.links if not link.reason and not is_more_of_it(link))
        mark = hash((_without_its_numbers(fetched, is_dated), others))
        run.barren = run.barren + 1 if mark in run.prints else 0
        run.prints = {mark} if len(run.prints) > _MOST_PRINTS else run.prints | {mark}
        name = "calendar" if is_dated else "empty_pages"
        if run.barren < getattr(self._limits, name):
            return reading
        barred = f"{reasons.TRAP}.{name}"
        return replace(
            reading,
            links=tuple(replace(link, skip_reason=barred) if is_more_of_it(link) else link for link in reading.links),
        )


def _without_its_numbers(fetched: Fetched, is_dated: bool) -> str:
    text = tree.text_of(fetched.captures[0].root)
    text = _DATE_WORDS.sub(" ", text) if is_dated else text
    numbers = [int(digits) for digits in re.findall(r"\d{1,18}", urls.local_part(fetched.final_url))]
    # A pager shows the numbers around the page's own.
    text = re.sub(
        r"\d{1,18}", lambda match: "" if any(abs(int(match[0]) - n) <= 5 for n in numbers) else match[0], text
    )
    return "".join(text.split())
