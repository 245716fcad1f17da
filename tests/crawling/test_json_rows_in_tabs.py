"""A list that is read from JSON responses, behind tabs and a pager."""

import json

import pytest

from tests.support.crawls import crawl
from tests.support.server import reply

pytestmark = pytest.mark.browser
PAGE = """<b role=tab onclick="load('a', 1)">A</b> <b role=tab onclick="load('b', 1)">B</b><p id=row></p>
<div class=pager><button onclick="load(kind, 1)">1</button><button onclick="load(kind, 2)">2</button>
<button id=next onclick="load(kind, 2)">Next</button></div><script>
async function load(kind, page) {
  window.kind = kind;
  row.textContent = (await (await fetch(`/api/${kind}${page}`)).json()).rows[0].name;
  next.disabled = page === 2;
}
load("a", 1)</script>"""
NAMES = ("a1", "a2", "b1", "b2")


def test_going_back_to_the_first_page_adds_no_rows_to_the_next_tab(serve, tmp_path):
    api = {f"/api/{name}": reply(json.dumps({"rows": [{"name": name}]}), "application/json") for name in NAMES}
    rule = {
        "name": "rows",
        "actions": {"click_each": "[role=tab]", "as": "tab", "do": {"click_until_gone": "#next"}},
        "each": {"response": "/api/*", "json": "rows"},
        "fields": {"name": {"json": "name"}},
    }
    records = crawl(serve({"/": PAGE, **api}), tmp_path, rules=rule).records
    assert [(record["name"], record["tab"]) for record in records] == [(name, name[0].upper()) for name in NAMES]
