"""Which blobs the crawls of an archive refer to."""

from typing import Any

from sqlalchemy import Connection, Select, String, Table, cast, func, select, tuple_, union

from crawler.archive.catalogue import SPAN_COLUMNS, captures, responses, stored_visits, visits
from crawler.archive.migration import is_format_1


def used_blobs(db: Connection) -> set[str]:
    used = union(_blobs_in(db, captures), _blobs_in(db, responses), select(visits.c.screenshot))
    return set(filter(None, db.scalars(used)))


def _blobs_in(db: Connection, view: Table) -> Select[Any]:
    """Visits of one URL that have the same spans have the same rows, so only the first of them is read."""
    if is_format_1(db):
        return select(view.c.blob)
    visit = stored_visits.c
    spans_or_crawl = func.coalesce(cast(SPAN_COLUMNS[view], String), cast(visit.crawl_id, String))
    distinct = select(func.min(visit.crawl_id).label("crawl_id"), visit.url_id).group_by(visit.url_id, spans_or_crawl)
    return select(view.c.blob).where(tuple_(view.c.crawl_id, view.c.url_id).in_(select(distinct.subquery())))
