"""Tables in every format."""

import csv
from datetime import date, datetime

import openpyxl
import pytest
from arro3.io import read_parquet

from tests.support.crawls import (
    command,
    crawl,
    json_lines,
    run_cli,
)
from tests.support.server import Site, links

FORMULA = "=HYPERLINK(A1)"
FIELDS = {
    "名称": "h1", "price": {"css": ".p", "type": "price"}, "day": {"css": "time", "type": "date"}, "tags": {"css": "li", "all": True},
    "change": {"css": ".n", "type": "int"}, "rich": "code",
}  # fmt: skip


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    first = f"<h1>{FORMULA}</h1><p class=p>¥1,299.50</p><time>2021年5月16日</time><ul><li>绿<li>茶</ul><p class=n>-3</p><code>&lt;r>x&lt;/r></code>"
    with Site({"/": first + links("/b", "/gone"), "/b": '<h1>龙井, "特级"</h1>'}) as site:
        return crawl(
            site, tmp_path_factory.mktemp("tables"), render="http", rules={"name": "r", "fields": FIELDS}
        ).folder


@pytest.mark.slow
def test_json_lines_have_the_documented_keys(archive):
    keys = {
        "pages": "url final_url outcome status depth title fetched_at error warnings snapshot",
        "links": "source target text rel followed reason",
        "records": "_url _rule _key _crawl _fetched_at 名称 price price_currency",
    }
    for table, names in keys.items():
        rows = json_lines(run_cli("export", archive, table))
        assert rows and all(list(row)[: len(names.split())] == names.split() for row in rows)


def test_csv_has_a_byte_order_mark_and_escapes_formulas(archive, tmp_path):
    run_cli("export", archive, "records", "-o", tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    first, second = csv.DictReader((tmp_path / "r.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (first["名称"], first["change"], first["tags"], second["名称"]) == (
        f"'{FORMULA}",
        "-3",
        '["绿", "茶"]',
        '龙井, "特级"',
    )


def test_xlsx_keeps_types_and_writes_formulas_as_text(archive, tmp_path):
    run_cli("export", archive, "records", "--format", "xlsx", "-o", tmp_path / "r.xlsx")
    headers, cells, _ = openpyxl.load_workbook(tmp_path / "r.xlsx").active.rows
    row = {header.value: cell for header, cell in zip(headers, cells, strict=True)}
    assert (row["名称"].value, row["名称"].data_type, row["rich"].value) == (FORMULA, "s", "<r>x</r>")
    assert (row["price"].value, row["day"].value) == (1299.5, datetime(2021, 5, 16))


@pytest.mark.slow
def test_parquet_keeps_types(archive, tmp_path):
    for table in ("pages", "links", "records"):
        assert run_cli("export", archive, table, "-o", tmp_path / "r.parquet").returncode == 0
    table = read_parquet(tmp_path / "r.parquet").read_all()
    columns = {name: table[name].to_pylist() for name in ("price", "day", "tags", "change")}
    assert columns == {
        "price": [1299.5, None],
        "day": [date(2021, 5, 16), None],
        "tags": [["绿", "茶"], []],
        "change": [-3, None],
    }


def test_a_folder_that_is_not_an_archive_is_refused(tmp_path):
    process = run_cli("export", tmp_path, "pages")
    assert process.returncode == 2 and "not an archive" in process.stderr


@pytest.mark.slow
def test_a_real_pipe_gets_utf_8_without_a_byte_order_mark(archive):
    process = command("export", archive, "records", "--format", "csv")
    assert process.returncode == 0 and process.stdout.startswith("_url,") and "龙井" in process.stdout
