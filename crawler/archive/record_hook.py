"""Stores what `on_record` makes of a record.

The result is kept inside the record's row, beside the fields that the rules read. So the rows keep their positions,
by which details and the later parts of a list find them, however many records the hook drops or adds.
"""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace

from crawler.archive.catalogue import HOOK_RESULT_KEY
from crawler.archive.contents import ContentWriter
from crawler.archive.page_warnings import PageWarnings
from crawler.archive.reader import ArchiveReader
from crawler.errors import HookError
from crawler.model import Record, Row


class RecordHook:
    """Works inside its caller's transaction, and does nothing until `on_record` is set."""

    def __init__(self, reader: ArchiveReader, contents: ContentWriter, warnings: PageWarnings) -> None:
        self._reader = reader
        self._contents = contents
        self._warnings = warnings
        self.on_record: Callable[[Row], list[Row]] | None = None

    def apply(self, url_id: int, positions: Collection[int], *, may_fail_page: bool = False) -> None:
        """If the page is saved already, an error of the hook leaves the record out, and is a warning of the page."""
        if self.on_record is None or not positions:
            return
        visit = self._reader.existing_visit(url_id)
        for position in positions:
            record = self._stored(url_id, position)
            fields = {name: value for name, value in record.fields.items() if name != HOOK_RESULT_KEY}
            row = replace(record, fields=fields).as_row(visit.url, visit.fetched_at) | {"_crawl": self._reader.crawl}
            try:
                result = self.on_record(row)
            except HookError as error:
                if may_fail_page:
                    raise
                logging.getLogger("crawler").warning("a record of %s is left out, because %s", visit.url, error)
                self._warnings.add(url_id, [str(error)])
                result = []
            self._store(url_id, position, record, result)

    def withhold(self, url_id: int, positions: Collection[int]) -> None:
        """Hide records that wait for their detail pages, because the hook sees only whole records."""
        if self.on_record:
            for position in positions:
                self._store(url_id, position, self._stored(url_id, position), None)

    def apply_if_withheld(self, url_id: int, position: int) -> None:
        if self.on_record and self._stored(url_id, position).fields.get(HOOK_RESULT_KEY) is None:
            self.apply(url_id, [position])

    def _stored(self, url_id: int, position: int) -> Record:
        record = self._contents.record(url_id, position)
        assert record
        return record

    def _store(self, url_id: int, position: int, record: Record, result: list[Row] | None) -> None:
        self._contents.update_record(
            url_id, position, replace(record, fields=record.fields | {HOOK_RESULT_KEY: result})
        )
