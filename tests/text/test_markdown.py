"""Markdown keeps a page's structure, and the page's text never becomes markup."""

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.text.samples import paragraphs, text_of


def test_markdown_keeps_columns_and_clause_numbers():
    table = "<thead><tr><th>区<th colspan=2>补贴<tbody><tr><td rowspan=2>东城<td>1<td>2<tr><td>3<td>4"
    page = text_of(f"<table>{table}</table><ol start=5><li>five<li>six<li value=9>nine</ol>")
    assert page.markdown.splitlines() == [
        *("| 区 | 补贴 |  |", "| --- | --- | --- |", "| 东城 | 1 | 2 |", "| 东城 | 3 | 4 |"),
        *("", "5. five", "6. six", "9. nine"),
    ]


def test_markdown_keeps_structure_and_text_stays_text():
    texts = [
        "# no heading",
        "1. no list",
        "&lt;script&gt;x()&lt;/script&gt;",
        "[a](javascript:x) *b* `c` &amp;amp;",
        "---",
    ]
    page = (
        f"<main><h1>Top</h1>{paragraphs(texts)}<ol><li>one<ul><li><b>in</b></ul><li>two</ol><pre>a ``` b\n  c</pre>"
        "<table><tr><th>k<th>v<tr><td>a|b<td>2</table><p>Read <a href='/x(1)'>this</a> and <a href='javascript:x()'>that</a> before going on.</main>"
    )
    markdown = text_of(page).markdown
    rendered = LexborHTMLParser(MarkdownIt("commonmark").enable("table").render(markdown))

    def all_of(selector):
        return [node.text() for node in rendered.css(selector)]

    assert all_of("body > p")[:5] == [LexborHTMLParser(f"<p>{text}").body.text() for text in texts]
    assert (all_of("h1"), all_of("ol ul strong"), all_of("td"), all_of("pre")) == (
        ["Top"],
        ["in"],
        ["a|b", "2"],
        ["a ``` b\n  c\n"],
    )
    assert [node.attributes["href"].rpartition("/")[2] for node in rendered.css("a")] == ["x%281%29"]
