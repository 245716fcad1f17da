"""The archive's folder: what it holds, who may use it, and moving it."""

import shutil
from urllib.parse import urlsplit

import pytest

import crawler
from tests.support.crawls import blob_files, both_renderers, crawl
from tests.support.server import css, links, png, redirect


@pytest.mark.slow
def test_an_open_reader_does_not_block_a_run(serve, tmp_path):
    site = serve({"/": "home"})
    crawl(site, tmp_path, render="http")
    with crawler.open_archive(tmp_path) as archive:
        assert crawl(site, tmp_path, render="http", refresh=True).summary.state == "finished"
        assert len(list(archive.pages())) == 1


@both_renderers
def test_the_copy_can_be_moved_and_browsed(serve, tmp_path, offline, render):
    head = "<link rel=stylesheet href=/s.css>"
    site = serve({
        "/": f"<title>Home &lt;b></title>{head}" + links("/CON", "/con", "/old", "/private", "http://example.invalid/"),
        "/CON": f"{head}<h1>upper</h1>", "/con": "<h1>lower</h1>", "/old": redirect("/中文:?a=*"),
        "*": f"<h1>moved</h1>{links('/CON#top')}", "/s.css": css("@import 'i.css';"), "/i.css": css("h1 {color: teal}"),
    })  # fmt: skip
    crawl(site, tmp_path / "first", render=render, scope={"exclude": "/private"})
    site.close()
    shutil.unpack_archive(shutil.make_archive(tmp_path / "z", "zip", tmp_path / "first"), moved := tmp_path / "移动 #2")
    shutil.rmtree(tmp_path / "first")
    names = [str(path.relative_to(moved)) for path in moved.rglob("*")]
    assert all(
        name == name.lower() and name.isascii() and len(name) < 100 and not set(name) & set(':*?"<>|') for name in names
    )
    page = offline(moved / "index.html")
    page.get_by_text("Home <b>").click()
    assert page.get_by_text("example.invalid").get_attribute("href") == "http://example.invalid/"
    page.get_by_text("/old").click()
    page.get_by_text("/CON#top").click()
    page.wait_for_load_state()
    assert (page.inner_text("h1"), urlsplit(page.url).fragment) == ("upper", "top")
    assert page.locator("h1").evaluate("h => getComputedStyle(h).color") == "rgb(0, 128, 128)"
    page = offline(moved / "index.html")
    page.get_by_text("Home <b>").click()
    page.get_by_text("/private").click()
    assert page.get_by_text(f"{site.url}private").get_attribute("href") == f"{site.url}private"


@pytest.mark.browser
def test_each_body_is_stored_once_and_text_is_compressed(serve, tmp_path):
    page = "<img src=/g.png><img src=/same.png><link rel=stylesheet href=/s.css>" + links("/a", "/b")
    site = serve({"*": page, "/g.png": png(), "/same.png": png(), "/s.css": css("p {color: red}" * 5000)})
    crawl(site, tmp_path)
    blobs = blob_files(tmp_path)
    assert len(blobs) == 3 + 3 and max(blob.stat().st_size for blob in blobs) < 1000


def test_a_folder_of_other_files_is_left_alone(serve, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(crawler.ArchiveError, match="holds other files"):
        crawl(serve({}), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["index.html"]
