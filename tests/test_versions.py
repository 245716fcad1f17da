"""Refreshing, comparing and pruning crawls, web archives, and the archive format's promise."""

import hashlib
import io
import json
import shutil
import sqlite3
import zipfile
from pathlib import Path

import pytest
from aiohttp import web
from warcio.archiveiterator import ArchiveIterator

import crawler
from tests.support.crawls import Result, command, crawl
from tests.support.server import in_turn, links, png, redirect, reply, script, text

RULES = [
    {
        "name": "tea",
        "each": "li",
        "key": "sku",
        "fields": {"sku": {"attr": "id"}, "price": {"css": "b", "type": "price"}},
    },
    {"name": "all", "gone_if": ".sold"},
]


def teas(**prices):
    return "".join(f"<li id={sku}><b>¥{price}</b>" for sku, price in prices.items())


def blobs(folder):
    return set((folder / "blobs").glob("*/*"))


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture
def changed(serve, tmp_path):
    site = serve({
        "/": links("/1", "/2", "/text", "/clock", "/gone", "/sold", "/down", "/orphan"), "/1": teas(a=1, b=2, c=3), "/2": teas(d=4),
        "/text": "<p>one<p>two", "/clock": "<p>now <time>1</time>", "/down": teas(z=9), "*": "<p>leaf",
    })  # fmt: skip
    config = {
        "render": "http",
        "rules": RULES,
        "diff": {"ignore": "time"},
        "politeness": {"retries": 0},
        "refresh": True,
    }
    crawl(site, tmp_path / "out", **config)
    site.files |= {
        "/": links("/1", "/2", "/new"), "/1": teas(a=1), "/2": teas(b=5, d=4, e=6), "/text": "<p>one<p>three", "/clock": "<p>now <time>2</time>",
        "/gone": text("", status=410), "/sold": "<p class=sold>", "/down": text("", status=500),
    }  # fmt: skip
    return site, crawl(site, tmp_path / "out", **config), config


def test_diff_tells_what_changed_and_only_on_evidence(changed):
    site, result, _ = changed
    assert "/orphan" in result.saved
    done = command("diff", result.folder, "--json", "--exit-code")
    found = {(line["url"].removeprefix(site.origin), line["change"], line.get("key")): line for line in lines(done)}
    assert done.returncode == 1 and set(found) == {
        ("/2", "changed", "b"), ("/2", "added", "e"), ("/1", "removed", "c"), ("/", "changed", None), ("/text", "changed", None),
        ("/new", "added", None), ("/gone", "removed", None), ("/sold", "removed", None),
    }  # fmt: skip
    assert found["/2", "changed", "b"]["fields"] == {"price": [2, 5]}
    assert all(words in command("diff", result.folder).stdout for words in ("price: 2.0 → 5.0", "-two\n    +three"))


def test_a_page_that_comes_back_after_a_fault_is_not_new(changed):
    site, result, config = changed
    site.files["/down"] = teas(z=9)
    assert "/down" in crawl(site, result.folder, **config).saved
    done = command("diff", result.folder, "--json", "--exit-code")
    assert (done.returncode, done.stdout) == (0, "")


def test_any_crawl_can_be_exported_and_old_ones_pruned(changed, tmp_path):
    _, result, _ = changed
    history = lines(command("export", result.folder, "records", "--all-crawls"))
    assert [(row["_crawl"], row["price"]) for row in history if row["_key"] == "b"] == [(1, 2), (2, 5)]
    command("export", result.folder, "site", "--crawl", 1, "-o", tmp_path / "old")
    assert "two" in (tmp_path / "old" / result.pages["/text"].snapshot).read_text() and "three" in result.html("/text")
    before = blobs(result.folder)
    assert command("prune", result.folder, "--keep", 1).returncode == 0
    assert blobs(result.folder) < before and command("verify", result.folder).returncode == 0
    assert (
        Result(result.folder, "").records == result.records
        and "has no crawl 1" in command("status", result.folder, "--crawl", 1).stderr
    )


def test_a_refresh_that_is_cut_short_resumes(serve, tmp_path):
    site = serve({"/": links("/a", "/b", "/c"), "*": "leaf"})
    crawl(site, tmp_path, render="http", refresh=True)
    assert (
        crawl(
            site, tmp_path, render="http", refresh=True, scope={"max_time": 0.3}, politeness={"delay": 0.5}
        ).summary.state
        == "stopped"
    )
    assert command("diff", tmp_path, "--json").stdout == ""
    assert len(crawl(site, tmp_path, render="http", refresh=True).saved) == 4
    assert json.loads(command("status", tmp_path, "--json").stdout)["crawl"] == 2 and len(site.hits("/")) == 2


@pytest.mark.parametrize("render", ["browser", "http"])
def test_conditional_requests_spare_the_server_but_not_the_rendering(serve, tmp_path, render):
    sent = []

    def tagged(handler):
        async def answer(request):
            if request.headers.get("If-None-Match") == '"v1"':
                return web.Response(status=304)
            sent.append(request.path)
            (response := await handler(request)).headers["ETag"] = '"v1"'
            return response

        return answer

    shell = reply(
        script("fetch('/data').then(r => r.text()).then(say)", f"<p id=out></p><img src=/g.png>{links('/a.pdf')}")
    )
    site = serve(
        {
            "/": tagged(shell),
            "/g.png": tagged(png()),
            "/a.pdf": tagged(reply("%PDF", "application/pdf")),
            "/data": in_turn(text("old"), text("old"), text("new")),
        }
    )
    crawl(site, tmp_path, render=render)
    first = blobs(tmp_path)
    assert crawl(site, tmp_path, render=render, refresh=True).saved == {"/", "/a.pdf"} and blobs(tmp_path) == first
    html = crawl(site, tmp_path, render=render, refresh=True).html("/")
    assert sorted(sent) == ["/", "/a.pdf", "/g.png"] and ".png" in html and (">new<" in html or render == "http")


