"""The user's own code in a crawl."""

import asyncio
import datetime
import threading

import pytest

import crawler
from crawler.debugger.config_file import ConfigFile
from crawler.debugger.report import build_report
from crawler.frontier.scope import Scope
from crawler.model import Capture, Fetched, Response, timestamp
from crawler.rules import PageView
from tests.support.crawls import Result, exported, run_cli, settings
from tests.support.server import links

TITLES = {"name": "page", "fields": {"title": "h1"}}
LIST = {"name": "row", "match": "/", "each": "li", "fields": {"name": "a"}, "detail": {"fields": {"sizes": "p"}}}


def crawl(site, folder, hooks, events=None, **config):
    summary = crawler.crawl(settings(site, **{"render": "http", **config}), folder, hooks=hooks, events=events)
    return Result(folder, site.origin, summary)


def shop(serve):
    rows = "".join(f"<li><a href=/{name}>{name}</a>" for name in "abc")
    return serve({"/": f"<ul>{rows}</ul>", "/a": "<p>S M", "/b": "<p>none", "/c": "<p>L", "/c?print": "<p>XL"})


@pytest.mark.slow
def test_on_record_sees_each_joined_record_once_and_may_drop_or_split_it(serve, tmp_path):
    class Hooks:
        def on_link(self, link):
            if link.text == "c":
                link.url += "?print"

        async def on_record(self, record):
            seen.append((record["name"], record["sizes"]))
            if record["sizes"] == "none":
                return None
            return [record | {"size": size, "day": datetime.date(2024, 5, 1)} for size in record["sizes"].split()]

    seen, emitted, events = [], [], crawler.Events()
    events.on("record", emitted.append)
    result = crawl(shop(serve), tmp_path, Hooks(), events, rules=LIST)
    assert sorted(seen) == [("a", "S M"), ("b", "none"), ("c", "XL")]
    assert result.fields("size") == ["S", "M", "XL"] and set(result.fields("day")) == {"2024-05-01"}
    assert sorted(map(repr, emitted)) == sorted(map(repr, result.records))
    assert result.summary.records == 3 and exported(tmp_path, "records") == result.records


def test_rows_whose_details_a_limit_keeps_out_still_reach_on_record(serve, tmp_path):
    hooks = {"on_record": lambda record: {"upper": record["name"].upper()}}
    assert crawl(shop(serve), tmp_path, hooks, rules=LIST, scope={"max_pages": 2}).fields("upper") == ["A", "B", "C"]


@pytest.mark.slow
def test_a_corrected_hook_is_applied_to_the_saved_pages_and_its_records_are_emitted(serve, tmp_path):
    site, emitted, events = shop(serve), [], crawler.Events()
    events.on("record", emitted.append)
    broken = crawl(site, tmp_path, {"on_record": lambda record: record["missing"]}, events, rules=LIST).summary
    assert broken.notices == ["on_record returned nothing, or failed, for every record of the rule 'row'."]

    fixed = crawl(site, tmp_path, {"on_record": lambda record: record | {"n": 1}}, events, rules=LIST)
    assert fixed.fields("name") == ["a", "b", "c"] and emitted == fixed.records
    assert fixed.summary.pages_with_warnings == 0

    same = crawl(site, tmp_path, {"on_record": lambda record: record | {"n": 1}}, events, rules=LIST)
    assert same.summary.notices == [] and len(emitted) == 3

    hooks = {"on_record": lambda record: record | {"n": 2 if record["name"] == "b" else 1}}
    crawl(site, tmp_path, hooks, events, rules=LIST)
    assert [(record["name"], record["n"]) for record in emitted[3:]] == [("b", 2)]


@pytest.mark.slow
def test_dropped_rows_count_towards_a_stated_total(serve, tmp_path):
    def page(first, pager):
        rows = "".join(f"<li><b>row {number}</b>" for number in range(first, first + 3))
        return f"<main><ul>{rows}</ul><div class=pagination>共 6 条 {pager}</div></main>"

    site = serve({"/": page(0, "<a rel=next href=/?page=2>下一页</a>"), "/?page=2": page(3, "<a href=/>1</a>")})
    rule = {"name": "row", "each": "li", "fields": {"name": "b"}}
    hooks = {"on_record": lambda record: record if record["name"] == "row 1" else None}
    assert crawl(site, tmp_path / "all", hooks, rules=rule).summary.notices == []
    notices = crawl(site, tmp_path / "half", hooks, rules=rule | {"follow": []}).summary.notices
    assert "a total of 6, but the crawl has 3 " in notices[0]


def test_a_listener_for_an_unknown_event_gets_a_notice(serve, tmp_path):
    events = crawler.Events()
    events.on("item_scraped", print)
    (notice,) = crawl(serve({"/": "<p>page"}), tmp_path, None, events).summary.notices
    assert "never emits the event 'item_scraped'" in notice and "record" in notice


@pytest.mark.slow
def test_on_link_refuses_with_a_reason_and_cannot_leave_the_scope(serve, tmp_path):
    def on_link(link):
        if link.url.endswith("/ad"):
            link.refuse("an advert")
        return {f"{site.url}old": "/new", f"{site.url}no": False, f"{site.url}out": "/excluded"}.get(link.url)

    site = serve({"/": links("/ad", "/old", "/no", "/out", "/kept"), "*": "<p>page"})
    assert crawl(site, tmp_path, {"on_link": on_link}, scope={"exclude": "/excluded"}).saved == {"/", "/new", "/kept"}
    assert "on_link: an advert" in run_cli("explain", tmp_path, f"{site.url}ad").stdout


