"""Finding the latest crawl in which a URL had some outcome, however many crawls the archive has."""

from sqlalchemy import ColumnElement, ScalarSelect, exists, select

from crawler.archive.catalogue import crawls, visits

# The conditions of `latest_crawl_with` are written with these columns.
past_visit = visits.alias("past_visit").c
_past_crawl = crawls.alias("past_crawl")
past_crawl_id = _past_crawl.c.id


def latest_crawl_with(
    url_id: ColumnElement[int] | int, outcome: ColumnElement[bool], among: ColumnElement[bool]
) -> ScalarSelect[int]:
    """Select the latest crawl whose visit of the URL has the `outcome`. `among` is a condition on `past_crawl_id`.

    Visits are indexed by crawl first. So this tries one crawl after another, and usually ends at the first.
    """
    visit = exists().where(past_visit.crawl_id == past_crawl_id, past_visit.url_id == url_id, outcome)
    found = select(past_crawl_id).where(among, visit.correlate_except(past_visit.crawl_id.table))
    return found.order_by(past_crawl_id.desc()).limit(1).correlate_except(_past_crawl).scalar_subquery()
