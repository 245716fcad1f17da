"""The records that the viewer keeps in memory, so that a filter or a new page does not read them all again."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache

from crawler.analysis.field_filters import Column
from crawler.analysis.field_values import as_text, format_value
from crawler.analysis.record_fields import column_fields, field_names, number_fields
from crawler.analysis.record_filters import searched_text
from crawler.archive.database import catalogue_stamp, is_being_written
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.export.xlsx import MAX_TEXT_LENGTH
from crawler.model import Row

T = TypeVar("T")
_MAX_CRAWLS = 2
_MAX_RESULTS = 16
_SAMPLE_SIZE = 500
_LONG_TEXT = 30
_HINTS = {"number": "10-20, >10", "date": "2024-03..", "bool": "yes, no", "text": "contains"}
# While a crawl runs, reading the records again takes at most a tenth of the time.
_REUSE_FACTOR = 9


class RecordSet:
    """The records of one rule. Requests share them, so they must not be changed."""

    def __init__(self, records: list[Row]) -> None:
        self.records = records
        self._results: LRUCache[Hashable, Any] = LRUCache(_MAX_RESULTS)
        self._texts: dict[int, str] = {}
        self._lock = threading.RLock()

    @cached_property
    def names(self) -> list[str]:
        return field_names(self.records)

    @cached_property
    def fields(self) -> list[str]:
        """The fields that get a column. Those that are empty in every record come last."""
        return sorted(column_fields(self.names), key=lambda name: all(row.get(name) is None for row in self.records))

    @cached_property
    def numbers(self) -> list[str]:
        return number_fields(self.records)

    @cached_property
    def hints(self) -> dict[str, str]:
        """An example of a filter for each field."""
        return {name: _HINTS[Column(name, lambda: self.records[:_SAMPLE_SIZE]).kind] for name in self.fields}

    @cached_property
    def long_fields(self) -> set[str]:
        """The fields whose values need a wide column."""
        sample = self.records[:_SAMPLE_SIZE]
        return {name for name in self.fields if any(len(format_value(row.get(name))) > _LONG_TEXT for row in sample)}

    @cached_property
    def exceeds_xlsx_cells(self) -> bool:
        values = (value for record in self.records for value in record.values() if isinstance(value, str | list | dict))
        return any(len(as_text(value)) > MAX_TEXT_LENGTH for value in values)

    def text_of(self, record: Row) -> str:
        if id(record) not in self._texts:
            self._texts[id(record)] = searched_text(record)
        return self._texts[id(record)]

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return something that is computed from these records, such as the result of a filter."""
        with self._lock:
            if key not in self._results:
                self._results[key] = compute()
            result: T = self._results[key]
        return result


@dataclass
class CrawlRecords:
    """The records of one crawl, or the last good ones, by rule."""

    by_rule: dict[str, RecordSet] = field(default_factory=dict)
    version: object = None
    reuse_until: float = 0.0

    @property
    def counts(self) -> Counter[str]:
        return Counter({rule: len(found.records) for rule, found in self.by_rule.items()})


class RecordCache:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._crawls: LRUCache[int | None, CrawlRecords] = LRUCache(_MAX_CRAWLS)
        self._lock = threading.Lock()

    def get(self, crawl: int | None) -> CrawlRecords:
        """With no crawl, return the last good records."""
        with self._lock:
            if not self._is_current(self._crawls.get(crawl)):
                # The old records are dropped first, so that both are never in memory.
                self._crawls.pop(crawl, None)
                self._crawls[crawl] = self._read(crawl)
            return self._crawls[crawl]

    def _is_current(self, found: CrawlRecords | None) -> bool:
        if found is None:
            return False
        if found.version == catalogue_stamp(self._root):
            return True
        return time.monotonic() < found.reuse_until and is_being_written(self._root)

    def _read(self, crawl: int | None) -> CrawlRecords:
        # The version is taken before the reader opens, so the records are never older than their version says.
        version, started = catalogue_stamp(self._root), time.monotonic()
        by_rule: dict[str, list[Row]] = {}
        with closing(ArchiveReader.open(self._root, crawl)) as archive:
            for record in (archive if crawl else LastGoodReader(archive)).records():
                by_rule.setdefault(record["_rule"], []).append(record)
        now = time.monotonic()
        sets = {rule: RecordSet(records) for rule, records in by_rule.items()}
        return CrawlRecords(sets, version, now + _REUSE_FACTOR * (now - started))
