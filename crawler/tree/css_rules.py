"""Finds the rules of a style sheet, and tells cheaply whether a rule could apply to a tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lxml import etree

from crawler.tree.nodes import Element

# A regular expression is used because a full CSS parser is a hundred times slower.
CSS_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_STRUCTURE = re.compile(rf"""\\.|/\*.*?(?:\*/|\Z)|{CSS_STRING}|url\([^"')]*\)|[{{}};]""", re.DOTALL)
_SELECTOR_TOKEN = re.compile(
    rf"(?P<name>[.#](?:\\[0-9a-fA-F]{{1,6}}\s?|\\.|[\w\-\u0080-\U0010ffff])+)|\\.|{CSS_STRING}|/\*.*?\*/|.", re.DOTALL
)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|(.))", re.DOTALL)
_GROUPING_RULE = re.compile(r"@(media|supports|layer|container|scope|starting-style)\b", re.IGNORECASE)
_CLASSES = etree.XPath("descendant-or-self::*/@class", smart_strings=False)
_IDS = etree.XPath("descendant-or-self::*/@id", smart_strings=False)


@dataclass(frozen=True)
class StyleRule:
    """A rule with a selector. It is `css[start:end]`, and its block, with any nested rules, starts at `brace`."""

    start: int
    brace: int
    end: int


def style_rules(css: str) -> Iterator[StyleRule]:
    """Yield the style rules in order, also those inside `@media` and the like, but no `@font-face` or keyframes."""
    start = brace = depth = 0
    for match in _STRUCTURE.finditer(css):
        token = match[0]
        if depth:
            depth += {"{": 1, "}": -1}.get(token, 0)
            if depth:
                continue
            if not css[start:brace].lstrip().startswith("@"):
                yield StyleRule(start, brace, match.end())
            start = match.end()
        elif token == "{" and not _GROUPING_RULE.match(css[start : match.start()].lstrip()):
            brace, depth = match.start(), 1
        elif token in ("{", "}", ";") or (token.startswith("/*") and not css[start : match.start()].strip()):
            start = match.end()


def _outer_tokens(selectors: str) -> Iterator[re.Match[str]]:
    """Yield the tokens that are not inside parentheses or brackets."""
    depth = 0
    for match in _SELECTOR_TOKEN.finditer(selectors):
        if match[0] in ("(", "["):
            depth += 1
        elif match[0] in (")", "]"):
            depth -= 1
        elif not depth:
            yield match


def split_selectors(selectors: str) -> list[str]:
    commas = [match.start() for match in _outer_tokens(selectors) if match[0] == ","]
    return [selectors[left + 1 : right].strip() for left, right in zip([-1, *commas], [*commas, None], strict=True)]


def child_combinators(selector: str) -> list[int]:
    """Return the position of each `>` in one selector."""
    return [match.start() for match in _outer_tokens(selector) if match[0] == ">"]


def subject_names(selector: str) -> frozenset[str]:
    """Return the classes and ids, such as `.logo`, that an element must have to match one selector.

    Its ancestors are ignored, because a class such as `.dark` may be added to one of them later.
    """
    names: set[str] = set()
    for match in _outer_tokens(selector):
        if match["name"]:
            names.add(_ESCAPE.sub(_unescaped, match[0]))
        elif match[0] in ">+~" or match[0].isspace():
            names.clear()
    return frozenset(names)


def _unescaped(match: re.Match[str]) -> str:
    return chr(min(int(match[1], 16), 0x10FFFF)) if match[1] else match[2]


def names_in(scope: Element) -> frozenset[str]:
    """Return the classes and ids of an element and its descendants, in the form that `subject_names` uses."""
    classes, ids = set(_CLASSES(scope)), _IDS(scope)
    return frozenset([*(f".{name}" for name in " ".join(classes).split()), *(f"#{name}" for name in ids if name)])
