"""Served HTML becomes a tree, from which text, markup and table cells are read."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler import tree, urls
from crawler.tree import parsing
from crawler.tree.css_references import Reference, split_at_urls
from crawler.tree.inner_text import lines_of
from crawler.tree.markup import document_html, inner_html
from crawler.tree.parsing import TooDeep, to_xml
from crawler.tree.table_grid import grid_of, rows_of
from tests.support.pages import URL, capture_of


def test_the_base_is_resolved():
    assert capture_of("<base href=../b/>").root.get("_base") == "http://example.com/b/"
    assert capture_of("<p>").root.get("_base") == URL


def test_names_that_xml_forbids_are_restored():
    assert inner_html(capture_of('<p @click="a">x</p>').root.find("body")) == '<p @click="a">x</p>'


def test_a_password_is_not_stored():
    assert b"hunter2" not in capture_of("<input type=password value=hunter2>").xml


def test_nesting_is_limited():
    with pytest.raises(TooDeep):
        to_xml("<div>" * 20, URL, "utf-8", urls.resolve, 10)


def test_a_shadow_root_is_read_as_it_is_rendered():
    root = capture_of("<div>light<template shadowrootmode=open><p>shadow</p><slot></slot></template></div>").root
    assert lines_of(root) == ["shadow", "light"]
    assert inner_html(root.find("body")) == "<div>light</div>"
    assert '<template shadowrootmode="open"><p>shadow</p>' in document_html(root)


def test_a_spanning_cell_fills_each_position():
    table = capture_of("<table><tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>d</table>").root.find("body/table")
    assert [[tree.text_of(cell) for cell in row] for row in grid_of(rows_of(table))] == [list("abb"), list("acd")]


def test_a_style_sheet_is_split_at_its_urls():
    pieces = split_at_urls('@charset "gbk";@import "a.css";x:defined,x:state(on),[href$=pdf]{mask:url(b.svg)}')
    assert [piece for piece in pieces if isinstance(piece, Reference)] == [
        Reference("a.css", is_sheet=True),
        Reference("b.svg", is_mask=True),
    ]
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    assert text == ';x:not([data-undefined]),x[data-states~="on"],[data-href-was$=pdf]{mask:}'


# fmt: off
FRAGMENTS = [
    "<p>", "</p>", "<b>", "</b>", "<br>", "<div>", "</div>", "<svg>", "</svg>", "<link>", "<style>", "</style>", "<script>",
    "</script>", "<!--", "-->", "-", "<?pi a?>", "<template>", "</template>", "<template shadowrootmode=open>", "<slot>",
    "<iframe>", "<noscript>", "<textarea>", "<plaintext>", "<pre>", "<table>", "<td>", "<clipPath>", "<o:p>", "<aÉ é=1>",
    "\n", "&#13;", "\0", "\1", "\ufffe", "&nbsp;", "&amp;nbsp;", "&lt;", ">", "<", '"', " ", "中", "<a ", "href=", "<a =b ==c>",
    "<input type=password value=s>", '<a title="a\n\tb>&nbsp;&amp;lt;">', "<svg @c=1 _e xmlns=q xlink:href=z viewBox=1>",
]
# fmt: on


@pytest.mark.slow
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
@settings(max_examples=400, derandomize=True, deadline=None)
def test_the_quick_ways_give_the_same_tree_and_text_as_visiting_every_node(html):
    xml = to_xml(html, URL, "utf-8", urls.resolve, 100)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsing, "_converted_content", lambda *_: None)
        assert to_xml(html, URL, "utf-8", urls.resolve, 100) == xml
    root = tree.parse(xml)
    assert " ".join(lines_of(root)) == tree.text_of(root)
    assert tree.root_attributes(xml) == dict(root.items())
