"""Traps that show in the form of their URLs. `series_traps.py` and `copy_traps.py` find others by their content."""

import os
import re
from collections import Counter

from crawler import urls
from crawler.config.schema import Traps
from crawler.urls import reasons

_PERCENT_ESCAPED_AGAIN = re.compile(r"(?<=%)(?:25)+(?=[0-9A-Fa-f]{2})")
_HTML_ESCAPED_AGAIN = re.compile(r"(?i)(?:amp(?:;|%3B))+")
_DOUBLED_ESCAPES = re.compile(r"(?i)(?:%5C)+|%C3%83%C2%8[23](?:%C3%8[23]%C2%[89AB][0-9A-F]){1,2}")


def trap_in_url(url: str, growth: int, limits: Traps) -> str | None:
    """Return the name of the limit that the URL breaks. `growth` counts the links in a row that lengthened it."""
    if growth > limits.growth:
        return f"{reasons.TRAP}.growth"
    if escape_depth(url) > limits.repeats:
        return f"{reasons.TRAP}.repeats"
    path, _, query = urls.local_part(url).replace("#", "/").partition("?")
    # Short numbers also repeat in normal paths, such as /tiles/0/0/0/0.
    segments = [segment for segment in path.split("/") if segment and not (segment.isdigit() and len(segment) < 3)]
    pairs = list(filter(None, query.split("&")))
    groups = [segments, pairs]
    # One link may list many values of a parameter. It is a trap only if a chain of links added them one by one.
    if growth > limits.repeats:
        groups.append([pair.partition("=")[0] for pair in pairs])
    for parts in groups:
        if len(parts) > limits.repeats and max(Counter(parts).values()) > limits.repeats:
            return f"{reasons.TRAP}.repeats"
    return None


def escape_depth(url: str) -> int:
    """Return how many times the most escaped part of the URL has been escaped: 1 for `%2F`, 2 for `%252F`."""
    depth = 0
    if "%" in url:
        depth = 1 + max((len(match[0]) // 2 for match in _PERCENT_ESCAPED_AGAIN.finditer(url)), default=0)
        # Each round of escaping doubles a backslash, and doubles a UTF-8 byte that is read as Latin-1.
        depth = max([depth, *((match[0].count("%")).bit_length() for match in _DOUBLED_ESCAPES.finditer(url))])
    if "amp" in url:
        depth = max([depth, *(match[0].lower().count("amp") for match in _HTML_ESCAPED_AGAIN.finditer(url))])
    return depth


def only_lengthens(source: str, target: str) -> bool:
    """Whether `target` is `source` with some characters inserted at one place."""
    # The insertion is either in the last few characters of `source` or before them. Most links fail this quick test.
    if len(target) <= len(source) or not (target.startswith(source[:-8]) or target.endswith(source[-8:])):
        return False
    return target.endswith(source[len(os.path.commonprefix([source, target])) :])  # noqa: RUF071
