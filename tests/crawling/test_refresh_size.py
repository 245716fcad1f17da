"""A refresh adds little to the catalogue, and loses nothing of what was served."""

import re
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

import crawler
from tests.crawling.test_details import RULE, items, rows
from tests.support.crawls import crawl, run_cli, settings
from tests.support.format_1 import query
from tests.support.server import links, reply

pytestmark = pytest.mark.slow


def test_a_refresh_adds_less_than_a_tenth_and_a_prune_gives_it_back(serve, tmp_path):
    async def page(request):
        menu = links(*(f"/products/number-{number}" for number in range(100)))
        return await reply(menu + news.get(request.path, ""), X_Request_Id=str(uuid.uuid4()))(request)

    news, site, catalogue = {}, serve({"*": page}), tmp_path / "catalogue.sqlite"
    crawl(site, tmp_path, render="http")
    first = catalogue.stat().st_size
    news["/products/number-7"] = links("/")
    assert len(crawl(site, tmp_path, render="http", refresh=True).links) == 101 * 100 + 1
    second = catalogue.stat().st_size
    assert second < 1.1 * first
    assert run_cli("prune", tmp_path, "--keep", "1").returncode == 0
    assert catalogue.stat().st_size < second


def test_each_crawl_keeps_its_own_headers(serve, tmp_path):
    site, folder = serve({}), tmp_path / "out"
    for number in (1, 2, 3):
        site.files["/"] = reply(f"<p>{number // 3}</p>", X_Request_Id=f"id-{number}", **{f"X_Only_{number}": "yes"})
        crawl(site, folder, render="http", refresh=True)
    assert query(folder, "SELECT count(*) FROM stored_responses") == [(1,)]

    manual = (Path(__file__).parents[2] / "docs/archive.md").read_text(encoding="utf-8")
    example = {}
    exec(re.search(r"```python\n(import json, zlib.*?)```", manual, re.DOTALL)[1], example)
    for number in (1, 2, 3):
        served = {"x-request-id": f"id-{number}", f"x-only-{number}": "yes"}
        assert run_cli("export", folder, "warc", "--crawl", number, "-o", tmp_path / "a.warc").returncode == 0
        with (tmp_path / "a.warc").open("rb") as file:
            record = next(record for record in ArchiveIterator(file) if record.rec_type == "response")
            assert {name: value for name, value in record.http_headers.headers if name.startswith("x-")} == served
            assert record.content_stream().read() == f"<p>{number // 3}</p>".encode()
        with closing(sqlite3.connect(folder / "catalogue.sqlite")) as db:
            assert example["exact_headers"](db, number, 1)[0].items() >= served.items()


class Capitals:
    def on_record(self, record):
        return record | {"buyer": record["buyer"].upper()}


@pytest.mark.parametrize("hooks", [None, Capitals()], ids=["plain", "on_record"])
def test_only_the_row_whose_detail_has_changed_is_stored_again(serve, tmp_path, hooks):
    site = serve({"/": links("/list"), "/list": rows("a", "b", "c"), **items("a", "b", "c")})
    config = settings(site, render="http", rules=[RULE])
    crawler.crawl(config, tmp_path, hooks=hooks)
    site.files["/item/b"] = "<b>another buyer</b>"
    crawler.crawl(config, tmp_path, hooks=hooks, refresh=True)
    assert query(tmp_path, "SELECT crawl_id, count(*) FROM stored_records GROUP BY 1") == [(1, 3), (2, 1)]
    for number, second in ((1, "buyer of b"), (2, "another buyer")):
        with crawler.open_archive(tmp_path, crawl=number) as archive:
            buyers = [record["buyer"] for record in archive.records()]
        assert buyers == [text.upper() if hooks else text for text in ("buyer of a", second, "buyer of c")]
