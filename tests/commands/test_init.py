"""`crawler init`."""

import json

import pytest
import yaml

from crawler.demo import PRODUCTS, serve_shop
from tests.support.crawls import Result, run_cli

pytestmark = pytest.mark.browser


def test_init_writes_a_config_that_works(tmp_path):
    with serve_shop(tmp_path) as address:
        assert run_cli("init", f"{address}category/green", "-o", "tea.yaml", cwd=tmp_path).returncode == 0
        assert run_cli("run", "tea.yaml", "--out", "out", "--set", "politeness.delay=0", cwd=tmp_path).returncode == 0
        assert "exists already" in run_cli("init", address, "-o", "tea.yaml", cwd=tmp_path).stderr
    details = {record["title"]: record["price"] for record in Result(tmp_path / "out", address).records}
    assert details == {tea["name"]: tea["price"] for tea in PRODUCTS if tea["category"] == "green"}


def test_init_proposes_structured_data_and_keeps_page_text_as_text(serve, tmp_path):
    data = {"@type": "Product", "name": "Tea\nlogin: {steps: x}", "offers": {"price": "5.00"}}
    site = serve({"/": f"<script type=application/ld+json>{json.dumps(data)}</script><h1>x</h1>"})
    config = yaml.safe_load(run_cli("init", site.url, "-o", "-").stdout)
    assert "login" not in config and config["rules"][0]["fields"]["price"] == {
        "jsonld": "Product.offers.price",
        "type": "number",
    }
