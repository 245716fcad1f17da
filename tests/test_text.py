"""Main content, Markdown, documents, duplicates and the link graph, through their exports."""

import random
import zipfile
from pathlib import Path

import networkx
import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.support.crawls import crawl, exported
from tests.support.pages import prose
from tests.support.server import links, redirect, reply

MENU = f"<nav>{links(*(f'http://other.test/menu-{n}' for n in range(8)))}</nav>"
STORY = [prose(n, 70) for n in range(4)]
ZH = [
    "市政府今天召开新闻发布会，介绍了今年轨道交通建设的最新进展，并回答了记者的提问。" * 2,
    "据介绍，三条新线路将于年底前开通试运营，届时全市运营里程将超过八百公里。" * 2,
]


def texts_of(serve, folder, pages, **config):
    site = serve({"/": links(*pages), **pages})
    crawl(site, folder, render="http", **config)
    return {row["url"].removeprefix(site.origin): row for row in exported(folder, "text")}


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def test_main_content_is_told_from_what_surrounds_it(serve, tmp_path):
    teasers = "".join(f"<li><a href='http://other.test/{n}'>{prose(50 + n, 9)}</a>" for n in range(6))
    found = texts_of(
        serve,
        tmp_path,
        {
            "/story": f"{MENU}<article><h1>Title</h1>{paragraphs(STORY[:2])}<div class=advert>Buy soap</div>{paragraphs(STORY[2:])}</article>"
            f"<aside>{prose(9, 40)}</aside><div id=comments>{paragraphs([prose(8, 30)])}</div><footer>© Paper</footer>",
            "/unnamed": f"<div><ul>{teasers}</ul></div><div>{'<br><br>'.join(STORY)}</div><div>All rights reserved</div>",
            "/zh": f"{MENU}<table><tr><td><ul>{teasers}</ul><td>{paragraphs(ZH)}<p>责任编辑：某某</table><div>京ICP备00000号</div>",
            "/product": f"{MENU}<main><h1>ThinkBook 14</h1><span class=price>¥4,999</span><table><tr><th>重量<td>1.4 kg</table></main><footer>© Shop</footer>",
            "/bare": "Closed today",
        },
    )
    for path, wanted in (("/story", STORY), ("/unnamed", STORY), ("/zh", ZH), ("/bare", ["Closed today"])):
        assert [line for line in found[path]["text"].splitlines() if line not in ("", "Title")] == wanted
    assert found["/product"]["text"].split() == ["ThinkBook", "14", "¥4,999", "重量", "1.4", "kg"]


def test_threads_notices_and_manuals_lose_nothing(serve, tmp_path):
    posts, signed = ["".join(ZH), "送修吧。", "谢谢。"], ["附件：表.doc", "某某局", "2024年3月5日"]
    thread = "".join(
        f"<div id=post_{n}><table><tr><td>积分 9<td><table><tr><td class=said>{post}</table></table></div>"
        for n, post in enumerate(posts)
    )
    found = texts_of(
        serve,
        tmp_path,
        {
            "/thread": f"{MENU}<div>{thread}</div>",
            "/notice": f"{MENU}<div>{paragraphs(ZH)}<p>附件：<a href=http://other.test/1.doc>表.doc</a>{paragraphs(signed[1:])}</div>",
            "/manual": f"<main>{paragraphs(STORY[:2])}<aside class='admonition warning'><p>Careful.</aside><p hidden>Unseen"
            f"<section id=comments><h2>Comments</h2><p>Use a hash.</section><section><p>{STORY[2]}<p>10<sup>-3</sup> m<sup>2</sup></section></main>",
        },
    )
    assert found["/thread"]["text"].splitlines() == posts
    assert found["/notice"]["text"].splitlines() == ZH + signed
    assert found["/manual"]["text"].splitlines() == [
        *STORY[:2],
        "Careful.",
        "Comments",
        "Use a hash.",
        STORY[2],
        "10⁻³ m²",
    ]


def test_markdown_keeps_columns_and_clause_numbers(serve, tmp_path):
    table = "<thead><tr><th>区<th colspan=2>补贴<tbody><tr><td rowspan=2>东城<td>1<td>2<tr><td>3<td>4"
    found = texts_of(serve, tmp_path, {"/a": f"<table>{table}</table><ol start=5><li>five<li>six<li value=9>nine</ol>"})
    assert found["/a"]["markdown"].splitlines() == [
        *("| 区 | 补贴 |  |", "| --- | --- | --- |", "| 东城 | 1 | 2 |", "| 东城 | 3 | 4 |"),
        *("", "5. five", "6. six", "9. nine"),
    ]


def test_markdown_keeps_structure_and_text_stays_text(serve, tmp_path):
    said = [
        "# no heading",
        "1. no list",
        "&lt;script&gt;x()&lt;/script&gt;",
        "[a](javascript:x) *b* `c` &amp;amp;",
        "---",
    ]
    page = (
        f"<main><h1>Top</h1>{paragraphs(said)}<ol><li>one<ul><li><b>in</b></ul><li>two</ol><pre>a ``` b\n  c</pre>"
        "<table><tr><th>k<th>v<tr><td>a|b<td>2</table><p>Read <a href='/x(1)'>this</a> and <a href='javascript:x()'>that</a> before going on.</main>"
    )
    markdown = texts_of(serve, tmp_path, {"/p": page})["/p"]["markdown"]
    shown = LexborHTMLParser(MarkdownIt("commonmark").enable("table").render(markdown))

    def all_of(selector):
        return [node.text() for node in shown.css(selector)]

    assert all_of("body > p")[:5] == [LexborHTMLParser(f"<p>{text}").body.text() for text in said]
    assert (all_of("h1"), all_of("ol ul strong"), all_of("td"), all_of("pre")) == (
        ["Top"],
        ["in"],
        ["a|b", "2"],
        ["a ``` b\n  c\n"],
    )
    assert [node.attributes["href"].rpartition("/")[2] for node in shown.css("a")] == ["x%281%29"]


