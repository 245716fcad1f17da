"""Keeping the offline copy up to date during a run.

The offline copy is a view, so a page is written to it only after its commit. A bug in the offline writer therefore
costs no capture, and the next run writes the pages that are still missing.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from crawler.archive.blobs import Blobs
from crawler.archive.database import is_storage_error
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter, Committed
from crawler.archive.writer_thread import WriterThread
from crawler.config import Config
from crawler.errors import WorkerDied
from crawler.frontier.scope import Scope
from crawler.model import Fetched, Lease
from crawler.offline.index_page import write_index
from crawler.offline.page_writer import OfflineWriter
from crawler.offline.verify_report import mark_if_outdated
from crawler.workers.worker_pool import WorkerPool


class OfflineUpdater:
    """`write_page` runs on the event loop, and the other methods on the writer thread."""

    def __init__(self, config: Config, writer: ArchiveWriter, scope: Scope, workers: WorkerPool) -> None:
        self._writer = writer
        self._pages = OfflineWriter(writer.root, config, scope, Blobs(writer.root))
        self._worker_pages = workers.share(OfflineWriter, writer.root, config, scope, Blobs(writer.root))
        self._failures = 0
        self._first_failure = ""

    async def write_page(self, thread: WriterThread, lease: Lease, fetched: Fetched, committed: Committed) -> None:
        """Write what one commit has added."""
        with self._noting_failure(lease.url):
            if any(page.outcome == "saved" for page in committed.pages):
                # The offline copy has no scripts, so they need not be sent to the worker.
                responses = tuple(response for response in fetched.responses if response.kind != "Script")
                page = replace(fetched.without_source(), responses=responses)
                try:
                    await self._worker_pages.run(fetched.final_url, OfflineWriter.write, page)
                except WorkerDied as error:
                    # The page does not stay pending, because it might then end the next run's main process.
                    reason = f"not in the offline copy: {error}; `crawler export site` tries again"
                    await thread.run(self._writer.offline_page_lost, lease.url_id, reason)
            await thread.run(self.write_redirect, lease, fetched, committed)

    def write_redirect(self, lease: Lease, fetched: Fetched, committed: Committed) -> None:
        """Complete the visit, by forwarding its URL if it has redirected. A commit with no pages needs nothing."""
        if not committed.pages:
            return
        with self._noting_failure(lease.url):
            if any(page.outcome != "saved" for page in committed.pages):
                self._pages.forward(lease.url, fetched.final_url)
            self._writer.offline_page_written(lease.url_id)

    def write_pending(self) -> None:
        """Write the pages that an earlier run committed, but did not get into the offline copy."""
        for url_id, crawl in self._writer.pending_offline_pages():
            self.write_stored(url_id, crawl)

    def write_stored(self, url_id: int, crawl: int) -> None:
        visit = self._writer.read(lambda archive: archive.for_crawl(crawl).visit(url_id))
        # `prune` may have dropped that crawl.
        if visit is None or visit.final_id is None:
            self._writer.offline_page_written(url_id)
            return
        final_id = visit.final_id
        with self._noting_failure(visit.url):
            self._writer.read(lambda archive: self._write_if_saved(archive.for_crawl(crawl), final_id))
            if visit.state == "redirected":
                self._pages.forward(visit.url, visit.final_url or visit.url)
            self._writer.offline_page_written(url_id)

    def _write_if_saved(self, archive: ArchiveReader, url_id: int) -> None:
        # A redirect to a long list is committed before the list is.
        if archive.existing_visit(url_id).state == "saved":
            self._pages.write_stored(archive, url_id)

    def write_index(self) -> None:
        self._writer.read(lambda archive: write_index(LastGoodReader(archive), archive.root))
        self._writer.read(mark_if_outdated)

    def notices(self) -> list[str]:
        if not self._failures:
            return []
        return [
            f"{self._failures:,} saved pages could not be written to the offline copy; the next run tries again. "
            f"The first was {self._first_failure}"
        ]

    @contextmanager
    def _noting_failure(self, url: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if is_storage_error(error):
                raise
            logging.getLogger("crawler").exception("could not write the offline page of %s", url)
            self._failures += 1
            self._first_failure = self._first_failure or f"{url}: {error!r}"[:500]
