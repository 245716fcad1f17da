"""`render: auto` takes short cuts where they give the same, on sites built to fool it too."""

from collections import Counter

import pytest

from tests.support.crawls import crawl, green_pixels
from tests.support.server import GREEN, css, js, links, script

PAGES = 45
MENU = links(*(f"/item/{n}" for n in range(PAGES)))
RULES = {"name": "item", "match": "/item/*", "fields": {"name": "h1", "note": ".note"}}


def application(draw):
    code = f"let last; (onpopstate = () => {{ const n = location.pathname.split('/')[2]; out.innerHTML = n ? {draw} : `{MENU}`; last = n }})()"
    shell = "<link rel=stylesheet href=/s.css><div id=out></div><script src=/app.js></script>"
    return {"*": shell, "/app.js": js(code), "/s.css": css(f"h1 {{width: 300px; background: {GREEN}}}")}


def run(site, folder, rules=RULES):
    result = crawl(site, folder, render="auto", rules=rules, politeness={"per_host": 2})
    return (
        result,
        Counter(page.via for page in result.pages.values()),
        {one["name"]: one["note"] for one in result.records},
    )


def test_static_pages_go_by_http(serve, tmp_path):
    result, ways, notes = run(serve({"/": MENU, **{f"/item/{n}": f"<h1>{n}</h1>" for n in range(PAGES)}}), tmp_path)
    assert ways["http"] > 30 and len(notes) == PAGES and "chose http" in result.summary.notices[0]


def test_an_application_goes_by_route_and_keeps_its_assets(serve, tmp_path, offline):
    result, ways, notes = run(serve(application("`<h1>${n}</h1><p class=note>about ${n}`")), tmp_path)
    assert ways["route"] > 25 and notes == {str(n): f"about {n}" for n in range(PAGES)}
    assert (
        green_pixels(offline(result.file(next(path for path, page in result.pages.items() if page.via == "route"))))
        > 5000
    )


@pytest.mark.parametrize("leak", ["last", "n > 12 && last"])
def test_state_left_by_the_previous_route_never_reaches_a_record(serve, tmp_path, leak):
    _, _, notes = run(serve(application(f"`<h1>${{n}}</h1><p class=note>${{{leak} ? 'stale' : 'fresh'}}`")), tmp_path)
    assert notes == dict.fromkeys(map(str, range(PAGES)), "fresh")


@pytest.mark.parametrize("own_script", [True, False])
def test_a_script_that_fills_one_page_in_thirty(serve, tmp_path, own_script):
    fill = "document.querySelector('h1').insertAdjacentHTML('afterend', '<p class=note>filled')"
    shared = script(f"if (location.pathname == '/item/30') {fill}", "")
    pages = {f"/item/{n}": f"<h1>{n}</h1>{'' if n == 30 else '<p class=note>plain</p>'}" for n in range(PAGES)}
    pages = {
        path: body + (script(fill, "") * (path == "/item/30") if own_script else shared) for path, body in pages.items()
    }
    # One script on all pages gives no sign of itself: there, only `required` catches it.
    rules = RULES | {"fields": {"name": "h1", "note": {"css": ".note", "required": not own_script}}}
    assert run(serve({"/": MENU, **pages}), tmp_path, rules)[2]["30"] == "filled"
