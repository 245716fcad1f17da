"""Seed files as spreadsheet programs save them."""

import openpyxl
import pytest

from crawler.config import load_config
from crawler.errors import ConfigError
from crawler.frontier.seeds import seed_urls

ROWS = [["网站名录"], [], ["序号", "名称", "网址"], [1, "龙井", "http://a.test/茶"], [2, "普洱", " http://b.test/ "]]
URLS = ["http://a.test/%E8%8C%B6", "http://b.test/"]


def seeds_of(path):
    return list(seed_urls(load_config({"seeds": [{"file": str(path)}]})))


def save_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("gbk", ","), ("utf-8-sig", ","), ("utf-8", ";"), ("utf-16", "\t")]
)
def test_text_in_each_encoding_that_excel_saves(tmp_path, encoding, delimiter):
    text = "".join(delimiter.join(map(str, [*row, "", "", ""][:3])) + "\r\n" for row in ROWS)
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert seeds_of(tmp_path / "a.csv") == URLS


def test_a_workbook(tmp_path):
    assert seeds_of(save_workbook(tmp_path / "a.XLSX", ROWS)) == URLS
    with pytest.raises(ConfigError, match=r"b\.xlsx:6: "):
        seeds_of(save_workbook(tmp_path / "b.xlsx", [*ROWS, [3, "铁观音", "没有"]]))
    with pytest.raises(ConfigError, match="not text"):
        seeds_of(save_workbook(tmp_path / "c.csv", ROWS))
    (tmp_path / "d.xlsx").write_text("http://a.test/")
    with pytest.raises(ConfigError, match="not a workbook"):
        seeds_of(tmp_path / "d.xlsx")