@pytest.fixture(scope="module")
def documents():
    """Saved by LibreOffice 7.4. Each says 年度报告 and Annual report."""
    with zipfile.ZipFile(Path(__file__).parent / "documents.zip") as files:
        return {name: files.read(name) for name in files.namelist()}


def as_files(bodies):
    return {f"/{name}": reply(body, "application/octet-stream") for name, body in bodies.items()}


def test_documents_are_read_by_what_they_are(serve, tmp_path, documents):
    kinds = {f"report.{kind}": kind for kind in ("pdf", "doc", "docx", "xls", "xlsx", "ppt", "pptx")}
    renamed = {"a.wps": "doc", "a.et": "xls", "a.dps": "ppt", "download?id=1": "docx"}
    files = as_files({name: documents[f"report.{kind}"] for name, kind in (kinds | renamed).items()})
    plain = {
        "/gbk.txt": reply("年度报告 Annual report".encode("gbk"), "text/plain; charset=gbk"),
        "/notepad.txt": reply("年度报告\r\nAnnual report".encode("utf-16"), "text/plain"),
    }
    found = texts_of(serve, tmp_path, files | plain)
    for name, kind in {**kinds, **renamed, "gbk.txt": "txt", "notepad.txt": "txt"}.items():
        row = found[f"/{name}"]
        assert (row["type"], row["error"]) == (kind, None), name
        assert all(words in row[form] for words in ("年度报告", "Annual report") for form in ("text", "markdown")), name


def test_an_unreadable_file_is_listed_with_why(serve, tmp_path, documents):
    cases = {
        "cut.pdf": (documents["report.pdf"][:600], "damaged PDF"),
        "cut.docx": (documents["report.docx"][:-300], "damaged DOCX"),
        "locked.pdf": (documents["locked.pdf"], "needs a password"),
        "scan.pdf": (documents["scan.pdf"], "may be a scan"),
        "a.bin": (b"\x01\x02", "not a format that is read"),
    }
    found = texts_of(serve, tmp_path, as_files({name: body for name, (body, _) in cases.items()}))
    for name, (_, why) in cases.items():
        assert why in found[f"/{name}"]["error"] and found[f"/{name}"]["text"] == ""


@pytest.mark.parametrize("limit", [{"document_time": "1ms"}, {"document_memory": "1MB"}])
def test_a_parser_is_ended_at_its_limit(serve, tmp_path, documents, limit):
    found = texts_of(serve, tmp_path, as_files({"a.pdf": documents["report.pdf"]}), limits=limit)
    assert f"limits.{next(iter(limit))}" in found["/a.pdf"]["error"]


def test_duplicates_are_grouped(serve, tmp_path):
    long, chinese = prose(1, 400), "".join(random.Random(1).choices([chr(0x4E00 + n) for n in range(900)], k=500))
    pages = {
        "/a": f"<p>{long}",
        "/a-print": f"{MENU}<p>{long}",
        "/a-revised": f"<p>{long} Updated at noon.",
        "/half": f"<p>{long[: len(long) // 2]} {prose(2, 200)}",
        "/zh": f"<p>{chinese}",
        "/zh-copy": f"<p>转载：{chinese}",
        "/cheap": "<h1>Pen</h1>¥1",
        "/dear": "<h1>Pen</h1>¥9",
        "/empty": "<img>",
        "/void": "<hr>",
    }
    texts_of(serve, tmp_path, pages)
    rows = exported(tmp_path, "duplicates")
    assert {(Path(row["url"]).name, Path(row["duplicate_of"]).name, row["exact"]) for row in rows} == {
        ("a-print", "a", True),
        ("a-revised", "a", False),
        ("zh-copy", "zh", False),
    }


def test_pagerank_agrees_with_networkx(serve, tmp_path):
    chance = random.Random(4)
    onward = {n: chance.choices(range(40), k=chance.choice([0, 1, 3, 8])) for n in range(40)}
    site = serve({f"/old/{n}": redirect(f"/{n}") for n in onward})
    for n, targets in onward.items():
        spelled = (chance.choice([f"/{to}", f"/old/{to}", f"/{to}#part"]) for to in targets)
        site.files[f"/{n}"] = f"{n} {links(*spelled, 'http://other.test/')}<a rel=nofollow href=/0>no</a>"
    crawl(site, tmp_path, render="http", seeds=[f"{site.url}{n}" for n in onward])
    graph = networkx.DiGraph({n: set(targets) - {n} for n, targets in onward.items()})
    rows = {int(Path(row["url"]).name): row for row in exported(tmp_path, "pages") if row["outcome"] == "saved"}
    assert {n: row["pagerank"] for n, row in rows.items()} == pytest.approx(
        networkx.pagerank(graph, tol=1e-12, max_iter=500), abs=1e-8
    )
    assert {n: row["in_links"] for n, row in rows.items()} == dict(graph.in_degree)


def test_broken_links_name_the_pages_that_hold_them(serve, tmp_path):
    site = serve({"/": links("/a", "/gone"), "/a": links("/gone", "/moved", "/"), "/moved": redirect("/lost")})
    crawl(site, tmp_path, render="http")
    rows = exported(tmp_path, "broken")
    assert {
        (row["source"].removeprefix(site.origin), row["target"].removeprefix(site.origin), row["status"])
        for row in rows
    } == {("/", "/gone", 404), ("/a", "/gone", 404), ("/a", "/moved", 404)}
