"""One request to the viewer, and what lasts between requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

import jinja2
from aiohttp import web

from crawler import urls
from crawler.analysis.groups import is_number, spelled
from crawler.archive.reader import Archive
from crawler.errors import ConfigError, CrawlerError
from crawler.text.matching import pieces
from crawler.viewer.indexer import Indexer
from crawler.viewer.query_history import Queries

T = TypeVar("T")


class NotFound(CrawlerError):
    """The archive has no such page, record or version."""


class ViewerState:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.indexer = Indexer(root)
        self.queries = Queries(root)

    def close(self) -> None:
        self.indexer.close()
        self.queries.close()


@dataclass(frozen=True)
class RequestContext:
    request: web.Request
    shelf: ViewerState
    archive: Archive

    def text(self, name: str) -> str:
        return self.request.query.get(name, "").encode(errors="replace").decode()

    def number(self, name: str, default: int = 0) -> int:
        if not (written := self.text(name)):
            return default
        if not (written.isascii() and written.isdigit() and len(written) < 10):
            raise ConfigError(f"{name} must be a whole number")
        return int(written)

    def part_of(self, rows: Sequence[T], size: int) -> dict[str, Any]:
        start = self.number("start")
        return {"rows": rows[start : start + size], "start": start, "size": size, "has_more": len(rows) > start + size}

    def render(self, template: str, status: int = 200, /, **values: Any) -> web.Response:
        html = _templates().get_template(template).render(asked=self, name=self.archive.config.name, **values)
        return web.Response(
            body=html.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
        )

    def here(self, path: str | None = None, /, **changes: Any) -> str:
        """This address, with some parameters changed."""
        kept = [(name, value) for name, value in self.request.query.items() if name not in changes and value]
        return address(path or self.request.path, *kept, **changes)


def address(path: str, /, *pairs: tuple[str, str], **values: Any) -> str:
    given = [*pairs, *((name, value) for name, value in values.items() if value not in (None, ""))]
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("crawler.viewer")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals.update(address=address, pieces=pieces, is_number=is_number)
    environment.filters.update(
        readable=urls.readable,
        spelled=spelled,
        thousands="{:,}".format,
        moment=lambda time: f"{time[:16].replace('T', ' ')} UTC" if time else "",
    )
    return environment
