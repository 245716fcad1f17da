"""Crawl JavaScript sites into archives that can be browsed and mined offline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crawler.errors import ArchiveError, BrowserError, ConfigError, CrawlerError

if TYPE_CHECKING:
    from crawler.api import Archive, Scraper, crawl, crawl_async, open_archive, scrape, scrape_async
    from crawler.events import Events
    from crawler.model import Page, Summary

__all__ = [
    "Archive",
    "ArchiveError",
    "BrowserError",
    "ConfigError",
    "CrawlerError",
    "Events",
    "Page",
    "Scraper",
    "Summary",
    "crawl",
    "crawl_async",
    "open_archive",
    "scrape",
    "scrape_async",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `crawler --help` starts at once.
    if name in __all__:
        return getattr(import_module("crawler.api"), name)
    raise AttributeError(f"module 'crawler' has no attribute {name!r}")
