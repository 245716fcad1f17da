"""Dropping old crawls from a local catalogue. What a later crawl shares with them stays."""

from sqlalchemy import Connection, Integer, bindparam, delete, exists, func, select, update

from crawler.archive import catalogue
from crawler.archive.catalogue import SHARED_VISIT_COLUMNS, SPAN_COLUMNS, STORED, crawls, stored_visits
from crawler.archive.collapses import store_collapses

_CRAWL_IDS = select(crawls.c.id)
_TAKE_SHARED_COLUMNS = (
    update(stored_visits)
    .where(stored_visits.c.same_as.is_not(None))
    .values(same_as=None, **{name: catalogue.resolved(name) for name in SHARED_VISIT_COLUMNS})
)


def drop_crawls(db: Connection, kept_pages: dict[int, list[int]]) -> None:
    """`kept_pages` has URL ids for each of the oldest crawls. If there are any, the crawl stays with only those."""
    if not kept_pages:
        return
    visit, last_dropped = stored_visits.c, max(kept_pages)
    _pass_on_shared_columns(db, last_dropped)
    # A visit refers only to earlier crawls, so the latest crawl goes first.
    for crawl, url_ids in sorted(kept_pages.items(), reverse=True):
        # SQLite limits the number of parameters, so the ids are written into the statement.
        kept = bindparam("kept", url_ids, type_=Integer, expanding=True, literal_execute=True)
        for table in (catalogue.attempts, catalogue.waits, stored_visits):
            db.execute(delete(table).where(table.c.crawl_id == crawl, table.c.url_id.not_in(kept)))
        db.execute(_TAKE_SHARED_COLUMNS.where(visit.crawl_id == crawl))
        if not url_ids:
            store_collapses(db, crawl, [])
            db.execute(delete(crawls).where(crawls.c.id == crawl))
    _delete_unused_rows(db, last_dropped)


def _pass_on_shared_columns(db: Connection, last_dropped: int) -> None:
    """The first visit that refers to a dropped visit gets its columns, and the others then refer to that one."""
    visit, first = stored_visits.c, stored_visits.alias("first").c
    for crawl in db.scalars(_CRAWL_IDS.where(crawls.c.id > last_dropped).order_by(crawls.c.id)).all():
        refers_to_dropped = (visit.crawl_id == crawl) & (visit.same_as <= last_dropped)
        if not db.scalar(select(exists().where(refers_to_dropped))):
            continue
        url_ids = select(first.url_id).where(first.crawl_id == crawl, first.same_as <= last_dropped)
        has_same_source = exists().where(
            first.crawl_id == crawl, first.url_id == visit.url_id, first.same_as == visit.same_as
        )
        later = visit.crawl_id.in_(_CRAWL_IDS.where(crawls.c.id > crawl)) & visit.url_id.in_(url_ids)
        db.execute(update(stored_visits).where(later, has_same_source).values(same_as=crawl))
        db.execute(_TAKE_SHARED_COLUMNS.where(refers_to_dropped))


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
