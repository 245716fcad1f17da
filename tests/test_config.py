"""Config errors name the file, the line, the key and the fix; files work as people really save them."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from crawler import ConfigError
from crawler.config import load_config
from crawler.config.reference import documents
from crawler.frontier.seeds import seed_urls
from tests.support.crawls import command

ROOT = Path(__file__).parent.parent
SEEDS = "seeds: [https://example.com/]\n"
RULE = SEEDS + "rules:\n  - name: r\n    fields:\n"
BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SEEDS + "scope:\n  max_page: 3\n", r":3: scope.max_page: unknown key; did you mean max_pages\?"),
        (SEEDS + "max_depth: 3\n", ":2: max_depth: unknown key; it belongs under scope"),
        (SEEDS + "name: a\nname: b\n", ":3: .*name.*line 2"),
        (RULE + "      a: 'p['\n", r":5: rules\[0\].fields.a: bad CSS selector"),
        (RULE + "      a: {xpath: '//p['}\n", ":5: .*xpath: bad XPath"),
        (RULE + "      a: {css: p, regex: '('}\n", ":5: .*regex: bad regular expression"),
        (RULE + "      a: #price\n", ":5: .*#price.*comment"),
        ("seeds:\n  - example.com\n", ":2: .*write https://example.com"),
        (SEEDS + "politeness: {delay: soon}\n", ":2: politeness.delay: .*500ms"),
        (SEEDS + "scope:\n\tmax_depth: 1\n", ":3: .*[Tt]ab"),
        (BOMB, "alias"),
        ("#" * 3_000_000, "over .* bytes"),
    ],
    ids=range(12),
)
def test_errors(tmp_path, text, message):
    (file := tmp_path / "site.yaml").write_text(text)
    with pytest.raises(ConfigError, match=f"(?s)site.yaml.*{message}"):
        load_config(file)


def test_a_bad_config_exits_2_before_anything_is_made(tmp_path):
    (tmp_path / "site.yaml").write_text(SEEDS + "headers: {X-Key: '${NOT_SET_ANYWHERE}'}")
    for verb in ("check", "run"):
        done = command(verb, "site.yaml", cwd=tmp_path)
        assert done.returncode == 2 and "NOT_SET_ANYWHERE" in done.stderr
    assert not (tmp_path / "snapshots").exists()


def test_an_unknown_device_is_a_config_error():
    done = command("check", "https://example.com/", "--set", "browser.device=iPhon 15")
    assert done.returncode == 2 and "iPhone 15" in done.stderr


def test_a_config_as_windows_saves_it(tmp_path):
    text = RULE + "      no: 价格\n"
    (tmp_path / "a.yaml").write_text(text, encoding="utf-8")
    clean = load_config(tmp_path / "a.yaml")
    (tmp_path / "a.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_config(tmp_path / "a.yaml") == clean and list(clean.rules[0].fields) == ["no"]
    (tmp_path / "a.yaml").write_text(text, encoding="gbk")
    with pytest.raises(ConfigError, match="not UTF-8"):
        load_config(tmp_path / "a.yaml")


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


@pytest.mark.parametrize(("written", "pages"), [("true", 20), ("false", None), ("{pages: 5}", 5)])
def test_a_section_that_is_also_a_switch(tmp_path, written, pages):
    (tmp_path / "s.yaml").write_text(f"seeds: https://example.com/\nscope:\n  duplicates: {written}\n")
    assert getattr(load_config(tmp_path / "s.yaml").scope.duplicates, "pages", None) == pages


def test_bad_seeds_are_named(tmp_path):
    (tmp_path / "s.txt").write_text(f"{A}\n\nexample.com/b\n")
    with pytest.raises(ConfigError, match=r"s.txt:3: .*no scheme"):
        list(seed_urls(load_config({"seeds": {"file": tmp_path / "s.txt"}})))
    with pytest.raises(ConfigError, match=r"limits.seeds"):
        next(seed_urls(load_config({"seeds": "https://example.com/{1..99999999999999999999}"})))


def test_the_generated_docs_are_current():
    assert {name: (ROOT / "docs" / name).read_text(encoding="utf-8") for name in documents()} == documents()


@pytest.mark.parametrize(
    "file", sorted([*ROOT.glob("configs/*.yaml"), *ROOT.glob("crawler/demo/*.yaml")]), ids=lambda file: file.stem
)
def test_the_schema_accepts_the_examples_and_no_unknown_key(file):
    schema, config = json.loads(documents()["config.schema.json"]), yaml.safe_load(file.read_text(encoding="utf-8"))
    jsonschema.validate(config, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"scope": {"max_page": 1}}, schema)


def test_every_config_in_the_docs_loads(tmp_path):
    pages = (page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    blocks = [block for page in pages for block in re.findall(r"(?s)```yaml\n(.*?)```", page)]
    for block in blocks:
        (tmp_path / "a.yaml").write_text(block if "seeds:" in block else SEEDS + block, encoding="utf-8")
        assert load_config(tmp_path / "a.yaml").seeds
    assert blocks
