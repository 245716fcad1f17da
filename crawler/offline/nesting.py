"""Scripts build trees that an HTML parser would rearrange. Boxless wrappers make it leave them alone."""

# fmt: off
_CLOSES_P = frozenset({
    "address", "article", "aside", "blockquote", "center", "dd", "details", "dialog", "dir", "div", "dl", "dt",
    "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup",
    "hr", "li", "main", "menu", "nav", "ol", "p", "pre", "search", "section", "summary", "table", "ul",
})
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_SECTIONS = ("tbody", "thead", "tfoot")
_HOLDS = {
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
TABLE_PARTS = frozenset(_HOLDS)
_NOT_IN_ITSELF = {"p": "p", "a": "a", "button": "button", "nobr": "nobr", "li": "li", "dd": "dd", "dt": "dd"}
_FRESH_START = frozenset({"td", "th", "caption", "object", "marquee", "template"})
_NOTHING: frozenset[str] = frozenset()
_LISTS = frozenset({"li", "dd"})


def wrappers(tag: str, parent: str, open_tags: frozenset[str]) -> tuple[str, ...]:
    """The elements to put around `tag`, outermost first."""
    if parent in _HOLDS:
        if tag in _HOLDS[parent]:
            return ()
        if tag in ("td", "th"):
            return _PATH_TO_A_CELL[parent][:-1]
        return _PATH_TO_A_CELL[parent] + _PATH_FROM_OUTSIDE.get(tag, ())
    # The parser looks for an element to close no further up than an applet, which browsers no longer run.
    if tag in _PATH_FROM_OUTSIDE:
        return ("applet", *_PATH_FROM_OUTSIDE[tag])
    closes_one = _NOT_IN_ITSELF.get(tag) in open_tags or ("p" in open_tags and tag in _CLOSES_P)
    return ("applet",) if closes_one or (tag in _HEADINGS and parent in _HEADINGS) else ()


def open_within(tag: str, open_tags: frozenset[str], is_wrapped: bool) -> frozenset[str]:
    """Those of the elements around `tag`'s children that the parser might close early."""
    if is_wrapped or tag in _FRESH_START:
        open_tags = _NOTHING
    elif open_tags and tag in ("ul", "ol", "dl", "menu"):
        open_tags -= _LISTS
    return open_tags | {_NOT_IN_ITSELF[tag]} if tag in _NOT_IN_ITSELF else open_tags
