"""The search index, and `crawler search`."""

import json
import shutil
from contextlib import closing, contextmanager, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.archive.reader import ArchiveReader
from crawler.errors import ConfigError
from crawler.search.index import Index
from tests.support.crawls import crawl, run_cli
from tests.support.pages import prose
from tests.support.server import Site, links, text

PAGES = {
    "/zh/laptop": "<title>新品</title><p>这款笔记本电脑很轻，适合出差。",
    "/zh/traditional": "<title>舊聞</title><p>電腦軟體的歷史。",
    "/zh/phone": "<title>手机</title><p>华为Mate60发布，用C++开发。",
    "/zh/apart": "<title>停电</title><p>停电时，脑子要清醒。",
    "/en/running": "<title>Notes</title><p>She was running three event loops at the Café.",
    "/en/order": "<title>Diary</title><p>A loop is no event, said the walrus to a quokka.",
    "/en/walrus": f"<title>Walrus</title><p>{prose(1, 30)}",
    "/en/cpp": "<title>Languages</title><p>We write C++ and call os.path.join.",
    "/en/a": f"<title>Tides</title><p>{prose(2, 200)} Neap tides.",
    "/en/a-copy": f"<title>Tides</title><p>{prose(2, 200)} Neap tides.",
    "/en/obscure": "<title>Otter one</title><p>otter alpha",
    "/en/popular": "<title>Otter two</title><p>otter gamma",
    "/notes.txt": text("The walrus wrote this \x1b[31m file."),
}


@contextmanager
def no_bar(*_):
    yield lambda: None


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    referrers = {f"/fan/{n}": f"fan {n} <a href=/en/popular><img></a>" for n in range(5)}
    front = (
        "".join(f"<a href={path}><img></a>" for path in PAGES | referrers)
        + f"<p>{prose(3, 60)}<nav><a href=/en/cpp>quokka</a></nav>"
    )
    with Site({"/": front, **PAGES, **referrers}) as site:
        return crawl(site, tmp_path_factory.mktemp("search"), render="http").folder, site.origin


@pytest.fixture(scope="module")
def index(archive):
    with closing(ArchiveReader.open(archive[0])) as reader, closing(Index(archive[0])) as index:
        index.update(reader, no_bar)
        yield index


@pytest.mark.parametrize(
    ("query", "paths"),
    [
        ("电脑", {"/zh/laptop", "/zh/traditional"}),
        ("電腦", {"/zh/laptop", "/zh/traditional"}),
        ("电脑 -笔记本", {"/zh/traditional"}),
        ("轻 出差", {"/zh/laptop"}),
        ("runs", {"/en/running"}),
        ("ＣＡＦＥ", {"/en/running"}),
        ("event loop", {"/en/running", "/en/order"}),
        ('"event loop"', {"/en/running"}),
        ('loop -"event loop"', {"/en/order"}),
        ("walrus type:txt", {"/notes.txt"}),
        ("walrus -type:html", {"/notes.txt"}),
        ("walrus site:127.0.0.1/en", {"/en/order", "/en/walrus"}),
        ("walrus site:other.test", set()),
        ("c++", {"/en/cpp", "/zh/phone"}),
        *((query, {"/zh/phone"}) for query in ("华为mate", "mate 60", "Mate60")),
        ("mate6", set()),
        ("os.path.join", {"/en/cpp"}),
        ("neap", {"/en/a"}),
        ("-walrus", set()),
    ],
)
def test_what_a_query_finds(archive, index, query, paths):
    assert {hit.url.removeprefix(archive[1]) for hit in index.search(query).hits} == paths


@pytest.mark.parametrize(
    ("query", "first"), [("walrus", "/en/walrus"), ("quokka", "/en/cpp"), ("otter", "/en/popular")]
)
def test_titles_anchors_and_pagerank_decide_the_order(archive, index, query, first):
    hits = index.search(query).hits
    assert len(hits) > 1 and hits[0].url == archive[1] + first


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("電腦 出差", ["电脑", "出差"]),
        ("run", ["running"]),
        ("neap", ["Neap"]),
        ("mate", ["Mate"]),
        ("mate60", ["Mate60"]),
    ],
)
def test_snippets_mark_the_words_as_written(index, query, marked):
    (hit,) = index.search(query).hits
    assert [hit.snippet[start:end] for start, end in hit.highlights] == marked


SPECIAL_TEXTS = [*'"-:*()[]\\/^~ \0\ud800“」电', "site:", "type:", "AND", "walrus", "://", "é", "%"]


@pytest.mark.slow
@given(st.lists(st.sampled_from(SPECIAL_TEXTS) | st.text(max_size=3), max_size=12))
def test_any_text_is_a_valid_query(index, pieces):
    with suppress(ConfigError):
        assert all(hit.score > 0 for hit in index.search("".join(pieces)).hits)


def test_the_search_command_prints_hits_and_refuses_long_queries(archive):
    (hit,) = map(json.loads, run_cli("search", archive[0], "neap", "--json").stdout.splitlines())
    assert (hit["title"], hit["duplicates"]) == ("Tides", [f"{archive[1]}/en/a-copy"]) and "Neap" in hit["snippet"]
    shown = run_cli("search", archive[0], "walrus", "-loop")
    assert "**walrus**" in shown.stdout and "\x1b" not in shown.stdout and "2 pages found" in shown.stderr
    refused = run_cli("search", archive[0], "a " * 600)
    assert refused.returncode == 2 and "at most 1,000 characters" in refused.stderr


@pytest.mark.slow
def test_the_index_follows_the_archive_and_reads_only_what_is_new(serve, tmp_path):
    site, work = serve({"/": links("/a", "/b", "/c"), "/a": "apple", "/b": "banana", "/c": "cherry"}), []

    def recording_bar(label, total):
        work.append((label, total))
        return no_bar()

    def found(*queries):
        with closing(ArchiveReader.open(tmp_path)) as reader, closing(Index(tmp_path)) as index:
            index.update(reader, recording_bar)
            return [index.search(query).total for query in queries]

    crawl(site, tmp_path, render="http")
    assert not (tmp_path / "views").exists() and found("apple", "banana", "cherry") == [1, 1, 1]
    site.files.update({"/a": "apricot", "/b": None})
    crawl(site, tmp_path, render="http", refresh=True)
    assert (
        found("apple", "apricot", "banana", "cherry") == [0, 1, 0, 1] == found("apple", "apricot", "banana", "cherry")
    )
    assert work[2:] == [("Reading text", 1), ("Indexing", 1)]
    shutil.rmtree(tmp_path / "views")
    assert found("apricot") == [1]
