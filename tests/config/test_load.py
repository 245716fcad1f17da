"""Config files load as people really save them, and errors name the file, the line, the key and the fix."""

import pytest

from crawler import ConfigError
from crawler.config import load_config
from tests.support.crawls import run_cli

SEEDS = "seeds: [https://example.com/]\n"
RULE = SEEDS + "rules:\n  - name: r\n    fields:\n"
ALIAS_BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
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
        pytest.param(ALIAS_BOMB, "alias", marks=pytest.mark.slow),
        ("#" * 3_000_000, "over .* bytes"),
    ],
    ids=range(12),
)
def test_errors(tmp_path, text, message):
    (file := tmp_path / "site.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(ConfigError, match=f"(?s)site.yaml.*{message}"):
        load_config(file)


def test_a_bad_config_exits_2_before_anything_is_made(tmp_path):
    (tmp_path / "site.yaml").write_text(SEEDS + "headers: {X-Key: '${NOT_SET_ANYWHERE}'}", encoding="utf-8")
    for verb in ("check", "run"):
        result = run_cli(verb, "site.yaml", cwd=tmp_path)
        assert result.returncode == 2 and "NOT_SET_ANYWHERE" in result.stderr
    assert not (tmp_path / "snapshots").exists()


@pytest.mark.slow
def test_an_unknown_device_is_a_config_error():
    result = run_cli("check", "https://example.com/", "--set", "browser.device=iPhon 15")
    assert result.returncode == 2 and "iPhone 15" in result.stderr


def test_a_config_as_windows_saves_it(tmp_path):
    text = RULE + "      no: 价格\n"
    (tmp_path / "a.yaml").write_text(text, encoding="utf-8")
    clean = load_config(tmp_path / "a.yaml")
    (tmp_path / "a.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_config(tmp_path / "a.yaml") == clean and list(clean.rules[0].fields) == ["no"]
    (tmp_path / "a.yaml").write_text(text, encoding="gbk")
    with pytest.raises(ConfigError, match="not UTF-8"):
        load_config(tmp_path / "a.yaml")


@pytest.mark.parametrize(("written", "pages"), [("true", 20), ("false", None), ("{pages: 5}", 5)])
def test_a_section_that_is_also_a_switch(tmp_path, written, pages):
    (tmp_path / "s.yaml").write_text(
        f"seeds: https://example.com/\nscope:\n  duplicates: {written}\n", encoding="utf-8"
    )
    assert getattr(load_config(tmp_path / "s.yaml").scope.duplicates, "pages", None) == pages
