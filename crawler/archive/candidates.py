"""A focused crawl's next page: the best by its links, and by what pages of its shape have yielded."""

import heapq
from collections import defaultdict
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from crawler.archive.catalogue import visits

_BEST_BY_LINKS, _BEST_SHAPES = 40, 6
_YIELD = 2.5
# What a shape is expected to yield before any of its pages has been seen.
_EXPECTED = 0.1
# Each further page that links to a URL closes this share of the gap to a sure thing.
_IN_LINK = 0.01


def raised(priority: float | None, promise: float) -> float:
    return promise if priority is None else max(promise, priority) + _IN_LINK * max(1 - priority, 0)


class Yields:
    """The mean relevance of each shape's saved pages. One thread may add to it while another asks."""

    def __init__(self) -> None:
        self._totals: dict[tuple[str, str], tuple[float, int]] = {}
        self._fruitful: dict[str, dict[str, float]] = defaultdict(dict)

    def recount(self, db: Connection, crawl: int) -> None:
        query = select(visits.c.host, visits.c.shape, func.sum(visits.c.relevance), func.count())
        query = query.where(visits.c.crawl_id == crawl, visits.c.relevance.is_not(None)).group_by("host", "shape")
        self._totals = {(host, shape): (total, pages) for host, shape, total, pages in db.execute(query)}
        for host, shape in self._totals:
            self.queued(host, shape)

    def add(self, host: str, shape: str | None, relevance: float) -> None:
        if shape is not None:
            total, count = self._totals.get((host, shape), (0.0, 0))
            self._totals[host, shape] = total + relevance, count + 1
            self.queued(host, shape)

    def queued(self, host: str, shape: str | None) -> None:
        """This shape may have pages waiting."""
        if shape is not None and (mean := self.mean(host, shape)) > _EXPECTED:
            self._fruitful[host][shape] = mean

    def exhausted(self, host: str, shape: str) -> None:
        self._fruitful[host].pop(shape, None)

    def mean(self, host: str, shape: str) -> float:
        total, count = self._totals.get((host, shape), (0.0, 0))
        return (total + _EXPECTED / 2) / (count + 0.5)

    def best_shapes(self, host: str) -> list[str]:
        means = self._fruitful[host].copy()
        return heapq.nlargest(_BEST_SHAPES, means, key=means.__getitem__)


class Leads:
    def __init__(self, db: Connection, due: ColumnElement[bool], yields: Yields) -> None:
        self._db, self._yields = db, yields
        leads = select(*visits.c["url_id", "shape", "priority"]).where(due, visits.c.priority.is_not(None))
        self._best = leads.order_by(visits.c.priority.desc(), visits.c.url_id).limit(_BEST_BY_LINKS)
        self._best_of_shape = self._best.where(visits.c.shape == bindparam("shape")).limit(1)

    def choices(self, asked: dict[str, Any]) -> list[int]:
        """Ids of due pages, the most promising first."""
        host, leads = asked["host"], list(self._db.execute(self._best, asked))
        for shape in self._yields.best_shapes(host):
            if lead := self._db.execute(self._best_of_shape, asked | {"shape": shape}).first():
                leads.append(lead)
            else:
                self._yields.exhausted(host, shape)
        leads.sort(key=lambda lead: -lead.priority - _YIELD * self._yields.mean(host, lead.shape))
        return [lead.url_id for lead in leads]
