"""`crawler verify` opens each offline page, compares it with the live page's screenshot, and writes a report."""

import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from crawler.archive.reader import ArchiveReader
from crawler.commands.verify import sample_of
from tests.support.crawls import Result, crawl, run_cli
from tests.support.server import Site, links, png, reply

PAGES = {
    "/": f"<h1>Tea</h1><img src=g.png>{links('/large', '/media', '/scripting')}",
    # Chromium decodes so large an image late, and would change to the missing small file for a screenshot.
    "/large": "<img decoding=async width=900 srcset='small.png 100w, large.png 2000w' sizes=100vw>",
    "/media": """<meta name=viewport content=width=device-width><video src=gone.webm></video><p class=hero>Tea</p>
        <style>@media (max-width: 500px) { .hero { background: url(phone.png) } }</style>""",
    "/scripting": "<style>@media (scripting: none) { body { background: black } }</style>Tea",
}


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    with Site({**PAGES, "/g.png": png(), "/large.png": png(2000), "*": reply("", status=404)}) as site:
        return site, crawl(site, tmp_path_factory.mktemp("verify"), snapshot={"screenshot": True})


@pytest.fixture
def result(crawled, tmp_path):
    site, original = crawled
    return Result(shutil.copytree(original.folder, tmp_path / "copy"), site.origin)


def report_of(result):
    return (result.folder / "verify/index.html").read_text(encoding="utf-8")


@pytest.mark.browser
def test_good_pages_agree_and_what_is_missing_on_any_screen_is_named(result):
    process = run_cli("verify", result.folder, "--min-agreement", 99.5, "--phone", "--no-js")
    origin = result.pages["/"].url.rstrip("/")
    fault, *uncaptured = process.stdout.replace(origin, "").splitlines()
    assert process.returncode == 1 and fault.startswith("/scripting: without JavaScript, 0.")
    assert [line.rpartition("save: ")[2] for line in uncaptured] == [
        "/gone.webm",
        "the background of p.hero (on a phone)",
    ]
    assert "4 snapshots opened: 1 fault, 2 assets not captured" in process.stderr
    assert "Crawl 1, started 20" in report_of(result) and "-phone.png" in report_of(result)

    sampled = run_cli("verify", result.folder, "--sample", 1)
    assert "1 snapshot opened, as a sample of 4" in sampled.stderr
    assert len(list(result.folder.glob("verify/*.png"))) == 3


@pytest.mark.browser
def test_damage_is_found_and_comes_first_in_the_report(result):
    for image in (result.folder / "assets").rglob("*.png"):
        image.unlink()
    result.file("/media").unlink()
    with closing(ArchiveReader.open(result.folder)) as archive:
        (digest,) = archive.capture_blobs(archive.find_url_id(result.pages["/"].url))
    next((result.folder / "blobs").rglob(f"*{digest[-20:]}*")).write_bytes(b"junk")
    process = run_cli("verify", result.folder, "--min-agreement", 99.9)
    assert process.returncode == 1 and "3 snapshots opened" in process.stderr
    report = report_of(result)
    for words in ("is damaged", "missing asset", "missing file", "of pixels agree"):
        assert words in process.stdout and words in report
    assert max(report.index("/large<"), report.index("/media<")) < report.index("/scripting<")


@pytest.mark.browser
def test_a_report_says_so_once_a_later_crawl_has_outdated_it(serve, tmp_path):
    site = serve({"/": "Tea"})
    result = crawl(site, tmp_path, render="http")
    assert run_cli("verify", tmp_path, "-o", tmp_path / "verify").returncode == 0
    crawl(site, tmp_path, render="http")
    assert 'id="outdated" hidden' in report_of(result)
    site.files["/"] = reply("", status=403)
    crawl(site, tmp_path, render="http", refresh=True)
    assert 'id="outdated" class' in report_of(result)
    # The offline copy shows the last good version of the page that failed, so that version is checked.
    assert "1 snapshot opened" in run_cli("verify", tmp_path).stderr
    assert 'id="outdated" hidden' in report_of(result) and "Crawl 2" in report_of(result)


def test_a_sample_takes_a_page_of_each_kind_before_a_second_of_any():
    paths = ["/", *(f"/product/{number}" for number in range(50)), "/news/1", "/news/2"]
    visits = [SimpleNamespace(url=f"http://example.com{path}", path=path) for path in paths]
    assert [visit.path for visit in sample_of(visits, 4)] == ["/product/0", "/news/1", "/", "/product/1"]
    assert len(sample_of(visits, 1000)) == len(visits)
