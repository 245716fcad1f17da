"""Runs the recipes of docs/api.md as they are written, in order, and compares what they print."""

import re
from pathlib import Path

import pytest

from crawler.demo import serve_shop
from tests.support.crawls import in_thread

MANUAL = (Path(__file__).parent.parent / "docs" / "api.md").read_text(encoding="utf-8")


@pytest.mark.browser
def test_each_recipe_prints_what_the_manual_shows(tmp_path, monkeypatch, capsys):
    recipes = re.findall(r"```python\n([^`]*)```\n\n```text\n([^`]*)```", MANUAL)
    assert len(recipes) == 6
    monkeypatch.chdir(tmp_path)
    printed = []
    with serve_shop(tmp_path) as address:
        for code, _ in recipes:
            in_thread(exec, code.replace("http://127.0.0.1:8000/", address), {})
            printed.append(capsys.readouterr().out)
    assert printed == [output for _, output in recipes]
