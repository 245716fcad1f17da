"""Extracts links and records from a tree. The crawl, `crawler extract` and the debugger share these pure functions."""

from crawler.config import Config
from crawler.model import Extraction, Fetched, Link, Row
from crawler.rules.links import read_links
from crawler.rules.page import PageView
from crawler.rules.records import missing_required, read_records

__all__ = ["PageView", "missing_required", "read"]


def read(config: Config, fetched: Fetched, carried: Row | None = None, *, links: bool = True) -> Extraction:
    """Apply the config's rules to a fetched page. `carried` holds the fields that the link to the page passed on."""
    views = PageView.of(config, fetched)
    records, warnings = read_records(views, carried)
    found: list[Link] = []
    if links:
        found, link_warnings = read_links(views, carried)
        warnings += link_warnings
    return Extraction(tuple(found), tuple(records), tuple(dict.fromkeys(warnings)))
