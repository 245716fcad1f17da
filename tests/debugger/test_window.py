"""The debugger in a real window, and its report when there is no display."""

import pytest
import yaml
from PIL import Image

from tests.debugger.user import run_in_window
from tests.support.crawls import crawl, run_cli
from tests.support.server import css, js, links, reply

pytestmark = pytest.mark.browser
BODY = """<link rel=stylesheet href=/s.css><h1>%s</h1><div class="css-1x2y3z"><span class="sc-bdVaJa price">¥5</span></div>
<ul class=notes><li>one<li>two<li>three</ul><div id=host></div><script src=/s.js></script>""" + links("/b", "/cart")
FILES = {
    **{path: reply(BODY % name, Content_Security_Policy="default-src 'self'") for path, name in (("/", "Green"), ("/b", "Black"))},
    "/s.css": css("aside, button, snapshot-crawler-panel, html > :not(body) {display: none !important}"),
    "/s.js": js("host.attachShadow({mode: 'open'}).innerHTML = '<b class=stock>12 left</b>'; window.loadedAt = Math.random()"),
}  # fmt: skip


def write_config(file, site, fields):
    file.write_text(
        f"seeds: [{site.url}]\nscope: {{exclude: /cart}}\nrules:\n  - name: tea\n    fields:\n      {fields}\n",
        encoding="utf-8",
    )


def test_the_panel_follows_the_file_and_the_user(serve, tmp_path, display):
    site, file = serve(FILES), tmp_path / "site.yaml"
    write_config(file, site, "name: h1")

    async def steps(user):
        page = user.page
        await user.sees('"Green"')
        assert await user.until("aside", then="found.checkVisibility()")
        loaded_at = await page.evaluate("loadedAt")
        write_config(file, site, "cost: .prise")
        await user.sees("try .price")
        write_config(file, site, "cost: {css: .price, typ: price}")
        await user.until(".error", "site.yaml:6")
        await user.sees("try .price")
        write_config(file, site, "{name: h1, heading: h1}")
        await user.until(".highlight[data-label='name, heading']")
        write_config(file, site, "name: h1")
        await user.until(".highlight[data-label=name]")
        await user.pick_and_save("price", ".price")
        await user.pick_and_save("stock", ".stock")
        assert await page.evaluate("loadedAt") == loaded_at
        await user.click("body > a")
        await user.sees('"Black"')
        await user.press("links", "nav button")
        await user.sees("Not followed: scope.exclude")
        await page.evaluate("document.querySelector('h1').append('!')")
        await user.press("rules", "nav button")
        await user.sees('"Black!"')
        assert b"snapshot-crawler" not in user.debugger.page.fetched.captures[0].xml

    run_in_window(file, steps)
    assert yaml.safe_load(file.read_text(encoding="utf-8"))["rules"][0]["fields"] == {
        "name": "h1",
        "price": {"css": ".price", "type": "price"},
        "stock": ".stock",
    }


def test_a_saved_page_needs_no_network(serve, tmp_path, display):
    site, file = serve(FILES), tmp_path / "site.yaml"
    write_config(file, site, "name: h1")
    crawl(site, tmp_path / "out", scope={"exclude": "/cart"})
    site.close()

    async def steps(user):
        await user.sees('"Green"')
        await user.click("body > a")
        await user.sees('"Black"')
        return await user.pick(".stock")

    assert run_in_window(file, steps, tmp_path / "out") == "stock: .stock"


def test_with_no_display_the_report_says_why_each_value_is_missing(serve, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    write_config(
        tmp_path / "site.yaml",
        serve(FILES),
        r"{a: h1, b: .none, c: {css: a, attr: src}, d: {css: h1, regex: '\d'}, e: {css: h1, type: int}}",
    )
    process = run_cli("debug", "site.yaml", "/b", cwd=tmp_path)
    assert "no display" in process.stderr
    assert all(
        text in process.stdout
        for text in (
            '"Black"',
            "no match",
            "no attribute src; the match has href",
            "regex does not match",
            "is no int",
        )
    )
    colours = {colour for _, colour in Image.open(tmp_path / "debug.png").convert("RGB").getcolors(1 << 24)}
    assert (0x7C, 0x3A, 0xED) in colours


def test_a_headed_crawl_pauses_on_a_missing_field(serve, tmp_path, display):
    clicker = """<h1>Tea</h1><script>new MutationObserver(() => { const host = document.querySelector('snapshot-crawler-panel');
      if (host) { document.body.append(Object.assign(document.createElement('b'), {textContent: host.shadowRoot.textContent}));
      host.shadowRoot.firstChild.click() } }).observe(document.documentElement, {childList: true})</script>"""
    browser = {"headed": True, "pause_on_missing": True, "slow_motion": "20ms", "timeout": 6}
    result = crawl(
        serve({"/": clicker}),
        tmp_path,
        browser=browser,
        rules={"name": "r", "fields": {"note": {"css": "b", "required": True}}},
    )
    assert result.fields("note") == [
        "Missing: note. Click to go on"
    ] and "snapshot-crawler-panel></" not in result.html("/")
