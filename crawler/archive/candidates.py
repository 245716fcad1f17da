"""Choosing the next page for `order: focused`.

A queued page is rated by two things: the scores of the links to it, which make its priority, and how relevant the
saved pages with the same URL pattern were. The pattern is stored in the column `shape`.
"""

import heapq
from collections import defaultdict
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from crawler.archive.catalogue import stored_visits as visits

_CANDIDATES_BY_PRIORITY = 40
_CANDIDATES_BY_PATTERN = 6
_PATTERN_WEIGHT = 2.5
# The relevance that is assumed for a pattern before any of its pages is saved.
_PRIOR_RELEVANCE = 0.1
# Each further link to a URL raises its priority by this share of the distance to 1.
_IN_LINK_BONUS = 0.01


def priority_after_link(priority: float | None, link_score: float) -> float:
    if priority is None:
        return link_score
    return max(link_score, priority) + _IN_LINK_BONUS * max(1 - priority, 0)


class PatternRelevance:
    """The mean relevance of the saved pages of each URL pattern. One thread may add to it while another reads."""

    def __init__(self) -> None:
        self._totals: dict[tuple[str, str], tuple[float, int]] = {}
        # For each host, the patterns that are above the prior relevance and may have queued pages.
        self._relevant: dict[str, dict[str, float]] = defaultdict(dict)

    def recount(self, db: Connection, crawl: int) -> None:
        query = select(visits.c.host, visits.c.shape, func.sum(visits.c.relevance), func.count())
        query = query.where(visits.c.crawl_id == crawl, visits.c.relevance.is_not(None)).group_by("host", "shape")
        self._totals = {(host, pattern): (total, pages) for host, pattern, total, pages in db.execute(query)}
        for host, pattern in self._totals:
            self.note_queued(host, pattern)

    def add(self, host: str, pattern: str | None, relevance: float) -> None:
        if pattern is not None:
            total, count = self._totals.get((host, pattern), (0.0, 0))
            self._totals[host, pattern] = total + relevance, count + 1
            self.note_queued(host, pattern)

    def note_queued(self, host: str, pattern: str | None) -> None:
        if pattern is not None and (mean := self.mean(host, pattern)) > _PRIOR_RELEVANCE:
            self._relevant[host][pattern] = mean

    def note_none_queued(self, host: str, pattern: str) -> None:
        self._relevant[host].pop(pattern, None)

    def mean(self, host: str, pattern: str) -> float:
        """The prior relevance counts as half a page."""
        total, count = self._totals.get((host, pattern), (0.0, 0))
        return (total + _PRIOR_RELEVANCE / 2) / (count + 0.5)

    def best_patterns(self, host: str) -> list[str]:
        means = self._relevant[host].copy()
        return heapq.nlargest(_CANDIDATES_BY_PATTERN, means, key=means.__getitem__)


class Candidates:
    """Rates only a few pages, which indexes find quickly: the best by priority, and the best of the best patterns."""

    def __init__(self, db: Connection, is_due: ColumnElement[bool], relevance: PatternRelevance) -> None:
        self._db = db
        self._relevance = relevance
        scored = select(*visits.c["url_id", "shape", "priority"]).where(is_due, visits.c.priority.is_not(None))
        self._best = scored.order_by(visits.c.priority.desc(), visits.c.url_id).limit(_CANDIDATES_BY_PRIORITY)
        self._best_of_pattern = self._best.where(visits.c.shape == bindparam("pattern")).limit(1)

    def best_first(self, parameters: dict[str, Any]) -> list[int]:
        """Return URL ids. `parameters` holds the crawl and the host."""
        host, rows = parameters["host"], list(self._db.execute(self._best, parameters))
        for pattern in self._relevance.best_patterns(host):
            if best := self._db.execute(self._best_of_pattern, parameters | {"pattern": pattern}).first():
                rows.append(best)
            else:
                self._relevance.note_none_queued(host, pattern)
        rows.sort(key=lambda row: -row.priority - _PATTERN_WEIGHT * self._relevance.mean(host, row.shape))
        return [row.url_id for row in rows]
