"""What happens to a page once it is fetched: check that it is content, extract from it, commit it, write it offline."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from crawler import rules
from crawler.archive.extractions import ReadPart
from crawler.archive.layout import snapshot_path
from crawler.archive.queue import QueueEntry
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter, Committed, OfflinePaths, Part
from crawler.config import Config
from crawler.crawling.detail_rules import detail_rules
from crawler.crawling.list_reader import ListReader
from crawler.crawling.offline_updater import OfflineUpdater
from crawler.errors import FetchError, Refused
from crawler.frontier.content_first import content_scorer_for
from crawler.frontier.copy_traps import CopyTrapDetector
from crawler.frontier.duplicates import DuplicateSections
from crawler.frontier.focus import TopicScorer
from crawler.frontier.scope import Scope
from crawler.frontier.traps import EmptyPageDetector
from crawler.model import Extraction, Fetched, Lease, Row
from crawler.offline.paths import offline_paths
from crawler.rules import PageReader, PageView
from crawler.rules.challenges import challenge_in_page
from crawler.urls import reasons


class PageProcessor:
    """The two `check_` methods run on the event loop. The others use the archive, and run on the writer thread."""

    def __init__(self, config: Config, writer: ArchiveWriter, scope: Scope, offline: OfflineUpdater | None) -> None:
        self._config = config
        self._writer = writer
        writer.set_detail_rules(detail_rules(config))
        writer.set_hooks(config.loaded_hooks)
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
        with self._recovering():
            committed = self._writer.save(lease, fetched, self._extract, offline_paths(self._identity, fetched))
        if self._offline:
            self._offline.write_committed(lease, fetched, committed)
        if self._content_scorer and self._config.order == "content" and committed.pages:
            low_yield_pattern = self._content_scorer.learn_from(fetched, has_records=bool(committed.records))
            if low_yield_pattern:
                self._writer.defer_pattern(lease.host, low_yield_pattern)
        if self._duplicates and any(page.outcome == "saved" for page in committed.pages):
            self._duplicates.add_page(fetched)
        return committed

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._writer.recover()
            raise

    def start_list(self, lease: Lease, first: Fetched) -> tuple[Lease, Committed]:
        """Return the lease of the URL that the list is saved under, which differs after a redirect."""
        with self._recovering():
            final_lease, redirect = self._writer.start_list(lease, first)
        if self._offline:
            self._offline.write_committed(lease, first, redirect)
        return final_lease, redirect

    def open_list(self, lease: Lease) -> ListReader | None:
        """Return a reader that knows the rows of the parts that are stored, or None if the lease is not valid."""
        opened: list[ListReader] = []

        def new_reader(entry: QueueEntry) -> ReadPart:
            opened.append(self._list_reader(entry))
            return opened[0].read_stored

        with self._recovering():
            self._writer.open_list(lease, new_reader)
        return next(iter(opened), None)

    def save_part(self, lease: Lease, part: Part) -> Committed | None:
        with self._recovering():
            return self._writer.save_part(lease, part, OfflinePaths(snapshot_path(self._identity.key(lease.url))))

    def finish_list(self, lease: Lease, reader: ListReader) -> None:
        if self._offline:
            self._offline.write_stored(lease.url_id, self._writer.crawl)
        self._writer.check_carried_fields(lease.url_id, reader.carried)

    def extract_again(self, url_id: int, *, rewrite_offline_page: bool) -> None:
        is_intact = self._writer.extract_again(url_id, self._read_again, links=True)
        if self._offline and is_intact and rewrite_offline_page:
            self._offline.write_stored(url_id, self._writer.crawl)
        self.update_outdated_records()

    @property
    def has_outdated_records(self) -> bool:
        return bool(self._writer.outdated_records)

    def update_outdated_records(self) -> list[Row]:
        """A page may be saved before the listing that carries fields to it. Its records are then extracted again.

        Return those that have changed.
        """
        changed: list[Row] = []
        while outdated := self._writer.outdated_records:
            url_id = next(iter(outdated))
            read_records = partial(ArchiveReader.records_by_id, url_id=url_id)
            before = set(map(repr, self._writer.read(read_records)))
            self._writer.extract_again(url_id, self._read_again, links=True)
            changed += [record for record in self._writer.read(read_records) if repr(record) not in before]
            outdated.discard(url_id)
        return changed

    def _extract(self, fetched: Fetched, entry: QueueEntry) -> Extraction:
        return self._check_links(entry, fetched, rules.read(self._config, fetched, entry.carried_fields))

    def _list_reader(self, entry: QueueEntry) -> ListReader:
        return ListReader(PageReader(self._config, entry.carried_fields), partial(self._check_links, entry))

    def _read_again(self, entry: QueueEntry) -> ReadPart:
        return self._list_reader(entry).read

    def _check_links(self, entry: QueueEntry, fetched: Fetched, extraction: Extraction) -> Extraction:
        if hooks := self._config.loaded_hooks:
            extraction = hooks.with_links_checked(extraction, fetched.final_url)
        links = tuple(self._scope.check_link(link, fetched.final_url, entry.growth) for link in extraction.links)
        extraction = self._empty_pages.check(fetched, replace(extraction, links=links))
        extraction = self._copy_traps.check(fetched, extraction)
        if self._content_scorer:
            extraction = self._content_scorer.score_page(fetched, extraction)
        return self._scorer.score_page(fetched, extraction) if self._scorer else extraction
