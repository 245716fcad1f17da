"""Commands that work on an archive, with no network."""

import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from crawler.cli.display import counted, printable, progress_bar, say
from crawler.errors import ConfigError

ArchiveArgument = Annotated[Path, typer.Argument(metavar="ARCHIVE", help="The archive's folder.")]
Crawl = Annotated[int | None, typer.Option("--crawl", metavar="N", help="Which crawl. Default: the latest.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def explain(archive: ArchiveArgument, url: str, crawl: Crawl = None) -> None:
    """Say why a URL was, or was not, saved."""
    from crawler.analysis.explain import explain
    from crawler.archive.reader import Archive

    with closing(Archive.open(archive, crawl)) as opened:
        print(printable("\n".join(explain(opened, url))))


def verify(
    archive: ArchiveArgument,
    report: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="For the report. Default: ARCHIVE/verify.")
    ] = None,
    least: Annotated[
        float, typer.Option("--min-agreement", metavar="PERCENT", help="Fail if fewer of a page's pixels agree.")
    ] = 0,
) -> None:
    """Check every blob, open every snapshot offline, and compare it with its screenshot."""
    import asyncio

    from crawler.archive.reader import Archive
    from crawler.commands import verify

    with closing(Archive.open(archive)) as opened:
        count, faults = verify.check_blobs(opened)
        say(f"{counted(count, 'blob')} checked, {len(faults):,} faulty.")
        with progress_bar("Opening snapshots", opened.counts()["saved"]) as advance:
            views = asyncio.run(verify.view_all(opened, report or archive / "verify", advance))
    faults += [f"{view.url}: {fault}" for view in views for fault in view.faults]
    gaps = [
        f"{view.url}: missing asset, which the crawl could not save: {url}" for view in views for url in view.uncaptured
    ]
    compared = [view.agreement for view in views if view.agreement is not None]
    faults += [
        f"{view.url}: {view.agreement:.2f}% of pixels agree"
        for view in views
        if view.agreement is not None and view.agreement < least
    ]
    for line in (*faults, *gaps):
        print(printable(line))
    opened_pages, assets = counted(len(views), "snapshot"), counted(len(gaps), "asset")
    say(f"{opened_pages} opened: {counted(len(faults), 'fault')}, {assets} not captured.")
    if compared:
        say(f"Of {counted(len(compared), 'screenshot')}, the worst agrees in {min(compared):.2f}% of pixels.")
        say(f"Report: {((report or archive / 'verify') / 'index.html').resolve().as_uri()}")
    raise typer.Exit(1 if faults else 0)


def extract(
    archive: ArchiveArgument,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", metavar="CONFIG", help="Default: the crawl's own.")
    ] = None,
    all_crawls: Annotated[bool, typer.Option("--all-crawls", help="Earlier crawls too.")] = False,
) -> None:
    """Apply changed rules to the saved pages, offline."""
    from crawler.commands.extract import extract

    started = time.monotonic()
    rates = extract(archive, config, all_crawls=all_crawls, bar=progress_bar)
    say(f"Read {counted(rates.pages, 'page')} in {time.monotonic() - started:.1f} s, with the rules of {rates.source}.")
    print(printable("\n".join(rates.lines()) or "No rule has fields."))


def diff(
    archive: ArchiveArgument,
    as_json: AsJson = False,
    old: Annotated[int | None, typer.Option("--from", metavar="N", help="Default: the crawl before.")] = None,
    new: Annotated[int | None, typer.Option("--to", metavar="N", help="Default: the latest crawl.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="CSS", help="Leave out these elements' text.")] = None,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit 1 if anything changed.")] = False,
) -> None:
    """Show what changed between two crawls."""
    from crawler.analysis.diff import as_text, changes
    from crawler.archive.reader import Archive
    from crawler.export.tables import write_jsonl

    with closing(Archive.open(archive, new)) as opened:
        earlier = [
            crawl.id for crawl in opened.crawls() if (crawl.id < opened.crawl if old is None else crawl.id == old)
        ]
        if not earlier and old is not None:
            raise ConfigError(f"{archive} has no crawl {old}; `crawler status` lists its crawls")
        if not earlier:
            return say("There is no earlier crawl to compare with; `crawler run --refresh` makes a further one.")
        count = 0
        for change in changes(opened, earlier[-1], opened.crawl, [*opened.config.diff.ignore, *(ignore or ())]):
            count += 1
            write_jsonl([change], sys.stdout) if as_json else print(printable(as_text(change)))
        unfinished = "" if opened.about().finished_at else ", which is unfinished"
        say(f"{counted(count, 'change')} from crawl {earlier[-1]} to crawl {opened.crawl}{unfinished}.")
    raise typer.Exit(1 if exit_code and count else 0)


def prune(
    archive: ArchiveArgument, keep: Annotated[int, typer.Option(min=1, metavar="N", help="Finished crawls to keep.")]
) -> None:
    """Drop all but the latest crawls, and free what only the dropped ones refer to."""
    from crawler.commands.prune import prune

    dropped, blobs = prune(archive, keep)
    say(f"Dropped {counted(len(dropped), 'crawl')} and {counted(blobs, 'blob')}.")


COMMANDS = (explain, extract, diff, verify, prune)
