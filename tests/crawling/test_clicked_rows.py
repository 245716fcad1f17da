"""A list without links, from the clicks in a browser to its records and its offline copy."""

import pytest

from tests.support.crawls import crawl
from tests.support.server import Site

pytestmark = pytest.mark.browser

# The rows of the first page open a window, and that of the second page opens a dialog.
LIST = """<table><tbody id=rows></table><p>共 3 条</p><button id=next>Next</button><dialog id=box></dialog><script>
const show = names => rows.innerHTML = names.map(name => `<tr style="cursor:pointer"><td>${name}<td>row`).join("");
show(["a", "b"]);
next.onclick = () => { show(["c"]); next.disabled = true };
rows.onclick = event => {
  const name = event.target.parentNode.firstChild.textContent;
  if (name != "c") return window.open("/item?" + name);
  box.innerHTML = `<button class=more onclick="this.outerHTML = '<i>buyer of c</i>'">More</button>`;
  box.showModal();
};
</script>"""
ITEM = """<button class=more onclick="this.outerHTML = `<i>buyer of ${location.search[1]}</i>`">More</button>"""
RULE = {
    "name": "r",
    "when": "#rows",
    "actions": {"click_until_gone": "#next", "do": {"click_each": "tr"}},
    "each": "tr",
    "fields": {"name": "td"},
    "detail": {"actions": {"click": ".more"}, "fields": {"buyer": "i"}},
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with Site({"/": LIST, "/item": ITEM}) as site:
        return crawl(site, tmp_path_factory.mktemp("rows"), rules=[RULE])


def test_each_row_is_joined_with_its_page_or_dialog(result):
    assert [(row["name"], row["buyer"]) for row in result.records] == [(name, f"buyer of {name}") for name in "abc"]
    assert result.summary.pages_with_warnings == 0 and result.summary.notices == []


def test_a_click_on_a_row_leads_to_its_detail_offline(result, page):
    for name in "bc":
        page.goto(result.file("/").as_uri())
        if name == "c":
            page.get_by_role("link", name="→").click()
        page.locator("tr").last.locator("td").last.click()
        assert page.locator("i").inner_text() == f"buyer of {name}"
