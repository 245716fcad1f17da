"""Which URLs go back into the queue when a crawl is resumed or refreshed."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, func, insert, literal, select

from crawler.archive.catalogue import NO_PARENT_PAGE, crawls, urls
from crawler.archive.catalogue import stored_visits as visits
from crawler.archive.url_history import latest_crawl_with, past_crawl_id, past_visit
from crawler.urls import reasons

# Ranks are compared as text, and the ranks of links start with 0 or 1. So the fields that were carried to a page in
# the previous crawl stay only until a link in this crawl carries others.
_LOWEST_CARRIED_RANK = "2"


def worth_another_visit(*, failed: bool, skipped: bool, over_limit: bool, max_depth: int | None) -> ColumnElement[bool]:
    """Select visits to queue again: with each flag, all that failed, were skipped, or met a limit on the crawl.

    Visits that were too deep, or that could not get robots.txt, are always selected.
    """
    is_failed, is_skipped = visits.c.state == "failed", visits.c.state == "skipped"
    selected = is_failed if failed else is_failed & visits.c.reason.startswith(reasons.ROBOTS_UNREACHABLE)
    selected |= is_skipped if skipped else is_skipped & (visits.c.reason == reasons.MAX_DEPTH)
    if over_limit:
        selected |= is_skipped & visits.c.reason.in_([reasons.MAX_PAGES, reasons.MAX_BYTES])
    if max_depth is not None:
        selected &= visits.c.depth <= max_depth
    return selected


def add_from_previous_crawl(db: Connection, crawl: int, *, keep_priority: bool) -> None:
    """Queue each URL of the previous crawl that any crawl has saved, unless the site has said that it is gone."""
    previous = db.scalar(select(func.max(crawls.c.id)).where(crawls.c.id < crawl))
    in_this_crawl = select(visits.c.url_id).where(visits.c.crawl_id == crawl)
    last_saved = latest_crawl_with(
        visits.c.url_id, past_visit.state.in_(["saved", "redirected"]), past_crawl_id < crawl
    )
    # An application's route can be saved with the status 404.
    has_gone_status = (visits.c.state == "failed") & func.coalesce(visits.c.status, 0).in_(reasons.GONE_STATUSES)
    matched_gone_if = func.coalesce(visits.c.reason, "").startswith(reasons.GONE)
    names = ["url_id", "host", "depth", "growth", "carried"]
    if keep_priority:
        names += ["priority", "shape"]
    columns: dict[str, ColumnElement[Any]] = {
        **{name: visits.c[name] for name in names},
        "crawl_id": literal(crawl),
        "state": literal("queued"),
        "parent_id": literal(NO_PARENT_PAGE),
        "carried_rank": literal(_LOWEST_CARRIED_RANK),
        "linked_as": func.nullif(visits.c.linked_as, urls.c.url),
    }
    rows = select(*columns.values()).where(
        urls.c.id == visits.c.url_id,
        visits.c.crawl_id == previous,
        last_saved.is_not(None),
        ~(has_gone_status | matched_gone_if),
        visits.c.url_id.not_in(in_this_crawl),
    )
    db.execute(insert(visits).from_select(list(columns), rows.order_by(visits.c.url_id)))
