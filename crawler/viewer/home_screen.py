"""The front page. Its search box takes a query or a URL."""

from itertools import islice

from aiohttp import web

from crawler.viewer import search_screens
from crawler.viewer.request_context import RequestContext
from crawler.viewer.url_lookup import address_of_pasted_url


def front_page(context: RequestContext) -> web.Response:
    query = context.text("q").strip()
    if not query:
        return _home(context)
    if address := address_of_pasted_url(context.archive, query):
        return web.Response(status=302, headers={"Location": address})
    return search_screens.results(context)


def _home(context: RequestContext) -> web.Response:
    archive, state = context.last_good, context.state
    # The index is built while the visitor is still typing.
    state.indexer.refresh(wait_seconds=0)
    counts, earlier = archive.counts(), archive.earlier_count()
    return context.render(
        "home.html",
        saved=counts["saved"] + earlier,
        earlier=earlier,
        failed=counts["failed"],
        crawl_count=len(archive.crawls()),
        rules=[rule.name for rule in archive.config.rules if rule.field_types],
        crawl=archive.crawl_row(),
        first_pages=list(islice(archive.visits_in_state("saved"), 12)),
        history={"Recent searches": state.queries.recent(), "Frequent searches": state.queries.frequent()},
    )
