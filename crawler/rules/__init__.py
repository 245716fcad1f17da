"""Tree in, links and records out. Pure functions, shared by the crawl, `extract` and the debugger."""

from crawler.config import Config
from crawler.model import Extraction, Fetched, Row
from crawler.rules.links import read_links
from crawler.rules.page import PageView
from crawler.rules.records import missing_required, read_records

__all__ = ["PageView", "missing_required", "read"]


def read(config: Config, fetched: Fetched, carried: Row | None = None, *, links: bool = True) -> Extraction:
    views = PageView.of(config, fetched)
    records, warnings = read_records(views, carried)
    found, link_warnings = read_links(views, carried) if links else ([], [])
    return Extraction(tuple(found), tuple(records), tuple(dict.fromkeys(warnings + link_warnings)))
