"""The export tables that are computed from the link graph or from the pages' text."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import fields

from crawler.analysis.graph import broken_links, graph_of
from crawler.archive.reader import ArchiveReader, page_of
from crawler.export.tables import Table
from crawler.model import Page, ProgressBar, Row

# Receives the URL of each file whose text could not be read, with the reason.
ReportUnreadable = Callable[[list[tuple[str, str]]], None]


def pages_table(crawls: list[ArchiveReader]) -> Table:
    graphs = [graph_of(archive) for archive in crawls]

    def rows() -> Iterator[Row]:
        for archive, graph in zip(crawls, graphs, strict=True):
            for visit in archive.finished_visits():
                link_scores = {"pagerank": graph.ranks.get(visit.url_id), "in_links": graph.in_links.get(visit.url_id)}
                yield vars(page_of(visit)) | link_scores

    columns = (*(column.name for column in fields(Page)), "pagerank", "in_links")
    return Table("pages", rows, columns, frozenset({"fetched_at"}))


def broken_table(crawls: list[ArchiveReader]) -> Table:
    columns = ("target", "status", "error", "source", "text")
    return Table("broken", lambda: (row for archive in crawls for row in broken_links(archive)), columns)


def text_table(crawls: list[ArchiveReader], bar: ProgressBar, report_unreadable: ReportUnreadable) -> Table:
    from crawler.search.text_store import TextStore

    root = crawls[0].root
    with closing(TextStore(root)) as texts:
        per_crawl = []
        for archive in crawls:
            sources = texts.update(archive, bar)
            per_crawl.append((sources, texts.duplicates(sources)))
        latest_sources, _ = per_crawl[-1]
        report_unreadable(texts.unreadable(latest_sources))

    def rows() -> Iterator[Row]:
        with closing(TextStore(root)) as texts:
            for sources, duplicates in per_crawl:
                urls_by_id = {source.url_id: source.url for source in sources}
                for source in sources:
                    page_text, duplicate = texts.page_text(source.content_key), duplicates.get(source.url_id)
                    yield {
                        "url": source.url,
                        "title": page_text.title_or_file_name(source.url),
                        "text": page_text.text,
                        "markdown": page_text.markdown,
                        "type": page_text.kind,
                        "error": page_text.error,
                        "duplicate_of": urls_by_id[duplicate.original] if duplicate else None,
                        "headline": page_text.headline,
                        "author": page_text.author,
                        "published": page_text.published,
                        "language": page_text.language,
                    }

    columns = ("url", "title", "text", "markdown", "type", "error", "duplicate_of")
    return Table("text", rows, (*columns, "headline", "author", "published", "language"), frozenset({"published"}))


def duplicates_table(crawls: list[ArchiveReader], bar: ProgressBar) -> Table:
    from crawler.search.text_store import TextStore

    rows: list[Row] = []
    with closing(TextStore(crawls[0].root)) as texts:
        for archive in crawls:
            sources = texts.update(archive, bar)
            urls_by_id = {source.url_id: source.url for source in sources}
            for url_id, duplicate in sorted(texts.duplicates(sources).items(), key=lambda item: item[1].original):
                pair = {"url": urls_by_id[url_id], "duplicate_of": urls_by_id[duplicate.original]}
                rows.append(pair | {"exact": duplicate.is_exact, "similarity": round(duplicate.similarity, 2)})
    return Table("duplicates", lambda: iter(rows), ("url", "duplicate_of", "exact", "similarity"))
