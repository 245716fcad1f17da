"""`crawler scrape`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from crawler.cli.crawl_commands import Settings, overrides_of
from crawler.cli.terminal import print_message, printable

PageFormat = StrEnum("PageFormat", "markdown text html json")


def scrape(
    url: Annotated[str, typer.Argument(metavar="URL", help="The page's address.")],
    config: Annotated[
        Path | None, typer.Option("--config", "-c", metavar="FILE", help="For its actions, login and rules.")
    ] = None,
    page_format: Annotated[
        PageFormat, typer.Option("--format", "-f", help="json also has the links and the records.")
    ] = PageFormat.markdown,
    settings: Settings = None,
) -> None:
    """Print one page, and keep no archive."""
    from crawler import api
    from crawler.export.tables import write_jsonl

    page = api.scrape(url, config, overrides=overrides_of(settings))
    for warning in page.warnings:
        print_message(f"warning: {warning}")
    if page_format == "json":
        write_jsonl([vars(page)], sys.stdout)
        return
    content = getattr(page, page_format).rstrip("\n")
    print(printable(content) if sys.stdout.isatty() else content)
