"""A WACZ in ReplayWeb.page, the player that people open it with."""

import json
import shutil
import zipfile
from urllib.parse import quote

import pytest
from aiohttp import web
from playwright.sync_api import expect
from warcio.archiveiterator import ArchiveIterator

from benchmarks.vendor import npm
from tests.support.crawls import crawl, run_cli
from tests.support.server import js, links, reply, script, sound

needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="the player comes from npm, which is not installed")
# Each expression makes a request's options from `id`.
BODIES = {
    "multipart": "(form => (form.set('id', id), {body: form}))(new FormData())",
    "form": "({body: new URLSearchParams({q: '茶 & 50%+/', id})})",
    "json": "({headers: {'Content-Type': 'application/json'}, body: JSON.stringify({q: 'a+b 茶', e: '', n: [1.5, null], id})})",
    "json-as-text": "({body: JSON.stringify({id})})",
    "blob": "({body: new Blob(['blob ' + id])})",
    "json-blob": "({body: new Blob([JSON.stringify({id})], {type: 'application/json'})})",
    "xml": "({headers: {'Content-Type': 'text/xml'}, body: `<id>${id}</id>`})",
}


async def echo(request):
    body = await request.read()
    return web.Response(text=next(word for word in ("ann", "bob", "eve") if word.encode() in body.split(b"\r\n--")[0]))


def replay(serve, page, site, folder, path="/"):
    """Closes the site, and opens one of its pages from a WACZ of the crawl in `folder / "out"`."""
    site.close()
    assert run_cli("export", folder / "out", "wacz", "-o", folder / "a.wacz").returncode == 0

    async def wacz(_):
        return web.FileResponse(folder / "a.wacz")

    scripts = {f"/{name}": js((npm("replaywebpage@2.4.6") / name).read_bytes()) for name in ("ui.js", "sw.js")}
    player = serve({"/": "<script src=ui.js></script><replay-app-main></replay-app-main>", "/a.wacz": wacz, **scripts})
    page.goto(
        f"{player.url}?source={quote(player.url + 'a.wacz', safe='')}#view=pages&url={quote(site.origin + path, safe='')}"
    )


@needs_npm
def test_each_post_replays_its_own_answer_and_a_sound_plays(serve, tmp_path, page):
    makers = ", ".join(f"'{name}': id => {body}" for name, body in BODIES.items())
    site = serve(
        {
            "/": script(
                f"""(async () => {{ let text = '';
                for (const [name, make] of Object.entries({{ {makers} }})) for (const id of ['ann', 'bob', 'eve'])
                  text += `${{name}}:${{await (await fetch('/' + name, {{method: 'POST', ...make(id)}})).text()}} `;
                say(text) }})()""",
                "<p id=out></p><audio controls src=a.wav></audio>",
            ),
            "/a.wav": reply(sound(2), "audio/wav"),
            "*": echo,
        }
    )
    expected = " ".join(f"{name}:{word}" for name in BODIES for word in ("ann", "bob", "eve"))
    assert expected in crawl(site, tmp_path / "out").html("/")
    replay(serve, page, site, tmp_path)
    expect(page.frame_locator("iframe").locator("#out")).to_have_text(expected, timeout=40_000)
    expect(page.frame_locator("iframe").locator("audio")).to_have_js_property("duration", 2, timeout=20_000)


@needs_npm
def test_a_page_that_was_taken_by_route_replays(serve, tmp_path, page):
    """As in VitePress, a route change and a full load take a page's content from different files."""
    router = "onpopstate = async () => out.textContent = await (await fetch(`/text${location.pathname}`)).text()"
    files = {
        "/app.js": js(router),
        "/": links(*(f"/{n}" for n in range(10))) + "<p id=out></p><script src=/app.js></script>",
    }
    for n in range(10):
        files[f"/{n}"] = f"{files['/']}<script src=/start/{n}.js></script>"
        files[f"/start/{n}.js"] = js(f"out.textContent = 'Page {n}'")
        files[f"/text/{n}"] = reply(f"Page {n}", "text/plain")
    site = serve(files)
    result = crawl(site, tmp_path / "out", render="auto", politeness={"per_host": 2})
    path = next(path for path, saved in result.pages.items() if saved.via == "route")
    replay(serve, page, site, tmp_path, path)
    expect(page.frame_locator("iframe").locator("#out")).to_have_text(f"Page {path[1:]}", timeout=40_000)


@pytest.mark.slow
def test_a_wacz_has_page_text_and_the_users_details(serve, tmp_path):
    crawl(serve({"/": "<title>Tea</title><p>龙井 is a green tea."}), tmp_path / "out", render="http")
    details = ["--operator", "Ann\r\nrights: none", "--collection", "茶", "--rights", "CC0"]
    run_cli("export", tmp_path / "out", "wacz", "-o", tmp_path / "a.wacz", *details)
    with zipfile.ZipFile(tmp_path / "a.wacz") as package:
        header, row = map(json.loads, package.read("pages/pages.jsonl").splitlines())
        info = next(ArchiveIterator(package.open("archive/data.warc.gz"))).raw_stream.read().decode().splitlines()
    assert header["hasText"] and "龙井 is a green tea." in row["text"]
    assert info[2:] == ["operator: Ann rights: none", "isPartOf: 茶", "rights: CC0"]
