"""What a search returns."""

from dataclasses import dataclass, replace

from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.search.hit_order import HitOrder
from crawler.search.query import Query
from crawler.text.matching import Span


@dataclass(frozen=True)
class Hit:
    """One search result. `highlights` are positions in `snippet`, and `duplicates` are URLs with the same text."""

    url: str
    title: str
    score: float
    snippet: str
    highlights: list[Span]
    type: str
    snapshot: str
    duplicates: list[str]
    # `with_dates` fills these. `since` says what has happened to a page that the latest crawl did not save.
    fetched_at: str | None = None
    since: str | None = None


@dataclass(frozen=True)
class Ranked:
    """All the hits of a query. `types` counts the pages of each type that it finds without its `type:` filters."""

    query: Query
    is_widened: bool
    order: HitOrder
    suggestion: str | None
    types: dict[str, int]


@dataclass(frozen=True)
class Results:
    """One page of results.

    `total` counts every matching page, including duplicates, and `pages` counts the pages of results. `query` is what
    was searched for. If `is_widened`, it has a `*` after each word that was taken as a prefix. `suggestion` is the
    query with its spelling corrected.
    """

    hits: list[Hit]
    total: int
    pages: int
    has_more: bool
    query: str
    is_widened: bool
    suggestion: str | None
    related: list[str]

    def with_dates(self, archive: ArchiveReader) -> "Results":
        last_good, hits = LastGoodReader(archive), []
        for hit in self.hits:
            visit = last_good.visit_by_url(hit.url)
            hits.append(replace(hit, fetched_at=visit.fetched_at, since=last_good.since(visit)) if visit else hit)
        return replace(self, hits=hits)


class Hits(list[Hit]):
    """What `Archive.search` returns: a list of hits, with the other attributes of `Results`."""

    def __init__(self, results: Results) -> None:
        super().__init__(results.hits)
        self.total, self.pages, self.query = results.total, results.pages, results.query
        self.suggestion, self.related = results.suggestion, results.related
