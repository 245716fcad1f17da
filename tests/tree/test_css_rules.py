import pytest

from crawler.tree import css_rules


def selectors_of(css):
    return [css[rule.start : rule.brace].strip() for rule in css_rules.style_rules(css)]


def test_style_rules_are_found_inside_groups_but_not_in_other_at_rules():
    css = """@charset "x"; /* a { */ a{content:"}"} @font-face{src:url(a;b)} @keyframes k{from{top:0}}
    @media (min-width:1px){@supports (x:y){.b,.c{background:url(data:a;{b)}}} .d{.e{top:0}} f{}"""
    assert selectors_of(css) == ["a", ".b,.c", ".d", "f"]


def test_a_list_is_split_only_at_its_own_commas():
    assert css_rules.split_selectors(r'a:is(b,c), [x=","], .a\,b') == ["a:is(b,c)", '[x=","]', r".a\,b"]


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        (".dark .logo.big:hover::before", {".logo", ".big"}),
        ("#a>b", set()),
        ("a:not(.b)[href='.c']", set()),
        (r".md\:bg-x", {".md:bg-x"}),
        (r".\32 xl", {".2xl"}),
        (".标题", {".标题"}),
    ],
)
def test_the_names_that_a_selector_needs(selector, names):
    assert css_rules.subject_names(selector) == names
