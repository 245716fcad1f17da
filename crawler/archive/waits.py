"""What each page waited for. Only a URL's latest visit with waits keeps them, so a refresh needs no more space."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, insert, select, update

from crawler.archive.catalogue import waits
from crawler.archive.migration import is_format_1
from crawler.archive.prepared import Prepared
from crawler.model import Wait

_INSERT = Prepared(insert(waits))
_UPDATE = Prepared(update(waits).where(waits.c.url_id == bindparam("id")))


def stored_waits(db: Connection, crawl: int, url_id: int) -> tuple[Wait, ...]:
    if is_format_1(db):
        return ()
    found = db.scalar(select(waits.c.waits).filter_by(crawl_id=crawl, url_id=url_id))
    return tuple(Wait(*wait) for wait in found or ())


def store_waits(db: Connection, crawl: int, url_id: int, new: Iterable[Wait]) -> None:
    columns = {"crawl_id": crawl, "waits": [[wait.cause, round(wait.seconds, 3)] for wait in new]}
    if not _UPDATE.run(db, columns | {"id": url_id}):
        _INSERT.run(db, columns | {"url_id": url_id})
