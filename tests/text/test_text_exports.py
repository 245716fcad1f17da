"""The results of crawler.text reach the `text` and `duplicates` exports of a real crawl."""

from pathlib import Path

import pytest

from tests.support.crawls import crawl, exported
from tests.support.pages import prose
from tests.support.server import links, reply
from tests.text.samples import MENU, document

pytestmark = pytest.mark.slow


def exported_texts(serve, folder, pages, **config):
    site = serve({"/": links(*pages), **pages})
    crawl(site, folder, render="http", **config)
    return {row["url"].removeprefix(site.origin): row for row in exported(folder, "text")}


def as_file(name):
    return reply(document(name), "application/octet-stream")


def test_pages_files_and_duplicates_are_exported(serve, tmp_path):
    story = prose(1, 400)
    pages = {
        "/a": f"<h1>Title</h1><p>{story}",
        "/a-print": f"{MENU}<p>{story}",
        "/a-revised": f"<p>{story} Updated at noon.",
        "/empty": "<img>",
        "/void": "<hr>",
        "/download?id=1": as_file("report.docx"),
        "/gbk.txt": reply("年度报告".encode("gbk"), "text/plain; charset=gbk"),
        "/locked.pdf": as_file("locked.pdf"),
    }
    rows = exported_texts(serve, tmp_path, pages)
    assert (rows["/a"]["text"], rows["/a"]["markdown"]) == (story, f"# Title\n\n{story}")
    for path, kind in (("/download?id=1", "docx"), ("/gbk.txt", "txt")):
        assert (rows[path]["type"], rows[path]["error"]) == (kind, None)
        assert "年度报告" in rows[path]["text"] and "年度报告" in rows[path]["markdown"]
    assert "needs a password" in rows["/locked.pdf"]["error"] and rows["/locked.pdf"]["text"] == ""
    duplicates = exported(tmp_path, "duplicates")
    assert {(Path(row["url"]).name, Path(row["duplicate_of"]).name, row["exact"]) for row in duplicates} == {
        ("a-print", "a", True),
        ("a-revised", "a", False),
    }


def test_the_limits_of_the_crawl_apply_to_its_files(serve, tmp_path):
    rows = exported_texts(serve, tmp_path, {"/a.pdf": as_file("report.pdf")}, limits={"document_time": "1ms"})
    assert "limits.document_time" in rows["/a.pdf"]["error"]


def test_text_that_a_site_repeats_is_boilerplate(serve, tmp_path):
    blurb, stories = prose(99, 60), {f"/{n}": prose(n, 30) for n in range(7)}
    pages = {path: f"<div><p>{blurb}<h2>Summary</h2><p>{story}</div>" for path, story in stories.items()}
    rows = exported_texts(serve, tmp_path, pages | {"/only": f"<div><p>{blurb}</div>"})
    assert {path: rows[path]["text"] for path in stories} == {
        path: f"Summary\n{text}" for path, text in stories.items()
    }
    assert rows["/only"]["text"] == blurb
    assert not any(row["duplicate_of"] for row in rows.values())


def test_copies_of_a_post_keep_their_text_and_a_listing_is_not_one_of_them(serve, tmp_path):
    story = prose(1, 400)
    post = f"<h1><a href=/posts/tea>Tea</a></h1><p>{story}"
    pages = {"/tag": f"<h2><a href=/posts/tea>Tea</a></h2><p>{story}", "/posts/tea": post}
    copies = {f"/posts/tea?reply={n}": post for n in range(6)}
    rows = exported_texts(serve, tmp_path, pages | copies)
    assert [rows[path]["duplicate_of"] for path in pages] == [None, None]
    assert {(rows[path]["duplicate_of"], rows[path]["text"]) for path in copies} == {(rows["/posts/tea"]["url"], story)}
