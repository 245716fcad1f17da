"""One request to the viewer, and the state that all requests share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

import jinja2
from aiohttp import web

from crawler import urls
from crawler.analysis.field_values import format_value, is_number
from crawler.analysis.record_pairs import digest_of
from crawler.analysis.word_diff import marked_words, shortened
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.errors import ConfigError, CrawlerError
from crawler.model import Row
from crawler.text.matching import split_at_spans
from crawler.viewer.change_finder import ChangeFinder, ChangeSet
from crawler.viewer.indexer import Indexer
from crawler.viewer.open_searches import OpenSearches
from crawler.viewer.query_history import QueryHistory
from crawler.viewer.record_cache import RecordCache

T = TypeVar("T")


class NotFound(CrawlerError):
    """The archive has no such page, record or version."""


class ViewerState:
    """The objects that live as long as the server."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.indexer = Indexer(root)
        self.queries = QueryHistory(root)
        self.searches = OpenSearches()
        self.changes = ChangeFinder(root)
        self.records = RecordCache(root)

    def close(self) -> None:
        self.indexer.close()
        self.queries.close()
        self.changes.close()


@dataclass(frozen=True)
class RequestContext:
    """One request, with a reader of the latest crawl. Templates see it as `context`."""

    request: web.Request
    state: ViewerState
    archive: ArchiveReader

    @cached_property
    def last_good(self) -> LastGoodReader:
        """The reader for content. Only the screens about one crawl use `archive`."""
        return LastGoodReader(self.archive)

    def text(self, name: str) -> str:
        """Return a query parameter, or an empty string."""
        return self.request.query.get(name, "").encode(errors="replace").decode()

    def number(self, name: str, default: int = 0) -> int:
        """Return a query parameter that must be a whole number."""
        if not (value := self.text(name)):
            return default
        if not (value.isascii() and value.isdigit() and len(value) < 10):
            raise ConfigError(f"{name} must be a whole number")
        return int(value)

    def crawl_number(self, name: str = "crawl") -> int:
        """Return a query parameter that must name a crawl of the archive. The default is the latest crawl."""
        number, known = self.number(name, self.archive.crawl), [crawl.id for crawl in self.archive.crawls()]
        if number not in known:
            raise NotFound(f"This archive has no crawl {number}. Its crawls are {', '.join(map(str, known))}.")
        return number

    def crawl_before(self, number: int) -> int | None:
        return max((crawl.id for crawl in self.archive.crawls() if crawl.id < number), default=None)

    @cached_property
    def crawl_with_changes(self) -> int:
        """The latest crawl that saved a page, so that a failed refresh does not hide the changes before it."""
        refreshes = (crawl.id for crawl in reversed(self.archive.crawls()[1:]))
        return next(
            (number for number in refreshes if self.archive.for_crawl(number).saved_count()), self.archive.crawl
        )

    @cached_property
    def latest_changes(self) -> ChangeSet | None:
        """The changes from the crawl before to the one that is shown, for the marks in lists."""
        new = self.crawl_number() if self.text("crawl") else self.crawl_with_changes
        old = self.crawl_before(new)
        return None if old is None else self.state.changes.between(old, new, wait_seconds=1)

    def paginate(self, rows: Sequence[T], size: int) -> dict[str, Any]:
        """Return the template variables for the page of `rows` that the parameter `start` selects."""
        start = self.number("start")
        return {"rows": rows[start : start + size], "start": start, "size": size, "has_more": len(rows) > start + size}

    def render(self, template: str, status: int = 200, /, **values: Any) -> web.Response:
        html = _templates().get_template(template).render(context=self, name=self.archive.config.name, **values)
        return web.Response(
            body=html.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
        )

    def current_url(self, path: str | None = None, /, **changes: Any) -> str:
        """Return the URL of this request with some parameters changed. A value of None removes a parameter."""
        kept = [(name, value) for name, value in self.request.query.items() if name not in changes and value]
        return url_for(path or self.request.path, *kept, **changes)


def url_for(path: str, /, *pairs: tuple[str, str], **values: Any) -> str:
    """Build a URL of the viewer. Empty values are left out."""
    parameters = [*pairs, *((name, value) for name, value in values.items() if value not in (None, ""))]
    return f"{path}?{urlencode(parameters, errors='replace')}" if parameters else path


def history_url(record: Row, back: str = "") -> str:
    """`item` tells the record from others with its key, as the items of a list have if their rule has no key."""
    return url_for("/records/history", rule=record["_rule"], key=record["_key"], item=digest_of(record), back=back)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("crawler.viewer")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals.update(url_for=url_for, split_at_spans=split_at_spans, is_number=is_number)
    environment.globals.update(history_url=history_url, marked_words=marked_words, shortened=shortened)
    environment.filters.update(
        readable=urls.readable,
        format_value=format_value,
        thousands="{:,}".format,
        format_time=lambda time: f"{time[:16].replace('T', ' ')} UTC" if time else "",
    )
    return environment
