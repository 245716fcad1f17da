"""The debugger in a real window, its terminal report, the picker's selectors, and `init`."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from PIL import Image
from playwright.async_api import expect

from crawler.debugger.window import Debugger
from crawler.demo import PRODUCTS, serve_shop
from crawler.rules.suggest import proposals
from crawler.tree.selectors import select
from tests.support.crawls import Result, command, crawl
from tests.support.pages import view
from tests.support.server import css, js, links, reply

BODY = """<link rel=stylesheet href=/s.css><h1>%s</h1><div class="css-1x2y3z"><span class="sc-bdVaJa price">¥5</span></div>
<ul class=notes><li>one<li>two<li>three</ul><div id=host></div><script src=/s.js></script>""" + links("/b", "/cart")
FILES = {
    **{path: reply(BODY % name, Content_Security_Policy="default-src 'self'") for path, name in (("/", "Green"), ("/b", "Black"))},
    "/s.css": css("aside, button, snapshot-crawler-panel, html > :not(body) {display: none !important}"),
    "/s.js": js("host.attachShadow({mode: 'open'}).innerHTML = '<b class=stock>12 left</b>'; window.loadedAt = Math.random()"),
}  # fmt: skip


def write(file, site, fields):
    file.write_text(
        f"seeds: [{site.url}]\nscope: {{exclude: /cart}}\nrules:\n  - name: tea\n    fields:\n      {fields}\n",
        encoding="utf-8",
    )


def in_a_window(file, steps, archive=None):
    async def session():
        async with Debugger.open(str(file), None, archive, {"browser.headed": True}) as debugger:
            await debugger.go(debugger.url)
            loop, page = asyncio.create_task(debugger.keep_up(print)), debugger.tab.page
            result = await steps(page, page.locator("snapshot-crawler-panel aside"), debugger)
            await page.close()
            await asyncio.wait_for(loop, 20)
            return result

    expect.set_options(timeout=20_000)
    with ThreadPoolExecutor() as thread:
        return thread.submit(asyncio.run, session()).result()


async def pick(page, panel, *selectors):
    await panel.get_by_text("Pick", exact=True).click()
    for selector, hint in zip(selectors, ("second like it", "A list of"), strict=False):
        await page.locator(selector).click(position={"x": 3, "y": 3})
        await expect(panel).to_contain_text(hint)
    text = await panel.locator(".picker code").inner_text()
    await page.keyboard.press("Escape")
    return text


def test_the_panel_follows_the_file_and_the_person(serve, tmp_path, display):
    site, file = serve(FILES), tmp_path / "site.yaml"
    write(file, site, "name: h1")

    async def steps(page, panel, debugger):
        await expect(panel).to_be_visible()
        await expect(panel).to_contain_text('"Green"')
        loaded_at = await page.evaluate("loadedAt")
        write(file, site, "cost: .prise")
        await expect(panel).to_contain_text("try .price")
        write(file, site, "cost: {css: .price, typ: price}")
        await expect(panel.locator(".error")).to_contain_text("site.yaml:6")
        await expect(panel).to_contain_text("try .price")
        write(file, site, "name: h1")
        await expect(page.locator("snapshot-crawler-panel .mark[data-label=name]")).to_be_visible()
        assert await page.evaluate("loadedAt") == loaded_at
        picked = [
            await pick(page, panel, *some) for some in ([".price"], [".stock"], ["li:first-child", "li:last-child"])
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

    picked = in_a_window(file, steps)
    assert picked == ["price: {css: .price, type: price}", "stock: .stock", "text: {css: .notes li, all: true}"]
    result = crawl(
        site, tmp_path / "out", scope={"max_pages": 1}, rules={"name": "r", "fields": yaml.safe_load("\n".join(picked))}
    )
    assert [result.records[0][name] for name in ("price", "stock", "text")] == [5, "12 left", ["one", "two", "three"]]


def test_a_saved_page_needs_no_network(serve, tmp_path, display):
    site, file = serve(FILES), tmp_path / "site.yaml"
    write(file, site, "name: h1")
    crawl(site, tmp_path / "out")
    site.close()

    async def steps(page, panel, _):
        await expect(panel).to_contain_text('"Green"')
        await page.locator("body > a").first.click()
        await expect(panel).to_contain_text('"Black"')
        return await pick(page, panel, ".stock")

    assert in_a_window(file, steps, tmp_path / "out") == "stock: .stock"


def test_with_no_display_the_report_says_which_step_lost_each_value(serve, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    write(
        tmp_path / "site.yaml",
        serve(FILES),
        r"{a: h1, b: .none, c: {css: a, attr: src}, d: {css: h1, regex: '\d'}, e: {css: h1, type: int}}",
    )
    done = command("debug", "site.yaml", "/b", cwd=tmp_path)
    assert "no display" in done.stderr
    assert all(
        words in done.stdout
        for words in (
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
    browser = {"headed": True, "pause_on_missing": True, "slow_motion": "100ms", "timeout": 6}
    result = crawl(
        serve({"/": clicker}),
        tmp_path,
        browser=browser,
        rules={"name": "r", "fields": {"note": {"css": "b", "required": True}}},
    )
    assert result.fields("note") == [
        "Missing: note. Click to go on"
    ] and "snapshot-crawler-panel></" not in result.html("/")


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
    page = view(html)
    assert proposals.picked(select(page.root, "[data-x]"), page)[0].partition(": ")[2] == expected


def test_two_cells_pick_their_column():
    page = view("<table class=t>" + "<tr><td>a<td data-x>b" * 2 + "<tr><td>a<td>b</table>")
    assert [cell.text for cell in proposals.picked(select(page.root, "[data-x]"), page)[1]] == ["b"] * 3


def test_init_writes_a_config_that_works(tmp_path):
    with serve_shop(tmp_path) as address:
        assert command("init", f"{address}category/green", "-o", "tea.yaml", cwd=tmp_path).returncode == 0
        assert command("run", "tea.yaml", "--out", "out", "--set", "politeness.delay=0", cwd=tmp_path).returncode == 0
        assert "exists already" in command("init", address, "-o", "tea.yaml", cwd=tmp_path).stderr
    details = {
        one["title"]: one["price"] for one in Result(tmp_path / "out", address).records if one["_rule"] == "detail"
    }
    assert details == {tea["name"]: tea["price"] for tea in PRODUCTS if tea["category"] == "green"}


def test_init_proposes_structured_data_and_keeps_page_text_as_text(serve, tmp_path):
    data = {"@type": "Product", "name": "Tea\nlogin: {steps: x}", "offers": {"price": "5.00"}}
    site = serve({"/": f"<script type=application/ld+json>{json.dumps(data)}</script><h1>x</h1>"})
    config = yaml.safe_load(command("init", site.url, "-o", "-").stdout)
    assert "login" not in config and config["rules"][0]["fields"]["price"] == {
        "jsonld": "Product.offers.price",
        "type": "number",
    }
