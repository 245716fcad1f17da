"""Writes one document of the tree as HTML without its scripts, which a browser parses back into the same tree."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

from crawler import tree
from crawler.offline import nesting, overlays
from crawler.offline.document_context import Attributes, DocumentContext
from crawler.offline.elements import REWRITERS, XLINK, Output, output_for, safe_css
from crawler.offline.scripts import script_source
from crawler.offline.widget_writer import SCRIPT_SOURCE, WidgetWriter
from crawler.tree import SHADOW, Element, css_rules
from crawler.tree.markup import VOID, escape_text, start_tag

# The Content-Security-Policy is only a second defence. Nothing that would load or run is written in the first place.
_LOCAL = "'self' file: data:"
HEAD = (
    '<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="'
    f"default-src 'none'; img-src {_LOCAL}; font-src {_LOCAL}; frame-src {_LOCAL}; media-src {_LOCAL}; "
    f"style-src {_LOCAL} 'unsafe-inline'; form-action 'none'; base-uri 'none'\">"
    '<meta http-equiv="x-dns-prefetch-control" content="off">'
)
# fmt: off
_DROPPED_ATTRIBUTES = frozenset({
    "src", "srcset", "sizes", "srcdoc", "data", "poster", "background", "integrity", "crossorigin", "nonce", "ping",
    "action", "formaction", "manifest", "loading", "sandbox", "csp", "codebase", "attributionsrc", "href", XLINK,
})
# fmt: on
_STATE_ATTRIBUTES = {"_undefined": "data-undefined", "_states": "data-states", "_id": "data-snapshot-id"}
_IN_HEAD = frozenset({"title", "meta", "link", "style", "base"})
_DOCUMENT_PARTS = frozenset({"html", "head", "body", "frameset"})
_SPECIAL_TAGS = frozenset({*REWRITERS, *VOID, *_DOCUMENT_PARTS, "title", "textarea", "pre"})
_WRAPPER_ATTRIBUTES = f' {nesting.WRAPPER_MARK} style="display:contents!important"'
_BROWSER_CONTROLS_ON_HOVER = (
    "[data-snapshot-player]{pointer-events:auto!important}"
    "[data-snapshot-player]::-webkit-media-controls{display:flex!important}"
    "[data-snapshot-player]:not(:hover,:focus)::-webkit-media-controls{opacity:0}"
)
_OVERLAY_MARKS = frozenset({"_dialog", "_unlock", "_closes"})
# An element that is being written: its remaining children, its tag, the open tags that `nesting` tracks, and the
# HTML that follows its last child.
_Level = tuple[Iterator[Element], str, frozenset[str], str]


def head_allowing(*sources: str) -> str:
    """Return `HEAD` for a page that runs these scripts of ours."""
    return HEAD.replace("form-action", f"script-src {' '.join(sources)}; form-action")


@lru_cache(maxsize=4096)
def _attribute_name(key: str) -> str | None:
    """Return the name to write for an attribute of the tree, or None if the attribute is left out."""
    if key[0] == "_":
        return _STATE_ATTRIBUTES.get(key)
    name = tree.real_name(key)
    is_handler = name.startswith("on") and len(name) > 4 and "-" not in name
    if key in _DROPPED_ATTRIBUTES or is_handler or re.search(r"""[\s"'<>/=\x00]""", name):
        return None
    return name


@lru_cache(maxsize=1024)
def _tag_name(key: str) -> str:
    name = tree.real_name(key)
    return name if re.fullmatch(r"[a-z][^\s/<>\x00]*", name) else "span"


def write_document(context: DocumentContext, footer: str = "", captured_at: str = "") -> str:
    # An attribute may hold a megabyte of data, so the tags of earlier pages are not kept.
    _simple_tags.cache_clear()
    response = context.loaded.get(context.root.get("_widgets"))
    recorded = tree.parse(response.body) if response and response.body else None
    if recorded is not None:
        later_classes = (f".{name}" for edit in recorded.iter("_edit") for name in edit.get("_add", "").split())
        context = replace(context, later_names=css_rules.names_in(recorded).union(later_classes))
    html = _document(context, recorded, footer, captured_at)
    if not context.wrapped:
        return html
    # Few pages need wrappers, and only writing one shows that it does. It is then written again, with other sheets.
    context = replace(context, sheets=context.sheets.for_pages_with_wrappers, icons={})
    return _document(context, recorded, footer, captured_at)


