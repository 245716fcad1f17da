"""`crawler export`."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, TextIO

import typer

from crawler.cli.archive_commands import ArchiveArgument, Crawl
from crawler.cli.terminal import print_message, print_unreadable, progress_bar
from crawler.errors import ConfigError

if TYPE_CHECKING:
    from crawler.archive.reader import ArchiveReader
    from crawler.export.tables import Table

What = StrEnum("What", "pages links records text duplicates broken site markdown warc wacz")
_FORMATS = ("jsonl", "csv", "xlsx", "parquet", "sqlite")
_FORMAT_BY_EXTENSION = {"db": "sqlite", "sqlite3": "sqlite"}


def export(
    archive: ArchiveArgument,
    what: Annotated[What, typer.Argument(help="A table, the offline copy, Markdown files, or a web archive.")],
    file_format: Annotated[
        str | None,
        typer.Option("--format", "-f", metavar="|".join(_FORMATS), help="Default: by the file's name, else jsonl."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PATH", help="Default: standard output.")
    ] = None,
    rule: Annotated[str | None, typer.Option(metavar="NAME", help="Only this rule's records.")] = None,
    filters: Annotated[
        list[str] | None,
        typer.Option("--filter", metavar="FIELD:TEXT", help="For records: such as price:100-500. May be repeated."),
    ] = None,
    find: Annotated[str, typer.Option(metavar="WORDS", help="For records: only those with all these words.")] = "",
    sort: Annotated[str, typer.Option(metavar="FIELD", help="For records: the order. -FIELD reverses it.")] = "",
    by_rule: Annotated[
        bool, typer.Option("--by-rule", help="For records as xlsx or sqlite: a sheet or table for each rule.")
    ] = False,
    flatten: Annotated[
        bool, typer.Option("--flatten", help="For records: a column for each pair and each nested field.")
    ] = False,
    single_file: Annotated[
        bool, typer.Option("--single-file", help="For site: each page holds its own assets.")
    ] = False,
    crawl: Crawl = None,
    all_crawls: Annotated[bool, typer.Option("--all-crawls", help="For a table: the rows of every crawl.")] = False,
    last_good: Annotated[
        bool, typer.Option("--last-good", help="Take each page that this crawl did not save from an earlier crawl.")
    ] = False,
    operator: Annotated[str | None, typer.Option(metavar="TEXT", help="For warc and wacz: who made the crawl.")] = None,
    collection: Annotated[
        str | None, typer.Option(metavar="TEXT", help="For warc and wacz: what it is part of.")
    ] = None,
    rights: Annotated[str | None, typer.Option(metavar="TEXT", help="For warc and wacz: how it may be used.")] = None,
) -> None:
    """Write a table, the offline copy, Markdown files, a WARC or a WACZ."""
    from crawler.archive.last_good import LastGoodReader
    from crawler.archive.reader import ArchiveReader
    from crawler.export.output_file import check_output
    from crawler.export.reshaping import flattened, tables_by_rule
    from crawler.plugins import EXPORT_FORMATS, plugin_names

    if file_format and file_format not in (formats := [*_FORMATS, *plugin_names(EXPORT_FORMATS)]):
        raise ConfigError(f"there is no format {file_format!r}; the formats are {', '.join(formats)}")
    if (by_rule or flatten) and what != "records":
        raise ConfigError("--by-rule and --flatten are only for records")
    if (filters or find or sort) and what != "records":
        raise ConfigError("--filter, --find and --sort are only for records")
    if last_good and all_crawls:
        raise ConfigError("--last-good gives one version of each page, and --all-crawls gives all; choose one")
    with closing(ArchiveReader.open(archive, crawl)) as opened:
        reader = LastGoodReader(opened) if last_good else opened
        if output and what != "site":
            check_output(output, reader)
        if what not in ("site", "markdown", "warc", "wacz"):
            crawls = [reader.for_crawl(row.id) for row in reader.crawls()] if all_crawls else [reader]
            extension = output.suffix[1:].lower() if output else ""
            tables = tables_by_rule(crawls, rule) if by_rule else [_table(crawls, what, rule)]
            if flatten:
                tables = [flattened(table) for table in tables]
            if filters or find or sort:
                from crawler.export.selection import selected

                tables = selected(tables, filters or (), find, sort, print_message)
            file_format = file_format or _FORMAT_BY_EXTENSION.get(extension, extension)
            if file_format in ("xlsx", "sqlite"):
                _write_tables(tables, file_format, output)
            elif by_rule:
                raise ConfigError("--by-rule needs xlsx or sqlite; for another format, export each with --rule NAME")
            else:
                _write_table(tables[0], file_format, output)
        elif output is None or all_crawls:
            raise ConfigError(f"export {what} writes one crawl, and needs a place for it: -o PATH")
        elif what == "site":
            _write_site(reader, output, single_file)
        elif what == "markdown":
            _write_markdown(reader, output)
        else:
            _write_web_archive(reader, what, output, operator, collection, rights)


def _table(crawls: list["ArchiveReader"], what: str, rule: str | None) -> "Table":
    from crawler.export import view_tables
    from crawler.export.tables import links_table, records_table

    builders: dict[str, Callable[[], Table]] = {
        "pages": lambda: view_tables.pages_table(crawls),
        "links": lambda: links_table(crawls),
        "records": lambda: records_table(crawls, rule),
        "text": lambda: view_tables.text_table(crawls, progress_bar, print_unreadable),
        "duplicates": lambda: view_tables.duplicates_table(crawls, progress_bar),
        "broken": lambda: view_tables.broken_table(crawls),
    }
    return builders[what]()


def _write_tables(tables: list["Table"], file_format: str, output: Path | None) -> None:
    from crawler.export.sqlite import write_sqlite
    from crawler.export.xlsx import write_xlsx

    with _binary_output(output) as file:
        if file_format == "xlsx":
            write_xlsx(tables, file, print_message)
        else:
            write_sqlite(tables, file)


def _write_table(table: "Table", file_format: str, output: Path | None) -> None:
    from crawler.export import tables
    from crawler.plugins import EXPORT_FORMATS, load_plugin, plugin_names

    if file_format == "parquet":
        from crawler.export.parquet import write_parquet

        with _binary_output(output) as file:
            write_parquet(table, file)
    elif file_format not in _FORMATS and file_format in plugin_names(EXPORT_FORMATS):
        write = load_plugin(EXPORT_FORMATS, file_format)
        with _binary_output(output) as file:
            write(table.rows(), table.columns(), file)
    else:
        with _text_output(output, for_excel=file_format == "csv") as text:
            if file_format == "csv":
                tables.write_csv(table, text)
            else:
                tables.write_jsonl(table.rows(), text)


def _write_site(archive: "ArchiveReader", output: Path, single_file: bool) -> None:
    from crawler.archive.database import is_being_written
    from crawler.offline.rebuild import export_site

    if is_being_written(output):
        raise ConfigError(f"a run is writing to {output}; choose another folder")
    with progress_bar("Writing pages", archive.saved_count()) as advance:
        export_site(archive, output, single_file=single_file, advance=advance)
    print_message(f"Browse: {(output / 'index.html').resolve().as_uri()}")


def _write_markdown(archive: "ArchiveReader", output: Path) -> None:
    from crawler.export.markdown_files import write_markdown_files

    if output.exists() and not output.is_dir():
        raise ConfigError(f"{output} is a file; export markdown writes a folder")
    count = write_markdown_files(archive, output, progress_bar, print_unreadable)
    print_message(f"Markdown files in {output}: {count:,}")


def _write_web_archive(archive: "ArchiveReader", what: str, output: Path, *details: str | None) -> None:
    from crawler.export.wacz import write_wacz
    from crawler.export.warc import WarcDetails, write_warc

    with _binary_output(output) as file:
        if what == "wacz":
            write_wacz(archive, file, WarcDetails(*details), progress_bar)
        else:
            write_warc(archive, file, output.name, WarcDetails(*details))


@contextmanager
def _binary_output(path: Path | None) -> Iterator[BinaryIO]:
    if path is None or str(path) == "-":
        if sys.stdout.isatty():
            raise ConfigError("this format is not text; name a file with -o")
        yield sys.stdout.buffer
    else:
        from crawler.export.output_file import replacing

        with replacing(path) as temporary, temporary.open("wb") as file:
            yield file


@contextmanager
def _text_output(path: Path | None, *, for_excel: bool) -> Iterator[TextIO]:
    """Open the output. Excel needs a byte order mark to read UTF-8, so a new file gets one, but a pipe does not."""
    if path is None or str(path) == "-":
        sys.stdout.reconfigure(newline="")  # type: ignore[union-attr]
        target = os.fstat(sys.stdout.fileno())
        if for_excel and stat.S_ISREG(target.st_mode) and not target.st_size:
            sys.stdout.write("\ufeff")
        yield sys.stdout
        sys.stdout.flush()
    else:
        from crawler.export.output_file import replacing

        with (
            replacing(path) as temporary,
            temporary.open("w", encoding="utf-8-sig" if for_excel else "utf-8", newline="") as file,
        ):
            yield file
