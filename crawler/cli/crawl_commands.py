"""Commands that start from a config or a site."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawler.cli.display import Display
from crawler.cli.find_option import printing_matches
from crawler.cli.monitoring import JsonLog, serve_metrics
from crawler.cli.terminal import pluralize, print_message, printable, progress_bar
from crawler.errors import ConfigError

if TYPE_CHECKING:
    from crawler.search.live_matches import Finder

ConfigArgument = Annotated[str, typer.Argument(metavar="CONFIG|URL", help="A YAML file, or a site's address.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a config key, such as politeness.delay=0."),
]
Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="The archive. Default: snapshots/<name>.")]


def overrides_of(settings: list[str] | None, **flags: Any) -> dict[str, Any]:
    """Merge the `--set` options with other flags. In a flag's name, `__` stands for the dot of a config key."""
    from crawler.config.load import parse_overrides

    from_flags = {key.replace("__", "."): value for key, value in flags.items() if value is not None}
    return parse_overrides(settings or ()) | from_flags


def crawl_and_report(
    config: Any,
    out: Path | None,
    *,
    finder: "Finder | None" = None,
    log_json: bool = False,
    metrics: str | None = None,
    **options: Any,
) -> None:
    """Run a crawl while showing its progress, and exit with the code for its outcome."""
    import sys

    from crawler import Events, crawl

    # Switch threads more often, so that the writer thread does not hold the GIL while browser tabs wait.
    sys.setswitchinterval(0.001)
    events = Events()
    display = JsonLog(events) if log_json else Display(events)
    if metrics:
        serve_metrics(metrics, events)
    try:
        with printing_matches(finder, events, display.print_data, display.notice) if finder else nullcontext():
            summary = crawl(config, out, events=events, **options)
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    finally:
        display.close()
    if summary.problems:
        raise typer.Exit(1)
    raise typer.Exit(3 if summary.state == "stopped" else 0)


def run(
    config: ConfigArgument,
    out: Out = None,
    max_pages: Annotated[int | None, typer.Option(metavar="N", help="Save at most this many pages.")] = None,
    max_depth: Annotated[int | None, typer.Option(metavar="N", help="Go at most this many links from a seed.")] = None,
    headed: Annotated[bool, typer.Option("--headed", help="Show the browser's window.")] = False,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Crawl a finished archive again, keeping what it has.")
    ] = False,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Try the failed pages again.")] = False,
    find: Annotated[str | None, typer.Option(metavar="TEXT", help="Print each page that has this text.")] = None,
    case_sensitive: Annotated[bool, typer.Option("--case-sensitive", help="For --find.")] = False,
    log_json: Annotated[bool, typer.Option("--log-json", help="Report on stderr as JSON Lines.")] = False,
    metrics: Annotated[str | None, typer.Option(metavar="[HOST:]PORT", help="Serve Prometheus metrics.")] = None,
    settings: Settings = None,
) -> None:
    """Crawl a site, or resume its crawl."""
    finder = None
    if find is not None:
        from crawler.search.live_matches import Finder

        finder = Finder(find, case_sensitive=case_sensitive)
    overrides = overrides_of(
        settings, scope__max_pages=max_pages, scope__max_depth=max_depth, browser__headed=headed or None
    )
    crawl_and_report(
        config,
        out,
        finder=finder,
        log_json=log_json,
        metrics=metrics,
        overrides=overrides,
        refresh=refresh,
        retry_failed=retry_failed,
    )


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The archive.")] = Path("snapshots/demo"),
) -> None:
    """Crawl a small built-in shop, to see what you get."""
    from crawler.demo import CONFIG, serve_shop

    with serve_shop(out) as address:
        print_message(f"Serving a shop made of JavaScript at {address}, and crawling it with {CONFIG}")
        crawl_and_report(CONFIG, out, overrides={"seeds": [address]}, refresh=True)


def check(config: ConfigArgument, settings: Settings = None) -> None:
    """Check a config and its seed files, without crawling."""
    import asyncio

    from crawler.config import load_config
    from crawler.crawling.run import check_before_starting
    from crawler.fetch.auth.session import Session
    from crawler.frontier.seeds import seed_urls

    loaded = load_config(config, overrides_of(settings))
    sites = asyncio.run(check_before_starting(loaded.with_hooks()))
    # Creating the session checks the config's headers, credentials and cookie file.
    Session(loaded, lambda _: False, sites)
    seeds, sitemaps = sum(1 for _ in seed_urls(loaded)), sum(bool(seed.sitemap) for seed in loaded.seeds)
    kinds = {"seed": seeds, "sitemap": sitemaps}
    sources = " and ".join(pluralize(count, noun) for noun, count in kinds.items() if count)
    print(f"{config} is fine: {sources} on {pluralize(len(sites), 'host')}, {pluralize(len(loaded.rules), 'rule')}.")


