"""The debugger in a real window, and its report when there is no display."""

import asyncio

import pytest
import yaml
from PIL import Image
from playwright.async_api import expect

from crawler.debugger.window import Debugger
from tests.support.crawls import crawl, in_thread, run_cli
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


def run_in_window(file, steps, archive=None):
    async def session():
        async with Debugger.open(str(file), None, archive, {"browser.headed": True}) as debugger:
            await debugger.load(debugger.url)
            loop, page = asyncio.create_task(debugger.run(print)), debugger.tab.page
            result = await steps(page, page.locator("snapshot-crawler-panel aside"), debugger)
            await page.close()
            await asyncio.wait_for(loop, 20)
            return result

    expect.set_options(timeout=20_000)
    return in_thread(asyncio.run, session())


async def pick(page, panel, *selectors):
    await panel.get_by_text("Pick", exact=True).click()
    for selector, hint in zip(selectors, ("second like it", "A list of"), strict=False):
        await page.locator(selector).click(position={"x": 3, "y": 3})
        await expect(panel).to_contain_text(hint)
    text = await panel.locator(".picker code").inner_text()
    await page.keyboard.press("Escape")
    return text


def test_the_panel_follows_the_file_and_the_user(serve, tmp_path, display):
    site, file = serve(FILES), tmp_path / "site.yaml"
    write_config(file, site, "name: h1")

    async def steps(page, panel, debugger):
        await expect(panel).to_be_visible()
        await expect(panel).to_contain_text('"Green"')
        loaded_at = await page.evaluate("loadedAt")
        write_config(file, site, "cost: .prise")
        await expect(panel).to_contain_text("try .price")
        write_config(file, site, "cost: {css: .price, typ: price}")
        await expect(panel.locator(".error")).to_contain_text("site.yaml:6")
        await expect(panel).to_contain_text("try .price")
        write_config(file, site, "name: h1")
        await expect(page.locator("snapshot-crawler-panel .highlight[data-label=name]")).to_be_visible()
        assert await page.evaluate("loadedAt") == loaded_at
        picked = [
            await pick(page, panel, *selectors)
            for selectors in ([".price"], [".stock"], ["li:first-child", "li:last-child"])
        ]
        await page.locator("body > a").first.click()
        await expect(panel).to_contain_text('"Black"')
        await panel.get_by_text("links", exact=True).click()
        await expect(panel).to_contain_text("Not followed: scope.exclude")
        await page.evaluate("document.querySelector('h1').append('!')")
        await panel.get_by_text("rules", exact=True).click()
        await expect(panel).to_contain_text('"Black!"')
        assert b"snapshot-crawler" not in debugger.page.fetched.captures[0].xml
        return picked

    picked = run_in_window(file, steps)
    assert picked == ["price: {css: .price, type: price}", "stock: .stock", "text: {css: .notes li, all: true}"]
    result = crawl(
        site, tmp_path / "out", scope={"max_pages": 1}, rules={"name": "r", "fields": yaml.safe_load("\n".join(picked))}
    )
    assert [result.records[0][name] for name in ("price", "stock", "text")] == [5, "12 left", ["one", "two", "three"]]


def test_a_saved_page_needs_no_network(serve, tmp_path, display):
    site, file = serve(FILES), tmp_path / "site.yaml"
    write_config(file, site, "name: h1")
    crawl(site, tmp_path / "out", scope={"exclude": "/cart"})
    site.close()

    async def steps(page, panel, _):
        await expect(panel).to_contain_text('"Green"')
        await page.locator("body > a").first.click()
        await expect(panel).to_contain_text('"Black"')
        return await pick(page, panel, ".stock")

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
