"""A site of numbered pages, `/p/0`, `/p/1` and so on, for shared crawls."""

from tests.support.crawls import Result
from tests.support.server import links, reply


def linked_pages(pages, after=0.0):
    """Returns the site's files. Several pages link to each page, so that workers find it at the same time."""
    onward = {n: links(*(f"/p/{to % pages}" for to in (n + 1, 2 * n, 3 * n + 1, n // 2))) for n in range(pages)}
    return {"/": links("/p/0"), **{f"/p/{n}": reply(f"<h1>{n}</h1>{onward[n]}", after=after) for n in range(pages)}}


def numbered_hits(site):
    return [hit for hit in site.log if hit.path.startswith("/p/")]


def saved_numbers(fleet, site):
    """Pulls the shared crawl, and returns the number in each of its records."""
    return sorted(Result(fleet.pull(), site.origin).fields("n"))
