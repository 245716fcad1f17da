"""Finds the URLs in a style sheet, and rewrites the selectors that would stop matching in a page without scripts."""

import re
from dataclasses import dataclass

import tinycss2

from crawler.tree.css_rules import CSS_STRING

_URL = rf"url\(\s*(?:{CSS_STRING}|(?>\\[0-9a-f]{{1,6}}\s?|\\.|[^)\\\"'\s(])*)\s*\)"
# A regular expression is used because a full CSS parser is a hundred times slower, and every page repeats its sheets.
_TOKENS = re.compile(
    rf"""(?=[\\/@"'uUiI:\[aA])(?:\\.|/\*.*?(?:\*/|\Z)|@namespace[^;]*|(?P<charset>@charset\s*"[^"]*";)"""
    rf"""|@import\s*(?P<sheet>{_URL}|{CSS_STRING})|(?P<url>{_URL})|(?P<string>{CSS_STRING})|(?P<set>image-set\()"""
    r"""|(?P<defined>:defined\b)|:state\((?P<state>[\w-]+)\)"""
    r"""|(?P<opening>\[\s*|attr\()(?P<address>href|src)(?=\s*[~|^$*]?=|\)))""",
    re.IGNORECASE | re.DOTALL,
)
_NEEDS_REWRITING = re.compile(r"(?i)url\(|@import|image-set|:defined|:state\(|@charset|[\[(]\s*(href|src)")
# In a page opened from disk, a browser refuses a mask image as cross-origin. A CSS variable may be used as a mask too.
_MASKS = re.compile(r"\s*(--|(-webkit-)?mask|shape-outside)")


@dataclass(frozen=True)
class Reference:
    """A URL in a style sheet, as it is written. `is_sheet` is true for an `@import`."""

    address: str
    is_sheet: bool = False
    is_mask: bool = False


def split_at_urls(css: str) -> tuple[str | Reference, ...]:
    """Split a style sheet into pieces of text and the references between them."""
    if not _NEEDS_REWRITING.search(css):
        return (css,)
    pieces: list[str | Reference] = []
    end, image_set_end = 0, 0
    for match in _TOKENS.finditer(css):
        replacement: str | Reference
        if match["set"]:
            closing = re.compile("[;}]|$").search(css, match.end())
            image_set_end = closing.start() if closing else 0
            continue
        is_image = match["string"] and match.start() < image_set_end and not css.endswith("type(", 0, match.start())
        if match["sheet"]:
            replacement = Reference(_address(match["sheet"]), is_sheet=True)
        elif match["url"] or is_image:
            before = css[max(match.start() - 300, 0) : match.start()]
            replacement = Reference(_address(match[0]), is_mask=bool(_MASKS.match(re.split("[;{]", before)[-1])))
        elif match["state"]:
            replacement = f'[data-states~="{match["state"]}"]'
        elif match["defined"]:
            replacement = ":not([data-undefined])"
        elif match["address"]:
            # The offline page has other URLs in `href` and `src`, and keeps the original ones in these attributes.
            replacement = f"{match['opening']}data-{match['address']}-was"
        elif match["charset"]:
            replacement = ""
        else:
            continue
        pieces += [css[end : match.start()], replacement]
        end = match.end()
    return (*pieces, css[end:])


def _address(token: str) -> str:
    if "\\" not in token:
        return (token[4:-1] if token[0] in "uU" else token).strip().strip("\"'").strip()
    parsed = tinycss2.parse_one_component_value(token)
    inner = next((part for part in getattr(parsed, "arguments", ()) if part.type == "string"), parsed)
    return str(getattr(inner, "value", ""))
