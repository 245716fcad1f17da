"""Marking the words that changed."""

import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.analysis.sequence_diff import unified_diff
from crawler.analysis.word_diff import marked_hunks, marked_words, shortened


def shown(pieces):
    return "".join({"same": "{}", "removed": "[-{}-]", "added": "[+{}+]"}[kind].format(text) for kind, text in pieces)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Open from nine to five.", "Open from ten to five.", "Open from [-nine-][+ten+] to five."),
        ("Now ¥5,000.00 each", "Now ¥5,400.00 each", "Now [-¥5,000.00-][+¥5,400.00+] each"),
        ("We sell green tea here", "We sell black coffee here", "We sell [-green tea-][+black coffee+] here"),
        ("会议将在北京举行，欢迎参加。", "会议将在南京举行，欢迎参加。", "会议将在[-北京-][+南京+]举行，欢迎参加。"),
        ("预算为120万元", "预算为125万元", "预算为[-120-][+125+]万元"),
        ("Due 2026-01-05", "Due 2026-01-09", "Due [-2026-01-05-][+2026-01-09+]"),
        (
            "The shop is closed",
            "Orders leave in a day or two",
            "[-The shop is closed-][+Orders leave in a day or two+]",
        ),
    ],
)
def test_only_the_changed_words_are_marked(old, new, expected):
    assert shown(marked_words(old, new)) == expected


@pytest.mark.slow
@given(st.text("ab 1.。中文\n"), st.text("ab 1.。中文\n"))
def test_the_marks_hold_both_texts_whole(old, new):
    pieces = marked_words(old, new)
    assert "".join(text for kind, text in pieces if kind != "added") == old
    assert "".join(text for kind, text in pieces if kind != "removed") == new


def test_edits_at_both_ends_of_a_very_long_paragraph():
    middle = "".join(f"Sentence {number} stays as it was. " for number in range(20_000))
    pieces = marked_words(f"A red start. {middle}A short end.", f"A blue start. {middle}A long end.")
    assert [text for kind, text in pieces if kind != "same"] == ["red", "blue", "short", "long"]
    assert len(shown(shortened(pieces))) < 150


def test_a_paragraph_that_is_inserted_beside_an_edited_one():
    lines = ["@@", " Title", "-Tea costs 5 a cup.", "+A new notice.", "+Tea costs 6 a cup.", "@@", "-Sold out"]
    assert [list(map(shown, hunk)) for hunk in marked_hunks(lines)] == [
        ["Title", "[+A new notice.\n+]Tea costs [-5-][+6+] a cup."],
        ["[-Sold out-]"],
    ]


@pytest.mark.slow
@given(st.lists(st.sampled_from("abcd")), st.lists(st.sampled_from("abcd")))
def test_a_unified_diff_is_written_as_difflib_writes_it(old, new):
    assert list(unified_diff(old, new)) == list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:]


@pytest.mark.slow
def test_a_long_table_in_which_every_row_has_changed():
    old, new = ([cell for row in range(10_000) for cell in (f"Item {row}", f"{row}.{cents}")] for cents in (1, 2))
    assert [line for line in unified_diff(old, new) if line[0] == "+"] == [f"+{row}.2" for row in range(10_000)]
