"""A row of a list and its detail page come out as one record."""

import pytest
import yaml

import crawler
from tests.support.crawls import Result, crawl, run_cli, settings, signal_after_page
from tests.support.server import held_until, links, redirect, reply

RULE = {"name": "r", "match": "/list*", "each": "li", "fields": {"title": "a"}, "detail": {"fields": {"buyer": "b"}}}


def rows(*names):
    return "".join(f"<li><a href=/item/{name}>{name}</a></li>" for name in names)


def items(*names):
    return {f"/item/{name}": f"<b>buyer of {name}</b><i>place of {name}</i>" for name in names}


def joined(result, field="buyer"):
    return [(record["title"], record[field]) for record in result.records]


def run(site, folder, **options):
    return crawl(site, folder, **{"render": "http", "rules": [RULE], "politeness": {"retries": 0}} | options)


def test_either_may_arrive_first_and_each_record_is_emitted_once(serve, tmp_path):
    events, item_saved = signal_after_page("/item/a")
    emitted = []
    events.on("record", emitted.append)
    site = serve({"/": links("/item/a", "/list"), "/list": held_until(item_saved, rows("a", "b")), **items("a", "b")})
    result = run(site, tmp_path, events=events)
    assert joined(result) == [("a", "buyer of a"), ("b", "buyer of b")]
    assert result.fields("_detail_url") == [f"{site.url}item/a", f"{site.url}item/b"]
    assert emitted == result.records
    assert result.summary.pages_with_warnings == 0


def test_rows_follow_redirects_and_may_share_a_detail(serve, tmp_path):
    moved = {"/item/x": redirect("/item/a"), "/item/y": redirect("/item/b")}
    site = serve({"/": links("/list"), "/list": rows("a", "x", "y", "a"), **items("a", "b"), **moved})
    assert run(site, tmp_path).fields("buyer") == ["buyer of a", "buyer of a", "buyer of b", "buyer of a"]


@pytest.mark.slow
def test_a_row_without_its_detail_is_kept_and_reported_until_a_retry_gets_it(serve, tmp_path):
    page = rows("a", "b", "c") + "<li><a>d</a><li><a href=http://other.invalid/e>e</a>"
    site = serve({"/": links("/list"), "/list": page, **items("a", "c"), "/item/b": reply("", status=403)})
    scope = {"exclude": "/item/c"}
    result = run(site, tmp_path, scope=scope)
    assert joined(result) == [("a", "buyer of a"), ("b", None), ("c", None), ("d", None), ("e", None)]
    assert sorted(warning.partition(";")[0] for warning in result.pages["/list"].warnings) == [
        "r.detail: no page or dialog was found for 1 of the rows",
        "r.detail: the link is out of scope, or is not followed: http://other.invalid/e",
        f"r.detail: the page failed: {site.url}item/b",
        f"r.detail: the page was skipped: {site.url}item/c",
    ]
    assert any("for 2 of the records, which are kept" in notice for notice in result.summary.notices)
    site.files |= items("b")
    result = run(site, tmp_path, scope=scope, retry_failed=True)
    assert joined(result)[1] == ("b", "buyer of b")
    assert not any("failed" in warning for warning in result.pages["/list"].warnings)


@pytest.mark.slow
def test_a_wider_limit_completes_the_rows(serve, tmp_path):
    site = serve({"/": links("/list"), "/list": rows("a", "b"), **items("a", "b")})
    events, emitted = crawler.Events(), []
    events.on("record", emitted.append)
    first = run(site, tmp_path, scope={"max_pages": 3}, events=events)
    assert first.fields("buyer") == ["buyer of a", None] and emitted == first.records
    assert run(site, tmp_path).fields("buyer") == ["buyer of a", "buyer of b"]


