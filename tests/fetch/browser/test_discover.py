"""`discover: true` finds the pages that have no links, and never changes the site."""

import pytest
from aiohttp import web

from tests.support.crawls import crawl
from tests.support.readiness import use_short_readiness_limits
from tests.support.server import script, site_of_cases, text

pytestmark = pytest.mark.browser

# Each of these has a harmless label, so it is clicked, and only the guard stands between it and the site.
WRITES = [
    "fetch('/write', {method: 'POST'})",
    "fetch('/write', {method: 'DELETE'})",
    "fetch('api', {method: 'POST', body: 'action=purge'})",
    "fetch('/write/3/delete')",
    "new Image().src = '/write?op=remove'",
    "navigator.sendBeacon('/write')",
    "document.forms[0].submit()",
    "document.forms[0].requestSubmit()",
]
CASES = {
    "tabs": {"": """<ul class=tabs><li onclick="out.innerHTML = '<h2>Lots</h2>'">1
        <li onclick="out.innerHTML = '<h2>Terms</h2>'">2</ul><div id=out><h2>Lots</h2></div>"""},
    "wrapped": {"": """<style>li {cursor: pointer}</style><ul role=tablist><li><b role=tab>Open</b>
        <li onclick="location = '/found/wrapped-tab'"><b role=tab>Awarded</b></ul>
        <ul><li onclick="location = '/found/wrapped-menu'"><a>Laws</a>
        <li class=trash onclick="fetch('/write')"><a>Old</a></ul>
        <div role=columnheader><button onclick="location = '/found/sorted'">Price</button></div>"""},
    "list": {"api": text(""), "": script(
        """let tab = 'a', page = 1;
        const load = () => fetch('api', {method: 'POST', body: `action=list&page=${page}`}).then(() => {
          next.disabled = page == 2; out.innerHTML = [1, 2].map(n => `<tr><td>Notice ${tab}${page}${n}<td>
          <button onclick="window.open('/found/${tab}${page}${n}')">View</button>
          <button onclick="fetch('/write')">Delete</button><button onclick="fetch('/write')">下架</button>
          <button onclick="location = '/write'"><svg width=9 height=9></svg></button>`).join('') }); load()""",
        """<b role=tab onclick="tab = 'a'; load()">A</b><b role=tab onclick="tab = 'b'; load()">B</b>
        <table><tbody id=out></table><p><button onclick="page = 1; load()">1</button>
        <button id=next onclick="page++; load()">下一页</button>""")},
    "menus": {"": """<form action=/found/jump><select name=id onchange="form.submit()"><option>Choose<option>1</select>
        </form><a href="javascript:location.href='/found/script'">Story</a>
        <a href="#2" onclick="out.innerHTML = older.innerHTML">Older</a>
        <button onclick="Object.assign(document.createElement('a'), {href: '/found/new', target: '_blank'}).click()">
        Report</button><p id=out></p>
        <script type=text/html id=older><a href=/found/anchor>Old</a> <a href=/write>Delete</a></script>"""},
    "guard": {"api": text(""), "": script(
        "fetch('api', {method: 'POST', body: 'action=list'}); const tools = [() => " + ", () => ".join(WRITES) + "]",
        "<form method=post action=/write target=_blank></form>"
        + "".join(f'<button onclick="tools[{n}]()">Tool {n}</button>' for n in range(len(WRITES))))},
    "paged": {"api": text(""), "": script(
        """let n = 0; const show = () => { next.disabled = ++n == 3;
          out.innerHTML = `<p onclick="location = '/found/card${n}'">Card ${n}` }; show()""",
        """<div id=out></div><button id=next onclick="fetch('api', {method: 'POST'}).then(show)">Onward</button>""")},
}  # fmt: skip


@pytest.fixture(scope="module")
def site():
    with site_of_cases(CASES) as site:
        site.files["*"] = "<p>A page"
        yield site


@pytest.fixture(scope="module")
def result(site, tmp_path_factory):
    rule = {"name": "paged", "match": "/paged/", "actions": {"click_until_gone": "#next"}}
    headings = {"name": "tabs", "match": "/tabs/", "each": "h2", "fields": {"heading": {"regex": ".+"}}}
    with use_short_readiness_limits():
        return crawl(site, tmp_path_factory.mktemp("discover"), discover=True, rules=[rule, headings])


def found(result):
    return {path.removeprefix("/found/") for path in result.saved}


def test_rows_are_found_on_every_page_of_every_tab(result):
    assert found(result) >= {f"{tab}{page}{row}" for tab in "ab" for page in "12" for row in "12"}
    assert result.pages["/list/"].warnings == []


def test_a_tab_that_replaces_another_is_captured_too(result):
    assert result.fields("heading") == ["Lots", "Terms"]
    assert "<h2>Lots</h2>" in result.html("/tabs/")


def test_jump_menus_handlers_and_revealed_links_are_followed(result):
    assert found(result) >= {"jump?id=1", "script", "anchor", "new"}


def test_a_control_in_a_pressable_wrapper_is_clicked(result):
    assert found(result) >= {"wrapped-tab", "wrapped-menu"}


def test_a_grid_is_not_sorted(result):
    assert "sorted" not in found(result)


def test_each_state_that_an_action_makes_is_explored(result):
    assert found(result) >= {"card1", "card2", "card3"}


def test_nothing_that_writes_is_sent(site, result):
    assert [hit.path for hit in site.log if hit.path.startswith("/write")] == []
    assert len(site.hits("/guard/api")) == len(site.hits("/guard/"))


def test_what_was_blocked_is_reported_with_how_to_allow_it(site, result):
    warnings = result.pages["/guard/"].warnings
    assert all("to allow it, click that control with an action" in warning for warning in warnings)
    for request in ("POST", "DELETE", "a form to"):
        assert any(f"{request} {site.origin}/write," in warning for warning in warnings)


def test_a_click_cannot_send_a_websocket_message(serve, tmp_path):
    messages = []

    async def socket(request):
        connection = web.WebSocketResponse()
        await connection.prepare(request)
        await connection.send_str("ready")
        messages.extend([message.data async for message in connection])
        return connection

    code = "const socket = new WebSocket('/socket'); socket.onmessage = event => say(event.data)"
    site = serve(
        {"/": script(code, """<p id=out></p><button onclick="socket.send('x')">Tool</button>"""), "/socket": socket}
    )
    with use_short_readiness_limits():
        result = crawl(site, tmp_path, discover=True)
    assert messages == []
    assert any("a WebSocket message" in warning for warning in result.pages["/"].warnings)
