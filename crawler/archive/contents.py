"""Writing what a visit holds: its captures, responses, records and links."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Table

from crawler import urls
from crawler.archive import catalogue
from crawler.archive.queue import Queue, QueueEntry
from crawler.archive.row_store import RowStore, Values
from crawler.mime.headers import is_text
from crawler.model import Capture, Extraction, Fetched, Record, Response, Row


@dataclass(frozen=True)
class ContentWriter:
    """Works within the caller's transaction. `put` stores a blob, and returns its digest.

    Each `write_` method adds its rows after those that the visit has, because a long list comes in parts.
    """

    rows: RowStore
    queue: Queue
    put: Callable[[bytes, bool, str | None], str]

    def clear(self, visit: QueueEntry, *tables: Table) -> None:
        for table in tables:
            self.rows.clear(table, visit.url_id)

    def next_position(self, visit: QueueEntry, table: Table) -> int:
        return 0 if _is_new(visit) else self.rows.count(table, visit.url_id)

    def record(self, url_id: int, position: int) -> Record | None:
        for _, (rule, key, fields) in self.rows.read(catalogue.records, url_id, position, position + 1):
            return Record(rule, fields, key)
        return None

    def update_record(self, url_id: int, position: int, record: Record) -> None:
        self.rows.replace_record(url_id, position, (record.rule, record.key, record.fields))

    def write_captures(self, visit: QueueEntry, captures: Iterable[Capture]) -> Row:
        """Return columns that the caller must set on the visit."""
        return self._append(catalogue.captures, visit, [(self.put(capture.xml, True, None),) for capture in captures])

    def write_responses(self, visit: QueueEntry, responses: Iterable[Response]) -> Row:
        """Return columns that the caller must set on the visit."""
        return self._append(catalogue.responses, visit, [self._response_row(response) for response in responses])

    def _response_row(self, response: Response) -> Values:
        blob = response.digest
        if response.body is not None:
            blob = self.put(response.body, is_text(response.media_type), response.digest)
        request = response.url, response.method, response.request_body
        return *request, response.status, response.kind, _headers_column(response), blob, response.transcoded

    def write_records(self, visit: QueueEntry, extraction: Extraction) -> None:
        rows = [(record.rule, record.key, record.fields) for record in extraction.records]
        if columns := self._append(catalogue.records, visit, rows):
            self.queue.update(visit, **columns)

    def write_links(self, visit: QueueEntry, extraction: Extraction) -> list[str]:
        """Also queues the targets. Returns the URLs that are new to the queue."""
        ids, queued = self.queue.add([link for link in extraction.links if not link.reason], visit.url_id, visit.depth)
        rows: dict[tuple[str, str, str], Values] = {}
        for link in extraction.links:
            target = urls.split_anchor(link.target)[0]
            row = target, ids.get(link.target), link.text, link.rel, link.cost, link.reason
            rows.setdefault((target, link.text, link.rel), row)
        if columns := self._append(catalogue.links, visit, list(rows.values())):
            self.queue.update(visit, **columns)
        return queued

    def _append(self, table: Table, visit: QueueEntry, rows: Sequence[Values]) -> Row:
        """Each row has its values in the order of the table's columns."""
        return self.rows.append(table, visit.url_id, rows, is_empty=_is_new(visit))


def _is_new(visit: QueueEntry) -> bool:
    """Only a visit that has been written to has a final URL. This saves a query for most pages."""
    return visit.final_url is None


def _headers_column(response: Response) -> dict[str, str]:
    if response.request_type is None:
        return response.headers
    return response.headers | {catalogue.REQUEST_TYPE_KEY: response.request_type}


def blobs_of(fetched: Fetched) -> Iterator[tuple[bytes, bool, str | None]]:
    """Yield each blob that saving a page stores: its bytes, whether to compress them, and its digest if known."""
    for capture in fetched.captures:
        yield capture.xml, True, None
    for response in (fetched.document, *fetched.responses):
        if response.body is not None:
            yield response.body, is_text(response.media_type), response.digest
    if fetched.screenshot:
        yield fetched.screenshot, False, None
