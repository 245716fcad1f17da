"""Commands that work on an archive, with no network."""

import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer

from crawler.cli.display import counted, printable, progress_bar, say, top_reasons
from crawler.errors import ConfigError

ArchiveArgument = Annotated[Path, typer.Argument(metavar="ARCHIVE", help="The archive's folder.")]
Crawl = Annotated[int | None, typer.Option("--crawl", metavar="N", help="Which crawl. Default: the latest.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
What = StrEnum("What", "pages links records site")
Format = StrEnum("Format", "jsonl csv")


def export(
    archive: ArchiveArgument,
    what: Annotated[What, typer.Argument(help="A table, or the offline copy.")],
    form: Annotated[
        Format | None, typer.Option("--format", "-f", help="Default: by the file's name, else jsonl.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PATH", help="Default: standard output.")
    ] = None,
    rule: Annotated[str | None, typer.Option(metavar="NAME", help="Only this rule's records.")] = None,
    single_file: Annotated[
        bool, typer.Option("--single-file", help="For site: each page holds its own assets.")
    ] = False,
    crawl: Crawl = None,
) -> None:
    """Write a table, or build the offline copy again."""
    from crawler.archive.reader import Archive
    from crawler.export import tables

    with closing(Archive.open(archive, crawl)) as opened:
        if what == "site":
            from crawler.export.site.rebuild import export_site

            if output is None:
                raise ConfigError("export site needs a folder: -o DIR")
            export_site(opened, output, single_file=single_file)
            return
        table = tables.table_of([opened], what, rule)
        chosen = form or (output and output.suffix[1:].lower())
        with _text_output(output, for_excel=chosen == "csv") as file:
            tables.write_csv(table, file) if chosen == "csv" else tables.write_jsonl(table.rows(), file)


@contextmanager
def _text_output(path: Path | None, *, for_excel: bool) -> Iterator[TextIO]:
    """Excel reads a file as UTF-8 only if it starts with a byte order mark, which a pipe is spared."""
    if path is None or str(path) == "-":
        sys.stdout.reconfigure(newline="")  # type: ignore[union-attr]
        about = os.fstat(sys.stdout.fileno())
        sys.stdout.write("\ufeff" * (for_excel and stat.S_ISREG(about.st_mode) and not about.st_size))
        yield sys.stdout
        sys.stdout.flush()
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8-sig" if for_excel else "utf-8", newline="") as file:
            yield file


def status(archive: ArchiveArgument, as_json: AsJson = False, crawl: Crawl = None) -> None:
    """Show how far a crawl has come, and what it left out."""
    from crawler.archive.database import is_being_written
    from crawler.archive.reader import Archive

    with closing(Archive.open(archive, crawl)) as opened:
        about, counts, records = opened.about(), opened.counts(), opened.record_counts()
        state = "finished" if about.finished_at else "running" if is_being_written(archive) else "unfinished"
        totals = {name: counts[name] for name in ("saved", "redirected", "failed", "skipped", "queued")}
        if as_json:
            facts = {
                "crawl": about.id,
                "state": state,
                "started_at": about.started_at,
                "finished_at": about.finished_at,
            }
            print(json.dumps(facts | totals | {"records": records.total(), "pages_with_warnings": counts["warned"]}))
            return
        lines = [f"{opened.config.name}, crawl {about.id}: {state}, started {about.started_at[:19]}Z"]
        lines += [f"{count:>8,} {name}" for name, count in totals.items()]
        lines += [f"{count:>8,} records of {rule}" for rule, count in records.items()]
        lines += [f"{about.bytes / 1e6:>8,.1f} MB stored", ""]
        for name in ("failed", "skipped"):
            lines += top_reasons(name, opened.reasons(name), 10)
        lines += top_reasons("warned", opened.warning_kinds(), 10)
        if len(crawls := opened.crawls()) > 1:
            lines += ["", *(f"crawl {one.id}: started {one.started_at[:19]}Z" for one in crawls)]
        print(printable("\n".join(lines).rstrip()))


def explain(archive: ArchiveArgument, url: str, crawl: Crawl = None) -> None:
    """Say why a URL was, or was not, saved."""
    from crawler.archive.reader import Archive
    from crawler.export.explain import explain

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
    from crawler.export import verify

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


COMMANDS = (export, status, explain, verify)
