"""Keeps an HTML parser from rearranging a tree that scripts built.

A script can put a `div` inside a `p`, but a parser would close the `p` first. Wrapper elements with `display: contents`
prevent that, and do not change the layout. The page's style sheets then get selectors that reach through the wrappers.
"""

from crawler.tree import Element, css_rules
from crawler.tree.inner_text import HEADING_TAGS

WRAPPER_MARK = "data-snapshot-wrapper"

# fmt: off
_CLOSES_P = frozenset({
    "address", "article", "aside", "blockquote", "center", "dd", "details", "dialog", "dir", "div", "dl", "dt",
    "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup",
    "hr", "li", "main", "menu", "nav", "ol", "p", "pre", "search", "section", "summary", "table", "ul",
})
_SECTIONS = ("tbody", "thead", "tfoot")
_ALLOWED_CHILDREN = {
    "table": {*_SECTIONS, "caption", "colgroup", "col", "tr", "style", "template"},
    **{section: {"tr", "style", "template"} for section in _SECTIONS},
    "tr": {"td", "th", "style", "template"},
}
_PATH_TO_A_CELL = {"table": ("tbody", "tr", "td"), **dict.fromkeys(_SECTIONS, ("tr", "td")), "tr": ("td",)}
_PATH_FROM_OUTSIDE = {
    **dict.fromkeys((*_SECTIONS, "caption", "colgroup"), ("table",)),
    "tr": ("table", "tbody"), "td": ("table", "tbody", "tr"), "th": ("table", "tbody", "tr"),
}
# fmt: on
TABLE_PARTS = frozenset(_ALLOWED_CHILDREN)
# The start tag of each key closes an open element of the same group. The value names the group.
_AUTO_CLOSED = {"p": "p", "a": "a", "button": "button", "nobr": "nobr", "li": "li", "dd": "dd", "dt": "dd"}
# Inside these elements, the parser does not close any element that is open outside them.
_SCOPE_BOUNDARIES = frozenset({"td", "th", "caption", "object", "marquee", "template"})
_NO_TAGS: frozenset[str] = frozenset()
_LIST_ITEMS = frozenset({"li", "dd"})


def wrappers(tag: str, parent: str, open_tags: frozenset[str]) -> tuple[str, ...]:
    """Return the tags of the elements to put around `tag`, with the outermost first."""
    if parent in _ALLOWED_CHILDREN:
        if tag in _ALLOWED_CHILDREN[parent]:
            return ()
        if tag in ("td", "th"):
            return _PATH_TO_A_CELL[parent][:-1]
        return _PATH_TO_A_CELL[parent] + _PATH_FROM_OUTSIDE.get(tag, ())
    # When the parser looks for an element to close, it stops at an `applet`. Browsers do not run applets, so it is
    # harmless.
    if tag in _PATH_FROM_OUTSIDE:
        return ("applet", *_PATH_FROM_OUTSIDE[tag])
    closes_open_tag = _AUTO_CLOSED.get(tag) in open_tags or ("p" in open_tags and tag in _CLOSES_P)
    return ("applet",) if closes_open_tag or (tag in HEADING_TAGS and parent in HEADING_TAGS) else ()


def content_wrapper(parent: Element) -> str | None:
    """Return the tag of one wrapper for all the content of an element, if one is enough.

    The children then stay siblings, so `+` and `:nth-child` match as before.
    """
    if parent.tag == "table":
        return "tbody" if all(child.tag == "tr" for child in parent.iterchildren("*")) else None
    return None if parent.tag in TABLE_PARTS else "applet"


def with_selectors_through_wrappers(css: str) -> str:
    """For each selector `a > b`, add one with the same specificity that matches if wrappers lie between the two."""
    pieces, end = [], 0
    for rule in css_rules.style_rules(css):
        if ">" not in (selectors := css[rule.start : rule.brace]):
            continue
        pieces.append(css[end : rule.brace])
        end = rule.brace
        for selector in css_rules.split_selectors(selectors):
            for position in css_rules.child_combinators(selector):
                pieces.append(f",{selector[:position]}>:where([{WRAPPER_MARK}]){selector[position:]}")
    return "".join([*pieces, css[end:]])


def open_tags_inside(tag: str, open_tags: frozenset[str], is_wrapped: bool) -> frozenset[str]:
    """Return the open tags that the parser might close too early when it reads the children of `tag`."""
    if is_wrapped or tag in _SCOPE_BOUNDARIES:
        open_tags = _NO_TAGS
    elif open_tags and tag in ("ul", "ol", "dl", "menu"):
        open_tags -= _LIST_ITEMS
    if tag in _AUTO_CLOSED:
        return open_tags | {_AUTO_CLOSED[tag]}
    return open_tags
