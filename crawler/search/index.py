"""Keeping the index up to date with the last good version of each page, and answering queries from it."""

import hashlib
import json
import math
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from crawler.analysis.graph import graph_of
from crawler.archive.batching import batches
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.model import ProgressBar
from crawler.search import ranking
from crawler.search.query import parse
from crawler.search.text_store import Source, TextStore
from crawler.search.views_folder import connect, index_folder
from crawler.text.matching import Matcher, Span

# `stamp` identifies the state of the crawl that was last indexed. In `pages`, `mark` is the key of the page's text,
# `indexed` is a hash of that text and of the links to the page, `prior` is its boost from PageRank, and `original`
# is the id of the page that it duplicates, or its own id.
_TABLES = """
CREATE TABLE IF NOT EXISTS state (stamp TEXT);
CREATE TABLE IF NOT EXISTS pages (
    id INTEGER PRIMARY KEY, url TEXT, snapshot TEXT, mark BLOB, indexed BLOB,
    prior REAL DEFAULT 1, original INTEGER);
"""
_PAGES_PER_COMMIT = 10_000
# PageRank reorders at least this many of the best matches.
_MIN_RERANKED = 200
_MAX_RERANKED = 20_000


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
class Results:
    """One page of results. `total` counts every matching page, including duplicates."""

    hits: list[Hit]
    total: int
    has_more: bool
    matcher: Matcher

    def with_dates(self, archive: ArchiveReader) -> "Results":
        last_good, hits = LastGoodReader(archive), []
        for hit in self.hits:
            visit = last_good.visit_by_url(hit.url)
            hits.append(replace(hit, fetched_at=visit.fetched_at, since=last_good.since(visit)) if visit else hit)
        return replace(self, hits=hits)


@dataclass
class _Group:
    """The best match among a set of duplicates, and the URLs of the other matches."""

    score: float
    page: sqlite3.Row
    duplicate_urls: list[str] = field(default_factory=list)


class _OutdatedPage(NamedTuple):
    """A page to index again. `digest` is its new value for the column `indexed`."""

    source: Source
    anchors: list[str]
    digest: bytes


