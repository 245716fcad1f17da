"""What a person typed, as terms, phrases, exclusions and filters. Any text is a query."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from crawler import urls
from crawler.errors import ConfigError
from crawler.text import tokens

Phrase = tuple[str, ...]
LONGEST = 1000
_MOST_TERMS = 150
_PART = re.compile(
    r"""(?P<minus>(?<!\S)-(?!-))?(?:(?P<filter>site|type|filetype)[:：](?P<value>\S+)"""
    r"""|["“”「」](?P<phrase>[^"“”「」]*)["“”「」]?|(?P<word>[^\s"“”「」]+))""",
    re.IGNORECASE,
)


@dataclass
class Query:
    """A hit has all of `needed` and none of `excluded`. `welcome` phrases and `words` only raise its score."""

    needed: list[Phrase] = field(default_factory=list)
    excluded: list[Phrase] = field(default_factory=list)
    welcome: list[Phrase] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    name: str = ""
    filters: dict[str, list[str]] = field(default_factory=dict)
    barred: list[tuple[str, str]] = field(default_factory=list)


def parse(text: str) -> Query:
    if len(text) > LONGEST:
        raise ConfigError(f"a query has at most {LONGEST:,} characters, and this one has {len(text):,}")
    query, said = Query(), []
    for part in _PART.finditer(text.encode(errors="replace").decode()):
        written = part["phrase"] or part["word"] or ""
        if part["filter"]:
            name = "site" if part["filter"].lower() == "site" else "type"
            value = site_term(part["value"]) if name == "site" else part["value"].lower().lstrip(".")
            query.barred.append((name, value)) if part["minus"] else query.filters.setdefault(name, []).append(value)
        elif (whole := tuple(tokens.terms(written))) and part["minus"]:
            query.excluded.append(whole)
        elif whole:
            said.append(written)
            query.words += (words := tokens.words(written))
            query.needed += [whole] if part["phrase"] else [tuple(tokens.terms(word)) for word in words]
            query.welcome += [whole] if len(words) > 1 and not part["phrase"] else []
    query.needed = list(dict.fromkeys(filter(None, query.needed)))
    if sum(map(len, query.needed + query.excluded)) > _MOST_TERMS:
        raise ConfigError(f"a query has at most {_MOST_TERMS} words or Chinese characters")
    query.welcome += [tuple(tokens.terms(" ".join(said)))] if len(said) > 1 else []
    query.name = name_term(" ".join(said))
    return query


def name_term(text: str) -> str:
    """A link's whole text, or a part of a title, as one term."""
    return "\u00b7".join(tokens.fold(text).split())[:100]


def site_term(text: str) -> str:
    host, slash, path = text.rpartition("://")[2].lstrip("*.").partition("/")
    host = host if host.isascii() else urls.site(urls.resolve(f"http://{host}/") or "http://invalid/")
    return (host.lower().removeprefix("www.") + slash + unquote(path)).rstrip("/")


def site_terms(url: str) -> set[str]:
    """All that `site:` may say to find this URL: its host, the domains above it, and its folders."""
    site, folders = urls.site(url), urls.local_part(url).partition("?")[0].split("/")[1:8]
    hosts = {site, re.sub(r":\d+$", "", site)}
    domains = {host.split(".", cut)[-1] for host in hosts for cut in range(host.count(".") + 1)}
    paths = ["/".join(folders[:depth]) for depth in range(1, len(folders) + 1)]
    return domains | {site_term(f"{host}/{path}") for host in hosts for path in paths}
