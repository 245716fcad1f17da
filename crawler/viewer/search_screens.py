"""The front page, and search results."""

from contextlib import closing
from itertools import islice

from aiohttp import web

from crawler.search.index import Index
from crawler.viewer.request_context import RequestContext

_HITS_PER_PAGE = 10


def results(context: RequestContext) -> web.Response:
    query, start, state = context.text("q").strip(), context.number("start"), context.state
    state.indexer.refresh(wait_seconds=2 if query else 0)
    if not query:
        archive = context.last_good
        first_pages = list(islice(archive.visits_in_state("saved"), 12))
        history = {"Recent searches": state.queries.recent(), "Frequent searches": state.queries.frequent()}
        return context.render(
            "home.html",
            saved=archive.saved_count(),
            earlier=archive.earlier_count(),
            crawl=archive.crawl_row(),
            first_pages=first_pages,
            history=history,
        )
    if not state.indexer.is_ready:
        return context.render("indexing.html", indexer=state.indexer)
    with closing(Index(state.root)) as index:
        found = index.search(query, _HITS_PER_PAGE, start).with_dates(context.archive)
    if not start:
        state.queries.add(query)
    paging = {"start": start, "size": _HITS_PER_PAGE, "has_more": found.has_more}
    return context.render("results.html", found=found, indexer=state.indexer, **paging)
