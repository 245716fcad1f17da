"""Proposes the URL patterns for a rule's `match`."""

import re
from itertools import takewhile
from urllib.parse import unquote

from crawler import urls
from crawler.urls.globs import url_glob
from crawler.urls.patterns import UrlPattern


def patterns_for(url: str, next_url: str | None) -> list[str]:
    """Return patterns for the first page of a list and for its other pages, but not for the pages of its items."""
    first = _local(url)
    if next_url is None:
        return [first]
    second = _local(next_url)
    path, has_query, query = second.partition("?")
    if has_query and path == first.partition("?")[0]:
        # The items' pages may have the same path, but they lack the parameter that names the page.
        changed = [pair for pair in query.split("&") if pair not in re.split("[?&]", first)]
        paging = [pair for pair in changed if re.search(r"(?i)^p\b|page|offset|start|cursor|after", pair)]
        name = re.match(r"[^=\d]*=?", next(iter(paging or changed), ""))
        later = f"{path}?*{name[0]}*" if name and name[0] else f"{path}?*"
    else:
        # The numbers that both URLs have name the list. Any other is that of the page.
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(_tokens(first), _tokens(path), strict=False))))
        tokens = _tokens(path)
        later = "".join(tokens[:shared]) + re.sub(r"\d+", "*", "".join(tokens[shared:])) + ("?*" if has_query else "")
    return [later] if url_glob(later)(first) else [first, later]


def pattern_for_siblings(url: str) -> str:
    """Return a pattern for the pages that are likely to be of the same kind as this one, such as `/product/*`."""
    pattern = UrlPattern.of(url).without_ids()
    pattern = pattern.with_any_values() if pattern.query else pattern.with_any_name()
    # A `UrlPattern` leaves out the slash before a hash route.
    return unquote(pattern.local_part).replace("#", "*#", 1).replace("**", "*")


def pattern_with_any_ids(url: str) -> str:
    """Return a pattern for URLs like this one. Its ids vary, and it leaves out the query, which may hold a token."""
    path, question_mark, _ = urls.local_part(urls.split_anchor(url)[0]).partition("?")
    # A number in a word such as `v2` is a part of the name.
    pattern = re.sub(r"(?<![A-Za-z%\d])\d+(?![A-Za-z\d])|(?<=/)(?=(?:[A-Za-z_-]*\d){3})[\w-]{8,}", "*", path)
    return pattern + "*" if question_mark and not pattern.endswith("*") else pattern


def _local(url: str) -> str:
    return unquote(urls.local_part(urls.split_anchor(url)[0]))


def _tokens(text: str) -> list[str]:
    return re.findall(r"\d+|\D", text)
