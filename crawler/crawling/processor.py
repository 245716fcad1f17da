"""What happens to a page once it is fetched: check that it is content, extract from it, commit it, write it offline."""

from dataclasses import replace

from crawler import rules
from crawler.archive.queue import QueueEntry
from crawler.archive.writer import ArchiveWriter, Committed
from crawler.config import Config
from crawler.crawling.offline_updater import OfflineUpdater
from crawler.errors import FetchError, Refused
from crawler.frontier.content_first import content_scorer_for
from crawler.frontier.copy_traps import CopyTrapDetector
from crawler.frontier.duplicates import DuplicateSections
from crawler.frontier.focus import TopicScorer
from crawler.frontier.scope import Scope
from crawler.frontier.traps import EmptyPageDetector
from crawler.model import Extraction, Fetched, Lease
from crawler.offline.paths import offline_paths
from crawler.rules import PageView
from crawler.rules.challenges import challenge_in_page
from crawler.urls import reasons


class PageProcessor:
    """The two `check_` methods run on the event loop. The others use the archive, and run on the writer thread."""

    def __init__(self, config: Config, writer: ArchiveWriter, scope: Scope, offline: OfflineUpdater | None) -> None:
        self._config = config
        self._writer = writer
        self._scope = scope
        self._offline = offline
        self._identity = config.scope.identity()
        self._empty_pages = EmptyPageDetector(config.scope.traps)
        self._copy_traps = CopyTrapDetector(config.scope.traps)
        self._content_scorer = content_scorer_for(config)
        self._scorer = TopicScorer(config) if config.order == "focused" else None
        self._duplicates = DuplicateSections(config.scope.duplicates) if config.scope.duplicates else None

    def check_section(self, lease: Lease) -> None:
        """Raise Refused if the URL is in a section of the site whose saved pages were mostly duplicates."""
        if self._duplicates and not lease.is_seed and (reason := self._duplicates.rejection_reason(lease.url)):
            raise Refused(reason, lease.linked_as)

    def check_content(self, fetched: Fetched) -> None:
        """Raise if the page is on another host, is a bot challenge, or says that its content is gone."""
        if not self._scope.covers(fetched.final_url):
            raise Refused(reasons.OTHER_HOST, fetched.final_url)
        if challenge := challenge_in_page(fetched):
            raise FetchError(challenge, status=fetched.document.status)
        if fetched.captures and any(rule.gone_if for rule in self._config.rules):
            selector = PageView(self._config, fetched, fetched.captures[0]).gone
            if selector:
                raise FetchError(f"{reasons.GONE}: gone_if {selector} matches", status=fetched.document.status)

    def save(self, lease: Lease, fetched: Fetched) -> Committed:
        try:
            committed = self._writer.save(lease, fetched, self._extract, offline_paths(self._identity, fetched))
        except Exception:
            self._writer.recover()
            raise
        if self._offline:
            self._offline.write_committed(lease, fetched, committed)
        if self._content_scorer and self._config.order == "content" and committed.pages:
            low_yield_pattern = self._content_scorer.learn_from(fetched, has_records=bool(committed.records))
            if low_yield_pattern:
                self._writer.defer_pattern(lease.host, low_yield_pattern)
        if self._duplicates and any(page.outcome == "saved" for page in committed.pages):
            self._duplicates.add_page(fetched)
        return committed

    def extract_again(self, url_id: int, *, rewrite_offline_page: bool) -> None:
        fetched = self._writer.extract_again(url_id, self._extract, links=True)
        if self._offline and fetched and rewrite_offline_page:
            self._offline.rewrite(fetched)
        self.update_outdated_records()

    @property
    def has_outdated_records(self) -> bool:
        return bool(self._writer.outdated_records)

    def update_outdated_records(self) -> None:
        """A page may be saved before the listing that carries fields to it. Its records are then extracted again."""
        while outdated := self._writer.outdated_records:
            url_id = next(iter(outdated))
            self._writer.extract_again(url_id, self._extract, links=True)
            outdated.discard(url_id)

    def _extract(self, fetched: Fetched, entry: QueueEntry) -> Extraction:
        extraction = rules.read(self._config, fetched, entry.carried)
        links = tuple(self._scope.check_link(link, fetched.final_url, entry.growth) for link in extraction.links)
        extraction = self._empty_pages.check(fetched, replace(extraction, links=links))
        extraction = self._copy_traps.check(fetched, extraction)
        if self._content_scorer:
            extraction = self._content_scorer.score_page(fetched, extraction)
        return self._scorer.score_page(fetched, extraction) if self._scorer else extraction
