"""What happens to a page once it is fetched: check that it is content, extract from it, commit it, write it offline."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from crawler import rules
from crawler.archive.extractions import ReadPart
from crawler.archive.layout import OfflinePaths, snapshot_path
from crawler.archive.queue import QueueEntry
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter, Committed, Part
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.crawling.detail_rules import detail_rules, kinds_read
from crawler.crawling.list_reader import ListReader
from crawler.crawling.offline_updater import OfflineUpdater
from crawler.crawling.page_analysis import Analysis, AnalysisRequest, CheckedLinks, PageAnalyser
from crawler.errors import FetchError, Refused, WorkerDied
from crawler.frontier.content_first import PatternSampler
from crawler.frontier.copy_traps import CopyTrapDetector
from crawler.frontier.duplicates import DuplicateSections
from crawler.frontier.scope import Scope
from crawler.frontier.series_traps import EmptyPageDetector
from crawler.model import Extraction, Fetched, Lease, Row
from crawler.offline.paths import offline_paths
from crawler.rules import PageReader
from crawler.urls import reasons
from crawler.workers.worker_pool import WorkerPool


class PageProcessor:
    """The async and `check_` methods run on the event loop. The others use the archive, on the writer thread."""

    def __init__(
        self, config: Config, writer: ArchiveWriter, scope: Scope, offline: OfflineUpdater | None, workers: WorkerPool
    ) -> None:
        self._config = config
        self._writer = writer
        writer.set_detail_rules(detail_rules(config))
        writer.set_hooks(config.loaded_hooks)
        self._scope = scope
        self._offline = offline
        self._workers = workers
        self._analyser = PageAnalyser(config, scope)
        self._worker_analyser = workers.share(PageAnalyser, config, scope)
        self._reads_responses = bool(kinds_read(config))
        self._identity = config.scope.identity()
        self._empty_pages = EmptyPageDetector(config.scope.traps)
        self._copy_traps = CopyTrapDetector(config.scope.traps)
        self._patterns = PatternSampler(config) if config.order == "content" else None
        self._duplicates = DuplicateSections(config.scope.duplicates) if config.scope.duplicates else None
        self._analysed = 0

    def check_section(self, lease: Lease) -> None:
        """Raise Refused if the URL is in a section of the site whose saved pages were mostly duplicates."""
        if self._duplicates and not lease.is_seed and (reason := self._duplicates.rejection_reason(lease.url)):
            raise Refused(reason, lease.linked_as)

    def check_content(self, fetched: Fetched) -> None:
        """Raise if the page is on another host, is a bot challenge, or says that its content is gone."""
        self._check_host(fetched)
        self._analyser.check_content(fetched)

    def _check_host(self, fetched: Fetched) -> None:
        if not self._scope.covers(fetched.final_url):
            raise Refused(reasons.OTHER_HOST, fetched.final_url)

    async def analyse(self, thread: WriterThread, lease: Lease, fetched: Fetched, controls: frozenset[str]) -> Analysis:
        """Do `check_content`, and all of `save` that needs no archive, in a worker."""
        self._check_host(fetched)
        request = await thread.run(self._analysis_request, lease, fetched, controls)
        page = (fetched if self._reads_responses else replace(fetched, responses=())).for_rules()
        try:
            return await self._worker_analyser.run(fetched.final_url, PageAnalyser.analyse, page, request)
        except (FetchError, WorkerDied):
            raise
        except Exception as error:
            logging.getLogger("crawler").exception("could not read %s", lease.url)
            raise FetchError(f"could not be read: {error!r}"[:500]) from None

    def _analysis_request(self, lease: Lease, fetched: Fetched, controls: frozenset[str]) -> AnalysisRequest:
        self._analysed += 1
        left, max_pages = self._writer.pages_left, self._config.scope.max_pages
        if max_pages is not None:
            left = min(left, max_pages - self._writer.counts["saved"])
        self._workers.note_progress(self._analysed, left)
        hooks = self._config.loaded_hooks
        is_own_url = self._identity.key(fetched.final_url) == self._identity.key(lease.url)
        return AnalysisRequest(
            carried=self._writer.carried_fields(lease.url_id) if self._config.carries_fields else None,
            growth=lease.growth if is_own_url else 0,
            detail_of=lease.detail_of,
            controls=controls,
            checks_links=not (hooks and hooks.has_on_link),
            needs_lines=self._patterns is not None and self._patterns.needs_text_of(fetched.final_url),
        )

    def save(self, lease: Lease, fetched: Fetched, analysis: Analysis) -> Committed:
        fetched = replace(fetched, details=analysis.details)
        extract, paths = partial(self._extract, analysis), offline_paths(self._identity, fetched)
        with self._recovering():
            committed = self._writer.save(lease, fetched, extract, paths)
        if self._patterns and committed.pages:
            url, has_records = fetched.final_url, bool(committed.records)
            if low_yield_pattern := self._patterns.learn_from(url, analysis.lines, has_records=has_records):
                self._writer.defer_pattern(lease.host, low_yield_pattern)
        if self._duplicates and any(page.outcome == "saved" for page in committed.pages):
            self._duplicates.add_page(fetched.final_url, analysis.fingerprint)
        return committed

    @property
    def writes_offline(self) -> bool:
        return self._offline is not None

    async def write_offline(self, thread: WriterThread, lease: Lease, fetched: Fetched, committed: Committed) -> None:
        if self._offline:
            await self._offline.write_page(thread, lease, fetched, committed)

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
            self._offline.write_redirect(lease, first, redirect)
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

    def _extract(self, analysis: Analysis, fetched: Fetched, entry: QueueEntry) -> Extraction:
        """The page is read again if a redirect, or a link on another page, has changed what the analysis assumed."""
        if (entry.carried_fields, entry.growth) != (analysis.request.carried, analysis.request.growth):
            return self._check_links(entry, fetched, rules.read(self._config, fetched, entry.carried_fields))
        if isinstance(analysis.found, Extraction):
            return self._check_links(entry, fetched, analysis.found)
        return self._compare_with_earlier_pages(analysis.found)

    def _list_reader(self, entry: QueueEntry) -> ListReader:
        return ListReader(PageReader(self._config, entry.carried_fields), partial(self._check_links, entry))

    def _read_again(self, entry: QueueEntry) -> ReadPart:
        return self._list_reader(entry).read

    def _check_links(self, entry: QueueEntry, fetched: Fetched, extraction: Extraction) -> Extraction:
        if hooks := self._config.loaded_hooks:
            extraction = hooks.with_links_checked(extraction, fetched.final_url)
        return self._compare_with_earlier_pages(self._analyser.check_links(fetched, extraction, entry.growth))

    def _compare_with_earlier_pages(self, checked: CheckedLinks) -> Extraction:
        extraction = self._empty_pages.check(checked.series, checked.extraction)
        extraction = self._copy_traps.check(checked.copy, extraction)
        return self._patterns.defer_low_yield_links(extraction) if self._patterns else extraction