@pytest.mark.slow
def test_a_refresh_keeps_the_last_good_detail_unless_it_is_gone(serve, tmp_path):
    site = serve({"/": links("/list"), "/list": rows("a", "b", "c"), **items("a", "b", "c")})
    run(site, tmp_path)
    site.files |= {"/list": rows("n", "c", "b", "a"), "/item/a": "<b>new</b>", **items("n")}
    site.files |= {"/item/b": reply("", status=403), "/item/c": reply("", status=404)}
    result = run(site, tmp_path, refresh=True)
    assert joined(result) == [("n", "buyer of n"), ("c", None), ("b", "buyer of b"), ("a", "new")]
    assert f"r.detail: the page failed: {site.url}item/b" in result.pages["/list"].warnings


@pytest.mark.slow
@pytest.mark.parametrize("command", ["extract", "run"])
def test_a_detail_can_be_added_to_a_finished_crawl_with_no_request(serve, tmp_path, command):
    site = serve({"/": links("/list"), "/list": rows("a", "b"), **items("a", "b")})
    archive, file = tmp_path / "archive", tmp_path / "site.yaml"
    run(site, archive, rules=[])
    requests = len(site.page_hits())
    file.write_text(
        yaml.safe_dump(settings(site, render="http", rules=[RULE | {"detail": {"fields": {"place": "i"}}}]))
    )
    done = (
        run_cli("extract", archive, "--config", file) if command == "extract" else run_cli("run", file, "-o", archive)
    )
    assert done.returncode == 0, done.stderr
    assert joined(Result(archive, site.origin), "place") == [("a", "place of a"), ("b", "place of b")]
    assert len(site.page_hits()) == requests


@pytest.mark.slow
def test_carried_fields_and_rows_reach_the_same_page(serve, tmp_path):
    site = serve({"/": links("/list"), "/list": "<h1>Teas</h1>" + rows("a", "b"), **items("a", "b")})
    rules = [
        RULE | {"follow": {"css": "a", "carry": {"list": "h1"}}},
        {"name": "item", "match": "/item/*", "fields": {"place": "i"}},
    ]
    records = run(site, tmp_path, rules=rules).records
    assert [record["buyer"] for record in records[:2]] == ["buyer of a", "buyer of b"]
    assert [list(record.items())[5:] for record in records[2:]] == [
        [("place", f"place of {name}"), ("list", "Teas")] for name in "ab"
    ]


@pytest.mark.slow
def test_a_total_over_linked_pages_is_compared_at_the_end(serve, tmp_path):
    pager = "<p>Showing 1-2 of 3</p><a rel=next href=/list?page=2>Next</a>"
    site = serve({"/": links("/list"), "/list": rows("a", "b") + pager, "/list?page=2": rows("c"), **items(*"abc")})
    assert run(site, tmp_path / "all").summary.notices == []
    (notice,) = run(site, tmp_path / "some", scope={"exclude": "*page=2"}).summary.notices
    assert "states a total of 3, but the crawl has 2" in notice


@pytest.mark.slow
@pytest.mark.parametrize("key", [[], ["title"]])
def test_a_row_that_two_pages_show_is_one_record(serve, tmp_path, key):
    events, emitted = crawler.Events(), []
    events.on("record", emitted.append)
    pages = {"/list": rows("a", "b"), "/list?page=1": rows("a", "b"), "/list?page=2": rows("b", "c")}
    site = serve({"/": links(*pages), **pages, **items(*"abc")})
    result = run(site, tmp_path, rules=[RULE | {"key": key}], events=events)
    assert joined(result) == [(name, f"buyer of {name}") for name in "abc"]
    assert result.summary.records == len(emitted) == 3


@pytest.mark.slow
@pytest.mark.parametrize(("first", "held"), [("/item/a", "/list"), ("/list", "/item/a")])
def test_a_page_that_was_visited_without_the_details_actions_is_visited_again(serve, tmp_path, first, held):
    events, first_saved = signal_after_page(first)
    pages = {"/list": rows("a", "b"), **items("a", "b")}
    site = serve({"/": links("/item/a", "/list"), **pages, held: held_until(first_saved, pages[held])})
    rule = RULE | {"detail": RULE["detail"] | {"actions": {"click": "button"}}}
    assert run(site, tmp_path, rules=[rule], events=events).fields("buyer") == ["buyer of a", "buyer of b"]
    assert [len(site.hits(path)) for path in ("/item/a", "/item/b")] == [2, 1]
