"""Reading the responses of a visit with their headers exactly as they were served."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from crawler.archive import header_changes
from crawler.archive.catalogue import responses, stored_visits
from crawler.archive.migration import is_format_1


class ResponseRow(NamedTuple):
    """Each field is the column of the same name."""

    position: int
    url: str
    method: str
    request_body: str | None
    status: int
    kind: str
    headers: dict[str, str]
    blob: str | None
    transcoded: bool


_VISIT: dict[str, object] = {"crawl_id": bindparam("crawl"), "url_id": bindparam("id")}
_ROWS = select(*responses.c[ResponseRow._fields]).filter_by(**_VISIT).order_by(responses.c.position)
_CHANGES = select(stored_visits.c.header_changes).filter_by(**_VISIT)


def response_rows(db: Connection, crawl: int, url_id: int) -> list[ResponseRow]:
    visit = {"crawl": crawl, "id": url_id}
    rows = [ResponseRow._make(row) for row in db.execute(_ROWS, visit)]
    if rows and not is_format_1(db) and (packed := db.scalar(_CHANGES, visit)):
        for position, changes in header_changes.unpacked(packed, rows[0].headers).items():
            headers = header_changes.with_changes(rows[position].headers, changes)
            rows[position] = rows[position]._replace(headers=headers)
    return rows
