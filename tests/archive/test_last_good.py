"""A failed refresh hides nothing, and a rule that stops working is noticed."""

import json

import pytest

from tests.support.crawls import crawl, run_cli
from tests.support.server import links, reply

RULES = [{"name": "tea", "each": ".card", "key": "name", "fields": {"name": "b", "price": "i", "sale": "u"}}]
SETTINGS = {"render": "http", "rules": RULES, "politeness": {"retries": 0}}


def cards(numbers, card="card", price="i", sale=""):
    return "".join(f"<p class={card}><b>Tea {n}</b> <{price}>{n}</{price}>{sale * (n < 4)}</p>" for n in numbers)


def shop(**style):
    return {
        "/": "<title>Home</title>" + links("/green", "/black"),
        "/green": "<title>Green</title><p>Sencha</p>" + cards(range(10), **style),
        "/black": "<title>Black</title><p>Assam</p>" + cards(range(10, 20), **style),
    }


def lines(*arguments):
    return [json.loads(line) for line in run_cli(*arguments).stdout.splitlines()]


@pytest.fixture
def site(serve, tmp_path):
    site = serve(shop(sale="<u>-10%</u>"))
    crawl(site, tmp_path, **SETTINGS)
    return site


def refresh(site, folder, files, **config):
    site.files = files
    return crawl(site, folder, refresh=True, **SETTINGS | config)


@pytest.mark.slow
@pytest.mark.parametrize("status", [500, 404])
def test_a_refresh_of_a_site_that_is_down_hides_nothing(site, tmp_path, status):
    result = refresh(site, tmp_path, {"*": reply("", status=status)})
    assert "3 pages of earlier crawls" in result.summary.notices[0]
    (hit,) = lines("search", tmp_path, "sencha", "--json")
    assert hit["fetched_at"] and "in crawl 2" in hit["since"] and str(status) in hit["since"]
    index = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert f'<a href="{hit["snapshot"]}">Green</a>' in index and hit["since"] in index
    assert lines("export", tmp_path, "records") == lines("diff", tmp_path, "--json") == []
    assert [record["_crawl"] for record in lines("export", tmp_path, "records", "--last-good")] == [1] * 20
    assert [page["outcome"] for page in lines("export", tmp_path, "pages", "--last-good")] == ["saved"] * 3
    assert len(lines("export", tmp_path, "links", "--last-good")) == 2


@pytest.mark.slow
def test_each_page_comes_from_its_own_last_good_crawl(site, tmp_path):
    refresh(site, tmp_path, shop() | {"/green": reply("", status=500), "/black": "Assam" + cards(range(9, 20))})
    records = lines("export", tmp_path, "records", "--last-good")
    assert {record["name"]: record["_crawl"] for record in records} == {f"Tea {n}": 1 + (n >= 9) for n in range(20)}
    assert len(records) == 20
    assert [hit["since"] for hit in lines("search", tmp_path, "assam", "--json")] == [None]

    refresh(site, tmp_path, shop() | {"/green": reply("", status=404)})
    assert lines("search", tmp_path, "sencha", "--json") == []
    assert "as saved" in (tmp_path / "index.html").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(("style", "field"), [({"card": "tile"}, None), ({"price": "em"}, "price")])
def test_a_redesign_fails_each_refresh_and_is_no_removal(site, tmp_path, style, field):
    (problem,) = refresh(site, tmp_path, shop(sale="<u>-10%</u>", **style)).summary.problems
    assert "'tea'" in problem and "from 20 to 0" in problem and (repr(field) in problem) == bool(field)
    changes = lines("diff", tmp_path, "--json")
    assert [(change["change"], change["field"]) for change in changes] == [("collapsed", field)]
    assert refresh(site, tmp_path, shop(**style)).summary.problems == [problem]
    assert [record["price"] for record in lines("export", tmp_path, "records", "--last-good")] == list(
        map(str, range(20))
    )


@pytest.mark.slow
def test_a_mended_rule_ends_the_collapse(site, tmp_path):
    refresh(site, tmp_path, shop(card="tile"))
    config = tmp_path / "mended.yaml"
    config.write_text(json.dumps({"seeds": [site.url], "rules": [RULES[0] | {"each": ".tile"}]}), encoding="utf-8")
    assert run_cli("extract", tmp_path, "--config", config).returncode == 0
    assert {record["_crawl"] for record in lines("export", tmp_path, "records", "--last-good")} == {2}


@pytest.mark.slow
def test_an_accepted_drop_becomes_the_new_normal(site, tmp_path):
    smaller = shop() | {"/green": cards([1]), "/black": cards([11])}
    assert refresh(site, tmp_path, smaller).summary.problems
    assert crawl(site, tmp_path, **SETTINGS, expect={"max_drop": False}).summary.problems == []
    assert refresh(site, tmp_path, smaller).summary.problems == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "config"),
    [
        (shop(), {}),
        (shop() | {"/green": reply("", status=500), "/black": reply("", status=404)}, {}),
        (shop() | {"/green": cards(range(2))}, {}),
        (shop() | {"/green": cards(range(2)), "/black": cards([11])}, {"expect": {"max_drop": "90%"}}),
    ],
)
def test_ordinary_change_is_no_collapse(site, tmp_path, files, config):
    assert refresh(site, tmp_path, files, **config).summary.problems == []
