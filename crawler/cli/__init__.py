"""The `crawler` command. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import os
import signal
import sys

import typer

from crawler.cli import (
    archive_commands,
    crawl_commands,
    export_command,
    scrape_command,
    search_commands,
    status_command,
)
from crawler.errors import ArchiveError, ConfigError, CrawlerError, StopCrawl

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(
    help="Crawl JavaScript sites into archives that can be browsed and mined offline. Start with `crawler demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    *crawl_commands.COMMANDS,
    scrape_command.scrape,
    export_command.export,
    status_command.status,
    *archive_commands.COMMANDS,
    search_commands.group,
    search_commands.serve,
):
    app.command()(_command)
# A query may start with a minus, so `search` must accept words that look like unknown options.
app.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})(search_commands.search)


def _show_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print(f"snapshot-crawler {version('snapshot-crawler')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    # Both signals stop a command as Ctrl-C does, even if the parent process ignores SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))


def main() -> None:
    # By default, the garbage collector takes a fifth of the time of the imports, and half a second when Python exits.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Output is always UTF-8, even on a Windows console or under cron.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="crawler")
    except BrokenPipeError:
        # The reader has gone, as with `| head`. This stops Python's last flush of stdout from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (CrawlerError, OSError) as error:
        from crawler.cli.monitoring import log_line
        from crawler.cli.terminal import printable

        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        if "--log-json" in sys.argv:
            log_line("error", message=str(message))
        else:
            print(f"error: {printable(str(message))}", file=sys.stderr)
        sys.exit(_exit_code(error))


def _exit_code(error: Exception) -> int:
    if isinstance(error, ConfigError | ArchiveError):
        return 2
    if isinstance(error, StopCrawl):
        return 3
    return 1
