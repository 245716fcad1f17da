"""The fields and the clicks that `init` proposes for the detail of an item."""

import pytest

from crawler.rules.suggest.detail_fields import Example, detail_actions, detail_fields
from tests.support.pages import view

VALUES = ({"A": "Fuzhou depot", "B": "Wang"}, {"A": "Head office", "B": "Li"})


def example(*captures, row=None):
    return Example([(page.root, page) for page in map(view, captures)], row or {})


def second_record(*captures, row=None):
    """Each capture is a template, which is filled for two details."""
    examples = [example(*(html.format(**values) for html in captures), row=row and row(values)) for values in VALUES]
    return {name: examples[1].value(spec) for name, spec in detail_fields(examples).items()}


@pytest.mark.parametrize(
    "html",
    [
        "<table><tr><td>Buyer<td>{A}<td>Contact<td>{B}</table>",
        "<table><tr><th><span>Buyer</span><td>{A}<tr><th>Contact<td>{B}</table>",
        "<table><tr><th>Buyer<th>Contact<tr></tr><tr><td>{A}<td>{B}</table>",
        "<dl><dt>Buyer<dd>{A}<dt>Contact<dd>{B}</dl>",
        "<p>Buyer: {A}<br>Contact：{B}",
        "<div><div>Buyer</div><div>{A}</div></div><div><label>Contact</label><span>{B}</span></div>",
    ],
)
def test_labels_name_their_values(html):
    assert second_record(html + "<footer>Phone: 555</footer>") == {"buyer": "Head office", "contact": "Li"}


def test_what_the_row_has_is_not_read_again():
    html = "<h1>{A}</h1><div class=text><p>{B} asks for offers before the end of the month.<p>Write to {B}.</div>"
    assert second_record(html, row=lambda values: {"name": values["A"]}) == {
        "body": "Li asks for offers before the end of the month. Write to Li."
    }


def test_tabs_that_share_a_panel_are_clicked_and_read_by_label():
    bar = "<div role=tablist><p role=tab aria-selected=%s>About<p role=tab aria-selected=%s>Lots</div>"
    first = bar % ("true", "false") + "<div role=tabpanel>{A}</div>"
    second = (
        bar % ("false", "true")
        + "<div role=tabpanel><table><thead><tr><th>Lot<th>By<tbody><tr><td>1<td>{B}</table></div>"
    )
    assert detail_actions(example(first)) == [{"click_each": "[role=tab]", "optional": True}]
    assert second_record(first, second) == {"about": "Head office", "lots": [{"Lot": "1", "By": "Li"}]}


def test_a_section_is_clicked_only_if_its_content_is_missing():
    section = "<div><div class=accordion-header>%s</div>%s</div>"
    filled = section % ("Terms", "<div class=inner>{A}</div>")
    assert detail_actions(example(filled)) == [] and second_record(filled) == {"terms": "Head office"}
    assert detail_actions(example(section % ("Terms", ""))) == [{"click_each": ".accordion-header", "optional": True}]
    assert detail_actions(example(section % ("Terms", "") + section % ("Delete", ""))) == []


def test_a_table_whose_labels_vary_is_also_kept_whole():
    record = second_record("<table><tr><th>Buyer<td>{A}<tr><th>{B}<td>yes</table>")
    assert record == {"buyer": "Head office", "details": {"Buyer": "Head office", "Li": "yes"}}