@pytest.mark.slow
def test_a_hook_that_raises_hangs_or_returns_nonsense_fails_only_its_page(serve, tmp_path):
    def on_record(record):
        if record["title"] == "hangs":
            released.wait()
        if record["title"] == "raises":
            return record["missing"]
        return "text" if record["title"] == "nonsense" else record

    released, names = threading.Event(), ("hangs", "raises", "nonsense", "fine")
    site = serve({"/": "<h1>home</h1>" + links(*names), **{f"/{name}": f"<h1>{name}" for name in names}})
    result = crawl(site, tmp_path, {"on_record": on_record}, rules=TITLES, browser={"timeout": 1.5})
    released.set()
    assert result.saved == {"/", "/fine"} and result.fields("title") == ["home", "fine"]
    errors = {name: result.pages[f"/{name}"].error for name in names}
    assert (
        errors["raises"].startswith("on_record raised KeyError: 'missing'\n")
        and 'record["missing"]' in errors["raises"]
    )
    assert "did not return within browser.timeout" in errors["hangs"] and "released.wait()" in errors["hangs"]
    assert "return a dict, a list of dicts or None" in errors["nonsense"]


@pytest.mark.slow
def test_a_hooks_file_runs_only_when_the_user_passes_its_config(serve, tmp_path):
    def write_hooks(method):
        (tmp_path / "hooks.py").write_text(
            f"open(__file__ + '.ran', 'w').close()\ndef on_record(r):\n    return r | {{'title': r['title'].{method}()}}"
        )

    def titles():
        return [record["title"] for record in exported(tmp_path / "out", "records")]

    site = serve({"/": "<h1>Green tea"})
    (tmp_path / "c.yaml").write_text(f"seeds: {site.url}\nrender: http\nhooks: hooks.py\nrules: {TITLES}")
    write_hooks("upper")
    run_cli("run", tmp_path / "c.yaml", "-o", tmp_path / "out")
    assert titles() == ["GREEN TEA"]

    write_hooks("lower")
    (tmp_path / "hooks.py.ran").unlink()
    refused = run_cli("extract", tmp_path / "out")
    assert refused.returncode == 2 and "--config" in refused.stderr
    assert titles() == ["GREEN TEA"] and not (tmp_path / "hooks.py.ran").exists()
    run_cli("extract", tmp_path / "out", "--config", tmp_path / "c.yaml")
    assert titles() == ["green tea"]

    write_hooks("title")
    run_cli("run", tmp_path / "c.yaml", "-o", tmp_path / "out")
    assert titles() == ["Green Tea"] and len(site.hits("/")) == 1
    assert crawler.scrape(site.url, tmp_path / "c.yaml").records[0]["title"] == "Green Tea"


@pytest.mark.parametrize(
    ("hooks", "cause"),
    [
        (object(), "no function named on_page"),
        ({"on_page": lambda page: None}, "async def"),
        ({"on_page": asyncio.sleep}, "needs a browser"),
        ({"on_link": lambda: None}, "one argument"),
        ("no-such-file.py", "No such file"),
    ],
)
def test_wrong_hooks_are_refused_before_the_crawl(serve, tmp_path, hooks, cause):
    with pytest.raises(crawler.ConfigError, match=cause):
        crawl(serve({}), tmp_path, hooks)


@pytest.mark.browser
def test_on_page_runs_after_the_actions_and_may_capture_and_enqueue(serve, tmp_path):
    async def on_page(page, visit):
        if page.url == site.url:
            visit.enqueue("/hidden")
            for _ in range(2):
                await page.click("button")
                await visit.capture(step=await page.inner_text("h1"))
        elif page.url.endswith("/raises"):
            await page.evaluate("missing()")
        elif page.url.endswith("/hangs"):
            await asyncio.Event().wait()
        else:
            await page.click("button")

    body = "<h1>0</h1><button onclick='document.querySelector(`h1`).textContent++'>Add</button>"
    site = serve({"/": body + links("/raises", "/hangs", "/unselected"), "*": body})
    rules = {**TITLES, "follow": "a[href$=s]"}
    config = {"render": "auto", "rules": rules, "actions": [{"click": "button"}], "browser": {"timeout": 5}}
    result = crawl(site, tmp_path, {"on_page": on_page}, **config)
    assert result.saved == {"/", "/hidden"}
    assert [(record["title"], record.get("step")) for record in result.records] == [("2", "2"), ("3", "3"), ("2", None)]
    assert 'page.evaluate("missing()")' in result.pages["/raises"].error
    assert "asyncio.Event().wait()" in result.pages["/hangs"].error


def test_the_debugger_shows_the_records_after_on_record(tmp_path):
    (tmp_path / "hooks.py").write_text("def on_record(r):\n    return {'number': int(r['title'])}")
    (tmp_path / "c.yaml").write_text(f"seeds: http://shop.test/\nhooks: hooks.py\nrules: {TITLES}")
    config = ConfigFile(str(tmp_path / "c.yaml"), {}).config

    def report(title):
        url = "http://shop.test/"
        capture = Capture(f'<html _url="{url}" _base="{url}"><body><h1>{title}</h1></body></html>'.encode())
        fetched = Fetched(Response(url, 200, {}, "Document", b""), url, timestamp(), (capture,))
        page, scope = PageView(config, fetched, capture), Scope(config, {"shop.test"})
        return build_report(config, fetched, page, None, scope, lambda _: None, lambda _: True)

    assert report("7")["records"] == [{"_rule": "page", "number": 7}]
    assert "on_record raised ValueError" in report("tea")["notes"][0]
