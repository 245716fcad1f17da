"""Damage costs only its own pages, and no command harms a file that it did not write."""

import json

import pytest

from crawler.archive.reader import ArchiveReader
from crawler.export import tables
from crawler.offline.page_writer import OfflineWriter
from tests.support.crawls import crawl, run_cli
from tests.support.server import links, png, reply

SETTINGS = {"render": "http", "rules": [{"name": "page", "fields": {"word": "p"}}], "politeness": {"retries": 0}}
FILES = {
    "/": "<p>home</p>" + links("/a", "/b"),
    "/a": "<p>apple</p><img src=/i.png>",
    "/b": "<p>banana",
    "/i.png": png(),
}


@pytest.fixture
def site(serve):
    return serve(FILES)


@pytest.fixture
def archive(site, tmp_path):
    crawl(site, tmp_path / "out", **SETTINGS)
    return tmp_path / "out"


def damage(archive, url, *, asset=False):
    reader = ArchiveReader.open(archive)
    url_id = reader.find_url_id(url)
    path = reader.blobs.find(reader.responses(url_id)[1].digest if asset else reader.capture_blobs(url_id)[0])
    reader.close()
    path.write_bytes(path.read_bytes()[:-8] + b"damaged!")


@pytest.mark.slow
@pytest.mark.parametrize("asset", [False, True])
def test_a_damaged_blob_costs_only_its_page_until_a_refresh(site, archive, tmp_path, caplog, asset):
    url = f"{site.origin}/a"
    damage(archive, url, asset=asset)
    for what in ("site", "warc"):
        caplog.clear()
        assert run_cli("export", archive, what, "-o", tmp_path / what).returncode == 0
        assert [record.getMessage().split()[0] for record in caplog.records] == [url]
    copied = "".join(page.read_text(encoding="utf-8") for page in (tmp_path / "site").glob("pages/*/*"))
    assert ("banana" in copied, "apple" in copied) == (True, asset)
    assert run_cli("extract", archive).returncode == 0 and "apple" in run_cli("export", archive, "records").stdout
    found = run_cli("search", archive, "apple")
    assert ("apple" in found.stdout, url in found.stderr) == (asset, not asset)

    crawl(site, archive, refresh=True, **SETTINGS)
    caplog.clear()
    run_cli("export", archive, "warc", "--crawl", 1, "-o", tmp_path / "warc")
    assert not caplog.records and "apple" in run_cli("search", archive, "apple").stdout
    assert not any(path.read_bytes().endswith(b"damaged!") for path in archive.glob("assets/*/*"))


@pytest.mark.slow
@pytest.mark.parametrize("command", [["status"], ["export", "pages"], ["export", "records"], ["prune", "--keep", 1]])
@pytest.mark.parametrize("kept_bytes", [50, 4096, 3 * 4096])
def test_a_damaged_catalogue_gives_a_message(archive, command, kept_bytes):
    data = (archive / "catalogue.sqlite").read_bytes()
    (archive / "catalogue.sqlite").write_bytes(data[:kept_bytes].ljust(len(data), b"\xaa"))
    result = run_cli(command[0], archive, *command[1:])
    assert result.returncode == 2 and "catalogue.sqlite" in result.stderr


@pytest.mark.slow
def test_a_prune_that_dies_leaves_the_copy_whole_and_can_be_finished(site, archive, monkeypatch):
    site.files = FILES | {"/": "<p>new home</p>" + links("/a", "/b"), "/a": reply("", status=500)}
    result = crawl(site, archive, refresh=True, **SETTINGS)
    (archive / "pages" / "00").mkdir(exist_ok=True)
    (archive / "pages/00/notes.txt").write_text("mine", encoding="utf-8")
    before = {path: path.read_bytes() for path in archive.glob("pages/*/*")}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(OfflineWriter, "write", lambda *_: 1 / 0)
        run_cli("prune", archive, "--keep", 1)
    assert {path: path.read_bytes() for path in archive.glob("pages/*/*")} == before

    assert "2 blobs" in run_cli("prune", archive, "--keep", 1).stderr
    assert set(archive.glob("pages/*/*")) == set(before) and "new home" in result.html("/")
    records = map(json.loads, run_cli("export", archive, "records", "--last-good").stdout.splitlines())
    assert {record["word"] for record in records} == {"new home", "apple", "banana"}


def test_an_export_that_fails_leaves_the_old_file(archive, tmp_path, monkeypatch):
    def write_half(rows, file):
        file.write("half")
        raise OSError("the disk is full")

    (tmp_path / "exports").mkdir()
    (tmp_path / "exports/a.jsonl").write_text("old", encoding="utf-8")
    monkeypatch.setattr(tables, "write_jsonl", write_half)
    assert run_cli("export", archive, "records", "-o", tmp_path / "exports/a.jsonl").returncode == 1
    assert [path.read_text(encoding="utf-8") for path in (tmp_path / "exports").iterdir()] == ["old"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "names"),
    [
        (["verify", "{archive}", "-o"], ["index.html"]),
        (["verify", "{archive}", "-o"], ["1-live.png"]),
        (["export", "{archive}", "site", "-o"], ["index.html", "pages/about.html"]),
        (["run", "{url}", "--out"], [".drafts/letter.txt"]),
    ],
)
def test_a_folder_with_the_users_files_is_refused(site, archive, tmp_path, command, names):
    for name in names:
        (tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mine" / name).write_text("mine", encoding="utf-8")
    result = run_cli(*(word.format(archive=archive, url=site.url) for word in command), tmp_path / "mine")
    assert result.returncode == 2
    assert [path.read_bytes() for path in (tmp_path / "mine").rglob("*") if path.is_file()] == [b"mine"] * len(names)


@pytest.mark.slow
def test_an_export_never_replaces_the_catalogue(archive):
    assert run_cli("export", archive, "records", "-o", archive / "catalogue.sqlite").returncode == 2
    assert run_cli("export", archive, "records", "-o", archive / "records.jsonl").returncode == 0
