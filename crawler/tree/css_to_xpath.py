"""Translates a CSS selector to XPath that finds what `querySelectorAll` finds.

A selector becomes a condition on the element that it selects, and is read from right to left as in a browser. So its
left part may match outside the element that is searched. That element is the XPath variable `$scope`.
"""

import string
from dataclasses import dataclass, field
from typing import Any

import tinycss2
from tinycss2.nth import parse_nth

from crawler.tree.nodes import SHADOW, Element, xml_name
from crawler.tree.pseudo_classes import PSEUDO_CLASSES, REAL_ELEMENT, lower_case

Token = Any

# The attributes whose values ignore case in selectors, from the HTML standard's "Case-sensitivity of selectors".
# fmt: off
_CASELESS_ATTRIBUTES = frozenset({
    "accept", "accept-charset", "align", "alink", "axis", "bgcolor", "charset", "checked", "clear", "codetype", "color",
    "compact", "declare", "defer", "dir", "direction", "disabled", "enctype", "face", "frame", "hreflang", "http-equiv",
    "lang", "language", "link", "media", "method", "multiple", "nohref", "noresize", "noshade", "nowrap", "readonly",
    "rel", "rev", "rules", "scope", "scrolling", "selected", "shape", "target", "text", "type", "valign", "valuetype",
    "vlink",
})
# fmt: on
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_ATTRIBUTE_TESTS = {
    "=": "{actual} = {wanted}",
    "!=": "{actual} != {wanted}",
    "~=": "contains({actual}, {wanted}) and contains(concat(' ', normalize-space({actual}), ' '), {as_word})",
    "|=": "starts-with(concat({actual}, '-'), concat({wanted}, '-'))",
    "^=": "starts-with({actual}, {wanted})",
    "$=": "substring({actual}, string-length({actual}) - string-length({wanted}) + 1) = {wanted}",
    "*=": "contains({actual}, {wanted})",
}
_STEPS_BACK = {" ": "ancestor::", ">": "parent::", "+": "preceding-sibling::*[1]/self::", "~": "preceding-sibling::"}
_STEPS_ON = {" ": "descendant::", ">": "child::", "+": "following-sibling::*[1]/self::", "~": "following-sibling::"}


@dataclass
class _Compound:
    """The tests for one element, such as `a.next`, and the combinator that stands before them."""

    combinator: str
    tag: str = "*"
    conditions: list[str] = field(default_factory=list)

    @property
    def step(self) -> str:
        return self.tag + "".join(f"[{condition}]" for condition in self.conditions)


def translate(selector: str) -> str:
    """Return XPath for the matches among `$scope` and its descendants. Raise ValueError if the selector is bad.

    Unlike in a browser, a selector such as `dt + dd` that finds nothing inside `$scope` may start at `$scope` and go on
    to its siblings. Lists whose items are not wrapped in an element of their own need that.
    """
    chains = _parse_list(tinycss2.parse_component_value_list(selector, skip_comments=True))
    if len(chains) == 1:
        paths = [f"descendant-or-self::{_backward_step(chains[0])}"]
    else:
        paths = [f"descendant-or-self::*[{_matches_any(chains)}]"]
    for chain in chains:
        if len(chain) > 1 and chain[1].combinator in "+~":
            start = f"self::{chain[0].step}[not(descendant::{_backward_step(chain)})]"
            paths.append(f"{start}/{_forward_path(chain[1:])}")
    return " | ".join(paths)


def count_of_type(context: Any, direction: str) -> int:
    """Count the siblings on one side that have the context node's tag. XPath 1.0 cannot express this."""
    element: Element = context.context_node
    return len(list(element.itersiblings(str(element.tag), preceding=direction == "preceding")))


def _backward_step(chain: list[_Compound]) -> str:
    step = chain[0].step
    for compound in chain[1:]:
        # With [1], the search stops at the first match.
        step = f"{compound.step}[{_STEPS_BACK[compound.combinator]}{step}[1]]"
    return step


def _forward_path(chain: list[_Compound]) -> str:
    return "/".join(_STEPS_ON[compound.combinator] + compound.step for compound in chain) + f"[not(self::{SHADOW})]"


def _matches_any(chains: list[list[_Compound]]) -> str:
    return " or ".join(f"self::{_backward_step(chain)}" for chain in chains)


