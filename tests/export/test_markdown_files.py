"""`export markdown` writes a file for each page, with front matter and links between the files."""

import re

import pytest
import yaml

from crawler.export.markdown_files import markdown_path
from tests.support.crawls import crawl, run_cli
from tests.support.server import redirect

pytestmark = pytest.mark.slow


def test_files_have_front_matter_and_link_to_each_other(serve, tmp_path):
    site = serve({})
    code = f"[a]({site.origin}/guide)"
    site.files |= {
        "/": f"<title>a: 'b' ---</title><p>See <a href=/old#use>this</a> and <a href=http://other.test/>that</a>.<pre>{code}</pre>",
        "/old": redirect("/guide"),
        "/guide": "<html lang=zh><h1>指南</h1><p>作者：王小明 2024-03-05",
    }
    crawl(site, tmp_path / "archive", render="http")
    assert run_cli("export", tmp_path / "archive", "markdown", "-o", tmp_path / "out").returncode == 0
    guide, index = sorted((tmp_path / "out").glob("*/*.md"))
    (_, home, body), (_, header, _) = (re.split(r"(?m)^---\n", file.read_text("utf-8")) for file in (index, guide))
    assert yaml.safe_load(home)["title"] == "a: 'b' ---"
    assert body == f"\nSee [this]({guide.name}#use) and [that](http://other.test/).\n\n```\n{code}\n```\n"
    wanted = {"url": f"{site.origin}/guide", "headline": "指南", "author": "王小明", "published": "2024-03-05"}
    assert yaml.safe_load(header).items() >= wanted.items()
    refused = run_cli("export", tmp_path / "archive", "markdown", "-o", guide)
    assert refused.returncode == 2 and "writes a folder" in refused.stderr


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/wiki/%E9%93%81%E8%A7%82%E9%9F%B3", "wiki-铁观音"),
        ("/%E0%A4%9A%E0%A4%BE%E0%A4%AF.html?p=2", "चाय-p-2"),
        ("/%CC%FA%B9%DB%D2%F4/12", "12"),
        ("/..%2F..%5Ca%00b%E2%80%AE", "a-b"),
        ("/archivist" + "/ledgers" * 7, "-".join(["ledgers"] * 7)),
        ("/" + "%F0%A0%80%80" * 300, "\U00020000" * 55),
    ],
)
def test_a_file_is_named_after_the_words_of_its_url(path, name):
    assert markdown_path(f"http://example.com{path}").rpartition("-")[0] == f"example-com/{name}"
