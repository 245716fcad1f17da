"""Tables in every format, and extracting again."""

import csv
import json
from datetime import date, datetime

import openpyxl
import pytest
from arro3.io import read_parquet

from tests.support.crawls import Result, command, crawl, settings
from tests.support.server import Site, links, reply

FORMULA = "=HYPERLINK(A1)"
FIELDS = {
    "名称": "h1", "price": {"css": ".p", "type": "price"}, "day": {"css": "time", "type": "date"}, "tags": {"css": "li", "all": True},
    "change": {"css": ".n", "type": "int"}, "rich": "code",
}  # fmt: skip


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    first = f"<h1>{FORMULA}</h1><p class=p>¥1,299.50<time>2021年5月16日</time><ul><li>绿<li>茶</ul><p class=n>-3</p><code>&lt;r>x&lt;/r></code>"
    with Site(
        {"/": first.replace("<time>", "</p><time>") + links("/b", "/gone"), "/b": '<h1>龙井, "特级"</h1>'}
    ) as site:
        return crawl(
            site, tmp_path_factory.mktemp("tables"), render="http", rules={"name": "r", "fields": FIELDS}
        ).folder


def test_json_lines_have_the_promised_keys(archive):
    keys = {
        "pages": "url final_url outcome status depth title fetched_at error warnings snapshot",
        "links": "source target text rel followed reason",
        "records": "_url _rule _key _crawl _fetched_at 名称 price price_currency",
    }
    for table, names in keys.items():
        rows = [json.loads(line) for line in command("export", archive, table).stdout.splitlines()]
        assert rows and all(list(row)[: len(names.split())] == names.split() for row in rows)


def test_csv_is_for_excel(archive, tmp_path):
    command("export", archive, "records", "-o", tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    first, second = csv.DictReader((tmp_path / "r.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (first["名称"], first["change"], first["tags"], second["名称"]) == (
        f"'{FORMULA}",
        "-3",
        '["绿", "茶"]',
        '龙井, "特级"',
    )


def test_xlsx_keeps_types_and_runs_nothing(archive, tmp_path):
    command("export", archive, "records", "--format", "xlsx", "-o", tmp_path / "r.xlsx")
    heads, cells, _ = openpyxl.load_workbook(tmp_path / "r.xlsx").active.rows
    row = {head.value: cell for head, cell in zip(heads, cells, strict=True)}
    assert (row["名称"].value, row["名称"].data_type, row["rich"].value) == (FORMULA, "s", "<r>x</r>")
    assert (row["price"].value, row["day"].value) == (1299.5, datetime(2021, 5, 16))


def test_parquet_keeps_types(archive, tmp_path):
    for table in ("pages", "links", "records"):
        assert command("export", archive, table, "-o", tmp_path / "r.parquet").returncode == 0
    table = read_parquet(tmp_path / "r.parquet").read_all()
    columns = {name: table[name].to_pylist() for name in ("price", "day", "tags", "change")}
    assert columns == {
        "price": [1299.5, None],
        "day": [date(2021, 5, 16), None],
        "tags": [["绿", "茶"], []],
        "change": [-3, None],
    }


def test_a_folder_that_is_no_archive_is_named(tmp_path):
    done = command("export", tmp_path, "pages")
    assert done.returncode == 2 and "not an archive" in done.stderr


def test_extract_applies_changed_rules_offline(serve, tmp_path):
    site = serve(
        {"/": f"<h1>List</h1><ul>{links('/a', '/b')}</ul>", "/a": "<h1>A</h1><p class=p>5元", "/b": "<h1>B</h1>"}
    )
    config = settings(site, render="http", rules=[{"name": "item", "when": "h6", "fields": {"name": "h1"}}])
    (tmp_path / "site.yaml").write_text(json.dumps(config))
    assert "matched nothing" in command("run", tmp_path / "site.yaml", "--out", tmp_path / "out").stderr
    site.close()
    config["rules"] = [
        {"name": "list", "match": "/", "follow": {"css": "ul", "carry": {"list": "h1"}}},
        {"name": "item", "match": ["/a", "/b"], "fields": {"name": "h1", "price": {"css": ".p", "type": "price"}}},
    ]
    (tmp_path / "site.yaml").write_text(json.dumps(config))
    printed = command("extract", tmp_path / "out").stdout
    assert "50.0%" in printed and f"empty on {site.url}b" in printed
    records = Result(tmp_path / "out", site.origin).records
    assert sorted((one["name"], one["price"], one["list"]) for one in records) == [
        ("A", 5, "List"),
        ("B", None, "List"),
    ]


def test_fields_reach_a_page_that_was_saved_before_its_listing(serve, tmp_path):
    site = serve(
        {
            "/": links("/item", "/list"),
            "/item": "<h1>Item</h1>",
            "/list": reply(f"<h1>Teas</h1>{links('/item')}", after=0.5),
        }
    )
    rules = [
        {"name": "l", "match": "/list", "follow": {"css": "a", "carry": {"list": "h1"}}},
        {"name": "i", "match": "/item", "fields": {"name": "h1"}},
    ]
    assert crawl(site, tmp_path, render="http", rules=rules).fields("list") == ["Teas"]


def test_a_listings_own_fields_beat_inherited_ones_and_follow_the_rules(serve, tmp_path):
    card = "<li><a href=/item/%s>x</a><b>%s</b><i>%s</i>"
    site = serve({
        "/": links("/list/1", "/list/2"), "/list/1": card % ("a", 1, "one"), "/list/2": reply(card % ("b", 2, "two"), after=0.5),
        "/item/a": "<h1>a</h1>" + links("/item/b"), "/item/b": "<h1>b</h1>",
    })  # fmt: skip
    for selector, expected in (("b", ["1", "2"]), ("i", ["one", "two"])):
        rules = [
            {"name": "l", "match": "/list/*", "follow": {"css": "a", "carry": {"tag": selector}}},
            {"name": "i", "match": "/item/*", "fields": {"name": "h1"}, "follow": "a"},
        ]
        assert crawl(site, tmp_path, render="http", rules=rules).fields("tag") == expected
