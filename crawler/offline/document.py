"""One document of the tree, written as inert HTML that a parser turns back into the same tree."""

import re
from functools import lru_cache

from crawler import tree
from crawler.offline import nesting
from crawler.offline.elements import SPECIAL, XLINK, Attributes, Shape, Surroundings, safe_css, shape_of
from crawler.tree import SHADOW, Element
from crawler.tree.markup import VOID, escape_text, start_tag

# The second line of defence: nothing that would load or run is written in the first place.
_LOCAL = "'self' file: data:"
HEAD = (
    '<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="'
    f"default-src 'none'; img-src {_LOCAL}; font-src {_LOCAL}; frame-src {_LOCAL}; "
    f"style-src {_LOCAL} 'unsafe-inline'; form-action 'none'; base-uri 'none'\">"
    '<meta http-equiv="x-dns-prefetch-control" content="off">'
)
# fmt: off
_DROPPED = frozenset({
    "src", "srcset", "sizes", "srcdoc", "data", "poster", "background", "integrity", "crossorigin", "nonce", "ping",
    "action", "formaction", "manifest", "loading", "sandbox", "csp", "codebase", "attributionsrc", "href", XLINK,
})
# fmt: on
_OURS = {"_undefined": "data-undefined", "_states": "data-states"}
_IN_HEAD = frozenset({"title", "meta", "link", "style", "base"})
_EVERYDAY = frozenset({"span", "code", "em", "strong", "b", "i"})
_BOXLESS = ' style="display:contents!important"'
_Pending = list[str | tuple[Element, str, frozenset[str]]]


@lru_cache(maxsize=4096)
def _attribute_name(key: str) -> str | None:
    if key[0] == "_":
        return _OURS.get(key)
    name = tree.real_name(key)
    is_handler = name.startswith("on") and len(name) > 4 and "-" not in name
    return None if key in _DROPPED or is_handler or re.search(r"""[\s"'<>/=\x00]""", name) else name


@lru_cache(maxsize=1024)
def _tag_name(key: str) -> str:
    name = tree.real_name(key)
    return name if re.fullmatch(r"[a-z][^\s/<>\x00]*", name) else "span"


def write_document(around: Surroundings, footer: str = "") -> str:
    root = around.root
    doctype = root.get("_doctype", "")
    pieces = [doctype if re.fullmatch(r"<!DOCTYPE[^<>]*>", doctype) else ""]
    is_page = root.tag == "html"
    pieces.append(start_tag("html", _attributes(root, around).items() if is_page else ()))
    head = root.find("head") if is_page else None
    fonts = f"<style>{safe_css(around.css(root.get('_fonts', '')))}</style>" if root.get("_fonts") else ""
    # Adopted sheets win over all others, so they go last; in the body, only if others are there.
    has_late_sheets = root.get("_sheets") and root.xpath("body//style[not(ancestor::_shadow)] | body//link")
    adopted = _adopted(root, around)
    pieces.append(f"<head>{HEAD}")
    _write([child for child in (() if head is None else head) if child.tag in _IN_HEAD], "head", around, pieces)
    pieces.append(f"{fonts}{'' if has_late_sheets else adopted}</head>")
    if is_page:
        _write([child for child in root if child is not head], "html", around, pieces)
    else:
        pieces.append('<body style="margin:0">')
        _write([root], "body", around, pieces)
    pieces.append(f"{adopted if has_late_sheets else ''}{footer}</html>")
    return "".join(pieces)


def _adopted(scope: Element, around: Surroundings) -> str:
    sheets = filter(None, map(around.loaded.get, scope.get("_sheets", "").split()))
    addresses = (around.sheets.file(sheet, around.loaded, around.base) for sheet in sheets)
    return "".join(start_tag("link", [("rel", "stylesheet"), ("href", address)]) for address in addresses)


def _attributes(element: Element, around: Surroundings) -> Attributes:
    attributes = {}
    for key, value in element.items():
        if name := _attribute_name(key):
            attributes[name] = around.css(value) if key == "style" and "(" in value else value
        elif key == "_style":
            attributes["style"] = f"{attributes.get('style', '')};{around.css(value)}"
        elif key == "background":
            attributes[key] = around.picture(value)
        elif key in ("href", XLINK) and value.startswith("#"):
            attributes["href"] = value
        if key in ("href", "src") and around.sheets.match_on_addresses:
            attributes[f"data-{key}-was"] = value
    return attributes


@lru_cache(maxsize=2048)
def _plain_start(tag: str, attributes: tuple[tuple[str, str], ...]) -> str | None:
    """Most elements are one of a few, which need nothing done to them."""
    return start_tag(tag, attributes) if all(key in ("class", "id", "title") for key, _ in attributes) else None


def _write(elements: list[Element], parent: str, around: Surroundings, pieces: list[str]) -> None:
    """A loop, since a page may nest deeper than Python recurses."""
    pending: _Pending = [(element, parent, frozenset()) for element in reversed(elements)]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
            continue
        element, parent, open_tags = item
        if not isinstance(key := element.tag, str):
            continue
        if key == SHADOW:
            pieces.append('<template shadowrootmode="open">')
            pending.append(f"{_adopted(element, around)}</template>")
            _push_content(element, "div", frozenset(), pending)
            continue
        if (
            key in _EVERYDAY
            and parent not in nesting.TABLE_PARTS
            and (start := _plain_start(key, tuple(element.items())))
        ):
            if len(element):
                pieces.append(start)
                pending.append(f"</{key}>")
                _push_content(element, key, open_tags, pending)
            else:
                pieces.append(f"{start}{escape_text(element.text or '')}</{key}>")
            continue
        tag, attributes = _tag_name(key), _attributes(element, around)
        if tag in ("html", "head", "body", "frameset") and parent not in ("html", "frameset"):
            tag = "div"
        shape: Shape | None = None
        if tag in SPECIAL:
            if (shape := shape_of(element, tag, attributes, around)) is None:
                continue
            tag, attributes = shape.tag, shape.attributes
            pending += [] if shape.after is None else [(shape.after, parent, open_tags)]
        if wrappers := nesting.wrappers(tag, parent, open_tags):
            pieces += [f"<{name}{_BOXLESS}>" for name in wrappers]
            pending += [f"</{name}>" for name in wrappers]
        pieces.append(start_tag(tag, attributes.items()) if attributes else f"<{tag}>")
        if tag in VOID:
            continue
        pending.append(f"</{tag}>")
        if shape and shape.text is not None:
            pieces.append(shape.text)
        elif tag in ("title", "textarea"):
            pieces.append("\n" * (tag == "textarea") + escape_text("".join(element.itertext())))
        else:
            # The parser drops the first line break in these.
            pieces += ["\n"] if tag == "pre" and (element.text or "").startswith("\n") else []
            _push_content(element, tag, nesting.open_within(tag, open_tags, bool(wrappers)), pending)


def _push_content(element: Element, tag: str, open_tags: frozenset[str], pending: _Pending) -> None:
    for child in element.iterchildren(reversed=True):
        if tail := child.tail:
            pending.append(escape_text(tail))
        pending.append((child, tag, open_tags))
    if text := element.text:
        pending.append(escape_text(text))
