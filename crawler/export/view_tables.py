"""The export tables that come from views."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import fields

from crawler.analysis.graph import broken_links, graph_of
from crawler.archive.reader import Archive, page_of
from crawler.export.tables import Table
from crawler.model import Page, ProgressBar, Row

Unreadable = Callable[[list[tuple[str, str]]], None]


def pages_table(crawls: list[Archive]) -> Table:
    graphs = [graph_of(archive) for archive in crawls]

    def rows() -> Iterator[Row]:
        for archive, graph in zip(crawls, graphs, strict=True):
            for visit in archive.finished_visits():
                standing = {"pagerank": graph.ranks.get(visit.url_id), "in_links": graph.in_links.get(visit.url_id)}
                yield vars(page_of(visit)) | standing

    columns = (*(column.name for column in fields(Page)), "pagerank", "in_links")
    return Table("pages", rows, columns, frozenset({"fetched_at"}))


def broken_table(crawls: list[Archive]) -> Table:
    columns = ("target", "status", "error", "source", "text")
    return Table("broken", lambda: (row for archive in crawls for row in broken_links(archive)), columns)


def text_table(crawls: list[Archive], bar: ProgressBar, tell: Unreadable) -> Table:
    from crawler.search.text_store import Texts

    root = crawls[0].root
    with closing(Texts(root)) as texts:
        read = [(sources := texts.update(archive, bar), texts.duplicates(sources)) for archive in crawls]
        tell(texts.unreadable(read[-1][0]))

    def rows() -> Iterator[Row]:
        with closing(Texts(root)) as texts:
            for sources, duplicates in read:
                addresses = {source.url_id: source.url for source in sources}
                for source in sources:
                    passage, like = texts.passage(source.mark), duplicates.get(source.url_id)
                    yield {
                        "url": source.url,
                        "title": passage.title_at(source.url),
                        "text": passage.text,
                        "markdown": passage.markdown,
                        "type": passage.kind,
                        "error": passage.error,
                        "duplicate_of": like and addresses[like.original],
                    }

    return Table("text", rows, ("url", "title", "text", "markdown", "type", "error", "duplicate_of"))


def duplicates_table(crawls: list[Archive], bar: ProgressBar) -> Table:
    from crawler.search.text_store import Texts

    rows: list[Row] = []
    with closing(Texts(crawls[0].root)) as texts:
        for archive in crawls:
            sources = texts.update(archive, bar)
            addresses = {source.url_id: source.url for source in sources}
            for url_id, like in sorted(texts.duplicates(sources).items(), key=lambda item: item[1].original):
                pair = {"url": addresses[url_id], "duplicate_of": addresses[like.original]}
                rows.append(pair | {"exact": like.is_exact, "similarity": round(like.share, 2)})
    return Table("duplicates", lambda: iter(rows), ("url", "duplicate_of", "exact", "similarity"))
