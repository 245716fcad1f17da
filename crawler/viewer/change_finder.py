"""Comparing crawls on background threads, so that no screen has to wait for a large archive."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from cachetools import LRUCache

from crawler.analysis.diff import Comparison, PageChange, RecordChange
from crawler.analysis.page_diff import PageDiff
from crawler.analysis.record_pairs import content_of
from crawler.archive.collapses import Collapse
from crawler.archive.database import catalogue_stamp, is_being_written
from crawler.archive.reader import ArchiveReader
from crawler.model import Row

_KEPT_COMPARISONS = 3


class ChangeSet:
    """The changes between two crawls. `records` and `pages` grow until `is_done`.

    The changed lines of pages are not kept, because they might not fit in memory.
    """

    def __init__(self, root: Path, old: int, new: int) -> None:
        self.old, self.new = old, new
        self.stamp = catalogue_stamp(root)
        self.collapses: list[Collapse] = []
        self.records: list[RecordChange] = []
        self.pages: list[PageChange] = []
        self.checked = self.total = 0
        self.error: str | None = None
        self.has_all_records = self.is_done = self.is_cancelled = False
        self.next_update_at = 0.0
        self._by_url: dict[str, PageChange] = {}
        self._by_key: dict[tuple[str, str], dict[str, RecordChange]] = defaultdict(dict)
        self.thread = threading.Thread(target=self._run, args=(root,), daemon=True)
        self.thread.start()

    def of_page(self, url: str) -> PageChange | None:
        return self._by_url.get(url)

    def of_record(self, record: Row) -> RecordChange | None:
        with_key = self._by_key.get((record["_rule"], record["_key"]))
        return with_key.get(content_of(record)) if with_key else None

    def _run(self, root: Path) -> None:
        started = time.monotonic()
        try:
            with closing(ArchiveReader.open(root)) as archive:
                self._compare(Comparison(archive, self.old, self.new, archive.config.diff.ignore))
                if archive.crawl_row().finished_at is None:
                    # Comparing takes at most a quarter of the time, so that a running crawl keeps most of the machine.
                    self.next_update_at = time.monotonic() + 3 * (time.monotonic() - started)
        except Exception as error:
            logging.getLogger("crawler").exception("could not compare the crawls")
            self.error = str(error)
        self.is_done = True

    def _compare(self, comparison: Comparison) -> None:
        self.collapses = comparison.collapses
        for change in comparison.record_changes():
            self.records.append(change)
            if change.kind != "removed":
                self._by_key[change.record["_rule"], change.record["_key"]][content_of(change.record)] = change
        self.has_all_records, self.total = True, comparison.page_count
        for page in comparison.check_pages():
            if self.is_cancelled:
                return
            self.checked += 1
            if page:
                self._by_url[page.url] = replace(page, diff=PageDiff(notes=page.diff.notes))
                self.pages.append(self._by_url[page.url])


class ChangeFinder:
    """Keeps the latest comparisons, and repeats one when the archive has been written to."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        # For each pair of crawls, the latest first: the comparison that is shown, and then one that will replace it.
        self._found: dict[tuple[int, int], list[ChangeSet]] = {}
        self._differing: LRUCache[Hashable, bool] = LRUCache(10_000)

    def between(self, old: int, new: int, wait_seconds: float) -> ChangeSet:
        """If a comparison has to be started, wait at most `wait_seconds` for it."""
        with self._lock:
            sets = self._found[old, new] = self._found.pop((old, new), [])
            is_due = not sets or self._is_outdated(sets[-1])
            if is_due:
                sets[:] = [*sets[-1:], ChangeSet(self._root, old, new)]
            for pair in list(self._found)[:-_KEPT_COMPARISONS]:
                self._found.pop(pair)[-1].is_cancelled = True
            shown, latest = sets[0], sets[-1]
        if is_due:
            latest.thread.join(wait_seconds)
        # During a crawl every comparison is soon outdated, so the last complete one stays until the next is complete.
        return latest if latest.is_done or not is_being_written(self._root) else shown

    def _is_outdated(self, found: ChangeSet) -> bool:
        return found.is_done and found.stamp != catalogue_stamp(self._root) and time.monotonic() >= found.next_update_at

    def versions_differ(self, key: Hashable, compute: Callable[[], bool]) -> bool:
        """Return whether two versions of a page differ, and compare them only the first time."""
        with self._lock:
            answer = self._differing.get(key)
        if answer is None:
            answer = compute()
            with self._lock:
                self._differing[key] = answer
        return answer

    def close(self) -> None:
        with self._lock:
            for sets in self._found.values():
                sets[-1].is_cancelled = True
                sets[-1].thread.join(2)
