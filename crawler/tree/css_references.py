"""A style sheet as text between its addresses, with selectors that stay true without scripts."""

import re
from dataclasses import dataclass

import tinycss2

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_URL = rf"url\(\s*(?:{_STRING}|(?>\\[0-9a-f]{{1,6}}\s?|\\.|[^)\\\"'\s(])*)\s*\)"
# A full parser costs a hundred times as much, on sheets that every page repeats.
_TOKENS = re.compile(
    rf"""(?=[\\/@"'uUiI:\[aA])(?:\\.|/\*.*?(?:\*/|\Z)|@namespace[^;]*|(?P<charset>@charset\s*"[^"]*";)"""
    rf"""|@import\s*(?P<sheet>{_URL}|{_STRING})|(?P<url>{_URL})|(?P<string>{_STRING})|(?P<set>image-set\()"""
    r"""|(?P<defined>:defined\b)|:state\((?P<state>[\w-]+)\)"""
    r"""|(?P<opening>\[\s*|attr\()(?P<address>href|src)(?=\s*[~|^$*]?=|\)))""",
    re.IGNORECASE | re.DOTALL,
)
_NEEDS_WORK = re.compile(r"(?i)url\(|@import|image-set|:defined|:state\(|@charset|[\[(]\s*(href|src)")
# From disk, a browser refuses a mask as if it came from another site. A variable may become one.
_MASKS = re.compile(r"\s*(--|(-webkit-)?mask|shape-outside)")


@dataclass(frozen=True)
class Reference:
    address: str
    is_sheet: bool = False
    is_mask: bool = False


def template(css: str) -> tuple[str | Reference, ...]:
    pieces: list[str | Reference] = []
    end, in_set_until = 0, 0
    for match in _TOKENS.finditer(css) if _NEEDS_WORK.search(css) else ():
        replacement: str | Reference
        if match["set"]:
            closing = re.compile("[;}]|$").search(css, match.end())
            in_set_until = closing.start() if closing else 0
            continue
        is_image = match["string"] and match.start() < in_set_until and not css.endswith("type(", 0, match.start())
        if match["sheet"]:
            replacement = Reference(_address(match["sheet"]), is_sheet=True)
        elif match["url"] or is_image:
            before = css[max(match.start() - 300, 0) : match.start()]
            replacement = Reference(_address(match[0]), is_mask=bool(_MASKS.match(re.split("[;{]", before)[-1])))
        elif match["defined"] or match["state"]:
            replacement = f'[data-states~="{match["state"]}"]' if match["state"] else ":not([data-undefined])"
        elif match["address"] or match["charset"]:
            replacement = f"{match['opening']}data-{match['address']}-was" if match["address"] else ""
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
