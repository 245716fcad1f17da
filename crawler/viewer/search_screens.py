"""Search results."""

from contextlib import closing

from aiohttp import web

from crawler.search.index import Index
from crawler.viewer.request_context import RequestContext

_HITS_PER_PAGE = 10


def results(context: RequestContext) -> web.Response:
    query, start, state = context.text("q").strip(), context.number("start"), context.state
    state.indexer.refresh(wait_seconds=2)
    if not state.indexer.is_ready:
        return context.render("indexing.html", indexer=state.indexer)
    with closing(Index(state.root)) as index:
        found = index.search(query, _HITS_PER_PAGE, start).with_dates(context.archive)
    if not start:
        state.queries.add(query)
    paging = {"start": start, "size": _HITS_PER_PAGE, "has_more": found.has_more}
    return context.render("results.html", found=found, indexer=state.indexer, **paging)
