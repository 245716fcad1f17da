"""`crawler extract`."""

import json

import pytest

from tests.support.crawls import Result, run_cli, settings
from tests.support.server import links


@pytest.mark.slow
def test_extract_applies_changed_rules_offline(serve, tmp_path):
    site = serve(
        {"/": f"<h1>List</h1><ul>{links('/a', '/b')}</ul>", "/a": "<h1>A</h1><p class=p>5元", "/b": "<h1>B</h1>"}
    )
    config = settings(site, render="http", rules=[{"name": "item", "when": "h6", "fields": {"name": "h1"}}])
    (tmp_path / "site.yaml").write_text(json.dumps(config), encoding="utf-8")
    assert "matched nothing" in run_cli("run", tmp_path / "site.yaml", "--out", tmp_path / "out").stderr
    site.close()
    config["rules"] = [
        {"name": "list", "match": "/", "follow": {"css": "ul", "carry": {"list": "h1"}}},
        {"name": "item", "match": ["/a", "/b"], "fields": {"name": "h1", "price": {"css": ".p", "type": "price"}}},
    ]
    (tmp_path / "site.yaml").write_text(json.dumps(config), encoding="utf-8")
    printed = run_cli("extract", tmp_path / "out").stdout
    assert "50.0%" in printed and f"empty on {site.url}b" in printed
    records = Result(tmp_path / "out", site.origin).records
    assert sorted((record["name"], record["price"], record["list"]) for record in records) == [
        ("A", 5, "List"),
        ("B", None, "List"),
    ]
