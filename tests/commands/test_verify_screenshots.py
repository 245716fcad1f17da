"""`crawler verify` compares each offline page with the screenshot of the live page."""

import pytest

from tests.support.crawls import crawl, run_cli
from tests.support.server import links, png

pytestmark = pytest.mark.browser


def test_verify_compares_screenshots_and_finds_damage(serve, tmp_path):
    site = serve({"/": f"<h1>Tea</h1><img src=g.png>{links('/b')}", "/b": "<p>plain", "/g.png": png()})
    crawl(site, tmp_path, snapshot={"screenshot": True})
    site.close()
    assert run_cli("verify", tmp_path, "--min-agreement", 99.9).returncode == 0
    next((tmp_path / "assets").rglob("*.png")).unlink()
    next((tmp_path / "blobs").rglob("*.zst")).write_bytes(b"junk")
    damaged = run_cli("verify", tmp_path, "--min-agreement", 99.9)
    assert damaged.returncode == 1
    assert all(words in damaged.stdout for words in ("is damaged", "missing asset", "of pixels agree"))
    report = (tmp_path / "verify/index.html").read_text(encoding="utf-8")
    assert report.index(f"{site.url}<") < report.index(f"{site.url}b<")
