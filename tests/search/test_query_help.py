"""Spelling suggestions, prefixes, related queries, types, and the order and paging of hits."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

import crawler
from crawler.search.index import Index
from tests.support.crawls import crawl, run_cli
from tests.support.pages import prose
from tests.support.server import Site, links, text

PAGES = {
    "/events": "<title>Events</title><p>Each event is logged. The road is a loop.",
    "/event": "<title>Event</title><p>One event, and another event. We loop.",
    "/guide": f"<title>Guide</title><p>{prose(1, 150)} Start the event loop policy. The running event loop is shared.",
    "/both": "<title>A loop for each event</title><p>Nothing more.",
    "/multi": "<title>Processes</title><p>Multiprocessing needs a dictionary, and a multiplexer.",
    "/cafe": "<title>Menu</title><p>Cafétéria prices for the Mate60.",
    "/zh/firewall": "<title>安全</title><p>配置防火墙规则。防火墙日志很长。安装软件包之前，先做备份。",
    "/zh/apart": "<title>网络</title><p>网络很慢。设置很多。",
    "/zh/together": "<title>手册</title><p>本章介绍打印机、键盘、鼠标和显示器，最后是网络设置。",
    "/notes.txt": text("A dictionary of birds."),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with Site({"/": "".join(f"<a href={path}><img></a>" for path in PAGES), **PAGES}) as site:
        return crawl(site, tmp_path_factory.mktemp("help"), render="http").folder


@pytest.fixture(scope="module")
def archive(folder):
    with crawler.open_archive(folder) as archive:
        yield archive


def paths(hits):
    return ["/" + hit.url.split("/", 3)[3] for hit in hits]


@pytest.mark.parametrize(
    ("query", "suggestion"),
    [
        ("dictonary", "dictionary"),
        ("dcitionery", "dictionary"),
        ("fictionary", "dictionary"),
        ('"evnet loop" -beta type:html', '"event loop" -beta type:html'),
        ("eventloop", "event loop"),
        ("放火墙", "防火墙"),
        ("防火培", "防火墙"),
        ("安装软建包", "安装软件包"),
        ("件软包", "软件包"),
        ("備分", "備份"),
        *(
            (query, None)
            for query in ("dictionaries", "防火墙", "软件包配置", "北京天气", "zzzzzz", "dictonary policy")
        ),
    ],
)
def test_spelling_is_corrected_with_the_archives_words(archive, query, suggestion):
    assert archive.search(query).suggestion == suggestion


@pytest.mark.slow
def test_the_likeliest_spelling_is_suggested_and_an_unfinished_word_gets_none(serve, tmp_path):
    pages = {f"/{n}": f"<p>The three expression path n{n}. {'A thread.' * (n < 5)}" for n in range(12)}
    pages["/rare"] = "<p>Tehran can gather an expresion."
    pages["/"] = "".join(f"<a href={path}><img></a>" for path in pages)
    pages["/0"] += " Gather."
    crawl(serve(pages), tmp_path, render="http")
    expected = {"thred": "thread", "expresion": "expression", "teh": "the", "threa": None, "gath": None}
    with crawler.open_archive(tmp_path) as archive:
        assert {query: archive.search(query).suggestion for query in expected} == expected


@pytest.mark.parametrize(
    ("query", "searched", "marked"),
    [
        ("multip*", "multip*", ["Multiprocessing", "multiplexer"]),
        ("multiproc", "multiproc*", ["Multiprocessing"]),
        ("runni*", "runni*", ["running"]),
        ("cafet", "cafet*", ["Cafétéria"]),
        ("mate6*", "mate6*", ["Mate60"]),
        ("dict* -multi*", "dict* -multi*", ["dictionary"]),
        ("防火*", "防火*", ["防火", "防火"]),
    ],
)
def test_a_prefix_finds_and_marks_whole_words(archive, query, searched, marked):
    (hit,) = hits = archive.search(query)
    assert (hits.query, [hit.snippet[start:end] for start, end in hit.highlights]) == (searched, marked)


@pytest.mark.parametrize("query", ["event loop", "event loo*"])
def test_words_together_come_before_a_lone_title_word(archive, query):
    found = paths(hits := archive.search(query))
    assert set(found[:2]) == {"/both", "/guide"} and set(found[2:]) == {"/event", "/events"}
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


@pytest.mark.parametrize("query", ["网络设置", "网络 设置"])
def test_chinese_words_together_come_first(archive, query):
    assert paths(archive.search(query)) == ["/zh/together", "/zh/apart"]


@pytest.mark.parametrize(
    ("query", "related"),
    [
        ("event loop -beta", {"event loop policy -beta", "running event loop -beta"}),
        ("防火墙", {"配置防火墙", "防火墙规则", "防火墙日志"}),
        ("multip*", {"multiprocessing", "multiplexer"}),
    ],
)
def test_related_queries_add_a_word_and_have_hits(archive, query, related):
    assert related <= set(found := archive.search(query).related)
    assert all(map(archive.search, found))


def test_types_are_counted_without_the_type_filter(archive, folder):
    archive.search("dictionary")
    with closing(Index(folder)) as index:
        ranked = index.rank('type:txt "dictionary')
        assert (ranked.order.total, ranked.types) == (1, {"html": 1, "txt": 1})
        assert ranked.query.with_type("html") == '"dictionary" type:html'


def test_the_command_prints_suggestions_and_pages(folder):
    assert "Did you mean: dictionary" in run_cli("search", folder, "dictonary").stderr
    first = run_cli("search", folder, "event", "loop", "--limit", "3")
    assert "page 1 of 2 of the results; --page 2" in first.stderr and "running event loop" in first.stderr
    last = run_cli("search", folder, "event", "loop", "--limit", "3", "--page", "2", "--json")
    assert json.loads(last.stdout)["url"] + "\n" not in first.stdout


@pytest.mark.slow
def test_paging_shows_each_hit_once_with_all_its_duplicates(serve, tmp_path):
    """Scores tie, PageRank favours pages with low scores, and copies are spread over all the hits."""
    pages = {f"/{n}": f"<p>common {'word ' * (n % 7)} n{n % 400}<a href=/{n % 9 * 7 + 6}><img></a>" for n in range(450)}
    pages |= {f"/copy{n}": pages[f"/{n}"] for n in range(0, 450, 15)}
    crawl(serve({"/": links(*pages), **pages}), tmp_path, render="http")
    with crawler.open_archive(tmp_path) as archive:
        whole, first = archive.search("common", limit=1000), archive.search("common", limit=25)
        paged = [archive.search("common", limit=25, page=page) for page in range(1, first.pages + 2)]
    assert [hit for hits in paged for hit in hits] == whole and paged[-2] and not paged[-1]
    urls = [url for hit in whole for url in (hit.url, *hit.duplicates)]
    assert len(whole) < len(urls) == len(set(urls)) == first.total == len(pages)


@pytest.mark.slow
@pytest.mark.parametrize("is_read_only", [False, True])
def test_an_index_of_an_earlier_version_is_not_used(serve, tmp_path, monkeypatch, is_read_only):
    crawl(serve({"/": "<p>A dictionary."}), tmp_path, render="http")
    (old := tmp_path / "views" / "built-1").mkdir(parents=True)
    with closing(sqlite3.connect(old / "pages.sqlite")) as db:
        db.execute("CREATE TABLE pages (id INTEGER PRIMARY KEY, prior REAL)")
    if is_read_only:
        # Permissions do not stop root, so the check itself is replaced.
        monkeypatch.setattr(os, "access", lambda path, mode: not str(path).startswith(str(tmp_path)))
    with crawler.open_archive(tmp_path) as archive:
        assert archive.search("dict*").total == 1
    assert (list(old.parent.iterdir()) == [old]) == is_read_only == old.exists()