def _parse_list(tokens: list[Token], *, is_relative: bool = False) -> list[list[_Compound]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token == ",":
            parts.append([])
        else:
            parts[-1].append(token)
    return [_parse_chain(part, is_relative) for part in parts]


def _parse_chain(tokens: list[Token], is_relative: bool) -> list[_Compound]:
    """Parse one selector. A relative one, as in `:has(> a)`, may start with a combinator."""
    chain: list[_Compound] = []
    combinator: str | None = " "
    pending = tokens[::-1]
    while pending:
        token = pending.pop()
        if token.type == "whitespace":
            combinator = combinator or " "
        elif token in (">", "+", "~"):
            if combinator not in (None, " "):
                raise ValueError(f"unexpected {token.value!r}")
            if not chain and not is_relative:
                raise ValueError(f"it starts with {token.value!r}; write :scope before that")
            combinator = token.value
        elif combinator:
            chain.append(_Compound(combinator))
            combinator = None
            if token.type == "ident":
                chain[-1].tag = xml_name(token.value)
            elif token != "*":
                pending.append(token)
        else:
            chain[-1].conditions.append(_condition(token, pending, chain[-1].tag))
    if not chain or combinator not in (None, " "):
        raise ValueError("a selector is missing")
    return chain


def _condition(token: Token, pending: list[Token], tag: str) -> str:
    """Translate the id, class, attribute or pseudo-class that starts with `token`. The rest is taken from `pending`."""
    if token.type == "hash":
        return f"@id = {_literal(token.value)}"
    if token.type == "[] block":
        return _attribute(token.content)
    if token == "." and pending and pending[-1].type == "ident":
        return _compare("@class", "~=", pending.pop().value)
    if token == ":" and pending:
        pseudo = pending.pop()
        if pseudo.type == "function":
            return _function(pseudo.lower_name, pseudo.arguments, tag)
        if pseudo.type == "ident":
            return _pseudo_class(pseudo.lower_value, tag)
        if pseudo == ":":
            raise ValueError("a pseudo-element is not an element of the page")
    if token.type == "error":
        raise ValueError(token.message)
    raise ValueError(f"unexpected {token.serialize()!r}")


def _without_spaces(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token.type != "whitespace"]


def _attribute(content: list[Token]) -> str:
    tokens = _without_spaces(content)
    if not tokens or tokens[0].type != "ident":
        raise ValueError("an attribute's name is missing")
    name = xml_name(tokens.pop(0).value)
    if not tokens:
        return f"@{name}"
    operator = ""
    while tokens and tokens[0].type == "literal":
        operator += tokens.pop(0).value
    if operator not in _ATTRIBUTE_TESTS or not tokens or tokens[0].type not in ("ident", "string"):
        raise ValueError('write an attribute as [name] or [name="value"]')
    value = tokens.pop(0).value
    flag = tinycss2.serialize(tokens).lower()
    if flag not in ("", "i", "s"):
        raise ValueError("put the attribute's value in quotes")
    actual = f"@{name}"
    if flag == "i" or (not flag and name in _CASELESS_ATTRIBUTES):
        actual, value = lower_case(actual), value.translate(_ASCII_LOWER)
    test = _compare(actual, operator, value)
    if operator == "!=" and value:
        return f"not(@{name}) or {test}"
    return f"@{name} and {test}"


def _compare(actual: str, operator: str, value: str) -> str:
    if not value and operator in ("~=", "^=", "$=", "*="):
        return "false()"
    if operator == "~=" and any(space in value for space in " \t\n\r\f"):
        return "false()"
    return _ATTRIBUTE_TESTS[operator].format(actual=actual, wanted=_literal(value), as_word=_literal(f" {value} "))


def _literal(text: str) -> str:
    """XPath strings have no escapes, so one that holds an apostrophe is joined from parts."""
    if "'" not in text:
        return f"'{text}'"
    return "concat('" + text.replace("'", "', \"'\", '") + "')"


def _pseudo_class(name: str, tag: str) -> str:
    if name in PSEUDO_CLASSES:
        return PSEUDO_CLASSES[name]
    place, _, kind = name.partition("-")
    directions = {"first": ["preceding"], "last": ["following"], "only": ["preceding", "following"]}
    if place not in directions or kind not in ("child", "of-type"):
        raise ValueError(f":{name} is unknown, or cannot be told from a captured page")
    siblings = REAL_ELEMENT if kind == "child" else tag
    return " and ".join(_position(direction, siblings, 0, 1) for direction in directions[place])


def _function(name: str, arguments: list[Token], tag: str) -> str:
    if name == "not":
        return f"not({_matches_any(_parse_list(arguments))})"
    if name in ("is", "where", "matches"):
        return _matches_any(_parse_list(arguments))
    if name == "has":
        return " or ".join(_forward_path(chain) for chain in _parse_list(arguments, is_relative=True))
    if name in ("nth-child", "nth-last-child", "nth-of-type", "nth-last-of-type"):
        return _nth(name, arguments, tag)
    if name not in ("contains", "lang"):
        raise ValueError(f":{name}() is unknown, or cannot be told from a captured page")
    words = _without_spaces(arguments)
    if len(words) != 1 or words[0].type not in ("ident", "string"):
        raise ValueError(f":{name}() takes one text in quotes")
    if name == "contains":
        return f"contains(., {_literal(words[0].value)})"
    return f"ancestor-or-self::*[@lang][1][{_compare(lower_case('@lang'), '|=', words[0].value.lower())}]"


def _nth(name: str, arguments: list[Token], tag: str) -> str:
    siblings = tag if name.endswith("of-type") else REAL_ELEMENT
    own_test = "true()"
    for index, token in enumerate(arguments):
        if name.endswith("child") and token.type == "ident" and token.lower_value == "of":
            own_test = _matches_any(_parse_list(arguments[index + 1 :]))
            siblings += f"[{own_test}]"
            arguments = arguments[:index]
            break
    try:
        formula = parse_nth(arguments)
    except (StopIteration, AttributeError):
        # tinycss2 raises these for a formula that ends too early.
        formula = None
    if formula is None:
        raise ValueError(f":{name}() takes a number, odd, even or a formula such as 2n+1")
    direction = "following" if "last" in name else "preceding"
    return f"({own_test}) and {_position(direction, siblings, *formula)}"


def _position(direction: str, siblings: str, step: int, first: int) -> str:
    """Return the condition that an element is number `step * n + first` of the `siblings`, for some n from 0 up.

    If `siblings` is `*`, they are those with the element's own tag.
    """
    path = f"{direction}-sibling::{siblings}"
    if step == 0 and first > 0 and siblings != "*":
        # Counting all siblings of each element would be slow in a long list.
        if first == 1:
            return f"not({path}[1])"
        return f"{path}[{first - 1}] and not({path}[{first}])"
    count = f"count-of-type('{direction}')" if siblings == "*" else f"count({path})"
    distance = f"({count} + {1 - first})"
    if step == 0:
        return f"{distance} = 0"
    return f"{distance} mod {step} = 0 and {distance} * {step} >= 0"
