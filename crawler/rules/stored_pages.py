"""Applies the rules to a stored page in a worker process, for `crawler extract`."""

from dataclasses import dataclass

from crawler import rules
from crawler.config import Config
from crawler.model import Extraction, Fetched, Row


@dataclass(frozen=True)
class StoredPage:
    """`fetched` is None for a page that cannot be read in one piece, such as a long list."""

    url_id: int
    fetched: Fetched | None = None
    carried: Row | None = None


@dataclass(frozen=True)
class StoredPageReader:
    config: Config
    links: bool

    def read(self, page: StoredPage) -> Extraction | None:
        return rules.read(self.config, page.fetched, page.carried, links=self.links) if page.fetched else None
