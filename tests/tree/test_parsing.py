"""Served HTML becomes a tree, from which text, markup and table cells are read."""

import pytest

from crawler import tree, urls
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
