"""`crawler init`."""

import json
import re

import pytest
import yaml
from aiohttp import web

from crawler.demo import CONFIG, PRODUCTS, serve_shop, tenders
from tests.support.crawls import exported, run_cli
from tests.support.server import reply, script

pytestmark = pytest.mark.browser
NO_DELAY = ("--set", "politeness.delay=0")


def test_init_writes_a_config_that_works(tmp_path):
    with serve_shop(tmp_path) as address:
        records = init_and_run(f"{address}category/green", tmp_path)[2]
        assert "exists already" in run_cli("init", address, "-o", "job.yaml", cwd=tmp_path).stderr
    details = {record["title"]: (record["price"], record["重量"]) for record in records}
    assert details == {
        tea["name"]: (tea["price"], f"{tea['grams']} g") for tea in PRODUCTS if tea["category"] == "green"
    }


def init_and_run(url, folder):
    """Returns the result of `init`, its rule, and the records of a crawl with its config."""
    result = run_cli("init", url, "-o", "job.yaml", *NO_DELAY, cwd=folder)
    assert result.returncode == 0, result.stderr
    crawl = run_cli("run", "job.yaml", "--out", "out", *NO_DELAY, cwd=folder)
    assert crawl.returncode == 0, crawl.stderr
    return result, yaml.safe_load(result.stdout)["rules"][0], exported(folder / "out", "records")


def test_init_writes_tabs_pager_and_dialogs_and_never_deletes(serve, tmp_path):
    async def api(request):
        return web.json_response(tenders.answer(request.path.rpartition("/")[2], json.loads(await request.text())))

    html = (CONFIG.parent / "site/tenders.html").read_text(encoding="utf-8")
    button = "<td><button onclick=\"fetch('/api/row', {method: 'POST'})\">Delete</button>"
    html = html.replace("<th>Published", "<th>Published<th>Actions").replace(
        "${row.published}", "${row.published}" + button
    )
    site = serve({"/": reply(html), "/api/tenders/page": api, "/api/tenders/detail": api})
    result, rule, records = init_and_run(site.url, tmp_path)
    names = ("code", "title", "published", "category", "buyer", "body")
    assert [[record[name] for name in names] for record in records] == [
        [tender[name] for name in ("code", "title", "published", "status", "buyer", "terms")]
        for tender in tenders.TENDERS
    ]
    assert rule["key"] == ["code", "title"] and "actions" not in rule["fields"] and "min_records: 7" in result.stdout
    assert re.search(r"buyer +Fuzhou depot", result.stderr)
    assert not site.hits("/api/row")


def test_init_reads_json_and_reports_a_row_whose_click_writes(serve, tmp_path):
    rows = [
        {"id": n, "name": f"Tea {n}", "origin": f"Hill {n}", "stock": 7 * n, "sizes": {"small": n}} for n in range(1, 5)
    ]
    code = """fetch('/rows').then(r => r.json()).then(({data}) => list.innerHTML = data.map(row =>
        `<tr onclick="fetch('/archive', {method: 'POST'})"><td>${row.name}<td>${row.origin}<td>${row.stock}`).join(''))"""
    site = serve({
        "/": script(code, "<table><thead><tr><th>Tea<th>From<th>In stock</thead><tbody id=list></table>"),
        "/rows": reply(json.dumps({"data": rows}), "application/json"),
    })  # fmt: skip
    result, rule, records = init_and_run(site.url, tmp_path)
    assert rule["each"] == {"response": "/rows", "json": "data"} and "actions" not in rule
    assert [(record["id"], record["from"], record["in_stock"], record["sizes_small"]) for record in records] == [
        (n, f"Hill {n}", 7 * n, n) for n in range(1, 5)
    ]
    assert f"was kept from sending POST {site.url}archive" in result.stderr and not site.hits("/archive")
    assert "No click on a row opened a detail" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("count", [4, 60])
def test_init_warns_of_missing_details_only_if_a_grid_leaves_rows_out(serve, count):
    code = """const draw = () => { const top = Math.floor(pane.scrollTop / 30);
        rows.innerHTML = [...Array(COUNT).keys()].slice(top, top + 6).map(n => `<div role=row class=row
          style="position: absolute; top: ${30 * n}px" onclick="buyer.innerText = 'Buyer: Depot ${n}'; box.showModal()">
          <span role=gridcell>Tender number ${n}</span> <span role=gridcell>Hill ${n}</span></div>`).join('') };
        pane.onscroll = draw; draw()""".replace("COUNT", str(count))
    body = f"""<div id=pane role=grid aria-rowcount={count} style="height: 150px; overflow: auto">
        <div id=rows style="position: relative; height: {30 * count}px"></div></div>
        <dialog id=box><p id=buyer></p><button onclick="box.close()">Close</button></dialog>"""
    result = run_cli("init", serve({"/": script(code, body)}).url, "-o", "-", *NO_DELAY)
    assert "Depot" in result.stdout and ("only some rows" in result.stderr) == (count == 60)


def test_init_proposes_detect_and_keeps_page_text_as_text(serve, tmp_path):
    data = {"@type": "Product", "name": "Tea", "color": "Red\nlogin: {steps: x}", "offers": {"price": "5.00"}}
    site = serve({"/": f"<script type=application/ld+json>{json.dumps(data)}</script><h1>Tea</h1>"})
    config = yaml.safe_load(run_cli("init", site.url, "-o", "-").stdout)
    assert "login" not in config and config["rules"][0]["detect"] == "product"
    assert config["rules"][0]["fields"] == {"color": {"jsonld": "Product.color"}}
