"""`--flatten`, `--by-rule` and SQLite."""

import sqlite3
from contextlib import closing
from datetime import datetime

import openpyxl
import pytest

from tests.support.crawls import crawl, run_cli
from tests.support.server import Site

HOSTILE = 'x"); DROP TABLE product; --'
LONG = "sqlite_a/b: a name that is too long for a sheet"
PRODUCT = {
    "name": "h1",
    "code": "code",
    "specs": {"css": "dl", "pairs": True},
    "maker": {"css": "p", "fields": {"since": {"css": "time", "type": "date"}, "staff": {"css": "b", "type": "int"}}},
    "tags": {"css": "li", "all": True},
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    labels = ["产地", HOSTILE, "Size", "size", "=1+1", "&lt;r>x&lt;/r>"]
    specs = "".join(f"<dt>{label}<dd>v{number}" for number, label in enumerate(labels))
    files = {
        "/": "<h1>Shop</h1><a href=/a>a</a><a href=/b>b</a>",
        "/a": f"<h1>龙井</h1><code>007</code><dl>{specs}</dl><p><time>2021-05-16</time><b>4</b></p><li>绿<li>茶",
        "/b": "<h1>B</h1>",
    }
    rules = [
        {"name": "product", "match": ["/a", "/b"], "fields": PRODUCT},
        {"name": LONG, "match": "/", "fields": {"title": "h1"}},
    ]
    with Site(files) as site:
        return crawl(site, tmp_path_factory.mktemp("reshaping"), render="http", rules=rules).folder


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql)]


@pytest.mark.slow
def test_sqlite_keeps_types_and_crawled_names(archive, tmp_path):
    run_cli("export", archive, "records", "--flatten", "--by-rule", "-o", tmp_path / "a.db")
    assert query(tmp_path / "a.db", "SELECT name FROM sqlite_master") == [{"name": "product"}, {"name": f"_{LONG}"}]
    empty, full = query(tmp_path / "a.db", "SELECT * FROM product ORDER BY name")
    assert (full["code"], full["maker.staff"], full["tags"]) == ("007", 4, '["绿", "茶"]')
    assert (full[f"specs.{HOSTILE}"], full["specs.Size"], full["specs.size 2"]) == ("v1", "v2", "v3")
    assert empty["specs.产地"] is None and not {"specs", "title"} & set(full)


def test_sqlite_holds_any_table_and_replaces_the_file(archive, tmp_path):
    for table in ("records", "pages"):
        run_cli("export", archive, table, "-o", tmp_path / "a.sqlite")
        assert query(tmp_path / "a.sqlite", "SELECT name FROM sqlite_master") == [{"name": table}]
        assert len(query(tmp_path / "a.sqlite", f"SELECT * FROM {table}")) == 3


def test_a_workbook_has_a_sheet_for_each_rule(archive, tmp_path):
    run_cli("export", archive, "records", "--flatten", "--by-rule", "-o", tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["product", "sqlite_a_b_ a name that is too "]
    header, *rows = book["product"].values
    row = next(dict(zip(header, row, strict=True)) for row in rows if "龙井" in row)
    assert (row["specs.=1+1"], row["specs.<r>x</r>"], row["maker.since"]) == ("v4", "v5", datetime(2021, 5, 16))


def test_options_that_do_not_fit_are_refused(archive):
    assert "needs xlsx or sqlite" in run_cli("export", archive, "records", "--by-rule", "-f", "csv").stderr
    assert "only for records" in run_cli("export", archive, "pages", "--flatten").stderr
