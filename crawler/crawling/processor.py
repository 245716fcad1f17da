"""Reading pages into the ledger: when they are fetched, and again when the rules have changed."""

import hashlib
import json
from dataclasses import replace
from typing import Any

from crawler import rules
from crawler.archive.blobs import Blobs
from crawler.archive.writer import ArchiveWriter, Committed
from crawler.config import Config
from crawler.frontier.duplicates import DuplicateSections
from crawler.frontier.focus import Focus
from crawler.frontier.scope import Scope
from crawler.frontier.traps import EmptyPageDetector
from crawler.model import Extraction, Fetched, Lease
from crawler.offline.page_writer import OfflineWriter, Unwritten


def fingerprint(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]


class PageProcessor:
    """Runs on the ledger's thread."""

    def __init__(self, config: Config, ledger: ArchiveWriter, scope: Scope) -> None:
        self._config = config
        self._ledger = ledger
        self._scope = scope
        root = ledger.archive.root
        self._copy = (Unwritten if config.storage else OfflineWriter)(root, config, scope, Blobs(root))
        self._barren = EmptyPageDetector(config.scope.traps)
        self.focus = Focus(config) if config.order == "focused" else None
        self.duplicates = config.scope.duplicates and DuplicateSections(config.scope.duplicates)

    @property
    def fingerprints(self) -> tuple[str, str]:
        """Of the settings that decide where offline links lead, and of those that decide links and records."""
        config, scope = self._config, self._config.scope
        hosts = (sorted(self._scope.sites), scope.subdomains, scope.merge_www, scope.drop_params, scope.keep_params)
        verdicts = scope.model_dump(exclude={"max_depth", "max_pages", "max_time", "max_bytes"}, exclude_defaults=True)
        limits = config.limits.links_per_page, config.limits.url_length
        others = (config.politeness.robots, config.politeness.robot_name, config.signs_in, config.browser.timezone)
        rules = config.for_archive().get("rules"), self.focus and config.topic
        return fingerprint(hosts), fingerprint(rules, hosts, verdicts, limits, others)

    def _read(self, fetched: Fetched, visit: Any) -> Extraction:
        reading = rules.read(self._config, fetched, visit.carried)
        judged = tuple(self._scope.check_link(link, fetched.final_url, visit.growth) for link in reading.links)
        reading = self._barren.cut(fetched, replace(reading, links=judged))
        return self.focus.weigh(fetched, reading) if self.focus else reading

    def save(self, lease: Lease, fetched: Fetched) -> Committed:
        try:
            committed = self._ledger.save(
                lease,
                fetched,
                lambda visit: self._read(fetched, visit),
                lambda: self._copy.write(fetched),
                self._copy.forward,
            )
        except Exception:
            self._ledger.recover()
            raise
        if self.duplicates and committed.pages and committed.pages[-1].outcome == "saved":
            self.duplicates.note(fetched)
        return committed

    def reread(self, url_id: int, *, rewrite_copy: bool) -> Extraction:
        def read(fetched: Fetched, visit: Any) -> Extraction:
            if rewrite_copy:
                self._copy.write(fetched)
            return self._read(fetched, visit)

        reading = self._ledger.reread(url_id, read, links=True)
        self.pass_on_late_fields()
        return reading

    def pass_on_late_fields(self) -> None:
        """A page may be saved before the listing that carries fields to it."""
        while late := self._ledger.queue.carried_late:
            self._ledger.reread(url_id := next(iter(late)), self._read, links=True)
            late.discard(url_id)
