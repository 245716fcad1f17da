"""Filling the queue before a run: seeds, sitemaps, and whatever changed settings newly allow."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from crawler.archive import catalogue
from crawler.archive.queue import batches
from crawler.archive.reader import Archive
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.crawling.processor import PageProcessor, fingerprint
from crawler.fetch.http.client import HttpClient
from crawler.frontier.focus import SEED_PROMISE, Focus
from crawler.frontier.frontier import Frontier
from crawler.frontier.robots import Robots
from crawler.frontier.scope import Scope
from crawler.frontier.seeds import seed_urls
from crawler.frontier.sitemaps import read_sitemaps
from crawler.model import Link
from crawler.urls import reasons

Notify = Callable[[str], None]


async def catch_up(
    config: Config, desk: WriterThread, reader: PageProcessor, notify: Notify, *, retry_failed: bool
) -> None:
    ledger, (hosts, rules) = desk.ledger, reader.fingerprints
    old_hosts, _, old_rules = (ledger.read_with or f"{hosts}:{rules}").partition(":")
    await desk.run(ledger.reopen, retry_failed=retry_failed, rules_changed=rules != old_rules)
    if rules != old_rules and (saved := await desk.run(ledger.read, Archive.saved_ids)):
        notify(f"The scope or the rules have changed: reading the {len(saved):,} saved pages again.")
        await desk.run(ledger.forget_carried)
        for url_id in saved:
            await desk.run(reader.reread, url_id, rewrite_copy=hosts != old_hosts)
    await desk.run(
        ledger.note,
        read_with=f"{hosts}:{rules}",
        config=config.for_archive(),
        config_file=None if config.storage else config.file_from(ledger.archive.root),
    )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


async def sow(
    config: Config,
    desk: WriterThread,
    scope: Scope,
    client: HttpClient,
    robots: Robots,
    frontier: Frontier,
    notify: Notify,
) -> None:
    """Does nothing, and asks no server, if these seeds are in the crawl already."""
    ledger = desk.ledger
    files = [_digest(config.path(seed.file)) for seed in config.seeds if seed.file]
    mark = fingerprint(
        config.for_archive()["seeds"],
        files,
        sorted(scope.sites),
        config.scope.subdomains,
    )
    if mark == ledger.seeded_with:
        return
    focus = Focus(config) if config.order == "focused" else None
    first = SEED_PROMISE if focus else None
    for batch in batches(seed_urls(config), 2000):
        await desk.run(ledger.add, [Link(url, cost=0, score=first) for url in batch], None)
    faults: list[str] = []
    foreign = 0
    for start in (seed.sitemap for seed in config.seeds if seed.sitemap):
        async for listed in read_sitemaps(start, client, robots, frontier.gate, config, faults.append):
            for batch in batches(listed, 2000):
                links = [scope.check_link(Link(url, cost=0), url, 0) for url in batch]
                links = list(map(focus.listed, links)) if focus else links
                foreign += sum(link.reason == reasons.OTHER_HOST for link in links)
                await desk.run(ledger.add, [link for link in links if not link.reason], catalogue.LISTED)
    for fault in faults[:20]:
        notify(fault)
    if foreign:
        notify(f"{foreign:,} URLs in sitemaps are on other hosts; to crawl them, add those to scope.hosts.")
    await desk.run(ledger.add_known)
    if not faults:
        await desk.run(ledger.note, seeded_with=mark)
