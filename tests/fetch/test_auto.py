"""`render: auto` uses a shortcut only where it gives the same result, even on sites that are built to mislead it."""

from collections import Counter
from itertools import product

import pytest

from tests.support.crawls import crawl, green_pixels
from tests.support.server import GREEN, css, js, links, redirect, reply, script, sound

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


def test_products_whose_names_are_folders_are_one_kind(serve, tmp_path):
    paths = [f"/{colour}-{thing}/p/{n}" for n, (colour, thing) in enumerate(product("abcdef", "uvwxy"))]
    site = serve({"/": links(*paths), **{path: f"<h1>{path}</h1>" for path in paths}})
    result, methods, _ = run(site, tmp_path)
    assert methods["http"] >= 22 and "/*/p/* (" in result.summary.notices[0]
    assert len(site.page_hits()) <= len(paths) + 7


def test_pages_of_one_url_pattern_are_told_apart_by_their_structure(serve, tmp_path):
    plain = "<article class=post><h1 class=title>{}</h1><p class=note>plain</p></article>"
    filled = "<div class=offer><h1 class=name>{}</h1><b class=note>wait</b><i class=stock>In stock</i></div>"
    fill = script("document.querySelector('b')?.replaceChildren('filled')", "")
    pages = {f"/item/{n}": (filled if n in (9, 20) else plain).format(n) + fill for n in range(30)}
    _, methods, notes = run(serve({"/": menu(30), **pages}), tmp_path)
    assert notes == {str(n): "filled" if n in (9, 20) else "plain" for n in range(30)} and methods["http"] > 15


@pytest.mark.parametrize("is_static", [False, True])
def test_few_fetches_are_wasted_on_pages_that_are_found_one_at_a_time(serve, tmp_path, is_static):
    late = "" if is_static else script("say('drawn')")
    site = serve({f"/item/{n}": f"<h1>{n}</h1>{links(f'/item/{min(n + 1, 29)}')}{late}" for n in range(30)})
    result = crawl(site, tmp_path, seeds=[f"{site.url}item/0"], render="auto")
    assert len(result.saved) == 30 and len(site.page_hits()) <= 36


def test_a_small_site_whose_router_needs_a_state_goes_by_route(serve, tmp_path):
    files = application("`<h1>${n}</h1>`", 8)
    files["*"] += script("const draw = onpopstate; onpopstate = event => event.state && draw()", "")
    _, methods, notes = run(serve(files), tmp_path)
    assert methods["route"] >= 3 and len(notes) == 8


def test_a_route_is_not_stored_with_a_document_that_only_the_http_client_gets(serve, tmp_path):
    files = application("`<h1>${n}</h1>`", 10)
    shell, wall = reply(files["*"]), reply("<title>One moment</title>")

    async def document(request):
        return await (shell if "Sec-Fetch-Mode" in request.headers else wall)(request)

    _, methods, notes = run(serve(files | {"*": document}), tmp_path)
    assert methods == {"browser": 11} and len(notes) == 10


def test_a_route_has_the_outcome_that_its_server_gives(serve, tmp_path):
    answers = {
        "/item/12": reply("Gone", status=410),
        "/item/13": redirect("/item/0"),
        "/item/14": reply("a,b", "text/csv"),
    }
    result, methods, notes = run(serve(application("`<h1>${n}</h1>`", FEW_PAGES) | answers), tmp_path)
    gone, moved, file = (result.pages[path] for path in answers)
    assert (gone.status, moved.outcome, file.content_type) == (410, "redirected", "text/csv")
    assert methods["route"] >= 5 and len(notes) == FEW_PAGES - 3


@pytest.mark.parametrize(
    "head",
    [
        "<link rel=canonical href=/item/{0}>",
        "<meta name=author content='Writer {0}'>",
        '<script type=application/ld+json>{{"@type": "Product", "sku": "A{0}"}}</script>',
    ],
)
def test_a_route_is_not_saved_with_the_head_of_another_page(serve, tmp_path, head):
    files = application("`<h1>${n}</h1>`", 6)
    files |= {f"/item/{n}": head.format(n) + files["*"] for n in range(6)}
    _, methods, notes = run(serve(files), tmp_path)
    assert methods == {"browser": 7} and len(notes) == 6


def test_a_token_in_the_head_does_not_stop_a_shortcut(serve, tmp_path):
    files = application("`<h1>${n}</h1>`", 8)
    files |= {f"/item/{n}": f"<meta name=request-id content=r{n}>{files['*']}" for n in range(8)}
    assert run(serve(files), tmp_path)[1]["route"] >= 3


def test_a_player_that_a_script_adds_is_not_lost(serve, tmp_path):
    player = script("player.innerHTML = '<audio controls src=/a.wav></audio>'", "<div id=player></div>")
    pages = {f"/item/{n}": f"<h1>{n}</h1>{player}" for n in range(8)}
    result, _, _ = run(serve({"/": menu(8), "/a.wav": reply(sound(1), "audio/wav"), **pages}), tmp_path)
    assert all("<audio" in result.html(path) for path in pages)


@pytest.mark.parametrize("code", ["var name = '{}'", 'window.page = {{"id": 1, "name": "{}"}}'])
def test_a_script_that_differs_only_in_its_data_is_not_a_new_one(serve, tmp_path, code):
    pages = {f"/item/{n}": f"<h1>{n}</h1>{script(code.format(name), '')}" for n, name in enumerate("abcdefghijkl")}
    assert run(serve({"/": menu(12), **pages}), tmp_path)[1]["http"] >= 6


def test_late_content_is_kept_after_the_page_clock_has_stopped_running_ahead(serve, tmp_path):
    """Each route skips 3.5 s, so the one tab's clock is a minute ahead after 18 of them."""
    late = "(setTimeout(() => out.lastChild.textContent = `late ${n}`, 3500), `<h1>${n}</h1><p class=note>`)"
    result = crawl(serve(application(late, 30)), tmp_path, render="auto", rules=RULES, politeness={"per_host": 1})
    assert {record["name"]: record["note"] for record in result.records} == {str(n): f"late {n}" for n in range(30)}
    assert sum(page.via == "route" for page in result.pages.values()) > 18
