"""Keeping the index up to date with the last good version of each page, and answering queries from it."""

import hashlib
import json
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from crawler.analysis.graph import graph_of
from crawler.archive.batching import batches
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.model import ProgressBar
from crawler.search import ranking
from crawler.search.hit_order import Group, HitOrder, PageTable
from crawler.search.query import Query, parse
from crawler.search.related import related_queries
from crawler.search.results import Hit, Ranked, Results
from crawler.search.spelling import Speller
from crawler.search.text_store import Source, TextStore
from crawler.search.views_folder import connect, index_folder
from crawler.text.matching import Matcher
from crawler.text.page_text import PageText

# `stamp` identifies the state of the crawl that was last indexed, and `page_table` holds a `PageTable`. In `pages`,
# `mark` is the key of the page's text, and `indexed` is a hash of that text and of the links to the page.
_TABLES = """
CREATE TABLE IF NOT EXISTS state (stamp TEXT);
CREATE TABLE IF NOT EXISTS page_table (types TEXT, packed BLOB);
CREATE TABLE IF NOT EXISTS pages (id INTEGER PRIMARY KEY, url TEXT, snapshot TEXT, mark BLOB, indexed BLOB, type TEXT);
"""
_PAGES_PER_COMMIT = 10_000
# Related queries come from the text of this many of the best hits.
_PAGES_FOR_RELATED = 10
# If fewer than this share of the hits have the words together, that may be chance. For `json indent`, the page named
# `json` then keeps its place.
_CHANCE_SHARE = 0.15


class _OutdatedPage(NamedTuple):
    """A page to index again. `digest` is its new value for the column `indexed`."""

    source: Source
    anchors: list[str]
    digest: bytes


class Index:
    """The full-text index of an archive. Several processes may search and update it at once."""

    def __init__(self, root: Path) -> None:
        self._folder = index_folder(root)
        self._texts = TextStore(root)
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
        self._store_page_table(sources, graph.ranks)
        return changed

    def _add(self, pages: list[_OutdatedPage], advance: Callable[[], None]) -> None:
        rows = []
        with self._index.writer(heap_size=200_000_000, num_threads=1) as writer:
            for source, anchors, digest in pages:
                page_text = self._texts.page_text(source.content_key)
                writer.delete_documents_by_term("id", source.url_id)
                title = page_text.title_or_file_name(source.url)
                writer.add_document(ranking.build_document(source.url_id, source.url, title, page_text, anchors))
                kind = ranking.type_of(page_text.kind)
                rows.append((source.url_id, source.url, source.snapshot, source.content_key, digest, kind))
                advance()
        with self._db:
            self._db.executemany("REPLACE INTO pages VALUES (?,?,?,?,?,?)", rows)

    def _store_page_table(self, sources: list[Source], ranks: dict[int, float]) -> None:
        originals = {url_id: duplicate.original for url_id, duplicate in self._texts.duplicates(sources).items()}
        types = {row["id"]: row["type"] for row in self._db.execute("SELECT id, type FROM pages")}
        with self._db:
            self._db.execute("DELETE FROM page_table")
            self._db.execute("INSERT INTO page_table VALUES (?, ?)", PageTable.of(types, ranks, originals).pack())

    def _drop(self, ids: list[int]) -> None:
        if ids:
            with self._index.writer(heap_size=20_000_000, num_threads=1) as writer:
                for url_id in ids:
                    writer.delete_documents_by_term("id", url_id)
            with self._db:
                self._db.executemany("DELETE FROM pages WHERE id = ?", [[url_id] for url_id in ids])

    def search(self, text: str, limit: int = 10, offset: int = 0) -> Results:
        return self.results(self.rank(text), limit, offset)

    def rank(self, text: str) -> Ranked:
        """Put all the hits of a query in order. If it has none, its unfinished words are taken as prefixes."""
        typed, speller = parse(text), Speller(self._index.searcher())
        query, order = typed, self._order(typed)
        suggestion = speller.suggestion(query, order.total)
        if not order.total and (widened := speller.with_prefixes(query)) and (found := self._order(widened)).total:
            query, order = widened, found
            if suggestion and not speller.is_better_than_prefixes(suggestion, found.total):
                suggestion = None
        types = (self._order(parse(query.with_type(None))) if query.has_type_filter else order).types
        return Ranked(query, query is not typed, order, suggestion, types)

    def _order(self, query: Query) -> HitOrder:
        searcher = self._index.searcher()
        ids, scores = ranking.all_matches(ranking.compile_query(query, searcher), searcher)
        together = ranking.all_matches(ranking.words_together(query, searcher), searcher)[0] if len(ids) > 1 else []
        if 0 < len(together) < _CHANCE_SHARE * len(ids):
            together += ranking.all_matches(ranking.named_by_a_word(query), searcher)[0]
        stored = self._db.execute("SELECT types, packed FROM page_table").fetchone()
        table = PageTable.unpack(*stored) if stored else PageTable.of({}, {}, {})
        return HitOrder(table, ids, scores, preferred=together)

    def results(self, ranked: Ranked, limit: int, offset: int) -> Results:
        """Return one page of the hits. The first page also has related queries."""
        groups, matcher = ranked.order.groups(offset, offset + limit), ranked.query.matcher()
        ids = json.dumps([url_id for group in groups for url_id in (group.id, *group.duplicate_ids)])
        rows = self._db.execute("SELECT * FROM pages WHERE id IN (SELECT value FROM json_each(?))", [ids])
        pages = {row["id"]: row for row in rows}
        hits, best_texts = [], []
        # A page may have left the index since the hits were put in order.
        for group in (group for group in groups if group.id in pages):
            page_text = self._texts.page_text(pages[group.id]["mark"])
            hits.append(_hit(group, pages, page_text, matcher))
            if not offset and len(hits) <= _PAGES_FOR_RELATED and (ranked.is_widened or not ranked.suggestion):
                best_texts.append(f"{page_text.title}\n{page_text.text}")
        return Results(
            hits,
            total=ranked.order.total,
            pages=-(-len(ranked.order) // limit),
            has_more=len(ranked.order) > offset + limit,
            query=ranked.query.text,
            is_widened=ranked.is_widened,
            suggestion=ranked.suggestion,
            related=related_queries(ranked.query, best_texts, self._index.searcher()),
        )


def _hit(group: Group, pages: dict[int, sqlite3.Row], page_text: PageText, matcher: Matcher) -> Hit:
    page = pages[group.id]
    snippet, spans = matcher.snippet(page_text.text, page_text.other_text)
    return Hit(
        page["url"],
        page_text.title_or_file_name(page["url"]),
        round(group.score, 4),
        snippet,
        spans,
        page_text.kind,
        page["snapshot"],
        [pages[url_id]["url"] for url_id in group.duplicate_ids if url_id in pages],
    )
