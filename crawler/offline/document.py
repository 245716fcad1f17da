"""Writes one document of the tree as HTML without its scripts, which a browser parses back into the same tree."""

import re
from dataclasses import replace
from functools import lru_cache, partial

from crawler import tree
from crawler.offline import nesting, overlays
from crawler.offline.elements import REWRITERS, XLINK, Attributes, DocumentContext, Output, output_for, safe_css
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
# These common inline elements take a faster path.
_COMMON_INLINE_TAGS = frozenset({"span", "code", "em", "strong", "b", "i"})
_WRAPPER_ATTRIBUTES = f' {nesting.WRAPPER_MARK} style="display:contents!important"'
_BROWSER_CONTROLS_ON_HOVER = (
    "[data-snapshot-player]{pointer-events:auto!important}"
    "[data-snapshot-player]::-webkit-media-controls{display:flex!important}"
    "[data-snapshot-player]:not(:hover,:focus)::-webkit-media-controls{opacity:0}"
)
_OVERLAY_MARKS = frozenset({"_dialog", "_unlock", "_closes"})
# An entry is HTML to write, or an element with its parent's tag and the open tags that `nesting` tracks.
_Pending = list[str | tuple[Element, str, frozenset[str]]]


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
    for levels in sorted({video.get("_player", "") for video in root.iterfind(".//video[@_player]")}):
        if levels.isdecimal() and 0 < int(levels) < 20:
            player = f':has({"> * " * (int(levels) - 1)}> [data-snapshot-player="{levels}"])'
            rules.append(f"{player}:hover :not(video,:has(video)){{visibility:hidden!important}}")
    has_player = root.find(".//video[@_player]") is not None
    return f"<style>{_BROWSER_CONTROLS_ON_HOVER}{''.join(rules)}</style>" if has_player else ""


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


@lru_cache(maxsize=2048)
def _simple_start_tag(tag: str, attributes: tuple[tuple[str, str], ...]) -> str | None:
    """Return the start tag if no attribute needs rewriting, or else None. Most pages repeat a few such tags."""
    return start_tag(tag, attributes) if all(key in ("class", "id", "title") for key, _ in attributes) else None


def _write(elements: list[Element], parent: str, context: DocumentContext, pieces: list[str]) -> None:
    """Append the HTML of the elements to `pieces`. This uses no recursion, because a page may be nested very deeply."""
    pending: _Pending = [(element, parent, frozenset()) for element in reversed(elements)]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
            continue
        element, parent, open_tags = item
        # A copy of what a widget reveals is there for text and rules. The widget itself adds it to the offline page.
        if not isinstance(key := element.tag, str) or element.get("_revealed") is not None:
            continue
        if element.get("_consent") is not None:
            # An empty template shows nothing, but still counts for `:nth-child`.
            pieces.append("<template></template>")
            continue
        if key == SHADOW:
            pieces.append('<template shadowrootmode="open">')
            pending.append(f"{_adopted(element, context)}</template>")
            _push_content(element, "div", frozenset(), context, pending)
            continue
        if (
            key in _COMMON_INLINE_TAGS
            and parent not in nesting.TABLE_PARTS
            and (start := _simple_start_tag(key, tuple(element.items())))
        ):
            if len(element):
                pieces.append(start)
                pending.append(f"</{key}>")
                _push_content(element, key, open_tags, context, pending)
            else:
                pieces.append(f"{start}{escape_text(element.text or '')}</{key}>")
            continue
        tag, attributes = _tag_name(key), _attributes(element, context)
        if tag in ("html", "head", "body", "frameset") and parent not in ("html", "frameset"):
            tag = "div"
        output: Output | None = None
        if tag in REWRITERS:
            if (output := output_for(element, tag, attributes, context)) is None:
                continue
            tag, attributes = output.tag, output.attributes
            if output.after is not None:
                pending.append((output.after, parent, open_tags))
        if wrappers := nesting.wrappers(tag, parent, open_tags):
            pieces += [f"<{name}{_WRAPPER_ATTRIBUTES}>" for name in wrappers]
            pending += [f"</{name}>" for name in wrappers]
        if (wrappers or (tag == "tr" and parent == "table")) and (holder := element.getparent()) is not None:
            context.wrapped.add(holder)
        pieces.append(start_tag(tag, attributes.items()) if attributes else f"<{tag}>")
        if tag in VOID:
            continue
        pending.append(f"</{tag}>")
        if element.get("_closes"):
            pending.append(overlays.covering_button(element))
        if output and output.text is not None:
            pieces.append(output.text)
        elif tag in ("title", "textarea"):
            # The parser drops a line break at the start of `textarea` and `pre`, so an extra one is written.
            if tag == "textarea":
                pieces.append("\n")
            pieces.append(escape_text("".join(element.itertext())))
        else:
            if tag == "pre" and (element.text or "").startswith("\n"):
                pieces.append("\n")
            _push_content(element, tag, nesting.open_tags_inside(tag, open_tags, bool(wrappers)), context, pending)


def _push_content(
    element: Element, tag: str, open_tags: frozenset[str], context: DocumentContext, pending: _Pending
) -> None:
    wrapper = nesting.content_wrapper(element) if element in context.wrapped else None
    if wrapper:
        tag, open_tags = wrapper, frozenset()
        pending.append(f"</{wrapper}>")
    for child in element.iterchildren(reversed=True):
        if tail := child.tail:
            pending.append(escape_text(tail))
        pending.append((child, tag, open_tags))
    if text := element.text:
        pending.append(escape_text(text))
    if wrapper:
        pending.append(f"<{wrapper}{_WRAPPER_ATTRIBUTES}>")
