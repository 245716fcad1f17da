"""Replaces the records of a crawl's saved pages. The rules run in worker processes, a few pages ahead of the writer."""

from collections.abc import Callable
from concurrent.futures import Future

from crawler.archive.extractions import ReadPart
from crawler.archive.queue import QueueEntry
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter
from crawler.config import Config
from crawler.crawling.detail_rules import kinds_read
from crawler.crawling.worker_settings import worker_pool_for
from crawler.errors import DamagedBlob
from crawler.hooks import Hooks
from crawler.model import Extraction, Fetched
from crawler.rules import PageReader
from crawler.rules.stored_pages import StoredPage, StoredPageReader


class ArchiveExtractor:
    def __init__(self, writer: ArchiveWriter, config: Config, hooks: Hooks | None) -> None:
        self._writer = writer
        self._config = config
        self._hooks = hooks
        self._kinds = kinds_read(config)
        # `on_link` may rewrite the link to a row's detail, so it needs the links too.
        self._reads_links = config.carries_fields or (hooks is not None and hooks.has_on_link)

    def extract(self, url_ids: list[int], advance: Callable[[], None]) -> None:
        outdated = self._writer.outdated_records
        unfinished = set(self._writer.read(ArchiveReader.partly_saved_ids))
        pages = (StoredPage(url_id) if url_id in unfinished else self._load(url_id) for url_id in url_ids)
        with worker_pool_for(self._config) as workers:
            reader = workers.share(StoredPageReader, self._config, links=self._reads_links)
            for page, call in workers.map(reader.bound(StoredPageReader.read), pages, len(url_ids)):
                outdated.discard(page.url_id)
                self._store(page, call)
                advance()
        while outdated:
            self._writer.extract_again(outdated.pop(), self._new_reader, links=False, kinds=self._kinds)

    def _load(self, url_id: int) -> StoredPage:
        try:
            fetched, is_last = self._writer.read(lambda archive: next(archive.parts(url_id, self._kinds)))
        except DamagedBlob:
            # The writer meets the same damage, and reports it.
            return StoredPage(url_id)
        carried = self._writer.carried_fields(url_id) if self._config.carries_fields else None
        return StoredPage(url_id, fetched if is_last else None, carried)

    def _store(self, page: StoredPage, call: Future[Extraction | None]) -> None:
        def new_reader(entry: QueueEntry) -> ReadPart:
            # A page that was stored in the meantime may have carried other fields to this one.
            return self._new_reader(entry, call.result() if entry.carried_fields == page.carried else None)

        self._writer.extract_again(page.url_id, new_reader, links=False, kinds=self._kinds, loaded=page.fetched)

    def _new_reader(self, entry: QueueEntry, ready: Extraction | None = None) -> ReadPart:
        reader = PageReader(self._config, entry.carried_fields, links=self._reads_links)

        def read(part: Fetched, *, is_last: bool) -> Extraction:
            extraction = ready or reader.read(part, is_last=is_last)
            return self._hooks.with_links_checked(extraction, part.final_url) if self._hooks else extraction

        return read
