"""Extracts links and records from a tree. The crawl, `crawler extract` and the debugger share these pure functions."""

import json
from dataclasses import replace

from crawler.config import Config
from crawler.model import Extraction, Fetched, Link, Row
from crawler.rules.links import read_links
from crawler.rules.page import PageView
from crawler.rules.records import RecordReader, missing_required

__all__ = ["PageReader", "PageView", "missing_required", "read"]


def read(config: Config, fetched: Fetched, carried: Row | None = None, *, links: bool = True) -> Extraction:
    """Apply the config's rules to a fetched page. `carried` holds the fields that the link to the page passed on."""
    return PageReader(config, carried, links=links).read(fetched, is_last=True)


class PageReader:
    """Applies the rules to one page, which may come in several parts if it is a long list."""

    def __init__(self, config: Config, carried: Row | None, *, links: bool = True) -> None:
        self._config = config
        self.carried = carried
        self._reads_links = links
        self._records = RecordReader(config, carried)
        self._seen_links: set[int] = set()

    @property
    def last_part_had_rows(self) -> bool:
        """Whether a rule's `each` matched in the part that was read last."""
        return self._records.last_part_had_rows

    def read(self, part: Fetched, *, is_last: bool) -> Extraction:
        """Return the records and links that no earlier part had."""
        views = PageView.of(self._config, part)
        extraction = self._records.read(views, is_last=is_last)
        if not self._reads_links:
            return extraction
        links, warnings = read_links(views, self.carried)
        links += [Link(url) for view in views for url in json.loads(view.root.get("_queued", "[]"))]
        by_identity = {hash((link.target, link.text, link.rel, link.reason)): link for link in links}
        new = tuple(link for identity, link in by_identity.items() if identity not in self._seen_links)
        self._seen_links.update(by_identity)
        return replace(extraction, links=new, warnings=tuple(dict.fromkeys([*extraction.warnings, *warnings])))
