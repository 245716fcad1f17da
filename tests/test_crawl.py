"""Depth, limits, identity, links, files and resuming."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

import crawler
from tests.support.crawls import crawl, settings
from tests.support.server import css, links, png, redirect, reply, script

both_ways = pytest.mark.parametrize("render", ["browser", "http"])


@both_ways
def test_depth_is_the_shortest_distance_when_the_short_side_is_slow(serve, tmp_path, render):
    site = serve({
        "/": links("/slow", "/a"), "/slow": reply(links("/meet"), after=2.5),
        "/a": links("/b"), "/b": links("/meet"), "/meet": links("/beyond"), "/beyond": links("/too-deep"), "*": "leaf",
    })  # fmt: skip
    result = crawl(site, tmp_path, render=render, scope={"max_depth": 3})
    depths = {path: page.depth for path, page in result.pages.items()}
    assert depths == {"/": 0, "/slow": 1, "/a": 1, "/b": 2, "/meet": 2, "/beyond": 3, "/too-deep": 4}
    assert result.pages["/too-deep"].error == "scope.max_depth" and not site.hits("/too-deep")


@both_ways
def test_redirects_that_converge_save_one_page_at_the_least_depth(serve, tmp_path, render):
    site = serve({
        "/": links("/old", "/a"), "/old": redirect("/hop", 301, after=2), "/hop": redirect("/new"),
        "/a": links("/older"), "/older": redirect("/new"), "/new": "<title>New</title>" + links("/leaf"), "/leaf": "leaf",
    })  # fmt: skip
    result = crawl(site, tmp_path, render=render)
    assert result.saved == {"/", "/a", "/new", "/leaf"}
    assert (result.pages["/new"].depth, result.pages["/leaf"].depth) == (1, 2)
    for alias in (result.pages["/old"], result.pages["/older"]):
        assert (alias.outcome, alias.final_url, alias.snapshot) == (
            "redirected",
            f"{site.url}new",
            result.pages["/new"].snapshot,
        )


def test_max_pages_is_exact_and_can_be_widened(serve, tmp_path):
    site = serve({"/": links("/bad", *(f"/{n}" for n in range(12))), "/bad": reply("", status=404), "*": "leaf"})
    first = crawl(site, tmp_path, scope={"max_pages": 5})
    assert len(first.saved) == 5 and len([hit for hit in site.log if hit.path[1:].isdigit()]) == 4
    assert {page.error for page in first.pages.values() if page.outcome == "skipped"} == {"scope.max_pages"}
    asked = len(site.log)
    assert crawl(site, tmp_path, scope={"max_pages": 5}).summary.state == "already finished"
    assert len(site.log) == asked
    assert len(crawl(site, tmp_path).saved) == 13 and len(site.hits("/0")) == 1


def test_a_wider_scope_and_new_seeds_go_on_from_what_is_saved(serve, tmp_path, offline):
    other = serve({"/": "<h1>other</h1>"})
    site = serve({"/": links("/a", "/cart/1", other.url), "/a": links("/b"), "*": "leaf"})
    assert crawl(site, tmp_path, render="http", scope={"max_depth": 1, "exclude": "/cart/*"}).saved == {"/", "/a"}
    wider = crawl(site, tmp_path, render="http", seeds=[site.url, f"{site.url}lonely"], scope={"hosts": other.origin})
    assert wider.saved == {"/", "/a", "/b", "/cart/1", "/lonely", other.url} and len(site.hits("/")) == 1
    page = offline(wider.file("/"))
    page.get_by_text(other.url).click()
    assert page.inner_text("h1") == "other"


@both_ways
def test_links_are_resolved_as_a_browser_does(serve, tmp_path, render):
    site = serve({
        "/": '<base href="/app/"><map><area href="area"></map><svg><a xlink:href="svg"/></svg><link rel=next href=next>'
             + links(" a\n ", "a#part", "a?utm_source=x", "%61", "b?z=1&amp;a=%2f", "../gbk", "mailto:a@b.c", "http://[", "../frame"),
        "/gbk": reply('<a href="电?q=脑">x</a>'.encode("gbk"), "text/html; charset=gbk"),
        "/frame": '<iframe src="/in/frame"></iframe><iframe src=""></iframe>', "/in/frame": links("deep"), "*": "leaf",
    })  # fmt: skip
    result = crawl(site, tmp_path, render=render)
    inner = {f"/app/{name}" for name in ("area", "svg", "next", "a", "b?z=1&a=%2f")}
    assert result.saved == {"/", "/gbk", "/%E7%94%B5?q=%C4%D4", "/frame", "/in/deep"} | inner
    assert site.hits("/app/b?z=1&a=%2f") and len(site.hits("/frame")) == 1
    assert [(link["followed"], link["reason"]) for link in result.links if "mailto" in link["target"]] == [
        (False, "not http or https")
    ]


@both_ways
def test_urls_that_browsers_escape_in_their_own_way(serve, tmp_path, render):
    odd = ["/a|b^c", "/x[1]`{y}?q=a|b^'c'`", "/%41%zz~", "/q?"]
    site = serve(
        {
            "/": links(*odd),
            "*": "<img src='/i|1^.png'>",
            "/i%7C1%5E.png": png(),
            "/i|1%5E.png": png(),
            "/i|1^.png": png(),
        }
    )
    site.files["/"] += links(f"http://ann:pw@127.0.0.1:{site.port}/in")
    result = crawl(site, tmp_path, render=render)
    assert len(result.pages) == len(result.saved) == 6
    assert all("assets/" in result.html(path) for path in result.saved - {"/"})


def test_an_open_reader_does_not_hold_up_a_run(serve, tmp_path):
    site = serve({"/": "home"})
    crawl(site, tmp_path, render="http")
    with crawler.open_archive(tmp_path) as archive:
        assert crawl(site, tmp_path, render="http", refresh=True).summary.state == "finished"
        assert len(list(archive.pages())) == 1


def test_replace_state_changes_no_identity_and_heading_ids_are_anchors(serve, tmp_path):
    body = f"<h2 id=setup>Setup</h2>{links('#/guide', '#/guide?id=setup', '#/item?id=7')}"
    site = serve({"/": script("if (!location.hash) history.replaceState(0, '', '/#/guide')", body)})
    result = crawl(site, tmp_path, scope={"max_depth": 1})
    assert result.saved == {"/", "/#/guide", "/#/item?id=7"}


@both_ways
def test_files_errors_and_limits(serve, tmp_path, render):
    site = serve({
        "/": links("/a.pdf", "/get?id=1", "/big.zip", "/empty", "/none", "/loop", "/deep", "/huge", "/many", "/heavy", "/" + "x" * 300),
        "/a.pdf": reply(b"%PDF-\xff", "application/pdf"),
        "/get": reply("<script>1</script>", Content_Disposition='attachment; filename="../../r.html"'),
        "/big.zip": reply(bytes(5000), "application/zip"), "/empty": reply("", status=500), "/none": reply("", status=204),
        "/loop": redirect("/loop"), "/deep": "<div>" * 60, "/huge": "x" * 30_000,
        "/many": links(*(f"http://example.invalid/{n}" for n in range(30))), "/heavy": "<img src=g.png>", "/g.png": png(900),
    })  # fmt: skip
    limits = {
        "file_bytes": 4000,
        "dom_depth": 50,
        "dom_bytes": 20_000,
        "links_per_page": 20,
        "url_length": 200,
        "asset_bytes": 500,
    }
    result = crawl(site, tmp_path, render=render, limits=limits, politeness={"retries": 0})
    assert (tmp_path / result.pages["/a.pdf"].file).read_bytes() == b"%PDF-\xff"
    assert result.pages["/get?id=1"].file.startswith("files/") and result.pages["/get?id=1"].file.endswith(".html.txt")
    errors = {
        "/big.zip": "limits.file_bytes",
        "/empty": "HTTP 500",
        "/none": "HTTP 204",
        "/loop": "redirects",
        "/deep": "limits.dom_depth",
        "/huge": "limits.dom_bytes",
    }
    assert {path: words for path, words in errors.items() if words in (result.pages[path].error or "")} == errors
    assert "limits.links_per_page" in result.pages["/many"].warnings[0]
    assert "limits.asset_bytes" in result.pages["/heavy"].warnings[0]
    assert "limits.url_length" in {link["reason"] for link in result.links}


@both_ways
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


def test_each_body_is_stored_once_and_text_is_compressed(serve, tmp_path):
    page = "<img src=/g.png><img src=/same.png><link rel=stylesheet href=/s.css>" + links("/a", "/b")
    site = serve({"*": page, "/g.png": png(), "/same.png": png(), "/s.css": css("p {color: red}" * 5000)})
    crawl(site, tmp_path)
    blobs = list((tmp_path / "blobs").glob("*/*"))
    assert len(blobs) == 3 + 3 and max(blob.stat().st_size for blob in blobs) < 1000


def test_events_observe_and_never_steer(serve, tmp_path):
    site, events, seen = serve({"/": links("/a"), "/a": "<h1>A</h1>"}), crawler.Events(), []
    for name in ("started", "page", "record", "finished"):
        events.on(name, lambda _, name=name: seen.append(name))
    events.on("page", lambda _: 1 / 0)
    config = settings(site, render="http", rules={"name": "r", "match": "/a", "fields": {"title": "h1"}})
    summary = crawler.crawl(config, tmp_path, events=events)
    assert seen == ["started", "page", "page", "record", "finished"]
    assert (summary.state, summary.saved, summary.records) == ("finished", 2, 1)


def test_the_async_form_can_be_cancelled_and_resumed(serve, tmp_path):
    site = serve({"/": links("/a"), "/a": reply("late", after=1)})

    async def cancel_then_resume():
        events, config = crawler.Events(), settings(site, render="http")
        task = asyncio.create_task(crawler.crawl_async(config, tmp_path, events=events))
        events.on("page", lambda _: task.cancel())
        with pytest.raises(asyncio.CancelledError):
            await task
        return await crawler.crawl_async(config, tmp_path)

    with ThreadPoolExecutor() as thread:
        assert thread.submit(asyncio.run, cancel_then_resume()).result().saved == 2
    assert len(site.hits("/")) == 1


def test_a_folder_of_other_files_is_left_alone(serve, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(crawler.ArchiveError, match="holds other files"):
        crawl(serve({}), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["index.html"]
