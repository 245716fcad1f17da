"""Search results."""

from contextlib import closing

from aiohttp import web

from crawler.search.index import Index
from crawler.viewer.request_context import RequestContext

_HITS_PER_PAGE = 10
# The pager links to this many pages on each side of the current one, and to the first and the last.
_NEARBY_PAGES = 2


def results(context: RequestContext) -> web.Response:
    query, start, state = context.text("q").strip(), context.number("start"), context.state
    state.indexer.refresh(wait_seconds=2)
    if not state.indexer.is_ready:
        return context.render("indexing.html", indexer=state.indexer)
    with closing(Index(state.root)) as index:
        search_id, ranked = state.searches.resume(context.text("search"), query, index)
        if start >= len(ranked.order):
            # An old link may point past the end. It shows the last page.
            start = max(len(ranked.order) - 1, 0) // _HITS_PER_PAGE * _HITS_PER_PAGE
        found = index.results(ranked, _HITS_PER_PAGE, start).with_dates(context.archive)
    if not start and not context.text("search"):
        state.queries.add(query)
    page = start // _HITS_PER_PAGE + 1
    nearby = range(max(page - _NEARBY_PAGES, 1), min(page + _NEARBY_PAGES, found.pages) + 1)
    return context.render(
        "results.html",
        found=found,
        query=ranked.query,
        matcher=ranked.query.matcher(),
        types=ranked.types,
        indexer=state.indexer,
        search_id=search_id,
        start=start,
        size=_HITS_PER_PAGE,
        page=page,
        page_numbers=sorted({1, *nearby, found.pages}),
    )
