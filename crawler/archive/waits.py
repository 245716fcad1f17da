"""What each page waited for. Only a URL's latest visit with waits keeps them, so a refresh needs no more space."""

from collections.abc import Iterable

from sqlalchemy import Connection

from crawler.archive.named_values import named_value, store_named_value
from crawler.model import Wait


def stored_waits(db: Connection, crawl: int, url_id: int) -> tuple[Wait, ...]:
    found_crawl, waits = named_value(db, f"waits:{url_id}") or (None, ())
    return tuple(Wait(*wait) for wait in waits) if found_crawl == crawl else ()


def store_waits(db: Connection, crawl: int, url_id: int, waits: Iterable[Wait]) -> None:
    store_named_value(db, f"waits:{url_id}", [crawl, [[wait.cause, round(wait.seconds, 3)] for wait in waits]])
