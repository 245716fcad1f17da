"""`render: auto` uses a shortcut only where it gives the same result, even on sites that are built to mislead it."""

from collections import Counter

import pytest

from tests.support.crawls import crawl, green_pixels
from tests.support.server import GREEN, css, js, links, script

pytestmark = pytest.mark.browser
PAGES = 45
# This is enough for the trials and for one batch of pages that wait for a spot check.
FEW_PAGES = 18
RULES = {"name": "item", "match": "/item/*", "fields": {"name": "h1", "note": ".note"}}


def menu(count):
    return links(*(f"/item/{n}" for n in range(count)))


def application(draw, count=PAGES):
    """Returns the files of a single-page application. `draw` is a JavaScript expression for the HTML of item `n`."""
    code = f"let last; (onpopstate = () => {{ const n = location.pathname.split('/')[2]; out.innerHTML = n ? {draw} : `{menu(count)}`; last = n }})()"
    shell = "<link rel=stylesheet href=/s.css><div id=out></div><script src=/app.js></script>"
    return {"*": shell, "/app.js": js(code), "/s.css": css(f"h1 {{width: 300px; background: {GREEN}}}")}


def run(site, folder, rules=RULES):
    """Returns the result, the number of pages fetched by each method, and each item's note."""
    result = crawl(site, folder, render="auto", rules=rules, politeness={"per_host": 2})
    return (
        result,
        Counter(page.via for page in result.pages.values()),
        {record["name"]: record["note"] for record in result.records},
    )


def test_static_pages_go_by_http(serve, tmp_path):
    result, methods, notes = run(
        serve({"/": menu(PAGES), **{f"/item/{n}": f"<h1>{n}</h1>" for n in range(PAGES)}}), tmp_path
    )
    assert methods["http"] > 30 and len(notes) == PAGES and "chose http" in result.summary.notices[0]


def test_an_application_goes_by_route_and_keeps_its_assets(serve, tmp_path, offline):
    result, methods, notes = run(serve(application("`<h1>${n}</h1><p class=note>about ${n}`")), tmp_path)
    assert methods["route"] > 25 and notes == {str(n): f"about {n}" for n in range(PAGES)}
    assert (
        green_pixels(offline(result.file(next(path for path, page in result.pages.items() if page.via == "route"))))
        > 5000
    )


@pytest.mark.parametrize("leak", ["last", "n > 12 && last"])
def test_state_left_by_the_previous_route_never_reaches_a_record(serve, tmp_path, leak):
    _, _, notes = run(
        serve(application(f"`<h1>${{n}}</h1><p class=note>${{{leak} ? 'stale' : 'fresh'}}`", FEW_PAGES)), tmp_path
    )
    assert notes == dict.fromkeys(map(str, range(FEW_PAGES)), "fresh")


@pytest.mark.parametrize("own_script", [True, False])
def test_a_script_that_fills_only_one_late_page(serve, tmp_path, own_script):
    fill = "document.querySelector('h1').insertAdjacentHTML('afterend', '<p class=note>filled')"
    shared = script(f"if (location.pathname == '/item/14') {fill}", "")
    pages = {f"/item/{n}": f"<h1>{n}</h1>{'' if n == 14 else '<p class=note>plain</p>'}" for n in range(FEW_PAGES)}
    if own_script:
        pages["/item/14"] += script(fill, "")
    else:
        pages = {path: body + shared for path, body in pages.items()}
    # If all pages have the same script, nothing shows that one page is different. Only `required` detects that.
    rules = RULES | {"fields": {"name": "h1", "note": {"css": ".note", "required": not own_script}}}
    assert run(serve({"/": menu(FEW_PAGES), **pages}), tmp_path, rules)[2]["14"] == "filled"