def _document(context: DocumentContext, recorded: Element | None, footer: str, captured_at: str) -> str:
    root = context.root
    doctype = root.get("_doctype", "")
    pieces = []
    if re.fullmatch(r"<!DOCTYPE[^<>]*>", doctype):
        pieces.append(doctype)
    # The root of a document that is not HTML, such as an SVG image, is written inside an HTML body.
    is_page = root.tag == "html"
    pieces.append(start_tag("html", _attributes(root, context).items() if is_page else ()))
    head = root.find("head") if is_page else None
    fonts = ""
    if font_css := root.get("_fonts"):
        fonts = f"<style>{safe_css(context.css(font_css))}</style>"
    # Adopted style sheets override all others, so they are written last: at the end of the head, or after the body
    # if the body has style sheets too.
    adopted_in_head, adopted_after_body = _adopted(root, context), ""
    if root.get("_sheets") and root.xpath("body//style[not(ancestor::_shadow)] | body//link"):
        adopted_in_head, adopted_after_body = "", adopted_in_head
    policy = HEAD if recorded is None else head_allowing(SCRIPT_SOURCE)
    if context.script:
        policy = f"{head_allowing(SCRIPT_SOURCE, script_source(context.script))}<script>{context.script}</script>"
    pieces.append(f"<head>{policy}")
    if captured_at:
        pieces.append(start_tag("meta", [("name", "snapshot-url"), ("content", root.get("_url", ""))]))
        pieces.append(start_tag("meta", [("name", "snapshot-date"), ("content", captured_at)]))
    if head is not None:
        _write([child for child in head if child.tag in _IN_HEAD], "head", context, pieces)
    pieces.append(f"{fonts}{adopted_in_head}</head>")
    if is_page:
        _write([child for child in root if child is not head], "html", context, pieces)
    else:
        pieces.append('<body style="margin:0">')
        _write([root], "body", context, pieces)
    pieces.append(f"{adopted_after_body}{_player_styles(root)}{overlays.dialog_footer(root)}{footer}")
    if recorded is not None:
        writer = WidgetWriter(root, recorded, partial(_html_of, context), partial(_own_attributes, context))
        pieces.append(writer.html())
    return "".join([*pieces, "</html>"])


def _html_of(context: DocumentContext, element: Element, parent: str) -> str:
    pieces: list[str] = []
    _write([element], parent, context, pieces)
    return "".join(pieces)


def _own_attributes(context: DocumentContext, element: Element) -> Attributes:
    """Return the attributes that an element is written with. Only those of images and links may hold an address."""
    attributes = _attributes(element, context)
    if element.tag in ("img", "a", "use") and (output := output_for(element, element.tag, attributes, context)):
        return output.attributes
    return {} if element.tag in REWRITERS and element.tag not in ("input", "form") else attributes


def _player_styles(root: Element) -> str:
    """A player that a script built looks as it was captured, until the pointer is over it.

    Its dead buttons then make way for those of the browser.
    """
    rules = []
    players = [video for video in root.iter("video") if video.get("_player") is not None]
    for levels in sorted({video.get("_player", "") for video in players}):
        if levels.isdecimal() and 0 < int(levels) < 20:
            player = f':has({"> * " * (int(levels) - 1)}> [data-snapshot-player="{levels}"])'
            rules.append(f"{player}:hover :not(video,:has(video)){{visibility:hidden!important}}")
    return f"<style>{_BROWSER_CONTROLS_ON_HOVER}{''.join(rules)}</style>" if players else ""


def _adopted(scope: Element, context: DocumentContext) -> str:
    """Return `link` tags for the adopted style sheets of a document or a shadow root."""
    sheets = filter(None, map(context.loaded.get, scope.get("_sheets", "").split()))
    addresses = (context.sheet_url(sheet, scope, context.base) for sheet in sheets)
    return "".join(start_tag("link", [("rel", "stylesheet"), ("href", address)]) for address in addresses)


def _attributes(element: Element, context: DocumentContext) -> Attributes:
    attributes = {}
    for key, value in element.items():
        if name := _attribute_name(key):
            attributes[name] = context.css(value) if key == "style" and "(" in value else value
        elif key == "_style":
            attributes["style"] = f"{attributes.get('style', '')};{context.css(value)}"
        elif key in _OVERLAY_MARKS:
            overlays.apply_mark(element, key, attributes)
        elif key == "background":
            attributes[key] = context.image_url(value)
        elif key in ("href", XLINK) and value.startswith("#"):
            attributes["href"] = value
        if key in ("href", "src") and context.sheets.has_url_selectors:
            attributes[f"data-{key}-was"] = value
    return attributes


