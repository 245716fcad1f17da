"""The selectors and fields that the debugger's picker proposes."""

import pytest

from crawler.debugger.picks import Picker
from crawler.rules.suggest import proposals
from crawler.tree.selectors import select
from tests.support.pages import view


def picked(page):
    """Returns the choice that is a field of the whole page."""
    return Picker(page).element_choices(select(page.root, "[data-x]"), [])[-1]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p class='Card_price__3xK9a mt-2' data-x>a</p><p>b</p>", "'[class*=\"Card_price__\"]'"),
        (
            "<div id=ember123><p class='jsx-99182 kXyZaB' data-x>a</p></div><div class=seller><p>b</p></div>",
            "'body > div:nth-of-type(1) > p'",
        ),
        ("<div class=buyer><p>a</p></div><div class=seller><p data-x>b</p></div>", ".seller p"),
        ("<table><tr><th>Size<td>S<tr><th>重量<td data-x>5 g</table>", "{label: 重量}"),
        ("<p id=total data-x>5</p>", "'#total'"),
    ],
)
def test_picked_selectors_avoid_generated_names(html, expected):
    assert proposals.as_yaml(picked(view(html)).spec) == expected


def test_two_cells_pick_their_column():
    page = view("<table class=t>" + "<tr><td>a<td data-x>b" * 2 + "<tr><td>a<td>b</table>")
    assert picked(page).value == ["b"] * 3
