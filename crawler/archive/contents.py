"""Writing what a visit holds: its captures, responses, records and links."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, Table, bindparam, delete, func, insert, select, update

from crawler import urls
from crawler.archive import catalogue
from crawler.archive.queue import Queue, QueueEntry
from crawler.mime.headers import is_text
from crawler.model import Capture, Extraction, Fetched, Record, Response, Row

_INSERT = {table: insert(table) for table in catalogue.PER_VISIT}
_OF_VISIT = {
    table: (table.c.crawl_id == bindparam("crawl")) & (table.c.url_id == bindparam("id"))
    for table in catalogue.PER_VISIT
}
_DELETE = {table: delete(table).where(where) for table, where in _OF_VISIT.items()}
_NEXT_POSITION = {table: select(func.max(table.c.position) + 1).where(where) for table, where in _OF_VISIT.items()}
_THIS_RECORD = _OF_VISIT[catalogue.records] & (catalogue.records.c.position == bindparam("at"))
_GET_RECORD = select(*catalogue.records.c["rule", "fields", "key"]).where(_THIS_RECORD)
_UPDATE_RECORD = update(catalogue.records).where(_THIS_RECORD)


@dataclass(frozen=True)
class ContentWriter:
    """Works within the caller's transaction. `put` stores a blob, and returns its digest.

    Each `write_` method adds its rows after those that the visit has, because a long list comes in parts.
    """

    db: Connection
    crawl: int
    queue: Queue
    put: Callable[[bytes, bool, str | None], str]

    def clear(self, visit: QueueEntry, *tables: Table) -> None:
        for table in tables:
            self.db.execute(_DELETE[table], {"crawl": self.crawl, "id": visit.url_id})

    def next_position(self, visit: QueueEntry, table: Table) -> int:
        # Only a visit that has been written to has a final URL. This saves a query for most pages.
        if visit.final_url is None:
            return 0
        return self.db.scalar(_NEXT_POSITION[table], {"crawl": self.crawl, "id": visit.url_id}) or 0

    def record(self, url_id: int, position: int) -> Record | None:
        row = self.db.execute(_GET_RECORD, {"crawl": self.crawl, "id": url_id, "at": position}).first()
        return None if row is None else Record(*row)

    def update_record(self, url_id: int, position: int, record: Record) -> None:
        where = {"crawl": self.crawl, "id": url_id, "at": position}
        self.db.execute(_UPDATE_RECORD, where | {"fields": record.fields, "key": record.key})

    def write_captures(self, visit: QueueEntry, captures: Iterable[Capture]) -> None:
        self._insert(catalogue.captures, visit, [{"blob": self.put(capture.xml, True, None)} for capture in captures])

    def write_responses(self, visit: QueueEntry, responses: Iterable[Response]) -> None:
        rows = [
            {
                "url": response.url,
                "method": response.method,
                "request_body": response.request_body,
                "status": response.status,
                "kind": response.kind,
                "headers": _headers_column(response),
                "transcoded": response.transcoded,
                "blob": response.digest
                if response.body is None
                else self.put(response.body, is_text(response.media_type), response.digest),
            }
            for response in responses
        ]
        self._insert(catalogue.responses, visit, rows)

    def write_records(self, visit: QueueEntry, extraction: Extraction) -> None:
        rows = [{"rule": record.rule, "key": record.key, "fields": record.fields} for record in extraction.records]
        self._insert(catalogue.records, visit, rows)

    def write_links(self, visit: QueueEntry, extraction: Extraction) -> list[str]:
        """Also queues the targets. Returns the URLs that are new to the queue."""
        ids, queued = self.queue.add([link for link in extraction.links if not link.reason], visit.url_id, visit.depth)
        rows: dict[tuple[str, str, str], Row] = {}
        for link in extraction.links:
            target = urls.split_anchor(link.target)[0]
            row = {"target": target, "text": link.text, "rel": link.rel, "cost": link.cost, "reason": link.reason}
            rows.setdefault((target, link.text, link.rel), row | {"target_id": ids.get(link.target)})
        self._insert(catalogue.links, visit, list(rows.values()))
        return queued

    def _insert(self, table: Table, visit: QueueEntry, rows: list[Row]) -> None:
        if not rows:
            return
        for position, row in enumerate(rows, self.next_position(visit, table)):
            row.update(crawl_id=self.crawl, url_id=visit.url_id, position=position)
        self.db.execute(_INSERT[table], rows)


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
