"""Writing what a visit holds: its captures, responses, records and links."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, Table, bindparam, delete, insert

from crawler import urls
from crawler.archive import catalogue
from crawler.archive.queue import Queue, QueueEntry
from crawler.mime.headers import is_text
from crawler.model import Capture, Extraction, Fetched, Response, Row

_INSERT = {table: insert(table) for table in catalogue.PER_VISIT}
_DELETE = {
    table: delete(table).where(table.c.crawl_id == bindparam("crawl"), table.c.url_id == bindparam("id"))
    for table in catalogue.PER_VISIT
}


@dataclass(frozen=True)
class ContentWriter:
    """Works within the caller's transaction. `put` stores a blob, and returns its digest."""

    db: Connection
    crawl: int
    queue: Queue
    put: Callable[[bytes, bool, str | None], str]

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
                "blob": None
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
        # The visit has rows already if it is extracted again, or if it was a redirect and is now a page.
        if visit.final_id is not None:
            self.db.execute(_DELETE[table], {"crawl": self.crawl, "id": visit.url_id})
        for position, row in enumerate(rows):
            row.update(crawl_id=self.crawl, url_id=visit.url_id, position=position)
        if rows:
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