def login(config: ConfigArgument, settings: Settings = None) -> None:
    """Sign in by hand in a window, and keep the session for later crawls."""
    import asyncio

    from crawler.commands.login import sign_in_manually
    from crawler.config import load_config

    path = asyncio.run(
        sign_in_manually(load_config(config, overrides_of(settings, browser__headed=True)), print_message)
    )
    print_message(f"The session is kept in {path}. Anyone who has that file is signed in as you.")


def pull(
    config: Annotated[str, typer.Argument(metavar="CONFIG", help="The shared crawl's YAML file.")],
    out: Out = None,
    settings: Settings = None,
) -> None:
    """Copy a shared crawl into a local archive, or bring that copy up to date."""
    from crawler.commands.pull import pull
    from crawler.config import load_config

    loaded = load_config(config, overrides_of(settings))
    out = out or Path("snapshots", loaded.name or "crawl")
    pages, blobs, is_finished = pull(loaded, out, progress_bar)
    state = "" if is_finished else " The crawl is unfinished: pull again for the rest."
    print_message(f"Pulled {pluralize(pages, 'page')} and {pluralize(blobs, 'new blob')}.{state}")
    print_message(f"Browse: {(out.resolve() / 'index.html').as_uri()}")


def schema() -> None:
    """Print the JSON Schema of configs, for editors."""
    from crawler.config.reference import json_schema

    print(json_schema(), end="")


def init(
    url: Annotated[str, typer.Argument(metavar="URL", help="A page that lists, or shows, what you want.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: <site>.yaml.")] = None,
    settings: Settings = None,
) -> None:
    """Try out a list or a page, and write a config for it."""
    import asyncio

    from crawler.cli.record_table import record_table
    from crawler.commands.init import propose_config
    from crawler.config import load_config

    config = load_config({"seeds": [url]}, overrides_of(settings))
    output = output or Path(f"{config.name}.yaml")
    if output.exists():
        raise ConfigError(f"{output} exists already; name another file with -o")
    proposal = asyncio.run(propose_config(config, str(output), print_message))
    print(proposal.text, end="", flush=True)
    if proposal.records:
        print_message(f"\nA trial of this config gave {pluralize(len(proposal.records), 'record')}, such as:")
        print_message(record_table(proposal.records))
    for note in proposal.notes:
        print_message(f"\n{note}")
    if str(output) != "-":
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(proposal.text, encoding="utf-8")
        print_message(f"\nWritten to {output}.")


def debug(
    config: ConfigArgument,
    url: Annotated[str | None, typer.Argument(metavar="[URL]", help="Default: the first seed.")] = None,
    archive: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use the page saved here, with no network.")
    ] = None,
    terminal: Annotated[bool, typer.Option("--terminal", help="Print the report, and open no window.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON, and open no window.")] = False,
    screenshot: Annotated[Path, typer.Option(metavar="FILE", help="With no window: for the annotated page.")] = Path(
        "debug.png"
    ),
    settings: Settings = None,
) -> None:
    """Try rules on a page, in a window that follows your edits."""
    import asyncio
    import json

    from crawler.debugger.terminal_report import as_text
    from crawler.debugger.window import Debugger
    from crawler.fetch.browser.launch import has_display

    if not (terminal or as_json or has_display()):
        print_message("There is no display, so here is the report instead of a window.")
    headed = has_display() and not (terminal or as_json)

    async def session() -> None:
        async with Debugger.open(config, url, archive, overrides_of(settings, browser__headed=headed)) as debugger:
            await debugger.load(debugger.url)
            if headed:
                print_message(f"Edit {config} and save it: the panel follows. Close the window to end.")
                await debugger.run(print_message)
                return
            screenshot.write_bytes(await debugger.annotated_screenshot())
            print(json.dumps(debugger.report, ensure_ascii=False) if as_json else printable(as_text(debugger.report)))
            print_message(f"\nThe page, with its matches outlined: {screenshot}")

    asyncio.run(session())


COMMANDS = (run, demo, init, debug, check, login, pull, schema)
