"""WARC and WACZ files."""

import hashlib
import io
import json
import zipfile

import pytest
from aiohttp import web
from warcio.archiveiterator import ArchiveIterator

from tests.support.crawls import crawl, run_cli
from tests.support.server import links, redirect, reply, script


@pytest.mark.browser
def test_wacz_and_warc_hold_the_responses_and_the_dom(serve, tmp_path):
    async def zipped(_):
        response = web.Response(
            text='{"price": 5}', content_type="application/json", headers={"Set-Cookie": "sid=secret"}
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
    run_cli("export", tmp_path / "out", "wacz", "-o", tmp_path / "a.wacz")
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
    assert found["/"][1] == gbk
    assert "价5" in found["urn:dom:/"][1].decode()
    assert found["/old"][0].http_headers["location"] == "/"
    api, body = found["/api"]
    assert (
        body,
        api.http_headers["content-length"],
        api.http_headers["content-encoding"],
        api.http_headers["set-cookie"],
    ) == (b'{"price": 5}', "12", None, None)
    assert found["/s.js"][0].rec_headers["WARC-Transcoded"]
    assert found["/s.js"][0].http_headers["content-type"].endswith("utf-8")
    crawl(site, tmp_path / "no-replay", snapshot={"replay": False})
    run_cli("export", tmp_path / "no-replay", "warc", "-o", tmp_path / "a.warc")
    assert b"/s.js HTTP" not in (tmp_path / "a.warc").read_bytes() and b"urn:dom:" in (tmp_path / "a.warc").read_bytes()
