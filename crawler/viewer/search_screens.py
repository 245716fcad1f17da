"""The front page, and search results."""

from contextlib import closing
from itertools import islice

from aiohttp import web

from crawler.search.index import Index
from crawler.viewer.request_context import RequestContext

_HITS_PER_PAGE = 10


def results(asked: RequestContext) -> web.Response:
    query, start, shelf = asked.text("q").strip(), asked.number("start"), asked.shelf
    shelf.indexer.catch_up(2 if query else 0)
    if not query:
        archive = asked.archive
        first = list(islice(archive.visits_in_state("saved"), 12))
        history = {"Recent searches": shelf.queries.recent(), "Frequent searches": shelf.queries.frequent()}
        return asked.render("home.html", counts=archive.counts(), about=archive.about(), first=first, history=history)
    if not shelf.indexer.is_ready:
        return asked.render("indexing.html", indexer=shelf.indexer)
    with closing(Index(shelf.root)) as index:
        found = index.search(query, _HITS_PER_PAGE, start)
    if not start:
        shelf.queries.note(query)
    paging = {"start": start, "size": _HITS_PER_PAGE, "has_more": found.has_more}
    return asked.render("results.html", found=found, indexer=shelf.indexer, **paging)
