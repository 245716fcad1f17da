"""Dropping old crawls from a local catalogue. What a later crawl shares with them stays."""

from sqlalchemy import Connection, Integer, bindparam, delete, exists, func, select, update

from crawler.archive import catalogue
from crawler.archive.catalogue import SHARED_VISIT_COLUMNS, SPAN_COLUMNS, STORED, crawls, stored_visits
from crawler.archive.collapses import store_collapses

_CRAWL_IDS = select(crawls.c.id)


def drop_crawls(db: Connection, kept_pages: dict[int, list[int]]) -> None:
    """`kept_pages` has URL ids for each crawl to drop. If there are any, the crawl stays with only those."""
    for crawl, url_ids in sorted(kept_pages.items(), reverse=True):
        # SQLite limits the number of parameters, so the ids are written into the statement.
        kept = bindparam("kept", url_ids, type_=Integer, expanding=True, literal_execute=True)
        for table in (catalogue.attempts, catalogue.waits):
            db.execute(delete(table).where(table.c.crawl_id == crawl, table.c.url_id.not_in(kept)))
        _pass_on_shared_columns(db, crawl)
        db.execute(delete(stored_visits).where(stored_visits.c.crawl_id == crawl, stored_visits.c.url_id.not_in(kept)))
        if not url_ids:
            store_collapses(db, crawl, [])
            db.execute(delete(crawls).where(crawls.c.id == crawl))
    if kept_pages:
        _delete_unused_rows(db, max(kept_pages))


def _pass_on_shared_columns(db: Connection, crawl: int) -> None:
    """The first visit that refers to a visit of this crawl gets its columns, and the others then refer to that one."""
    visit, other = stored_visits.c, stored_visits.alias("other").c
    for later in db.scalars(_CRAWL_IDS.where(crawls.c.id > crawl).order_by(crawls.c.id)).all():
        heirs = select(other.url_id).where(other.crawl_id == later, other.same_as == crawl)
        followers = update(stored_visits).where(visit.crawl_id > later, visit.same_as == crawl)
        if db.scalar(heirs.limit(1)) is None:
            continue
        db.execute(followers.where(visit.url_id.in_(heirs)).values(same_as=later))
        columns = {name: catalogue.resolved(name) for name in SHARED_VISIT_COLUMNS}
        db.execute(update(stored_visits).filter_by(crawl_id=later, same_as=crawl).values(same_as=None, **columns))


def _delete_unused_rows(db: Connection, last_dropped: int) -> None:
    """Delete the rows whose visit is gone, unless a span of another visit names them."""
    visit = stored_visits.c
    for view in catalogue.PER_VISIT:
        row = STORED[view].c
        span = func.json_each(SPAN_COLUMNS[view]).table_valued("value")
        crawl, length, first = (func.coalesce(func.json_extract(span.c.value, f"$[{at}]"), 0) for at in range(3))
        has_visit = exists().where(visit.crawl_id == row.crawl_id, visit.url_id == row.url_id)
        in_span = select(span).where(crawl == row.crawl_id, row.position.between(first, first + length - 1))
        is_used = exists().where(
            visit.crawl_id.in_(_CRAWL_IDS), visit.url_id == row.url_id, in_span.correlate_except(span).exists()
        )
        db.execute(delete(STORED[view]).where(row.crawl_id <= last_dropped, ~has_visit, ~is_used))
