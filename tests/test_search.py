"""`crawler search`, `--find`, `group`, and the orders of a crawl."""

import json
import shutil
from contextlib import closing, contextmanager, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.archive.reader import Archive
from crawler.errors import ConfigError
from crawler.search.index import Index
from tests.support.crawls import command, crawl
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
    fans = {f"/fan/{n}": f"fan {n} <a href=/en/popular><img></a>" for n in range(5)}
    front = (
        "".join(f"<a href={path}><img></a>" for path in PAGES | fans)
        + f"<p>{prose(3, 60)}<nav><a href=/en/cpp>quokka</a></nav>"
    )
    with Site({"/": front, **PAGES, **fans}) as site:
        return crawl(site, tmp_path_factory.mktemp("search"), render="http").folder, site.origin


@pytest.fixture(scope="module")
def index(archive):
    with closing(Archive.open(archive[0])) as opened, closing(Index(archive[0])) as index:
        index.update(opened, no_bar)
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


@given(
    st.lists(
        st.sampled_from([*'"-:*()[]\\/^~ \0\ud800“」电', "site:", "type:", "AND", "walrus", "://", "é", "%"])
        | st.text(max_size=3),
        max_size=12,
    )
)
def test_no_query_is_too_odd(index, pieces):
    with suppress(ConfigError):
        assert all(hit.score > 0 for hit in index.search("".join(pieces)).hits)


def test_the_command(archive):
    (hit,) = map(json.loads, command("search", archive[0], "neap", "--json").stdout.splitlines())
    assert (hit["title"], hit["duplicates"]) == ("Tides", [f"{archive[1]}/en/a-copy"]) and "Neap" in hit["snippet"]
    shown = command("search", archive[0], "walrus", "-loop")
    assert "**walrus**" in shown.stdout and "\x1b" not in shown.stdout and "2 pages found" in shown.stderr
    refused = command("search", archive[0], "a " * 600)
    assert refused.returncode == 2 and "at most 1,000 characters" in refused.stderr


def test_the_index_follows_the_archive_and_reads_only_what_is_new(serve, tmp_path):
    site, work = serve({"/": links("/a", "/b", "/c"), "/a": "apple", "/b": "banana", "/c": "cherry"}), []

    def found(*queries):
        with closing(Archive.open(tmp_path)) as opened, closing(Index(tmp_path)) as index:
            index.update(opened, lambda label, total: work.append((label, total)) or no_bar())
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


@pytest.mark.parametrize(("options", "paths"), [([], {"/a", "/b", "/c.txt"}), (["--case-sensitive"], {"/a"})])
def test_find_prints_matching_pages(serve, tmp_path, options, paths):
    pages = {"/a": "<b>Red</b>\n fox", "/b": "red FOX", "/c.txt": text("a red fox"), "/d": "<script>'Red fox'</script>"}
    site = serve({"/": links(*pages), **pages})
    result = command(
        "run",
        site.url,
        "--out",
        tmp_path,
        "--set",
        "render=http",
        "--set",
        "politeness.delay=0",
        "--find",
        "Red fox",
        *options,
    )
    assert {line.split("\t")[0].removeprefix(site.origin) for line in result.stdout.splitlines()} == paths


def test_group_never_mixes_currencies(serve, tmp_path):
    items = [("联想", "¥10"), ("联想", "¥30"), ("联想", "¥80"), ("联想", "€5"), ("Dell", "")]
    site = serve({"/": "".join(f"<li><b>{brand}</b><i>{price}</i>" for brand, price in items)})
    rules = [{"name": "item", "each": "li", "fields": {"brand": "b", "price": {"css": "i", "type": "price"}}}]
    crawl(site, tmp_path, render="http", rules=rules)
    rows = map(json.loads, command("group", tmp_path, "brand", "--json").stdout.splitlines())
    assert [[row[name] for name in ("group", "count", "min", "median", "max")] for row in rows] == [
        ["联想", 3, 10, 30, 80],
        ["Dell", 1, None, None, None],
        ["联想", 1, 5, 5, 5],
    ]
    refused = command("group", tmp_path, "brnd")
    assert refused.returncode == 2 and "brand" in refused.stderr


ONE_AT_A_TIME = {"render": "http", "politeness": {"per_host": 1}}


def test_depth_first_goes_down_before_it_goes_on(serve, tmp_path):
    tree = {"/": links("/a", "/b", "/c", "/d"), **{f"/{n}": links(f"/{n}/1") for n in "abcd"}}
    site = serve({**tree, **{f"/{n}/1": links(f"/{n}/2") for n in "abcd"}, "*": "leaf"})
    result = crawl(site, tmp_path, order="depth", scope={"max_pages": 6}, **ONE_AT_A_TIME)
    assert "/a/2" in result.saved and "/d" not in result.saved


@pytest.mark.parametrize(("topic", "said"), [("solar panels", "A solar panel"), ("太阳能", "太陽能电池板")])
def test_a_focused_crawl_follows_anchors_and_learns_from_shapes(serve, tmp_path, topic, said):
    others, wanted = [f"/misc/{n}" for n in range(40)], [f"/item/{n}" for n in range(10)]
    site = serve(
        {
            "/": f"<ul>{''.join(f'<li>{links(path)}' for path in [*others, *wanted[1:]])}<li><a href=/item/0>{said}</a>",
            "*": prose(1, 50),
        }
    )
    site.files |= {path: f"<title>{said}</title><p>{said}. {prose(2, 20)} {said}." for path in wanted}
    result = crawl(site, tmp_path, order="focused", topic=topic, scope={"max_pages": 14}, **ONE_AT_A_TIME)
    assert set(wanted) <= result.saved


def test_a_section_of_duplicates_is_dropped_alone(serve, tmp_path):
    copies, stories = [f"/print/{n}" for n in range(40)], {f"/story/{n}": prose(n, 80) for n in range(40)}
    site = serve({"/": links(*copies, *stories), **stories, "*": prose(99, 80)})
    result = crawl(site, tmp_path, scope={"duplicates": {"pages": 5}}, **ONE_AT_A_TIME)
    assert set(stories) <= result.saved and len(result.saved & set(copies)) < 15
    assert "duplicates" in result.pages["/print/39"].error
