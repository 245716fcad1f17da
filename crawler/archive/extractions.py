"""Writes what the rules read from one part of a page after another, and joins the rows with their details."""

from dataclasses import dataclass
from typing import Protocol

from crawler.archive import catalogue
from crawler.archive.contents import ContentWriter
from crawler.archive.detail_join import DetailJoin
from crawler.archive.page_warnings import PageWarnings
from crawler.archive.queue import Queue, QueueEntry
from crawler.archive.reader import ArchiveReader
from crawler.archive.record_hook import RecordHook
from crawler.model import Extraction, Fetched, Record, Row


class ReadPart(Protocol):
    """Applies the rules to the next part of one page, and returns what no earlier part had."""

    def __call__(self, part: Fetched, *, is_last: bool) -> Extraction: ...


@dataclass(frozen=True)
class ExtractionWriter:
    """Works inside its caller's transaction."""

    reader: ArchiveReader
    queue: Queue
    contents: ContentWriter
    warnings: PageWarnings
    join: DetailJoin
    hook: RecordHook

    def append(self, entry: QueueEntry, extraction: Extraction) -> tuple[list[Row], list[str]]:
        """Return the new and changed records that wait for no detail page, and the URLs that are new to the queue."""
        queued = self.contents.write_links(entry, extraction)
        complete = self._write_records(entry, extraction, may_visit_again=True)
        self.hook.apply(entry.url_id, complete, may_fail_page=True)
        return self.reader.records_at(entry.url_id, set(complete)), queued

    def replace(
        self,
        entry: QueueEntry,
        read: ReadPart,
        *,
        links: bool,
        kinds: tuple[str, ...] | None,
        loaded: Fetched | None = None,
    ) -> None:
        """Read the stored parts of a page again, one at a time. `loaded` is its only part, if the caller has it."""
        self.contents.clear(entry, catalogue.records)
        self.warnings.clear_extraction(entry.url_id)
        if links:
            self.contents.clear(entry, catalogue.links)
        for part, is_last in [(loaded, True)] if loaded else self.reader.parts(entry.url_id, kinds):
            extraction = read(part, is_last=is_last and not entry.has_parts)
            if links:
                self.contents.write_links(entry, extraction)
            else:
                self.queue.carry_fields(extraction.links)
            self.hook.apply(entry.url_id, self._write_records(entry, extraction, may_visit_again=False))

    def _write_records(self, entry: QueueEntry, extraction: Extraction, *, may_visit_again: bool) -> list[int]:
        """Return the positions of the new and changed records that wait for no detail page."""
        self.warnings.add_from_page(entry.url_id, (), extraction.warnings)
        first = self.contents.next_position(entry, catalogue.records)
        self.contents.write_records(entry, extraction)
        rows: dict[int, Record] = dict(enumerate(extraction.records, first))
        for position, later in extraction.revised.items():
            if stored := self.contents.record(entry.url_id, position):
                rows[position] = stored.completed_by(later)
                self.contents.update_record(entry.url_id, position, rows[position])
        waiting = self.join.add_rows(entry.url_id, rows, may_visit_again=may_visit_again)
        self.hook.withhold(entry.url_id, waiting)
        return sorted(rows.keys() - waiting)
