"""Unlocks an offline page that a consent box had locked, and lets a reader close an open dialog, without any script.

A close button opens an empty popover, and a style rule hides the dialog while that popover is open.
"""

import re

from crawler.tree import Element

_POPOVER_ID = "snapshot-dialog-closed"
_WHEN_CLOSED = f":root:has(#{_POPOVER_ID}:popover-open)"
_CLOSE_ATTRIBUTES = {"type": "button", "popovertarget": _POPOVER_ID, "popovertargetaction": "show"}
_BUTTON = f'<button type="button" popovertarget="{_POPOVER_ID}" popovertargetaction="show" aria-label="Close"'
# This covers a close control that is not a button itself.
_COVERING_BUTTON = f'{_BUTTON} style="all:initial;position:absolute;inset:0;cursor:pointer"></button>'
_CORNER_BUTTON = (
    f'{_BUTTON} data-snapshot-dialog style="all:initial;position:fixed;z-index:2147483647;top:8px;right:8px;'
    'padding:4px 10px;background:#fff;color:#000;border:1px solid;font:18px system-ui;cursor:pointer">×</button>'
)
_PLAIN_DECLARATIONS = re.compile(r"[\w:;!-]*")
# These cannot hold a button.
_WITHOUT_CONTENT = ("img", "input", "svg")


def apply_mark(element: Element, key: str, attributes: dict[str, str]) -> None:
    """Change an element's offline attributes for one of the marks that overlays.js gives it."""
    css = ""
    if key == "_dialog":
        attributes["data-snapshot-dialog"] = ""
        if "style" in attributes:
            # An important declaration in the attribute would win over the rule that hides the dialog.
            attributes["style"] = re.sub(r"(display:[\w -]+)!important", r"\1", attributes["style"])
    elif key == "_unlock":
        attributes.pop("inert", None)
        if _has_dialog(element.getroottree().getroot()):
            attributes["data-snapshot-unlock"] = _unlock_css(element)
        else:
            css = _unlock_css(element)
    elif element.tag == "button":
        attributes |= _CLOSE_ATTRIBUTES
    elif element.get(key) == "static":
        css = "position:relative"
    if css:
        attributes["style"] = f"{attributes.get('style', '')};{css}"


def covering_button(element: Element) -> str:
    """Return the HTML to put at the end of a close control."""
    return "" if element.tag in ("button", *_WITHOUT_CONTENT) else _COVERING_BUTTON


def dialog_footer(root: Element) -> str:
    """Return the HTML that goes at the end of a page with an open dialog."""
    if not _has_dialog(root):
        return ""
    rules = [f"{_WHEN_CLOSED} [data-snapshot-dialog]{{display:none!important}}"]
    for css in dict.fromkeys(map(_unlock_css, root.xpath("descendant-or-self::*[@_unlock]"))):
        unlocked = f'[data-snapshot-unlock="{css}"]'
        rules.append(f"{_WHEN_CLOSED}{unlocked},{_WHEN_CLOSED} {unlocked}{{{css}}}")
    has_close_control = any(control.tag not in _WITHOUT_CONTENT for control in root.iterfind(".//*[@_closes]"))
    popover = f'<div id="{_POPOVER_ID}" popover="manual" style="display:none!important"></div>'
    return f"<style>{''.join(rules)}</style>{popover}{'' if has_close_control else _CORNER_BUTTON}"


def _has_dialog(root: Element) -> bool:
    return bool(root.xpath("descendant::*/@_dialog"))


def _unlock_css(element: Element) -> str:
    css = element.get("_unlock", "")
    return css if _PLAIN_DECLARATIONS.fullmatch(css) else ""
