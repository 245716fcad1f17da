"""One session in a real window builds a job from a bare config, by recording and picking only."""

import json

import pytest

import crawler
from tests.debugger.user import run_in_window
from tests.support.crawls import Result
from tests.support.server import reply

pytestmark = pytest.mark.browser
PASSWORD = "hunter-2"
APP = """<input id=word><input type=password name=key oninput="this.setAttribute('value', this.value)">
<button id=reveal onclick="this.previousSibling.type = 'text'">Reveal</button>
<table><thead><tr><th>Title<th>Region<tbody></table><button class=next onclick="load(2)">Next</button>
<dialog><p class=buyer></p></dialog><script>
async function load(page) {
  const { rows } = await (await fetch(`/api?page=${page}`)).json();
  document.querySelector("tbody").innerHTML = rows.map((row) =>
    `<tr onclick="show('${row.buyer}')"><td>${row.title}<td>${row.region}`).join("");
  document.querySelector(".next").disabled = page === 2;
}
function show(buyer) {
  document.querySelector(".buyer").textContent = buyer;
  document.querySelector("dialog").showModal();
}
load(1)</script>"""
FORGERY = """() => {
  const host = document.querySelector("snapshot-crawler-panel");
  for (const target of [host, document.querySelector("#reveal")])
    for (const type of ["pointerdown", "pointerup", "click"])
      target.dispatchEvent(new PointerEvent(type, { bubbles: true, composed: true }));
  return [host.shadowRoot, window.sendUserEvent, window.panelElements, window.panel].filter(Boolean);
}"""


def api(page):
    rows = [
        {"title": f"Notice {n}", "region": "North", "buyer": f"Office {n}"} for n in range(3 * page - 2, 3 * page + 1)
    ]
    return reply(json.dumps({"total": 6, "rows": rows}), "application/json")


def test_a_recorded_job_gets_every_row_with_its_detail(serve, tmp_path, display, monkeypatch):
    site = serve({"/": APP, "/api?page=1": api(1), "/api?page=2": api(2)})
    file = tmp_path / "job.yaml"
    bare = f"# Notices\nseeds: {site.url}  # the list\n"
    file.write_text(bare, encoding="utf-8")
    monkeypatch.setenv("SITE_KEY", PASSWORD)

    async def steps(user):
        assert await user.pick("tbody tr:nth-child(2) td") == "each: tbody tr\ntitle: 'td:nth-child(1)'"
        assert await user.page.evaluate(FORGERY) == []
        assert file.read_text(encoding="utf-8") == bare
        await user.save_field("title")
        await user.key("Escape")
        await user.press("json", "nav button")
        await user.press("total", "main button")
        await user.until(".choice", "total: {response: /api*, json: total}")
        await user.key("Escape")

        await user.press("steps", "nav button")
        await user.press("Record")
        await user.sees("Use the page")
        await user.page.evaluate(FORGERY)
        await user.click("#word")
        await user.type("tea")
        await user.click("#reveal")
        await user.click("[name=key]")
        await user.type(PASSWORD)
        await user.click(".next")
        await user.page.get_by_text("Notice 4").wait_for()
        await user.click("tbody td")
        await user.sees("click_each")
        await user.pick_and_save("buyer", ".buyer")
        await user.press("Save steps")
        await user.sees("set the environment variable SITE_KEY")

        # The page is loaded again, and its steps run until the first loop.
        await user.until(".step.next", "click_until_gone")
        assert await user.page.input_value("#word") == "tea"
        for position in ("click_each", "1 of 3", "2 of 3"):
            await user.press("Step", "main button")
            await user.until(".step.next", position)
            await user.sees("paused")
        await user.press("Run all")
        await user.sees("done")
        await user.press("rules", "nav button")
        await user.sees("6 records")

    run_in_window(file, steps)
    text = file.read_text(encoding="utf-8")
    assert text.startswith(bare) and PASSWORD not in text and text.count("reveal") == 1
    summary = crawler.crawl(file, tmp_path / "out", overrides={"politeness.delay": 0})
    records = Result(tmp_path / "out", site.url, summary).records
    assert [(row["title"], row["buyer"]) for row in records] == [(f"Notice {n}", f"Office {n}") for n in range(1, 7)]
