"""How a crawl is going: progress, failures, warnings and skip reasons."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from aiohttp import web

from crawler.archive.causes import reason_kind, warning_kind
from crawler.archive.crawl_status import crawl_status
from crawler.archive.database import is_being_written
from crawler.archive.reader import ArchiveReader, page_of
from crawler.archive.rows import PENDING_STATES, Visit
from crawler.model import Page
from crawler.search.text_store import TextStore, sources_of
from crawler.viewer.request_context import NotFound, RequestContext

_ROWS_PER_PAGE = 100
_RATE_SECONDS = 30


def overview(context: RequestContext) -> web.Response:
    archive, now = _chosen_crawl(context), datetime.now(UTC)
    crawl = archive.crawl_row()
    is_latest = archive.crawl == context.archive.crawl
    state, reason = crawl_status(archive, is_running=is_latest and is_being_written(archive.root))
    since = max(now - timedelta(seconds=_RATE_SECONDS), datetime.fromisoformat(crawl.started_at))
    recently_saved = archive.saved_since(since.isoformat()[:23]) if state == "running" else 0
    return context.render(
        "health.html",
        crawl=crawl,
        is_latest=is_latest,
        state=state,
        stop_reason=reason,
        counts=archive.counts(),
        records=archive.record_counts().total(),
        rate=recently_saved / max((now - since).total_seconds(), 1),
        causes={
            "failed": archive.reasons("failed"),
            "warned": archive.warning_kinds(),
            "skipped": archive.reasons("skipped"),
        },
    )


def _chosen_crawl(context: RequestContext) -> ArchiveReader:
    return context.archive.for_crawl(context.crawl_number())


def page_list(context: RequestContext) -> web.Response:
    """List the pages in one state. The parameter `reason` narrows the list to one kind of failure or warning."""
    archive, state, reason, start = (
        context.last_good if context.text("last_good") else _chosen_crawl(context),
        context.text("state"),
        context.text("reason"),
        context.number("start"),
    )
    if state == "unreadable":
        return _unreadable(context)
    pages = map(page_of, _visits_in_list(archive, state))
    matching = (page for page in pages if not reason or reason in _causes_of(page, state))
    rows = list(islice(matching, start, start + _ROWS_PER_PAGE + 1))
    paging = {"start": start, "size": _ROWS_PER_PAGE, "has_more": len(rows) > _ROWS_PER_PAGE}
    rows = rows[:_ROWS_PER_PAGE]
    if reason and state == "warned":
        rows = [
            replace(page, warnings=[text for text in page.warnings if warning_kind(text) == reason]) for page in rows
        ]
    return context.render("page_list.html", rows=rows, state=state, reason=reason, **paging)


def _visits_in_list(archive: ArchiveReader, name: str) -> Iterator[Visit]:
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


def _unreadable(context: RequestContext) -> web.Response:
    indexer = context.state.indexer
    indexer.refresh(wait_seconds=2)
    if not indexer.is_ready:
        return context.render("indexing.html", indexer=indexer)
    with closing(TextStore(context.archive.root)) as texts:
        files = texts.unreadable(sources_of(context.archive))
    rows = [{"url": url, "error": error, "warnings": []} for url, error in files]
    return context.render("page_list.html", state="unreadable", reason="", **context.paginate(rows, _ROWS_PER_PAGE))
