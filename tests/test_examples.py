"""Runs the demo, and each config in configs/ against a site of the kind that it was written for."""

import csv
from pathlib import Path

import pytest

import crawler
from crawler.demo import PRODUCTS, serve_shop
from crawler.demo.tenders import TENDERS
from tests.support.crawls import Result, run_cli
from tests.support.members import PASSWORD, MembersSite
from tests.support.server import links, reply

pytestmark = pytest.mark.browser
CONFIGS = Path(__file__).parent.parent / "configs"


def run(name, seed, folder, **overrides):
    overrides = {"seeds": [seed], "politeness.delay": 0, "politeness.per_host": 4, **overrides}
    return Result(folder, seed.rpartition("/")[0], crawler.crawl(CONFIGS / name, folder, overrides=overrides))


def test_the_demo_runs_in_an_empty_folder_and_again(tmp_path):
    for _ in range(2):
        assert "23 pages saved, 16 records" in run_cli("demo", cwd=tmp_path).stderr
    rows = csv.DictReader(
        run_cli("export", "snapshots/demo", "records", "--format", "csv", cwd=tmp_path).stdout.splitlines()
    )
    assert {row["name"]: float(row["price"]) for row in rows} == {tea["name"]: tea["price"] for tea in PRODUCTS}


def test_shop(tmp_path):
    with serve_shop(tmp_path) as address:
        result = run("shop.yaml", address, tmp_path, **{"scope.max_depth": 2})
    found = {record["name"]: (record["price"], record["grams"], record["reviews"]) for record in result.records}
    assert found == {tea["name"]: (tea["price"], tea["grams"], tea["reviews"]) for tea in PRODUCTS}
    assert set(result.fields("category")) == {"绿茶 Green", "乌龙 Oolong", "红茶 Black"}


def test_tenders(tmp_path):
    with serve_shop(tmp_path) as address:
        result = run("tenders.yaml", f"{address}tenders", tmp_path)
    names = ("code", "status", "buyer", "terms")
    assert [[record[name] for name in names] for record in result.records] == [
        [row[name] for name in names] for row in TENDERS
    ]


def test_service_directory(serve, tmp_path, offline):
    def service(n):
        return (
            f'<h1>Service {n}</h1><input type=hidden name=wsdl value="/ws/{n}.asmx?WSDL"><p class=description>Does {n}.'
            f"<dl><dt>Provider:<dd><a href=/provider/a>Acme</a><dt>Monitored since<dd>May {n}, 2009</dl>"
            "<p><b>Availability</b>: 97.81%<p class=tags><a href=/t/1>geo</a> <a href=/t/2>free</a>"
        )

    site = serve({
        "/providers": "<table class=providers><tr><td><a href=/provider/a>Acme</a><td class=country>CN"
                      "<tr><td><a href='/provider/b?from=list'>Beta</a><td class=country>DE</table>",
        "/provider/a?tab=services": f"<ul class=services>{links('/service/1')}</ul><a class=next href='?tab=services&p=2'>next</a>",
        "/provider/a?tab=services&p=2": f"<ul class=services>{links('/service/2')}</ul>",
        "/provider/b?tab=services": f"<ul class=services>{links('/service/3')}</ul>",
        **{f"/service/{n}": service(n) for n in (1, 2, 3)},
        **{f"/ws/{n}.asmx?WSDL": reply(f"<definitions name='{n}'/>", "text/xml") for n in (1, 2, 3)},
    })  # fmt: skip
    result = run("service-directory.yaml", f"{site.url}providers", tmp_path)
    second = next(record for record in result.records if record["name"] == "Service 2")
    assert {name: value for name, value in second.items() if name[0] != "_" or name == "_key"} == {
        "_key": f"{site.url}ws/2.asmx?WSDL", "name": "Service 2", "wsdl": f"{site.url}ws/2.asmx?WSDL", "provider": "Acme",
        "monitored_since": "2009-05-02", "availability": 97.81, "description": "Does 2.", "tags": ["geo", "free"], "country": "CN",
    }  # fmt: skip
    assert sorted(result.fields("country")) == ["CN", "CN", "DE"] and result.summary.failed == 0
    assert (tmp_path / result.pages["/ws/3.asmx?WSDL"].file).read_text(encoding="utf-8") == "<definitions name='3'/>"
    page = offline(result.file("/providers"))
    page.get_by_text("Beta").click()
    assert page.inner_text("ul") == "/service/3"


def test_documentation(serve, tmp_path):
    page = "<meta name=description content=About><main><h1>Guide</h1><h2>One</h2><h2>Two</h2></main>"
    site = serve({"*": page + links("/docs/a", "/docs/v1/a", "/blog")})
    result = run("documentation.yaml", f"{site.url}docs/", tmp_path)
    assert result.saved == {"/", "/a"} and result.fields("sections") == [["One", "Two"]] * 2


def test_members(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("SITE_USER", "ann")
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    site = MembersSite(serve).site
    result = run(
        "members.yaml", site.url, tmp_path / "out", **{"login.url": f"{site.url}login", "login.session": tmp_path / "s"}
    )
    assert result.fields("title") == ["member"] * 11
