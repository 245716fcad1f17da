"""Adding to YAML text changes its value as asked, and loses none of its characters."""

import random

import pytest
import yaml

from crawler.config import yaml_edits
from crawler.errors import ConfigError

FIELDS = ("rules", 0, "fields")
TEXTS = [
    "#id",
    "a: b",
    "*",
    "no",
    "1.10",
    "采购人",
    "x\ny",
    "a, b",
    "[role=tab]",
    "'\"",
    " ",
    "a #b",
    "\u2028",
    "? x",
    "",
]


@pytest.mark.parametrize(
    "before, after",
    [
        ("rules:\n- fields:\n    a: h1  # kept\n# below\n", "rules:\n- fields:\n    a: h1  # kept\n    b: '#b'\n# below\n"),
        ("rules:\r\n- fields:\r\n    a: h1\r\n", "rules:\r\n- fields:\r\n    a: h1\r\n    b: '#b'\r\n"),
        ("rules: [{fields: {a: h1,}}] # kept", "rules: [{fields: {a: h1, b: '#b',}}] # kept"),
        ("rules: [{fields: {}}]", "rules: [{fields: {b: '#b'}}]"),
        ("rules:\n  name: r", "rules:\n  name: r\n  fields:\n    b: '#b'"),
        ("rules:\n- fields: # none yet\n  name: r\n", "rules:\n- fields: # none yet\n    b: '#b'\n  name: r\n"),
        ("rules:\n- fields: ~\n", "rules:\n- fields: {b: '#b'}\n"),
        ("x: &x h1\nrules: {fields: {a: *x}}", "x: &x h1\nrules: {fields: {a: *x, b: '#b'}}"),
        ("rules:\n  fields:\n    a: |\n      h1\n\nz: 1\n", "rules:\n  fields:\n    a: |\n      h1\n    b: '#b'\n\nz: 1\n"),
    ],
)  # fmt: skip
def test_a_key_is_added_in_the_style_of_the_file(before, after):
    assert yaml_edits.add(before, FIELDS, {"b": "#b"}) == after


@pytest.mark.parametrize(
    "text", ["rules: {fields: &f {a: h1}}", "f: &f {a: h1}\nrules: {fields: *f}", "rules: {fields: x}"]
)
def test_what_cannot_be_edited_safely_is_refused(text):
    with pytest.raises(ConfigError, match="by hand"):
        yaml_edits.add(text, FIELDS, {"b": "h2"})


def test_a_wrapped_action_keeps_its_comment():
    text = "actions:\n  - click_each: tr  # rows\n    max: 5\nscroll: false\n"
    assert yaml_edits.wrap_last(text, ("actions",), {"click_until_gone": ".next"}) == (
        "actions:\n  - click_until_gone: .next\n    do:\n      - click_each: tr  # rows\n        max: 5\nscroll: false\n"
    )


@pytest.mark.slow
def test_edits_in_any_layout_give_the_right_value_and_only_insert():
    rng = random.Random(1)
    for _ in range(120):
        old, new, name = rng.choices(TEXTS, k=3)
        is_single = rng.random() < 0.3
        rule = {"fields": {"a": old}, "actions": {"click": old} if is_single else [{"click": old}]}
        text = yaml.safe_dump(
            {"rules": [rule], "z": "end"},
            default_flow_style=rng.choice([True, False, None]),
            indent=rng.choice([2, 4]),
            width=rng.choice([20, 100]),
            sort_keys=rng.random() < 0.5,
        )
        text = f"# 注释 😀\n{text}# end".replace("\n", rng.choice(["\n", "\r\n"]))
        edited = yaml_edits.add(text, FIELDS, {name: {"css": new}})
        edited = yaml_edits.add(edited, ("rules", 0, "actions"), [{"fill": new}])
        edited = yaml_edits.wrap_last(edited, ("rules", 0, "actions"), {"click_each": new})
        actions = [{"click": old}, {"click_each": new, "do": [{"fill": new}]}]
        assert yaml.safe_load(edited) == {
            "rules": [{"fields": {"a": old, name: {"css": new}}, "actions": actions}],
            "z": "end",
        }, edited
        remaining = iter(edited)
        assert all(character in remaining for character in text)
        assert edited.count("\r\n") in (0, edited.count("\n"))


def test_a_single_text_becomes_a_list():
    assert yaml_edits.add("match: /a  # kept\n", ("match",), ["*/b"]) == "match: [/a, '*/b']  # kept\n"
    assert yaml_edits.add("match:\n- /a\n", ("match",), ["/b"]) == "match:\n- /a\n- /b\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: .x  # kept\n", "a: {label: 'L: 1'}  # kept\n"),
        ("a:\n- .x\n- .y\nb: 1\n", "a: {label: 'L: 1'}\nb: 1\n"),
        ("a: {css: .x, type: int, attr: id}\n", "a: {label: 'L: 1', type: int}\n"),
        ("a:\n  css: .x  # one\n  attr: id\n  all: true\n", "a:\n  label: 'L: 1'  # one\n  all: true\n"),
        ("a:\r\n  css: .x\r\n  attr: id  # two\r\n", "a:\r\n  label: 'L: 1'\r\n  # two\r\n"),
    ],
)
def test_keys_are_replaced_in_place(before, after):
    assert yaml_edits.set_keys(before, ("a",), {"label": "L: 1"}, ["css", "attr"]) == after
