"""The pseudo-classes that depend on an element's attributes and state, as XPath conditions."""

import string

from crawler.tree.nodes import SHADOW

# In the tree, a shadow root is the last child of its host. In a browser it is not a child.
REAL_ELEMENT = f"*[not(self::{SHADOW})]"


def lower_case(expression: str) -> str:
    return f"translate({expression}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')"


def _tag_in(names: str) -> str:
    return "(" + " or ".join(f"self::{name}" for name in names.split()) + ")"


def _type_in(names: str) -> str:
    return f"contains(' {names} ', concat(' ', {lower_case('@type')}, ' '))"


_CONTROL = _tag_in("button input select textarea fieldset")
# A disabled fieldset disables all that it holds, except for what is in its first legend.
_IN_DISABLED_FIELDSET = (
    "ancestor-or-self::*[parent::fieldset[@disabled]][not(self::legend) or preceding-sibling::legend]"
)
_CAN_BE_DISABLED = f"({_CONTROL} or {_tag_in('option optgroup')})"
_DISABLED = (
    f"{_CAN_BE_DISABLED} and (@disabled or self::option/parent::optgroup[@disabled]"
    f" or ({_CONTROL} and {_IN_DISABLED_FIELDSET}))"
)
_TYPES_WITHOUT_INPUT = "hidden range color submit image reset button"
_REQUIRED = f"@required and {_tag_in('input select textarea')} and not({_type_in(_TYPES_WITHOUT_INPUT)})"
_TEXT_FIELD = f"(self::textarea or self::input[not({_type_in(_TYPES_WITHOUT_INPUT + ' checkbox radio file')})])"
_EDITABLE = f"ancestor-or-self::*[@contenteditable][1][{lower_case('@contenteditable')} != 'false']"
_READ_WRITE = f"({_TEXT_FIELD} and not(@readonly) and not({_DISABLED})) or (not({_CONTROL}) and {_EDITABLE})"
_LINK = f"@href and {_tag_in('a area')}"

PSEUDO_CLASSES = {
    "scope": "count(. | $scope) = 1",
    "root": "not(parent::*)",
    "empty": f"not({REAL_ELEMENT}[not(@_url)]) and not(text())",
    "link": _LINK,
    "any-link": _LINK,
    "checked": f"self::option[@selected] or self::input[@checked][{_type_in('checkbox radio')}]",
    "disabled": _DISABLED,
    "enabled": f"{_CAN_BE_DISABLED} and not({_DISABLED})",
    "required": _REQUIRED,
    "optional": f"{_tag_in('button input select textarea')} and not({_REQUIRED})",
    "read-write": _READ_WRITE,
    "read-only": f"not(ancestor-or-self::svg) and not({_READ_WRITE})",
    "placeholder-shown": f"@placeholder and {_TEXT_FIELD} and not(string(@value)) and not(text())",
    "open": f"@open and {_tag_in('details dialog')}",
    "defined": "not(@_undefined)",
    # Nobody points at a captured page, or has visited its links.
    **dict.fromkeys(("hover", "active", "focus", "focus-within", "focus-visible", "visited", "target"), "false()"),
}
