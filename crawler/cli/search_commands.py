"""Commands for finding things in an archive."""

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from crawler.cli.archive_commands import ArchiveArgument, AsJson, Crawl
from crawler.cli.terminal import pluralize, print_message, print_unreadable, printable, progress_bar

if TYPE_CHECKING:
    from crawler.search.results import Hit, Results

_QUERY_HELP = 'Words, pref*, "a phrase", -not, site:HOST, type:pdf.'


def search(
    archive: ArchiveArgument,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help=_QUERY_HELP)],
    as_json: AsJson = False,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="The most hits to show.")] = 10,
    page: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="Which page of hits to show.")] = 1,
) -> None:
    """Search the text of pages and files."""
    from crawler.archive.reader import ArchiveReader
    from crawler.errors import ConfigError
    from crawler.export.tables import write_jsonl
    from crawler.search.index import Index

    if mistyped := [word for word in query[1:] if word.startswith("--") and word[2:3].isalpha()]:
        raise ConfigError(f"search has no option {mistyped[0]}; it has --json, --limit and --page")
    text = " ".join(query)
    with closing(ArchiveReader.open(archive)) as reader, closing(Index(archive)) as index:
        print_unreadable(index.update(reader, progress_bar))
        results = index.search(text, limit, (page - 1) * limit).with_dates(reader)
    if as_json:
        write_jsonl(map(vars, results.hits), sys.stdout)
    else:
        for hit in results.hits:
            _print_hit(hit)
        _print_summary(results, page)
    if results.is_widened:
        print_message(f"No page has the words as typed, so this is a search for: {printable(results.query)}")
    if results.suggestion:
        print_message(f"Did you mean: {printable(results.suggestion)}")


def _print_summary(results: "Results", page: int) -> None:
    summary = f"{pluralize(results.total, 'page')} found."
    if page > max(results.pages, 1):
        summary += f" The results end at --page {max(results.pages, 1)}."
    elif results.pages > 1:
        summary += f" This is page {page:,} of {results.pages:,} of the results"
        summary += f"; --page {page + 1} shows the next." if results.has_more else "."
    print_message(summary)
    if results.related:
        print_message(f"Related: {printable(', '.join(results.related))}")


def _print_hit(hit: "Hit") -> None:
    from crawler import urls
    from crawler.text.matching import split_at_spans

    parts = split_at_spans(printable(hit.snippet), hit.highlights)
    if sys.stdout.isatty():
        snippet = "".join(typer.style(text, fg="yellow", bold=True) if is_match else text for text, is_match in parts)
    else:
        snippet = "".join(f"**{text}**" if is_match else text for text, is_match in parts)
    duplicates = f"  (and {pluralize(len(hit.duplicates), 'duplicate')})" if hit.duplicates else ""
    typer.secho(printable(" ".join(hit.title.split()) or "(no title)"), bold=True)
    typer.secho(f"  {printable(urls.readable(hit.url))}{duplicates}", fg="green")
    if hit.since and hit.fetched_at:
        typer.secho(f"  Saved {hit.fetched_at[:10]}; {printable(hit.since)}", fg="yellow")
    typer.echo(f"  {snippet}\n")


def group(
    archive: ArchiveArgument,
    by: Annotated[str, typer.Argument(metavar="FIELD", help="Such as brand.")],
    then: Annotated[str | None, typer.Option(metavar="FIELD", help="Divide each group by a second field.")] = None,
    of: Annotated[str | None, typer.Option(metavar="FIELD", help="The number to sum up. Default: the price.")] = None,
    rule: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the rules that have the field.")] = None,
    as_json: AsJson = False,
    crawl: Crawl = None,
) -> None:
    """Group records by a field, with the count and the least, median and greatest price of each group."""
    from rich.console import Console
    from rich.table import Column, Table

    from crawler.analysis.field_values import format_value
    from crawler.analysis.groups import group_records
    from crawler.archive.reader import ArchiveReader
    from crawler.export.tables import records_table, write_jsonl

    with closing(ArchiveReader.open(archive, crawl)) as reader:
        records = list(records_table([reader], rule).rows())
    rules_with_field = {record["_rule"] for record in records if by in record}
    records = [record for record in records if record["_rule"] in rules_with_field] or records
    groups = group_records(records, by, of, then)
    if not groups:
        print_message("The archive has no records.")
        return
    if as_json:
        write_jsonl(groups, sys.stdout)
        return
    figures = ["count"]
    if groups[0]["of"]:
        figures += ["min", "median", "max", "currency"]
    names = [name if name in ("count", "currency") else f"{name} {groups[0]['of']}" for name in figures]
    labels = {"group": by, "subgroup": then} if then else {"group": by}
    label_columns = (Column(name, overflow="fold") for name in labels.values())
    table = Table(*label_columns, *(Column(name, justify="right") for name in names), box=None)
    for row in groups:
        label_cells = (printable(format_value(row[label]) or "(none)") for label in labels)
        table.add_row(*label_cells, *(format_value(row[name]) for name in figures))
    Console(markup=False, emoji=False, highlight=False).print(table)


def serve(
    archive: ArchiveArgument,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: 8340, or any free one.")
    ] = None,
) -> None:
    """Search and browse an archive, its records and its health, in your browser."""
    from crawler.viewer import serve

    serve(archive, port, print_message)
