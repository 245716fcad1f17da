"""Archives of every format keep opening, format 1 migrates safely, and archives of a newer format are refused."""

import os
import shutil
import subprocess
import sys

import pytest

import crawler
from crawler.archive import migration
from crawler.archive.database import open_to_write
from tests.support.crawls import Result, crawl, json_lines, run_cli
from tests.support.format_1 import ARCHIVES, all_rows, convert_to_format_1, format_of, query
from tests.support.numbered_site import linked_pages, numbered_hits


def unpacked(number, folder):
    """Unpacks an archive that the first release of this format wrote. Never regenerate the zip files."""
    shutil.unpack_archive(ARCHIVES / f"format-{number}.zip", folder)
    return folder


@pytest.fixture
def format_1(tmp_path):
    return unpacked(1, tmp_path / "old")


def migrate(folder):
    with open_to_write(folder):
        pass


def check_contents(folder, exports):
    """Both zip files hold two crawls of the same site. Returns the records."""
    exports.mkdir()
    with crawler.open_archive(folder) as archive:
        outcomes = sorted(page.outcome for page in archive.pages())
        records = list(archive.records())
    assert outcomes == ["failed", "redirected", "saved", "saved", "saved", "skipped"]
    assert [(record["name"], record["price"], record["list"]) for record in records] == [("龙井", 6, "Teas")]
    assert [line["fields"] for line in json_lines(run_cli("diff", folder, "--json"))] == [{"price": [5, 6]}]
    for arguments in (
        ["status"],
        ["explain", records[0]["_url"]],
        ["export", "links"],
        ["export", "wacz", "-o", exports / "a"],
        ["export", "site", "-o", exports / "b"],
    ):
        assert run_cli(arguments[0], folder, *arguments[1:]).returncode == 0
    return records


@pytest.mark.browser
@pytest.mark.parametrize("number", [1, 2])
def test_every_command_reads_an_archive_of_each_format(number, tmp_path):
    folder = unpacked(number, tmp_path / "old")
    records = check_contents(folder, tmp_path / "before")
    assert run_cli("verify", folder).returncode == 0
    assert format_of(folder) == number
    result = run_cli("extract", folder, "--all-crawls")
    assert result.returncode == 0 and format_of(folder) == 2
    assert check_contents(folder, tmp_path / "after") == records
    assert run_cli("prune", folder, "--keep", "1").returncode == run_cli("verify", folder).returncode == 0
    assert Result(folder, "").records == records


@pytest.mark.slow
def test_format_1_is_read_from_a_read_only_medium(format_1, tmp_path, monkeypatch):
    # Permissions would not stop root, who runs the tests in a container.
    monkeypatch.setattr("os.access", lambda _, mode, **__: not mode & os.W_OK)
    before = {path: path.read_bytes() for path in format_1.glob("catalogue*")}
    check_contents(format_1, tmp_path / "exports")
    assert {path: path.read_bytes() for path in format_1.glob("catalogue*")} == before


def test_sql_shows_the_same_rows_after_the_migration(format_1, caplog):
    query(format_1, "CREATE VIEW mine AS SELECT title FROM visits")
    before = all_rows(format_1)
    migrate(format_1)
    assert format_of(format_1) == 2 and all_rows(format_1) == before
    assert "earlier releases cannot open" in caplog.text and "minutes" not in caplog.text
    assert "stored_" not in query(format_1, "SELECT sql FROM sqlite_master WHERE name = 'mine'")[0][0]


def test_a_long_migration_says_so(format_1, caplog, monkeypatch):
    monkeypatch.setattr(migration, "_VISITS_THAT_TAKE_LONG", 5)
    migrate(format_1)
    assert "may take some minutes" in caplog.text


@pytest.mark.slow
def test_an_unfinished_crawl_of_format_1_is_resumed_and_refreshed(serve, tmp_path):
    site, folder = serve(linked_pages(20)), tmp_path / "out"
    assert len(crawl(site, folder, render="http", scope={"max_pages": 8}).saved) == 8
    convert_to_format_1(folder)
    # This is what a kill leaves.
    query(folder, "UPDATE crawls SET finished_at = NULL")
    query(folder, "UPDATE visits SET state = 'leased', reason = NULL, token = 'x' WHERE state = 'skipped'")
    first = crawl(site, folder, render="http")
    assert len(first.saved) == 21 and len(numbered_hits(site)) == 20
    assert crawl(site, folder, render="http", refresh=True).links == first.links
    assert query(folder, "SELECT DISTINCT crawl_id FROM stored_links") == [(1,)]


# Each child dies before another one of the migration's statements, and leaves its copy of the archive as it is.
KILL_AT_EACH_STATEMENT = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from sqlalchemy import Engine, event
from crawler.archive.database import open_to_write
for last in itertools.count():
    folder = shutil.copytree(sys.argv[1], Path(sys.argv[2], str(last)))
    if not os.fork():
        numbers = itertools.count()
        def die(db, *_):
            db.connection.driver_connection.execute("PRAGMA cache_size=1")
            if next(numbers) == last:
                os.kill(os.getpid(), signal.SIGKILL)
        event.listen(Engine, "before_cursor_execute", die)
        with open_to_write(folder):
            os.kill(os.getpid(), signal.SIGTERM)
    if os.wait()[1] != signal.SIGKILL:
        break
"""


@pytest.mark.slow
def test_a_kill_during_the_migration_loses_nothing(format_1, tmp_path):
    before = all_rows(format_1)
    subprocess.run([sys.executable, "-c", KILL_AT_EACH_STATEMENT, format_1, tmp_path / "killed"], check=True)
    folders = sorted((tmp_path / "killed").iterdir(), key=lambda folder: int(folder.name))
    assert len(folders) > 20 and [format_of(folder) for folder in folders] == [1] * (len(folders) - 1) + [2]
    for folder in folders:
        assert all_rows(folder) == before
        migrate(folder)
        assert all_rows(folder) == before and query(folder, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.slow
def test_a_full_disk_leaves_format_1_whole(format_1):
    # With a long queue, the new indexes do not fit into the limit.
    query(
        format_1,
        "INSERT INTO visits (crawl_id, url_id, state, host, depth, is_seed, growth, attempts, not_before, priority) "
        "WITH ids(id) AS (SELECT 100 UNION SELECT id + 1 FROM ids LIMIT 5000) "
        "SELECT 2, id, 'queued', 'host', 1, 0, 0, 0, 0, 1 FROM ids",
    )
    before = all_rows(format_1)
    limited = (
        "import resource; from crawler.cli import main; resource.setrlimit(resource.RLIMIT_FSIZE, [33000] * 2); main()"
    )
    result = subprocess.run([sys.executable, "-B", "-c", limited, "extract", format_1], capture_output=True, text=True)
    assert result.returncode == 3 and "disk is full" in result.stderr and "Traceback" not in result.stderr
    assert format_of(format_1) == 1 and all_rows(format_1) == before


def test_a_newer_format_is_refused(format_1, serve):
    query(format_1, "UPDATE meta SET value = '99' WHERE key = 'format'")
    for arguments in (["status", format_1], ["run", serve({}).url, "--out", format_1]):
        process = run_cli(*arguments)
        assert process.returncode == 2 and "format 99" in process.stderr and "upgrade" in process.stderr
