"""One request to the viewer, and the state that all requests share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from aiohttp import web

from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.errors import ConfigError, CrawlerError
from crawler.viewer.change_finder import ChangeFinder, ChangeSet
from crawler.viewer.indexer import Indexer
from crawler.viewer.open_searches import OpenSearches
from crawler.viewer.query_history import QueryHistory
from crawler.viewer.record_cache import RecordCache
from crawler.viewer.templating import templates, url_for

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

    def blob_digest(self) -> str:
        """Return the parameter `blob`. It is checked, because it becomes part of a file's path."""
        if not re.fullmatch("[0-9a-f]{64}", digest := self.text("blob")):
            raise NotFound("This file is not in the archive.")
        return digest

    def field_filters(self) -> tuple[tuple[str, str], ...]:
        """Return the field's name and the text of each parameter `f.FIELD` that is not empty."""
        texts = ((name, self.text(name).strip()) for name in self.request.query if name.startswith("f."))
        return tuple((name.removeprefix("f."), text) for name, text in texts if text)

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
        html = templates().get_template(template).render(context=self, name=self.archive.config.name, **values)
        return web.Response(
            body=html.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
        )

    def current_url(self, path: str | None = None, /, **changes: Any) -> str:
        """Return the URL of this request with some parameters changed. A value of None removes a parameter."""
        kept = [(name, value) for name, value in self.request.query.items() if name not in changes and value]
        return url_for(path or self.request.path, *kept, **changes)


def download_header(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}
