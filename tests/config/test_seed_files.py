"""The seed files and ranges that a config names."""

import pytest

from crawler import ConfigError
from crawler.config import load_config
from crawler.frontier.seeds import seed_urls

A, B = "https://example.com/a?x=1,2", "https://example.com/b;v=2"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.txt", f"{A}\n{B}"), ("s.txt", f"\ufeff# mine\r\n\r\n {A} \r\n{B}  # why\r\n\r\n"), ("s.txt", f"URL\r{A}\r{B}\r"),
        ("s.csv", f"url\n{A}\n{B}\n"), ("s.csv", f"{A}\n{B}\n"), ("s.csv", f'\ufeff名称,网址\r\n甲,"{A}"\r\n,\r\n乙,{B}\r\n'),
        ("s.csv", f'sep=;\nid;link;note\n1;{A};a, b\n2;"{B}";\n'), ("s.tsv", f"1\t{A}\n2\t{B}\n"),
        ("s.csv", f'站点清单,\n2026,\n\n名称,网址\n甲,"{A}"\n乙,{B}\n'), ("s.csv", f'Sites\nhome,URL\nhttps://x.example/,"{A}"\n,{B}\n'),
    ],
)  # fmt: skip
def test_seed_lists(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert list(seed_urls(load_config({"seeds": {"file": tmp_path / name}}))) == [A, B]


def test_bad_seeds_are_named(tmp_path):
    (tmp_path / "s.txt").write_text(f"{A}\n\nexample.com/b\n", encoding="utf-8")
    with pytest.raises(ConfigError, match=r"s.txt:3: .*no scheme"):
        list(seed_urls(load_config({"seeds": {"file": tmp_path / "s.txt"}})))
    with pytest.raises(ConfigError, match=r"limits.seeds"):
        next(seed_urls(load_config({"seeds": "https://example.com/{1..99999999999999999999}"})))
