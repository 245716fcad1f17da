"""Joins the record of a list's row with the fields of its detail page, whichever of the two is saved first.

The joined record belongs to the list's page. Until the detail is saved, its fields there are empty, or are those of
the detail's last good version.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from crawler.archive.contents import ContentWriter
from crawler.archive.page_warnings import PageWarnings
from crawler.archive.queue import Queue, QueueEntry
from crawler.archive.reader import ArchiveReader
from crawler.archive.record_hook import RecordHook
from crawler.archive.rows import PENDING_STATES
from crawler.archive.waiting_rows import WaitingRow, waiting_rows, with_waiting_rows
from crawler.errors import DamagedBlob
from crawler.model import DETAIL_URL, Fetched, Record, Row
from crawler.urls import reasons

_MAX_REDIRECTS = 10


@dataclass(frozen=True)
class DetailRules:
    """`read` takes a rule's name and the parts of a detail page, and returns the fields and any warnings.

    `kinds` are the kinds of responses that it needs. `with_actions` names the rules that have `detail.actions`.
    """

    read: Callable[[str, Iterable[Fetched]], tuple[Row, list[str]]] = lambda rule, parts: ({}, [])
    kinds: tuple[str, ...] = ()
    names: frozenset[str] = frozenset()
    with_actions: frozenset[str] = frozenset()


class DetailJoin:
    """Works inside its caller's transaction."""

    def __init__(
        self, reader: ArchiveReader, queue: Queue, contents: ContentWriter, warnings: PageWarnings, hook: RecordHook
    ) -> None:
        self._reader = reader
        self._queue = queue
        self._contents = contents
        self._warnings = warnings
        self._hook = hook
        self.rules = DetailRules()

    def add_rows(self, list_id: int, rows: dict[int, Record], *, may_visit_again: bool) -> set[int]:
        """Join stored records, given by position, with their details. Return the positions that have to wait."""
        by_detail: dict[tuple[str, str], list[WaitingRow]] = defaultdict(list)
        for position, record in rows.items():
            if url := record.fields.get(DETAIL_URL):
                by_detail[record.rule, url].append(WaitingRow(list_id, position, url))
        waiting: set[int] = set()
        for (rule, url), group in by_detail.items():
            detail = self._queue.find_by_url(url)
            if detail is None:
                self._warnings.add(list_id, [f"{rule}.detail: the link is out of scope, or is not followed: {url}"])
                continue
            detail = self._after_redirects(detail, rule)
            needs_actions = rule in self.rules.with_actions and rule not in waiting_rows(detail.carried)
            if may_visit_again and needs_actions and detail.state == "saved" and detail.url_id != list_id:
                # Another link led to this page first, so the rule's `detail.actions` did not run on it.
                self._queue.update(detail, state="queued")
                detail = self._queue.get(detail.url_id)
            self._register(detail, rule, group if detail.state != "saved" else [])
            self._fill(detail, rule, group)
            if detail.state in PENDING_STATES:
                waiting.update(row.position for row in group)
        return waiting

    def lacks_actions(self, entry: QueueEntry, leased_for: Collection[str]) -> bool:
        """Whether a row has led to this page only during its visit, too late for the rule's `detail.actions`."""
        return any(rule in self.rules.with_actions and rule not in leased_for for rule in waiting_rows(entry.carried))

    def _after_redirects(self, entry: QueueEntry, rule: str) -> QueueEntry:
        for _ in range(_MAX_REDIRECTS):
            if entry.state != "redirected" or entry.final_id is None:
                break
            self._register(entry, rule, [])
            entry = self._queue.get(entry.final_id)
        return entry

    def _register(self, detail: QueueEntry, rule: str, rows: list[WaitingRow]) -> None:
        known = waiting_rows(detail.carried)
        merged = known | {rule: list(dict.fromkeys([*known.get(rule, ()), *rows]))}
        if merged != known:
            self._queue.update(detail, carried=with_waiting_rows(detail.carried, merged))

    def move_rows(self, source_id: int, target_id: int) -> None:
        """The rows that waited for a URL now wait for the page that it redirects to."""
        source = self._queue.get(source_id)
        for rule, rows in waiting_rows(source.carried).items():
            self._register(self._queue.get(target_id), rule, rows)
        self._forget_rows(source)

    def _forget_rows(self, detail: QueueEntry) -> None:
        known = waiting_rows(detail.carried)
        if any(known.values()):
            self._queue.update(detail, carried=with_waiting_rows(detail.carried, {rule: [] for rule in known}))

    def finish_rows(self, detail_id: int, page: Fetched | None = None) -> list[Row]:
        """Call this when a page has its outcome, with the whole page if it is at hand. Returns the rows that waited."""
        if not self.rules.names:
            return []
        detail = self._queue.get(detail_id)
        finished: list[WaitingRow] = []
        for rule, rows in waiting_rows(detail.carried).items():
            if rule in self.rules.names:
                finished += self._fill(detail, rule, rows, page)
        if detail.state == "saved":
            self._forget_rows(detail)
        for row in finished:
            self._hook.apply(row.url_id, [row.position])
        return [record for row in finished for record in self._reader.records_at(row.url_id, [row.position])]

    def _fill(
        self, detail: QueueEntry, rule: str, rows: list[WaitingRow], page: Fetched | None = None
    ) -> list[WaitingRow]:
        """Write the detail's fields to those of the rows that still exist, and return these."""
        stored = dict(self._stored_records(rule, rows))
        if not stored:
            return []
        try:
            read_already = page.details.get(rule) if page else None
            fields, problems = read_already or self.rules.read(rule, [page] if page else self._last_good_parts(detail))
        except DamagedBlob:
            fields, problems = {}, [f"{rule}.detail: the saved page is damaged"]
        for row, record in stored.items():
            if record.fields | fields != record.fields:
                self._contents.update_record(row.url_id, row.position, replace(record, fields=record.fields | fields))
        outcomes = {"failed": f"{rule}.detail: the page failed", "skipped": f"{rule}.detail: the page was skipped"}
        if detail.state in outcomes:
            problems = [outcomes[detail.state]]
        if detail.state not in PENDING_STATES:
            # The warnings about a row's detail belong to the list, because its record does.
            for list_id, url in {(row.url_id, row.url) for row in stored}:
                outdated = [f"{text}: {url}" for text in outcomes.values()]
                self._warnings.add(list_id, [f"{text}: {url}" for text in problems], instead_of=outdated)
        return list(stored)

    def _stored_records(self, rule: str, rows: list[WaitingRow]) -> Iterator[tuple[WaitingRow, Record]]:
        for row in rows:
            record = self._contents.record(row.url_id, row.position)
            if record and record.rule == rule and record.fields.get(DETAIL_URL) == row.url:
                yield row, record

    def _last_good_parts(self, detail: QueueEntry) -> Iterator[Fetched]:
        reader = self._reader
        if detail.state != "saved":
            visit = reader.existing_visit(detail.url_id)
            is_excluded = visit.state == "skipped" and visit.reason not in (reasons.MAX_PAGES, reasons.MAX_BYTES)
            if is_excluded or reasons.is_gone(visit.status, visit.reason):
                return
            if (earlier := reader.last_saved_visit(detail.url_id)) is None:
                return
            reader = reader.for_crawl(earlier.crawl_id)
        for part, _ in reader.parts(detail.url_id, self.rules.kinds):
            yield part

    def rows_without_detail(self) -> Iterator[tuple[QueueEntry, WaitingRow]]:
        """Yield each row whose detail page this crawl has not saved, with that page."""
        if not self.rules.names:
            return
        for detail in self._queue.unsaved_with_carried():
            for rule, rows in waiting_rows(detail.carried).items():
                yield from ((detail, row) for row, _ in self._stored_records(rule, rows))
