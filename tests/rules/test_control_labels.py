"""Judging a control by its label and its icon."""

import pytest

from crawler.rules.control_labels import may_change_site, only_shows


@pytest.mark.parametrize(
    ("label", "hints"), [("Delete", ""), ("删 除", ""), ("确定", ""), ("", "fa fa-trash"), ("", "delRow(3)")]
)
def test_a_control_that_changes_the_site(label, hints):
    assert may_change_site(label, hints)
    assert not only_shows(label, f"{hints} view")


@pytest.mark.parametrize(("label", "hints"), [("View", ""), ("查看详情", ""), ("", "icon-eye")])
def test_a_control_that_only_shows(label, hints):
    assert only_shows(label, hints)


def test_spaces_between_chinese_characters_do_not_hide_a_word():
    assert all(may_change_site(label, "") for label in ("移 除", "退\u3000出", "作 废", "批 量 删 除", "提 交"))
    assert all(only_shows(label, "") for label in ("查 看", "详\xa0情"))
    assert not only_shows("检查 看板", "")


@pytest.mark.parametrize("label", ["Mark as read", "下架", "Edit"])
def test_an_unknown_command_is_not_taken_to_show(label):
    assert not only_shows(label, "btn")


def test_a_title_is_not_a_command():
    assert not may_change_site("How the council will remove the old bridge", "row danger")
