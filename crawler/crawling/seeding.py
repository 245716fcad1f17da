"""Filling the queue before a run: with seeds, the URLs of sitemaps, and the pages that changed settings allow."""

import hashlib
import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from crawler.archive.batching import batches
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.crawling.fetchers import Fetchers
from crawler.crawling.processor import PageProcessor
from crawler.crawling.reporter import Reporter
from crawler.frontier.content_first import content_scorer_for
from crawler.frontier.focus import SEED_SCORE, TopicScorer
from crawler.frontier.frontier import Frontier
from crawler.frontier.seeds import seed_urls
from crawler.frontier.sitemaps import read_sitemaps
from crawler.model import Link
from crawler.urls import reasons

_URLS_PER_COMMIT = 2000
_MAX_SITEMAP_NOTICES = 20


class Seeder:
    """The crawl's row keeps fingerprints of the settings that were last applied, so no work is done twice."""

    def __init__(
        self,
        config: Config,
        writer: ArchiveWriter,
        thread: WriterThread,
        fetchers: Fetchers,
        frontier: Frontier,
        reporter: Reporter,
    ) -> None:
        self._config = config
        self._writer = writer
        self._thread = thread
        self._fetchers = fetchers
        self._scope = fetchers.scope
        self._frontier = frontier
        self._reporter = reporter
        self._notify = reporter.notify
        self._content_scorer = content_scorer_for(config)
        self._scorer = TopicScorer(config) if config.order == "focused" else None

    async def apply_changed_settings(
        self, processor: PageProcessor, config_file: str | None, *, retry_failed: bool
    ) -> None:
        """Bring the pages of earlier runs of this crawl in line with the config, and store the config."""
        writer, thread = self._writer, self._thread
        hosts, rules = self._settings_fingerprints()
        old_hosts, _, old_rules = (writer.read_with or f"{hosts}:{rules}").partition(":")
        await thread.run(writer.reopen, retry_failed=retry_failed, rules_changed=rules != old_rules)
        if rules != old_rules and (saved := await thread.read(ArchiveReader.saved_ids)):
            changed = "The scope, the rules or the hooks" if self._config.loaded_hooks else "The scope or the rules"
            self._notify(f"{changed} have changed: reading the {len(saved):,} saved pages again.")
            before = await thread.read(_record_digests) if self._reporter.has_record_listeners else None
            await thread.run(writer.clear_carried_fields)
            for url_id in saved:
                await thread.run(processor.extract_again, url_id, rewrite_offline_page=hosts != old_hosts)
            if before is not None:
                await self._emit_changed_records(saved, before)
        await thread.run(
            writer.update_crawl,
            read_with=f"{hosts}:{rules}",
            config=self._config.for_archive(),
            config_file=config_file,
        )

    async def _emit_changed_records(self, url_ids: Iterable[int], before: set[str]) -> None:
        """Call this once every page has been read, because a page can change the records of another."""
        for url_id in url_ids:
            records = await self._thread.read(partial(ArchiveReader.records_by_id, url_id=url_id))
            self._reporter.records_changed(record for record in records if _fingerprint(record) not in before)
            await self._reporter.wait_for_listeners()

    def _settings_fingerprints(self) -> tuple[str, str]:
        """The first covers the settings that offline links depend on. The second covers links and records too."""
        config, scope = self._config, self._config.scope
        hosts = (sorted(self._scope.sites), scope.subdomains, scope.merge_www, scope.drop_params, scope.keep_params)
        filters = scope.model_dump(exclude={"max_depth", "max_pages", "max_time", "max_bytes"}, exclude_defaults=True)
        limits = config.limits.links_per_page, config.limits.url_length
        politeness = config.politeness
        others: list[object] = [politeness.robots, politeness.robot_name, config.signs_in, config.browser.timezone]
        # This is left out by default, so that the fingerprints in older archives stay valid.
        if politeness.obeys_nofollow != politeness.robots:
            others.append(politeness.obeys_nofollow)
        if config.loaded_hooks and config.loaded_hooks.fingerprint:
            others.append(config.loaded_hooks.fingerprint)
        rules = config.for_archive().get("rules"), config.topic if self._scorer else None
        return _fingerprint(hosts), _fingerprint(rules, hosts, filters, limits, others)

    async def enqueue_seeds(self) -> None:
        """If the crawl already has these seeds, this does nothing and sends no request."""
        config, writer, thread = self._config, self._writer, self._thread
        files = [_file_digest(config.path(seed.file)) for seed in config.seeds if seed.file]
        seeds = _fingerprint(config.for_archive()["seeds"], files, sorted(self._scope.sites), config.scope.subdomains)
        if seeds == writer.seeded_with:
            return
        score = SEED_SCORE if self._scorer else None
        for batch in batches(seed_urls(config), _URLS_PER_COMMIT):
            await thread.run(writer.add_seeds, [Link(url, cost=0, score=score) for url in batch])
        read_all_sitemaps = await self._enqueue_sitemaps()
        await thread.run(writer.add_from_previous_crawl)
        if read_all_sitemaps:
            await thread.run(writer.update_crawl, seeded_with=seeds)

    async def _enqueue_sitemaps(self) -> bool:
        """Return whether every sitemap could be read."""
        downloader, robots, gate = self._fetchers.downloader, self._fetchers.robots, self._frontier.gate
        errors: list[str] = []
        on_other_hosts = 0
        for sitemap in filter(None, (seed.sitemap for seed in self._config.seeds)):
            async for listed in read_sitemaps(sitemap, downloader, robots, gate, self._config, errors.append):
                for batch in batches(listed, _URLS_PER_COMMIT):
                    links = [self._link_from_sitemap(url) for url in batch]
                    on_other_hosts += sum(link.reason == reasons.OTHER_HOST for link in links)
                    await self._thread.run(self._writer.add_from_sitemap, [link for link in links if not link.reason])
        for error in errors[:_MAX_SITEMAP_NOTICES]:
            self._notify(error)
        if on_other_hosts:
            self._notify(
                f"{on_other_hosts:,} URLs in sitemaps are on other hosts; to crawl them, add those to scope.hosts."
            )
        return not errors

    def _link_from_sitemap(self, url: str) -> Link:
        link = self._scope.check_link(Link(url, cost=0), url, 0)
        if self._content_scorer:
            link = self._content_scorer.score_by_url(link)
        return self._scorer.score_by_url(link) if self._scorer else link


def _record_digests(archive: ArchiveReader) -> set[str]:
    return {_fingerprint(record) for url_id in archive.saved_ids() for record in archive.records_by_id(url_id)}


def _fingerprint(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
