"""Reads JSON as sites write it by hand or from templates."""

import html
import json
import re
from itertools import pairwise
from typing import Any

from crawler.rules.json_values import parse_json

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TOKEN = re.compile(
    r"""[{}\[\]:]|"(?:[^"\\]|\\.|"(?!\s*+(?:[:}\]]|,\s*+["'{\[}\]]|,?\s*+\Z|,\s*+[\w@$]++\s*+:)|\s++"))*+"?"""
    r"""|'(?:[^'\\]|\\.)*+'?|[^\s{}\[\]:,"']++""",
    re.DOTALL,
)


def lenient_json(text: str) -> list[Any]:
    """Return the values in a text. It may have comments, stray or missing commas and brackets, or unescaped quotes."""
    try:
        return [json.loads(text, strict=False)]
    except (ValueError, RecursionError):
        return _repaired(text)


def _repaired(text: str) -> list[Any]:
    if '"' not in text:
        text = html.unescape(text)
    text = _COMMENT.sub(lambda match: match[1] or "", text) if re.search(r"(?m)(?:^|[\s,])/[/*]", text) else text
    values: list[Any] = []
    stack: list[Any] = [values]
    tokens, key = [*_TOKEN.findall(text), ""], ""
    for token, following in pairwise(tokens):
        if token in ("}", "]"):
            del stack[max(1, len(stack) - 1) :]
        elif following == ":":
            key = str(_scalar(token))
        elif token != ":":
            value = {} if token == "{" else [] if token == "[" else _scalar(token)
            if isinstance(stack[-1], dict):
                stack[-1].setdefault(key, value)
            else:
                stack[-1].append(value)
            if token in ("{", "["):
                stack.append(value)
    return values


def _scalar(token: str) -> Any:
    if token[0] not in "\"'":
        return next(iter(parse_json(f"[{token}]")), [token])[0]
    inner = token[1:].removesuffix(token[0])
    escaped = re.sub(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})|\\|"', lambda m: m[0] if m[1] else '\\"' * (m[0] == '"'), inner)
    return next(iter(parse_json(f'["{escaped}"]')), [inner])[0]