@lru_cache(maxsize=4096)
def _simple_tags(
    key: str, attributes: tuple[tuple[str, str], ...], parent: str, open_tags: frozenset[str]
) -> tuple[str, str, frozenset[str]] | None:
    """Return the start tag, the end tag and the open tags inside, or None if the element needs any rewriting.

    Most elements need none, and most pages repeat a few such tags.
    """
    if key in _SPECIAL_TAGS or key != _tag_name(key) or parent == "table":
        return None
    if nesting.wrappers(key, parent, open_tags):
        return None
    for name, value in attributes:
        if _attribute_name(name) != name or (name == "style" and "(" in value):
            return None
    return start_tag(key, attributes), f"</{key}>", nesting.open_tags_inside(key, open_tags, False)


def _write(elements: list[Element], parent: str, context: DocumentContext, pieces: list[str]) -> None:
    """Append the HTML of the elements to `pieces`. This uses no recursion, because a page may be nested very deeply."""
    levels: list[_Level] = []
    for outermost in elements:
        _start(outermost, parent, frozenset(), "", context, pieces, levels)
        while levels:
            children, tag, open_tags, end = levels[-1]
            for element in children:
                tail = escape_text(tail) if (tail := element.tail) else ""
                simple = None
                if isinstance(key := element.tag, str):
                    simple = _simple_tags(key, tuple(element.items()), tag, open_tags)
                if simple is None or element in context.wrapped:
                    _start(element, tag, open_tags, tail, context, pieces, levels)
                    break
                text = escape_text(text) if (text := element.text) else ""
                if len(element):
                    pieces.append(simple[0] + text)
                    levels.append((iter(element), str(key), simple[2], simple[1] + tail))
                    break
                pieces.append(f"{simple[0]}{text}{simple[1]}{tail}")
            else:
                pieces.append(end)
                levels.pop()


def _start(
    element: Element,
    parent: str,
    open_tags: frozenset[str],
    tail: str,
    context: DocumentContext,
    pieces: list[str],
    levels: list[_Level],
) -> None:
    """Write any element as far as its first child, and add the rest of it to `levels`. `tail` follows the element."""
    # A copy of what a widget reveals is there for text and rules. The widget itself adds it to the offline page.
    if not isinstance(key := element.tag, str) or element.get("_revealed") is not None:
        pieces.append(tail)
        return
    if element.get("_consent") is not None:
        # An empty template shows nothing, but still counts for `:nth-child`.
        pieces.append(f"<template></template>{tail}")
        return
    if key == SHADOW:
        pieces.append('<template shadowrootmode="open">')
        end = f"{_adopted(element, context)}</template>{tail}"
        _start_content(element, "div", frozenset(), end, context, pieces, levels)
        return
    tag, attributes = _tag_name(key), _attributes(element, context)
    if tag in _DOCUMENT_PARTS and parent not in ("html", "frameset"):
        tag = "div"
    output: Output | None = None
    end = tail
    if tag in REWRITERS:
        if (output := output_for(element, tag, attributes, context)) is None:
            pieces.append(tail)
            return
        tag, attributes = output.tag, output.attributes
        if output.after is not None:
            levels.append((iter([output.after]), parent, open_tags, tail))
            end = ""
    wrappers = nesting.wrappers(tag, parent, open_tags)
    for name in wrappers:
        pieces.append(f"<{name}{_WRAPPER_ATTRIBUTES}>")
        end = f"</{name}>{end}"
    if (wrappers or (tag == "tr" and parent == "table")) and (holder := element.getparent()) is not None:
        context.wrapped.add(holder)
    pieces.append(start_tag(tag, attributes.items()))
    if tag in VOID:
        pieces.append(end)
        return
    end = f"</{tag}>{end}"
    if element.get("_closes"):
        end = overlays.covering_button(element) + end
    if output and output.text is not None:
        pieces.append(output.text + end)
    elif tag in ("title", "textarea"):
        # The parser drops a line break at the start of `textarea` and `pre`, so an extra one is written.
        if tag == "textarea":
            pieces.append("\n")
        pieces.append(escape_text("".join(element.itertext())) + end)
    else:
        if tag == "pre" and (element.text or "").startswith("\n"):
            pieces.append("\n")
        inside = nesting.open_tags_inside(tag, open_tags, bool(wrappers))
        _start_content(element, tag, inside, end, context, pieces, levels)


def _start_content(
    element: Element,
    tag: str,
    open_tags: frozenset[str],
    end: str,
    context: DocumentContext,
    pieces: list[str],
    levels: list[_Level],
) -> None:
    if element in context.wrapped and (wrapper := nesting.content_wrapper(element)):
        tag, open_tags, end = wrapper, frozenset(), f"</{wrapper}>{end}"
        pieces.append(f"<{wrapper}{_WRAPPER_ATTRIBUTES}>")
    if text := element.text:
        pieces.append(escape_text(text))
    if len(element):
        levels.append((iter(element), tag, open_tags, end))
    else:
        pieces.append(end)
