"""Crawling a finished archive again."""

import json

import pytest
from aiohttp import web

import crawler
from tests.support.crawls import blob_files, both_renderers, crawl, json_lines, run_cli
from tests.support.server import in_turn, links, png, reply, script, text


@pytest.mark.slow
def test_a_refresh_that_is_cut_short_resumes(serve, tmp_path):
    site = serve({"/": links("/a", "/b", "/c"), "*": "leaf"})
    crawl(site, tmp_path, render="http", refresh=True)
    stopped = crawl(site, tmp_path, render="http", refresh=True, scope={"max_time": 0.3}, politeness={"delay": 0.5})
    assert stopped.summary.state == "stopped"
    assert run_cli("diff", tmp_path, "--json").stdout == ""
    assert len(crawl(site, tmp_path, render="http", refresh=True).saved) == 4
    assert json.loads(run_cli("status", tmp_path, "--json").stdout)["crawl"] == 2 and len(site.hits("/")) == 2


@pytest.mark.slow
@both_renderers
def test_unchanged_responses_are_not_sent_again_but_pages_are_rendered_again(serve, tmp_path, render):
    sent = []

    def with_etag(handler):
        async def respond(request):
            if request.headers.get("If-None-Match") == '"v1"':
                return web.Response(status=304)
            sent.append(request.path)
            response = await handler(request)
            response.headers["ETag"] = '"v1"'
            return response

        return respond

    shell = reply(
        script("fetch('/data').then(r => r.text()).then(say)", f"<p id=out></p><img src=/g.png>{links('/a.pdf')}")
    )
    site = serve(
        {
            "/": with_etag(shell),
            "/g.png": with_etag(png()),
            "/a.pdf": with_etag(reply("%PDF", "application/pdf")),
            "/data": in_turn(text("old"), text("old"), text("new")),
        }
    )
    crawl(site, tmp_path, render=render)
    first = blob_files(tmp_path)
    assert crawl(site, tmp_path, render=render, refresh=True).saved == {"/", "/a.pdf"} and blob_files(tmp_path) == first
    html = crawl(site, tmp_path, render=render, refresh=True).html("/")
    assert sorted(sent) == ["/", "/a.pdf", "/g.png"] and ".png" in html and (">new<" in html or render == "http")


@pytest.mark.slow
def test_a_refresh_obeys_a_smaller_depth_and_refuses_other_url_normalisation(serve, tmp_path):
    site = serve({"/": links("/a"), "/a": links("/b"), "/b": "leaf"})
    crawl(site, tmp_path, render="http")
    assert crawl(site, tmp_path, render="http", refresh=True, scope={"max_depth": 1}).saved == {"/", "/a"}
    with pytest.raises(crawler.ConfigError, match="drop_params"):
        crawl(site, tmp_path, render="http", refresh=True, scope={"drop_params": "ref"})


@pytest.mark.slow
def test_a_site_that_is_down_loses_no_carried_field_and_no_good_crawl(serve, short_backoff, tmp_path):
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
    run_cli("prune", tmp_path, "--keep", 1)
    assert [row["_crawl"] for row in json_lines(run_cli("export", tmp_path, "records", "--all-crawls"))] == [2]
