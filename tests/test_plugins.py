"""Field types and export formats from another package."""

import sys

import pytest

import crawler
from tests.support.crawls import crawl, exported, run_cli

PACKAGE = """
def read_isbn(text):
    digits = "".join(filter(str.isdigit, text))
    if len(digits) != 13:
        raise ValueError("it needs 13 digits")
    return digits

def write_names(rows, columns, file):
    file.write(f"{columns[-1]}: {[row[columns[-1]] for row in rows]}".encode())
"""
ENTRY_POINTS = "[crawler.field_types]\nisbn = books:read_isbn\n[crawler.export_formats]\nnames = books:write_names\n"


def test_a_package_adds_a_field_type_and_a_format_and_the_archive_outlives_it(serve, tmp_path, monkeypatch):
    package, out = tmp_path / "package", tmp_path / "out"
    (package / "books-1.dist-info").mkdir(parents=True)
    (package / "books.py").write_text(PACKAGE)
    (package / "books-1.dist-info" / "METADATA").write_text("Name: books\nVersion: 1\n")
    (package / "books-1.dist-info" / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(package)
    site = serve({"/": "<li><b>ISBN 978-7-02-000220-7</b><li><b>soon</b>"})
    rules = {"name": "book", "each": "li", "fields": {"name": "b", "isbn": {"css": "b", "type": "isbn"}}}

    result = crawl(site, out, render="http", rules=rules)
    assert result.fields("isbn") == ["9787020002207", None]
    assert "'soon' is no isbn: it needs 13 digits" in result.pages["/"].warnings[0]
    run_cli("export", out, "records", "-o", tmp_path / "books.names")
    assert (tmp_path / "books.names").read_text() == "isbn: ['9787020002207', None]"
    assert (
        "the formats are jsonl, csv, xlsx, parquet, sqlite, names"
        in run_cli("export", out, "records", "-f", "nmaes").stderr
    )

    sys.path.remove(str(package))
    assert exported(out, "records") == result.records
    with pytest.raises(crawler.ConfigError, match="type"):
        crawl(site, out, render="http", rules=rules)
