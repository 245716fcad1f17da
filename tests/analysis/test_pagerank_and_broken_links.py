"""The link graph of a crawl, as the `pages` and `broken` exports show it."""

import random
from pathlib import Path

import networkx
import pytest

from tests.support.crawls import crawl, exported
from tests.support.server import links, redirect

pytestmark = pytest.mark.slow


def test_pagerank_agrees_with_networkx(serve, tmp_path):
    generator = random.Random(4)
    out_links = {n: generator.choices(range(40), k=generator.choice([0, 1, 3, 8])) for n in range(40)}
    site = serve({f"/old/{n}": redirect(f"/{n}") for n in out_links})
    for n, targets in out_links.items():
        hrefs = (generator.choice([f"/{to}", f"/old/{to}", f"/{to}#part"]) for to in targets)
        site.files[f"/{n}"] = f"{n} {links(*hrefs, 'http://other.test/')}<a rel=nofollow href=/0>no</a>"
    crawl(site, tmp_path, render="http", seeds=[f"{site.url}{n}" for n in out_links])
    graph = networkx.DiGraph({n: set(targets) - {n} for n, targets in out_links.items()})
    rows = {int(Path(row["url"]).name): row for row in exported(tmp_path, "pages") if row["outcome"] == "saved"}
    assert {n: row["pagerank"] for n, row in rows.items()} == pytest.approx(
        networkx.pagerank(graph, tol=1e-12, max_iter=500), abs=1e-8
    )
    assert {n: row["in_links"] for n, row in rows.items()} == dict(graph.in_degree)


def test_broken_links_name_the_pages_that_hold_them(serve, tmp_path):
    site = serve({"/": links("/a", "/gone"), "/a": links("/gone", "/moved", "/"), "/moved": redirect("/lost")})
    crawl(site, tmp_path, render="http")
    rows = exported(tmp_path, "broken")
    assert {
        (row["source"].removeprefix(site.origin), row["target"].removeprefix(site.origin), row["status"])
        for row in rows
    } == {("/", "/gone", 404), ("/a", "/gone", 404), ("/a", "/moved", 404)}
