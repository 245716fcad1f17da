"""Commands for finding things in an archive."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawler.cli.archive_commands import ArchiveArgument, AsJson, Crawl
from crawler.cli.display import counted, printable, progress_bar, say, say_unreadable

if TYPE_CHECKING:
    from crawler.events import Events
    from crawler.search.index import Hit
    from crawler.search.live_matches import Finder


def search(
    archive: ArchiveArgument,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help='Words, "a phrase", -not, site:HOST, type:pdf.')],
    as_json: AsJson = False,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="The most hits to show.")] = 10,
) -> None:
    """Search the text of pages and files."""
    from crawler.archive.reader import Archive
    from crawler.errors import ConfigError
    from crawler.export.tables import write_jsonl
    from crawler.search.index import Index

    if mistyped := [word for word in query[1:] if word.startswith("--") and word[2:3].isalpha()]:
        raise ConfigError(f"search has no option {mistyped[0]}; it has --json and --limit")
    with closing(Archive.open(archive)) as opened, closing(Index(archive)) as index:
        say_unreadable(index.update(opened, progress_bar))
        results = index.search(" ".join(query), limit)
    if as_json:
        return write_jsonl(map(vars, results.hits), sys.stdout)
    for hit in results.hits:
        _print_hit(hit)
    more = f"; --limit shows more than {limit:,}" if results.has_more else ""
    return say(f"{counted(results.total, 'page')} found{more}.")


def _print_hit(hit: "Hit") -> None:
    from crawler import urls
    from crawler.text.matching import pieces

    parts = pieces(printable(hit.snippet), hit.highlights)
    if sys.stdout.isatty():
        snippet = "".join(typer.style(text, fg="yellow", bold=True) if marked else text for text, marked in parts)
    else:
        snippet = "".join(f"**{text}**" if marked else text for text, marked in parts)
    copies = f"  (and {counted(len(hit.duplicates), 'duplicate')})" if hit.duplicates else ""
    typer.secho(printable(" ".join(hit.title.split()) or "(no title)"), bold=True)
    typer.secho(f"  {printable(urls.readable(hit.url))}{copies}", fg="green")
    typer.echo(f"  {snippet}\n")


def group(
    archive: ArchiveArgument,
    by: Annotated[str, typer.Argument(metavar="FIELD", help="Such as brand.")],
    of: Annotated[str | None, typer.Option(metavar="FIELD", help="The number to sum up. Default: the price.")] = None,
    rule: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the rules that have the field.")] = None,
    as_json: AsJson = False,
    crawl: Crawl = None,
) -> None:
    """Group records by a field, with the count and the least, median and greatest price of each group."""
    from rich.console import Console
    from rich.table import Column, Table

    from crawler.analysis.groups import grouped, spelled
    from crawler.archive.reader import Archive
    from crawler.export.tables import records_table, write_jsonl

    with closing(Archive.open(archive, crawl)) as opened:
        records = list(records_table([opened], rule).rows())
    having = {record["_rule"] for record in records if by in record}
    groups = grouped([record for record in records if record["_rule"] in having] or records, by, of)
    if as_json or not groups:
        return write_jsonl(groups, sys.stdout) if groups else say("The archive has no records.")
    figures = ["count", *(("min", "median", "max", "currency") if groups[0]["of"] else ())]
    names = [name if name in ("count", "currency") else f"{name} {groups[0]['of']}" for name in figures]
    table = Table(Column(by, overflow="fold"), *(Column(name, justify="right") for name in names), box=None)
    for row in groups:
        table.add_row(printable(spelled(row["group"]) or "(none)"), *(spelled(row[name]) for name in figures))
    return Console(markup=False, emoji=False, highlight=False).print(table)


def serve(
    archive: ArchiveArgument,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: 8340, or any free one.")
    ] = None,
) -> None:
    """Search and browse an archive, its records and its health, in your browser."""
    from crawler.viewer import serve

    serve(archive, port, say)


@contextmanager
def printing_matches(
    finder: "Finder", events: "Events", show: Callable[[str], None], note: Callable[[str], None]
) -> Iterator[None]:
    """On a thread of its own, since a file takes a while to read."""
    from concurrent.futures import ThreadPoolExecutor
    from threading import Semaphore

    from crawler.events import CONFIG, CONTENT

    matches: list[str] = []
    configs: list[Any] = []
    room = Semaphore(64)

    def look(page: Any, fetched: Any) -> None:
        try:
            if (context := finder.context(fetched, configs[0].limits)) is not None:
                matches.append(page.url)
                show(f"{page.url}\t{context}")
        finally:
            room.release()

    thread = ThreadPoolExecutor(1)
    events.on(CONFIG, configs.append)
    events.on(CONTENT, lambda *content: room.acquire() and thread.submit(look, *content))
    try:
        yield
    except BaseException:
        thread.shutdown(wait=False, cancel_futures=True)
        raise
    thread.shutdown()
    note(f"The text is on {counted(len(matches), 'page')} of this run.")
