"""Fields of type `file`."""

import json

import pytest

from tests.support.crawls import Result, both_renderers, crawl, run_cli, settings
from tests.support.server import png, redirect, reply

FILES = {
    "/": "<div><a href=/a>A</a><img src=/a.png></div><div><a href=/b>B</a><img src=/a.png></div>",
    "/a": "<a class=doc href=/get#page=2>Manual</a><a class=doc href=/run.html>Script</a>",
    "/b": "<a class=doc href=/gone.pdf>Gone</a><a class=doc href=/login>Members</a>",
    "/a.png": png(),
    "/get": redirect("/download"),
    "/download": reply(b"%PDF-1", "application/pdf", Content_Disposition='attachment; filename="../../Manual.pdf"'),
    "/run.html": reply("<script>", "application/octet-stream"),
    "/login": "Sign in",
}
RULE = {
    "name": "item",
    "match": "/",
    "each": "div",
    "fields": {"name": "a", "photo": {"css": "img", "type": "file"}},
    "detail": {"fields": {"docs": {"css": ".doc", "type": "file", "all": True}}},
}


@pytest.mark.slow
@both_renderers
def test_files_are_saved_and_are_no_pages(serve, tmp_path, render):
    site = serve(FILES)
    result = crawl(site, tmp_path, render=render, rules=[RULE])
    assert result.saved == {"/", "/a", "/b", "/login"} and len(site.hits("/download")) == 1
    first, second = result.records
    assert (tmp_path / first["photo"]).read_bytes().startswith(b"\x89PNG") and first["photo"] == second["photo"]
    manual, script = (tmp_path / path for path in first["docs"])
    assert manual.read_bytes() == b"%PDF-1" and manual.name.startswith("manual-") and script.suffix == ".bin"
    assert second["docs"] == []
    warnings = " ".join(result.pages["/b"].warnings)
    assert "file not saved (HTTP 404)" in warnings and "the server sent a web page" in warnings
    site.close()
    manual.unlink()
    run_cli("extract", tmp_path)
    assert Result(tmp_path, "").records == result.records and manual.exists()


@pytest.mark.slow
def test_extract_gives_the_path_of_an_image_that_the_page_had_loaded(serve, tmp_path):
    site = serve(FILES)
    crawl(site, tmp_path / "out", render="http", scope={"max_depth": 0})
    rule = {"name": "r", "fields": {"photo": {"css": "img", "type": "file"}}}
    (tmp_path / "new.yaml").write_text(json.dumps(settings(site, rules=[rule])), encoding="utf-8")
    run_cli("extract", tmp_path / "out", "-c", tmp_path / "new.yaml")
    assert (tmp_path / "out" / Result(tmp_path / "out", "").fields("photo")[0]).is_file()


def test_an_image_is_saved_although_the_snapshots_have_no_assets(serve, tmp_path):
    result = crawl(
        serve(FILES), tmp_path, render="http", rules=[RULE], snapshot={"assets": False}, scope={"max_depth": 0}
    )
    assert (tmp_path / result.records[0]["photo"]).is_file()


@both_renderers
def test_files_obey_robots_txt_and_the_delay_on_any_host(serve, tmp_path, render):
    pdf = reply(b"%PDF-1", "application/pdf")
    files = serve({
        "/robots.txt": reply("User-agent: *\nDisallow: /private", "text/plain"),
        **dict.fromkeys(("/1.pdf", "/2.pdf", "/private.pdf"), pdf),
        "/moved": redirect("/private.pdf"),
    })  # fmt: skip
    links = "".join(f"<a href={files.origin}{path}>File</a>" for path in ("/1.pdf", "/2.pdf", "/private.pdf", "/moved"))
    rule = {"name": "r", "fields": {"docs": {"css": "a", "type": "file", "all": True}}, "follow": []}
    result = crawl(serve({"/": links}), tmp_path, render=render, rules=[rule], politeness={"delay": 0.2})
    assert [bool(path) for path in result.records[0]["docs"]] == [True, True, False, False]
    assert not files.hits("/private.pdf")
    assert " ".join(result.pages["/"].warnings).count("file not saved (robots.txt)") == 2
    assert files.hits("/2.pdf")[0].start - files.hits("/1.pdf")[0].start > 0.1
