"""Commands that work on an archive, with no network."""

import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from crawler.cli.terminal import pluralize, print_message, printable, progress_bar
from crawler.errors import ConfigError

ArchiveArgument = Annotated[Path, typer.Argument(metavar="ARCHIVE", help="The archive's folder.")]
Crawl = Annotated[int | None, typer.Option("--crawl", metavar="N", help="Which crawl. Default: the latest.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def explain(archive: ArchiveArgument, url: str, crawl: Crawl = None) -> None:
    """Say why a URL was, or was not, saved."""
    from crawler.analysis.explain import explain
    from crawler.archive.reader import ArchiveReader

    with closing(ArchiveReader.open(archive, crawl)) as reader:
        print(printable("\n".join(explain(reader, url))))


def verify(
    archive: ArchiveArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="For the report. Default: ARCHIVE/verify.")
    ] = None,
    min_agreement: Annotated[
        float, typer.Option("--min-agreement", metavar="PERCENT", help="Fail if fewer of a page's pixels agree.")
    ] = 0,
    sample: Annotated[
        int | None, typer.Option("--sample", min=1, metavar="N", help="Open only N snapshots, of all kinds.")
    ] = None,
    phone: Annotated[bool, typer.Option("--phone", help="Also open each snapshot on a phone's screen.")] = False,
    no_js: Annotated[bool, typer.Option("--no-js", help="Also open each snapshot without JavaScript.")] = False,
) -> None:
    """Check every blob, open every snapshot offline, and compare it with its screenshot."""
    import asyncio

    from crawler.archive.last_good import LastGoodReader
    from crawler.archive.reader import ArchiveReader
    from crawler.commands.verify import SnapshotChecker, VerifyOptions, check_blobs
    from crawler.offline.verify_report import DEFAULT_FOLDER, Report, check_report_folder, is_report

    folder = output or archive / DEFAULT_FOLDER
    with closing(ArchiveReader.open(archive)) as reader:
        check_report_folder(folder)
        count, blob_faults = check_blobs(reader)
        print_message(f"{pluralize(count, 'blob')} checked, {len(blob_faults):,} faulty.")
        checker = SnapshotChecker(LastGoodReader(reader), VerifyOptions(min_agreement, sample, phone, no_js))
        # The archive may be read-only, so no report is written unless there is a reason for one.
        report = Report(reader, folder) if output or checker.has_pictures or is_report(folder) else None
        if report:
            report.start()
        with progress_bar("Opening snapshots", len(checker.to_open)) as advance:
            asyncio.run(checker.open_snapshots(report, advance))
        if report:
            report.finish(blob_faults)
    checks = checker.checks.values()
    faults = [*blob_faults, *(f"{check.url}: {fault}" for check in checks for fault in check.faults)]
    uncaptured = [
        f"{check.url}: missing asset, which the crawl could not save: {url}"
        for check in checks
        for url in check.uncaptured
    ]
    for line in (*faults, *uncaptured):
        print(printable(line))
    opened = f"{pluralize(sum(check.was_opened for check in checks), 'snapshot')} opened"
    if sample:
        opened += f", as a sample of {len(checks):,}"
    print_message(f"{opened}: {pluralize(len(faults), 'fault')}, {pluralize(len(uncaptured), 'asset')} not captured.")
    if agreements := [check.agreement for check in checks if check.agreement is not None]:
        print_message(
            f"Of {pluralize(len(agreements), 'screenshot')}, the worst agrees in {min(agreements):.2f}% of pixels."
        )
    if report:
        print_message(f"Report: {(folder / 'index.html').resolve().as_uri()}")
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
    seconds = time.monotonic() - started
    print_message(f"Read {pluralize(rates.pages, 'page')} in {seconds:.1f} s, with the rules of {rates.source}.")
    print(printable("\n".join(rates.lines()) or "No rule has fields."))


def repair(
    archive: ArchiveArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="For the new config. Default: only report.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", metavar="CONFIG", help="Default: the crawl's own.")
    ] = None,
    old: Annotated[
        int | None, typer.Option("--from", metavar="N", help="Default: the last crawl in which each rule worked.")
    ] = None,
) -> None:
    """Find new selectors for those that a redesign broke, offline."""
    from crawler.commands.repair import repair

    report = repair(archive, config, output, old, progress_bar)
    if report.findings:
        print(printable("\n".join(report.lines())))
    for message in report.advice():
        print_message(message)
    raise typer.Exit(0 if report.is_complete else 1)


def diff(
    archive: ArchiveArgument,
    as_json: AsJson = False,
    old: Annotated[int | None, typer.Option("--from", metavar="N", help="Default: the crawl before.")] = None,
    new: Annotated[int | None, typer.Option("--to", metavar="N", help="Default: the latest crawl.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="CSS", help="Leave out these elements.")] = None,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit 1 if anything changed.")] = False,
) -> None:
    """Show what changed between two crawls."""
    from crawler.analysis.diff_report import changes, format_change
    from crawler.archive.reader import ArchiveReader
    from crawler.export.tables import write_jsonl

    with closing(ArchiveReader.open(archive, new)) as reader:
        crawl_ids = [crawl.id for crawl in reader.crawls()]
        if old is None:
            old = reader.previous_crawl()
        elif old not in crawl_ids:
            raise ConfigError(f"{archive} has no crawl {old}; `crawler status` lists its crawls")
        if old is None:
            print_message("There is no earlier crawl to compare with; `crawler run --refresh` makes a further one.")
            return
        count = 0
        for change in changes(reader, old, reader.crawl, [*reader.config.diff.ignore, *(ignore or ())]):
            count += 1
            if as_json:
                write_jsonl([change], sys.stdout)
            else:
                print(printable(format_change(change)))
        unfinished = "" if reader.crawl_row().finished_at else ", which is unfinished"
        print_message(f"{pluralize(count, 'change')} from crawl {old} to crawl {reader.crawl}{unfinished}.")
    raise typer.Exit(1 if exit_code and count else 0)


def prune(
    archive: ArchiveArgument, keep: Annotated[int, typer.Option(min=1, metavar="N", help="Finished crawls to keep.")]
) -> None:
    """Drop all but the latest crawls, and free what only the dropped ones refer to."""
    from crawler.commands.prune import prune

    pruned = prune(archive, keep)
    print_message(f"Dropped {pluralize(pruned.crawls, 'crawl')} and {pluralize(pruned.blobs, 'blob')}.")
    if pruned.kept_pages:
        print_message(f"Kept the last good version of {pluralize(pruned.kept_pages, 'page')} that failed since.")


COMMANDS = (explain, extract, repair, diff, verify, prune)
