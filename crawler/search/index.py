"""Keeping the index level with the latest crawl, and answering queries from it."""

import hashlib
import json
import math
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

from crawler.analysis.graph import graph_of
from crawler.archive.queue import batches
from crawler.archive.reader import Archive
from crawler.model import ProgressBar
from crawler.search import ranking
from crawler.search.query import parse
from crawler.search.text_store import Source, Texts
from crawler.search.views_folder import built_in, connect, one_at_a_time
from crawler.text.matching import Matcher, Span

_TABLES = """
CREATE TABLE IF NOT EXISTS state (stamp TEXT);
CREATE TABLE IF NOT EXISTS pages (
    id INTEGER PRIMARY KEY, url TEXT, snapshot TEXT, mark BLOB, indexed BLOB,
    prior REAL DEFAULT 1, original INTEGER);
"""
_PAGES_PER_COMMIT = 10_000
# PageRank reorders at least this many of the best matches.
_RERANKED = 200
_MOST_RERANKED = 20_000


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    score: float
    snippet: str
    highlights: list[Span]
    type: str
    snapshot: str
    duplicates: list[str]


@dataclass(frozen=True)
class Results:
    """`total` counts duplicates too."""

    hits: list[Hit]
    total: int
    has_more: bool
    matcher: Matcher


@dataclass
class _Group:
    score: float
    page: sqlite3.Row
    others: list[str] = field(default_factory=list)


class Index:
    def __init__(self, root: Path) -> None:
        self._folder = built_in(root)
        self._texts = Texts(root)
        self._db = connect(self._folder / "pages.sqlite", _TABLES)
        self._db.row_factory = sqlite3.Row
        with one_at_a_time(self._folder / "index.opening"):
            self._index = ranking.open_index(self._folder / "index")

    def close(self) -> None:
        self._texts.close()
        self._db.close()

    def update(self, archive: Archive, bar: ProgressBar) -> list[tuple[str, str]]:
        """Returns the newly met files that could not be read, with the reasons."""
        about, unreadable = archive.about(), []
        counts = archive.counts()
        stamp = json.dumps([*map(str, about), counts["saved"], counts["redirected"], counts["failed"]])
        with one_at_a_time(self._folder / "index.lock"):
            if [row["stamp"] for row in self._db.execute("SELECT stamp FROM state")] != [stamp]:
                unreadable = self._texts.unreadable(self._catch_up(archive, bar))
                with self._db:
                    self._db.execute("DELETE FROM state")
                    self._db.execute("INSERT INTO state VALUES (?)", [stamp])
        self._index.reload()
        return unreadable

    def _catch_up(self, archive: Archive, bar: ProgressBar) -> list[Source]:
        sources, graph = self._texts.update(archive, bar), graph_of(archive, with_anchors=True)
        held = {row["id"]: (row["mark"], row["indexed"]) for row in self._db.execute("SELECT * FROM pages")}
        stale = []
        for source in sources:
            anchors = ranking.damped(graph.anchors[source.url_id])
            indexed = hashlib.sha256(source.mark + "\n".join(anchors).encode()).digest()[:16]
            stale += [(source, anchors, indexed)] if held.get(source.url_id) != (source.mark, indexed) else []
        with bar("Indexing", len(stale)) as advance:
            for batch in batches(stale, _PAGES_PER_COMMIT):
                with self._index.writer(200_000_000, 1) as writer:
                    for source, anchors, _ in batch:
                        passage = self._texts.passage(source.mark)
                        writer.delete_documents_by_term("id", source.url_id)
                        title = passage.title_at(source.url)
                        writer.add_document(ranking.document(source.url_id, source.url, title, passage, anchors))
                        advance()
                rows = [(one.url_id, one.url, one.snapshot, one.mark, indexed) for one, _, indexed in batch]
                with self._db:
                    self._db.executemany(
                        "REPLACE INTO pages (id, url, snapshot, mark, indexed) VALUES (?,?,?,?,?)", rows
                    )
        self._drop([url_id for url_id in held.keys() - graph.ranks.keys() if not _is_awaited(archive, url_id)])
        duplicates = self._texts.duplicates(sources)
        standing = (
            (_prior(rank * len(sources)), duplicates[url_id].original if url_id in duplicates else url_id, url_id)
            for url_id, rank in graph.ranks.items()
        )
        with self._db:
            self._db.executemany("UPDATE pages SET prior = ?, original = ? WHERE id = ?", standing)
        return [source for source in sources if held.get(source.url_id, [None])[0] != source.mark]

    def _drop(self, ids: list[int]) -> None:
        if ids:
            with self._index.writer(20_000_000, 1) as writer:
                for url_id in ids:
                    writer.delete_documents_by_term("id", url_id)
            with self._db:
                self._db.executemany("DELETE FROM pages WHERE id = ?", [[url_id] for url_id in ids])

    def search(self, text: str, limit: int = 10, offset: int = 0) -> Results:
        query, searcher = parse(text), self._index.searcher()
        compiled, wanted = ranking.compiled(query), offset + limit
        # Rounded, so that the first pages of results are cut from one order.
        depth = min(_RERANKED * math.ceil((wanted + 1) * 2 / _RERANKED), searcher.num_docs + 1)
        while True:
            found = searcher.search(compiled, depth)
            ids = searcher.fast_field_values("id", [address for _, address in found.hits])
            groups = self._folded(dict(zip(ids, (score for score, _ in found.hits), strict=True)))
            if len(groups) > wanted or len(ids) < depth or depth >= max(_MOST_RERANKED, 2 * wanted):
                break
            depth *= 10
        matcher = Matcher(query.needed)
        hits = [self._hit(group, matcher) for group in groups[offset:wanted]]
        return Results(hits, found.count, len(groups) > wanted, matcher)  # type: ignore[attr-defined]

    def _folded(self, scores: dict[int | float | None, float]) -> list[_Group]:
        asked = "SELECT * FROM pages WHERE id IN (SELECT value FROM json_each(?))"
        pages = [
            _Group(scores[row["id"]] * row["prior"], row) for row in self._db.execute(asked, [json.dumps([*scores])])
        ]
        groups: dict[int, _Group] = {}
        for one in sorted(pages, key=lambda one: (-one.score, one.page["original"] != one.page["id"], one.page["id"])):
            if (best := groups.setdefault(one.page["original"] or one.page["id"], one)) is not one:
                best.others.append(one.page["url"])
        return list(groups.values())

    def _hit(self, group: _Group, matcher: Matcher) -> Hit:
        page, passage = group.page, self._texts.passage(group.page["mark"])
        snippet, spans = matcher.snippet(passage.text, passage.rest)
        title = passage.title_at(page["url"])
        return Hit(
            page["url"], title, round(group.score, 4), snippet, spans, passage.kind, page["snapshot"], group.others
        )


def _prior(relative_rank: float) -> float:
    """Gentle: ten times the mean PageRank adds about a tenth to a page's score."""
    return 1 + 0.05 * math.log1p(relative_rank)


def _is_awaited(archive: Archive, url_id: int) -> bool:
    """While a refresh is under way, a page is found as it last was."""
    visit = archive.visit(url_id)
    return archive.about().finished_at is None and (visit is None or visit.state in ("queued", "leased"))