class Index:
    """The full-text index of an archive. Several processes may search and update it at once."""

    def __init__(self, root: Path, *, may_start_processes: bool = True) -> None:
        self._folder = index_folder(root)
        self._texts = TextStore(root, may_start_processes=may_start_processes)
        self._db = connect(self._folder / "pages.sqlite", _TABLES)
        self._db.row_factory = sqlite3.Row
        with FileLock(self._folder / "index.opening"):
            self._index = ranking.open_index(self._folder / "index")

    def close(self) -> None:
        self._texts.close()
        self._db.close()

    def update(self, archive: ArchiveReader, bar: ProgressBar) -> list[tuple[str, str]]:
        """Index what has changed. Return the URL of each new file that could not be read, with the reason."""
        archive = LastGoodReader(archive)
        crawl, unreadable = archive.crawl_row(), []
        counts = archive.counts()
        stamp = json.dumps(["last good", *map(str, crawl), counts["saved"], counts["redirected"], counts["failed"]])
        with FileLock(self._folder / "index.lock"):
            if [row["stamp"] for row in self._db.execute("SELECT stamp FROM state")] != [stamp]:
                unreadable = self._texts.unreadable(self._synchronise(archive, bar))
                with self._db:
                    self._db.execute("DELETE FROM state")
                    self._db.execute("INSERT INTO state VALUES (?)", [stamp])
        self._index.reload()
        return unreadable

    def _synchronise(self, archive: ArchiveReader, bar: ProgressBar) -> list[Source]:
        """Bring the index up to date with the crawl, and return the sources whose content is new."""
        sources, graph = self._texts.update(archive, bar), graph_of(archive, with_anchors=True)
        stored = {row["id"]: (row["mark"], row["indexed"]) for row in self._db.execute("SELECT * FROM pages")}
        outdated, changed = [], []
        errors = dict(self._texts.unreadable(sources))
        for source in sources:
            anchors = ranking.weighted_anchors(graph.anchors[source.url_id])
            digest = hashlib.sha256(
                source.content_key + "\n".join([errors.get(source.url, ""), *anchors]).encode()
            ).digest()[:16]
            stored_key, stored_digest = stored.get(source.url_id, (None, None))
            if stored_digest != digest:
                outdated.append(_OutdatedPage(source, anchors, digest))
            if stored_key != source.content_key:
                changed.append(source)
        with bar("Indexing", len(outdated)) as advance:
            for batch in batches(outdated, _PAGES_PER_COMMIT):
                self._add(batch, advance)
        self._drop(list(stored.keys() - graph.ranks.keys()))
        self._store_ranks(sources, graph.ranks)
        return changed

    def _add(self, pages: list[_OutdatedPage], advance: Callable[[], None]) -> None:
        with self._index.writer(heap_size=200_000_000, num_threads=1) as writer:
            for source, anchors, _ in pages:
                page_text = self._texts.page_text(source.content_key)
                writer.delete_documents_by_term("id", source.url_id)
                title = page_text.title_or_file_name(source.url)
                writer.add_document(ranking.build_document(source.url_id, source.url, title, page_text, anchors))
                advance()
        rows = [(source.url_id, source.url, source.snapshot, source.content_key, digest) for source, _, digest in pages]
        with self._db:
            self._db.executemany("REPLACE INTO pages (id, url, snapshot, mark, indexed) VALUES (?,?,?,?,?)", rows)

    def _store_ranks(self, sources: list[Source], ranks: dict[int, float]) -> None:
        originals = {url_id: duplicate.original for url_id, duplicate in self._texts.duplicates(sources).items()}
        rows = ((_prior(rank * len(sources)), originals.get(url_id, url_id), url_id) for url_id, rank in ranks.items())
        with self._db:
            self._db.executemany("UPDATE pages SET prior = ?, original = ? WHERE id = ?", rows)

    def _drop(self, ids: list[int]) -> None:
        if ids:
            with self._index.writer(heap_size=20_000_000, num_threads=1) as writer:
                for url_id in ids:
                    writer.delete_documents_by_term("id", url_id)
            with self._db:
                self._db.executemany("DELETE FROM pages WHERE id = ?", [[url_id] for url_id in ids])

    def search(self, text: str, limit: int = 10, offset: int = 0) -> Results:
        query, searcher = parse(text), self._index.searcher()
        compiled, end = ranking.compile_query(query), offset + limit
        # The depth is rounded up, so that the first pages of results all come from the same ranking.
        depth = min(_MIN_RERANKED * math.ceil((end + 1) * 2 / _MIN_RERANKED), searcher.num_docs + 1)
        while True:
            found = searcher.search(compiled, depth)
            ids = searcher.fast_field_values("id", [address for _, address in found.hits])
            groups = self._group_duplicates(dict(zip(ids, (score for score, _ in found.hits), strict=True)))
            if len(groups) > end or len(ids) < depth or depth >= max(_MAX_RERANKED, 2 * end):
                break
            depth *= 10
        matcher = Matcher(query.required)
        hits = [self._hit(group, matcher) for group in groups[offset:end]]
        return Results(hits, found.count, len(groups) > end, matcher)  # type: ignore[attr-defined]

    def _group_duplicates(self, scores: dict[int | float | None, float]) -> list[_Group]:
        """Apply PageRank to the scores, and merge duplicates. The best group comes first."""
        query = "SELECT * FROM pages WHERE id IN (SELECT value FROM json_each(?))"
        rows = self._db.execute(query, [json.dumps(list(scores))])
        matches = [_Group(scores[row["id"]] * row["prior"], row) for row in rows]
        # If scores are equal, an original comes before its duplicates.
        matches.sort(key=lambda match: (-match.score, match.page["original"] != match.page["id"], match.page["id"]))
        groups: dict[int, _Group] = {}
        for match in matches:
            original = match.page["original"] or match.page["id"]
            if original in groups:
                groups[original].duplicate_urls.append(match.page["url"])
            else:
                groups[original] = match
        return list(groups.values())

    def _hit(self, group: _Group, matcher: Matcher) -> Hit:
        page, page_text = group.page, self._texts.page_text(group.page["mark"])
        snippet, spans = matcher.snippet(page_text.text, page_text.other_text)
        title = page_text.title_or_file_name(page["url"])
        return Hit(
            page["url"],
            title,
            round(group.score, 4),
            snippet,
            spans,
            page_text.kind,
            page["snapshot"],
            group.duplicate_urls,
        )


def _prior(relative_rank: float) -> float:
    """Return the factor for a page's score. It is small: ten times the mean PageRank adds about a tenth."""
    return 1 + 0.05 * math.log1p(relative_rank)