def test_web_archives(serve, tmp_path):
    async def zipped(_):
        response = web.Response(
            text='{"price": 5}', content_type="application/json", headers={"Set-Cookie": "sid=hush"}
        )
        response.enable_compression()
        return response

    gbk = script(
        "fetch('/api', {method: 'POST', body: '{\"id\":1}'}).then(r => r.json()).then(o => say('价' + o.price))",
        f"<p id=out></p><script src=/s.js></script>{links('/old')}",
    ).encode("gbk")
    site = serve(
        {
            "/": reply(gbk, "text/html; charset=gbk"),
            "/api": zipped,
            "/old": redirect("/"),
            "/s.js": reply("'茶'".encode("gbk"), "text/javascript; charset=gbk"),
        }
    )
    crawl(site, tmp_path / "out")
    command("export", tmp_path / "out", "wacz", "-o", tmp_path / "a.wacz")
    with zipfile.ZipFile(tmp_path / "a.wacz") as package:
        for listed in json.loads(package.read("datapackage.json"))["resources"]:
            assert listed["hash"] == f"sha256:{hashlib.sha256(package.read(listed['path'])).hexdigest()}"
        warc, index = package.read("archive/data.warc.gz"), package.read("indexes/index.cdx").decode().splitlines()
    found = {}
    for entry in (json.loads(line.split(" ", 2)[2]) for line in index):
        record = next(
            ArchiveIterator(io.BytesIO(warc[int(entry["offset"]) :][: int(entry["length"])]), check_digests="raise")
        )
        assert record.rec_headers["WARC-Target-URI"] == entry["url"] and record.rec_headers.protocol == "WARC/1.1"
        found[entry["url"].replace(site.origin, "")] = record, record.raw_stream.read()
    assert index == sorted(index) and any("/api?__wb_method=post&id=1 " in line for line in index)
    assert (
        found["/"][1] == gbk
        and "价5" in found["urn:dom:/"][1].decode()
        and found["/old"][0].http_headers["location"] == "/"
    )
    api, body = found["/api"]
    assert (
        body,
        api.http_headers["content-length"],
        api.http_headers["content-encoding"],
        api.http_headers["set-cookie"],
    ) == (b'{"price": 5}', "12", None, None)
    assert found["/s.js"][0].rec_headers["WARC-Transcoded"] and found["/s.js"][0].http_headers["content-type"].endswith(
        "utf-8"
    )
    crawl(site, tmp_path / "lean", snapshot={"replay": False})
    command("export", tmp_path / "lean", "warc", "-o", tmp_path / "a.warc")
    assert b"/s.js HTTP" not in (tmp_path / "a.warc").read_bytes() and b"urn:dom:" in (tmp_path / "a.warc").read_bytes()


@pytest.fixture
def format_1(tmp_path):
    """Made once by the first release, and never to be made again."""
    shutil.unpack_archive(Path(__file__).parent / "archives/format-1.zip", tmp_path / "old")
    return tmp_path / "old"


def test_an_archive_of_format_1_opens_whole(format_1, tmp_path):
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
    assert [line["fields"] for line in lines(command("diff", format_1, "--json"))] == [{"price": [5, 6]}]
    for arguments in (
        ["verify"],
        ["extract"],
        ["export", "wacz", "-o", tmp_path / "a"],
        ["export", "site", "-o", tmp_path / "b"],
    ):
        assert command(arguments[0], format_1, *arguments[1:]).returncode == 0
    assert Result(format_1, "").records == records


def test_a_newer_format_is_refused(format_1):
    with sqlite3.connect(format_1 / "catalogue.sqlite") as db:
        db.execute("UPDATE meta SET value = '99' WHERE key = 'format'")
    for arguments in (["status", format_1], ["run", "http://127.0.0.1:1/", "--out", format_1]):
        done = command(*arguments)
        assert done.returncode == 2 and "format 99" in done.stderr and "upgrade" in done.stderr


def test_a_refresh_keeps_to_a_narrower_depth_and_to_the_archives_identity(serve, tmp_path):
    site = serve({"/": links("/a"), "/a": links("/b"), "/b": "leaf"})
    crawl(site, tmp_path, render="http")
    assert crawl(site, tmp_path, render="http", refresh=True, scope={"max_depth": 1}).saved == {"/", "/a"}
    with pytest.raises(crawler.ConfigError, match="drop_params"):
        crawl(site, tmp_path, render="http", refresh=True, scope={"drop_params": "ref"})


def test_a_site_that_is_down_costs_no_carried_field_and_no_good_crawl(serve, tmp_path):
    site = serve({"/": "<li><a href=/a>a</a><b>7</b>", "/a": "<h1>A</h1>"})
    rules = [
        {"name": "l", "match": "/", "follow": {"css": "a", "carry": {"sku": "b"}}},
        {"name": "i", "match": "/a", "key": "sku", "fields": {"name": "h1"}},
    ]
    config = {"render": "http", "rules": rules, "refresh": True, "politeness": {"retries": 0}}
    crawl(site, tmp_path, **config)
    site.files["/"] = text("", status=500)
    assert crawl(site, tmp_path, **config).fields("_key") == ["7"]
    site.files["/a"] = text("", status=500)
    crawl(site, tmp_path, **config)
    command("prune", tmp_path, "--keep", 1)
    assert [row["_crawl"] for row in lines(command("export", tmp_path, "records", "--all-crawls"))] == [2]
