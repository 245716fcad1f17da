"""Fields of type `file`."""

import json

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
