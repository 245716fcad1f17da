"""How a crawl is going: progress, failures, warnings and skip reasons."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice

from aiohttp import web

from crawler.archive.database import is_being_written
from crawler.archive.reader import Archive, page_of, reason_kind, warning_kind
from crawler.archive.rows import PENDING_STATES, Visit
from crawler.model import Page
from crawler.search.text_store import Texts, sources_of
from crawler.viewer.request_context import NotFound, RequestContext

_ROWS_PER_PAGE = 100
_RATE_SECONDS = 30


def overview(asked: RequestContext) -> web.Response:
    archive, now = asked.archive, datetime.now(UTC)
    about = archive.about()
    state = "finished" if about.finished_at else "running" if is_being_written(archive.root) else "unfinished"
    since = max(now - timedelta(seconds=_RATE_SECONDS), datetime.fromisoformat(about.started_at))
    lately = archive.saved_since(since.isoformat()[:23]) if state == "running" else 0
    return asked.render(
        "health.html",
        about=about,
        state=state,
        counts=archive.counts(),
        records=archive.record_counts().total(),
        rate=lately / max((now - since).total_seconds(), 1),
        causes={
            "failed": archive.reasons("failed"),
            "warned": archive.warning_kinds(),
            "skipped": archive.reasons("skipped"),
        },
    )


def listed(asked: RequestContext) -> web.Response:
    archive, state, reason, start = asked.archive, asked.text("state"), asked.text("reason"), asked.number("start")
    if state == "unreadable":
        return _unreadable(asked)
    pages = map(page_of, _visits_in_list(archive, state))
    chosen = (page for page in pages if not reason or reason in _causes_of(page, state))
    rows = list(islice(chosen, start, start + _ROWS_PER_PAGE + 1))
    paging = {"start": start, "size": _ROWS_PER_PAGE, "has_more": len(rows) > _ROWS_PER_PAGE}
    return asked.render("listed.html", rows=rows[:_ROWS_PER_PAGE], state=state, reason=reason, **paging)


def _visits_in_list(archive: Archive, name: str) -> Iterator[Visit]:
    match name:
        case "saved" | "redirected" | "failed" | "skipped":
            return archive.visits_in_state(name)
        case "queued":
            return archive.visits_in_state(*PENDING_STATES)
        case "warned":
            return archive.visits_with_warnings()
    raise NotFound("There is no such list of pages.")


def _causes_of(page: Page, state: str) -> list[str]:
    return list(map(warning_kind, page.warnings)) if state == "warned" else [reason_kind(page.error or "")]


def _unreadable(asked: RequestContext) -> web.Response:
    indexer = asked.shelf.indexer
    indexer.catch_up(2)
    if not indexer.is_ready:
        return asked.render("indexing.html", indexer=indexer)
    with closing(Texts(asked.archive.root)) as texts:
        files = texts.unreadable(sources_of(asked.archive))
    rows = [{"url": url, "error": error, "warnings": []} for url, error in files]
    return asked.render("listed.html", state="unreadable", reason="", **asked.part_of(rows, _ROWS_PER_PAGE))
