"""Archives of format 1 keep opening, and archives of a newer format are refused."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import crawler
from tests.support.crawls import Result, json_lines, run_cli


@pytest.fixture
def format_1(tmp_path):
    """Unpacks an archive that the first release wrote. Never regenerate the zip file."""
    shutil.unpack_archive(Path(__file__).parents[1] / "archives/format-1.zip", tmp_path / "old")
    return tmp_path / "old"


@pytest.mark.browser
def test_every_command_reads_an_archive_of_format_1(format_1, tmp_path):
    with crawler.open_archive(format_1) as archive:
        assert sorted(page.outcome for page in archive.pages()) == [
            "failed",
            "redirected",
            "saved",
            "saved",
            "saved",
            "skipped",
        ]
        records = list(archive.records())
    assert [(record["name"], record["price"], record["list"]) for record in records] == [("龙井", 6, "Teas")]
    assert [line["fields"] for line in json_lines(run_cli("diff", format_1, "--json"))] == [{"price": [5, 6]}]
    for arguments in (
        ["verify"],
        ["extract"],
        ["export", "wacz", "-o", tmp_path / "a"],
        ["export", "site", "-o", tmp_path / "b"],
    ):
        assert run_cli(arguments[0], format_1, *arguments[1:]).returncode == 0
    assert Result(format_1, "").records == records


def test_a_newer_format_is_refused(format_1, serve):
    with closing(sqlite3.connect(format_1 / "catalogue.sqlite")) as db, db:
        db.execute("UPDATE meta SET value = '99' WHERE key = 'format'")
    for arguments in (["status", format_1], ["run", serve({}).url, "--out", format_1]):
        process = run_cli(*arguments)
        assert process.returncode == 2 and "format 99" in process.stderr and "upgrade" in process.stderr
