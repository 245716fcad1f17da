"""Parsing a query into terms, phrases, exclusions and filters. No text is a syntax error."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from crawler import urls
from crawler.errors import ConfigError
from crawler.text import tokens

Phrase = tuple[str, ...]
_MAX_QUERY_LENGTH = 1000
_MAX_TERMS = 150
_PART = re.compile(
    r"""(?P<minus>(?<!\S)-(?!-))?(?:(?P<filter>site|type|filetype)[:：](?P<value>\S+)"""
    r"""|["“”「」](?P<phrase>[^"“”「」]*)["“”「」]?|(?P<word>[^\s"“”「」]+))""",
    re.IGNORECASE,
)


@dataclass
class Query:
    """A parsed query.

    A hit has every `required` phrase and no `excluded` phrase. For each name in `filters` ("site" or "type") it
    matches one of the values, and it matches none of `excluded_filters`. The rest only raise a hit's score:
    `optional` phrases, the exact `words`, and `name`, which is the whole query as one term.
    """

    required: list[Phrase] = field(default_factory=list)
    excluded: list[Phrase] = field(default_factory=list)
    optional: list[Phrase] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    name: str = ""
    filters: dict[str, list[str]] = field(default_factory=dict)
    excluded_filters: list[tuple[str, str]] = field(default_factory=list)


def parse(text: str) -> Query:
    if len(text) > _MAX_QUERY_LENGTH:
        raise ConfigError(f"a query has at most {_MAX_QUERY_LENGTH:,} characters, and this one has {len(text):,}")
    query, included = Query(), []
    for part in _PART.finditer(text.encode(errors="replace").decode()):
        if part["filter"]:
            _add_filter(query, part)
            continue
        part_text = part["phrase"] or part["word"] or ""
        terms = tuple(tokens.terms(part_text))
        if not terms:
            continue
        if part["minus"]:
            query.excluded.append(terms)
            continue
        included.append(part_text)
        words = tokens.words(part_text)
        query.words += words
        if part["phrase"]:
            query.required.append(terms)
        else:
            # Text without spaces, such as Chinese, may hold several words. They need not be adjacent in a hit.
            query.required += [tuple(tokens.terms(word)) for word in words]
            if len(words) > 1:
                query.optional.append(terms)
    query.required = list(dict.fromkeys(filter(None, query.required)))
    if sum(map(len, query.required + query.excluded)) > _MAX_TERMS:
        raise ConfigError(f"a query has at most {_MAX_TERMS} words or Chinese characters")
    if len(included) > 1:
        query.optional.append(tuple(tokens.terms(" ".join(included))))
    query.name = name_term(" ".join(included))
    return query


def _add_filter(query: Query, part: re.Match[str]) -> None:
    if part["filter"].lower() == "site":
        name, value = "site", site_term(part["value"])
    else:
        name, value = "type", part["value"].lower().lstrip(".")
    if part["minus"]:
        query.excluded_filters.append((name, value))
    else:
        query.filters.setdefault(name, []).append(value)


def name_term(text: str) -> str:
    """Turn a link's whole text, or a part of a title, into one term."""
    return "\u00b7".join(tokens.fold(text).split())[:100]


def site_term(text: str) -> str:
    """Normalise a host with an optional path, so that a `site:` filter and an indexed URL can be compared."""
    host, slash, path = text.rpartition("://")[2].lstrip("*.").partition("/")
    if not host.isascii():
        host = urls.site(urls.resolve(f"http://{host}/") or "http://invalid/")
    return (host.lower().removeprefix("www.") + slash + unquote(path)).rstrip("/")


def site_terms(url: str) -> set[str]:
    """Return each value of `site:` that finds this URL: its host, the domains above it, and its folders."""
    site, folders = urls.site(url), urls.local_part(url).partition("?")[0].split("/")[1:8]
    hosts = {site, re.sub(r":\d+$", "", site)}
    domains = {host.split(".", cut)[-1] for host in hosts for cut in range(host.count(".") + 1)}
    paths = ["/".join(folders[:depth]) for depth in range(1, len(folders) + 1)]
    return domains | {site_term(f"{host}/{path}") for host in hosts for path in paths}
