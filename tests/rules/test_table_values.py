"""`table: true` reads plain tables, ARIA grids, and tables that a component has split into parts."""

import pytest
from lxml import html

from crawler.rules.table_values import read_pairs, read_table

ROWS = [{"A": "1", "B": "2"}, {"A": "3", "B": "4"}]
HEAD = "<table><thead><tr><th>A<th>B<th></thead></table>"
BODY = "<table><tbody><tr><td>1<td>2<tr><td>3<td>4</table>"


def row(role, *texts, number=None, first_column=None):
    cells = ""
    for i, text in enumerate(texts):
        index = f"aria-colindex={first_column + i}" if first_column else ""
        cells += f"<div role={role} {index}>{text}</div>"
    index = f"aria-rowindex={number}" if number else ""
    return f"<div role=row {index}><span>{cells}</span></div>"


def column(name, *values):
    return f"<div role=table>{''.join(row('cell', value) for value in values)}{row('columnheader', name)}</div>"


@pytest.mark.parametrize(
    "markup",
    [
        pytest.param(f"<div>{HEAD}</div><div>{BODY}</div>", id="separate header"),
        pytest.param(HEAD + "<table><thead><tr><th>A<th>B</thead><tr><td>1<td>2<tr><td>3<td>4</table>", id="header twice"),
        pytest.param(HEAD + BODY + "<table><tr><td>Sum<td>6</table>", id="separate footer"),
        pytest.param("<table><tr><td>A<td>B<tr><td>1<td>2<tr><td>3<td>4</table>", id="no header cells"),
        pytest.param("<table><tr><th>A<th>B<tr><td>1<td>2<tr><td>3<td>4</table><table><tr><th>C<tr><td>5<tr><td>6</table>",
                     id="unrelated second table"),
        pytest.param(HEAD + "<table><tr><td><td>2<tr><td><td>4</table><table><thead><tr><th>A</table><table><tr><td>1<tr><td>3</table>",
                     id="pinned copy"),
        pytest.param(f"<div role=grid>{row('columnheader', 'A', 'B')}{row('gridcell', 1, 2)}{row('gridcell', 3, 4)}</div>", id="ARIA"),
        pytest.param(column("A", 1, 3) + column("B", 2, 4), id="ARIA tables side by side, header last"),
        pytest.param("<div role=treegrid>" + "".join(
            row("gridcell" if number > 1 else "columnheader", text, number=number, first_column=first)
            for text, number, first in [("B", 1, 2), ("A", 1, 1), (4, 3, 2), (2, 2, 2), (1, 2, 1), (3, 3, 1)]) + "</div>",
            id="ARIA indexes, split and out of order"),
    ],
)  # fmt: skip
def test_each_layout_gives_the_same_rows(markup):
    assert read_table(html.fromstring(f"<main>{markup}</main>")) == ROWS


def test_a_body_finds_the_header_before_it():
    page = html.fromstring(f"<main><div>{HEAD}</div><div><div>{BODY}</div></div></main>")
    assert read_table(page.findall(".//table")[1]) == ROWS


def test_a_table_in_a_cell_is_that_cells_text():
    table = html.fromstring("<table><tr><th>A<tr><td><table><tr><td>1<td>2</table></table>")
    assert read_table(table) == [{"A": "1 2"}]


def test_an_element_without_rows_gives_none():
    assert read_table(html.fromstring("<p>Text</p>")) == []


@pytest.mark.parametrize(
    "cells",
    [
        "<td><div><span>Buyer</span><span>Depot</span></div><td><div><span>Opens</span><span>10:30</span></div>",
        "<td>Buyer：Depot<td><b>Opens:</b> 10:30<td>",
        "<td><p>Buyer: Depot<p>Opens: 10:30",
        "<td>Buyer:<td>Depot<td>Opens<td>10:30",
        "<td><i>Buy</i><i>er</i><td><i>De</i><i>pot</i><tr><td>Opens<td>10:30",
    ],
)
def test_a_label_and_its_value_may_share_a_cell(cells):
    assert read_pairs(html.fromstring(f"<table><tr>{cells}</table>")) == {"Buyer": "Depot", "Opens": "10:30"}
