"""Commands that start from a config or a site."""

from pathlib import Path
from typing import Annotated, Any

import typer

from crawler.cli.display import Display, counted, say

ConfigArgument = Annotated[str, typer.Argument(metavar="CONFIG|URL", help="A YAML file, or a site's address.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a config key, such as politeness.delay=0."),
]
Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="The archive. Default: snapshots/<name>.")]


def overrides_of(settings: list[str] | None, **flags: Any) -> dict[str, Any]:
    from crawler.config.load import parse_overrides

    given = {key.replace("__", "."): value for key, value in flags.items() if value is not None}
    return parse_overrides(settings or ()) | given


def crawl_and_report(config: Any, out: Path | None, **options: Any) -> None:
    import sys

    from crawler import Events, crawl

    # The ledger's thread must not keep the tabs waiting for the interpreter.
    sys.setswitchinterval(0.001)
    display = Display(events := Events())
    try:
        summary = crawl(config, out, events=events, **options)
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    finally:
        display.close()
    raise typer.Exit(1 if summary.problems else 3 if summary.state == "stopped" else 0)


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
    settings: Settings = None,
) -> None:
    """Crawl a site, or resume its crawl."""
    overrides = overrides_of(
        settings, scope__max_pages=max_pages, scope__max_depth=max_depth, browser__headed=headed or None
    )
    crawl_and_report(config, out, overrides=overrides, refresh=refresh, retry_failed=retry_failed)


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The archive.")] = Path("snapshots/demo"),
) -> None:
    """Crawl a small built-in shop, to see what you get."""
    from crawler.demo import CONFIG, serve_shop

    with serve_shop(out) as address:
        say(f"Serving a shop made of JavaScript at {address}, and crawling it with {CONFIG}")
        crawl_and_report(CONFIG, out, overrides={"seeds": [address]}, refresh=True)


def check(config: ConfigArgument, settings: Settings = None) -> None:
    """Check a config and its seed files, without crawling."""
    from crawler.config import load_config
    from crawler.fetch.session import Session
    from crawler.frontier.seeds import seed_urls
    from crawler.running import check_before_starting

    loaded = load_config(config, overrides_of(settings))
    sites = check_before_starting(loaded)
    Session(loaded, lambda _: False, sites)
    seeds, sitemaps = sum(1 for _ in seed_urls(loaded)), sum(bool(seed.sitemap) for seed in loaded.seeds)
    sources = " and ".join([counted(seeds, "seed")] * bool(seeds) + [counted(sitemaps, "sitemap")] * bool(sitemaps))
    print(f"{config} is fine: {sources} on {counted(len(sites), 'host')}, {counted(len(loaded.rules), 'rule')}.")


def login(config: ConfigArgument, settings: Settings = None) -> None:
    """Sign in by hand in a window, and keep the session for later crawls."""
    import asyncio

    from crawler.config import load_config
    from crawler.signing_in import sign_in_by_hand

    path = asyncio.run(sign_in_by_hand(load_config(config, overrides_of(settings, browser__headed=True)), say))
    say(f"The session is kept in {path}. Anyone who has that file is signed in as you.")


def schema() -> None:
    """Print the JSON Schema of configs, for editors."""
    from crawler.config.reference import json_schema

    print(json_schema(), end="")


COMMANDS = (run, demo, check, login, schema)
