"""Parsing a query into terms, phrases, exclusions and filters. No text is a syntax error."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote

from crawler import urls
from crawler.errors import ConfigError
from crawler.text import tokens
from crawler.text.matching import Matcher

Phrase = tuple[str, ...]
_MAX_QUERY_LENGTH = 1000
_MAX_TERMS = 150
_MAX_PREFIXES = 10
_PREFIX = re.compile(rf"({tokens.WORD_CHARACTER}{{1,60}})\*+$")
_QUOTES = '"“”「」'
_PART = re.compile(
    r"(?P<minus>(?<!\S)-(?!-))?(?:(?P<filter>site|type|filetype)[:：](?P<value>\S+)"
    rf"|[{_QUOTES}](?P<phrase>[^{_QUOTES}]*)[{_QUOTES}]?|(?P<word>[^\s{_QUOTES}]+))",
    re.IGNORECASE,
)


@dataclass
class Query:
    """A parsed query.

    A hit has every `required` phrase and a word with each of the `prefixes`, and nothing that is excluded. For each
    name in `filters` ("site" or "type") it matches one of the values. The rest only raise a hit's score: `optional`
    phrases, the exact `words`, and `name`, which is the whole query as one term.
    """

    text: str
    required: list[Phrase] = field(default_factory=list)
    prefixes: list[str] = field(default_factory=list)
    excluded: list[Phrase] = field(default_factory=list)
    excluded_prefixes: list[str] = field(default_factory=list)
    optional: list[Phrase] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    name: str = ""
    filters: dict[str, list[str]] = field(default_factory=dict)
    excluded_filters: list[tuple[str, str]] = field(default_factory=list)

    @property
    def phrase(self) -> Phrase:
        """All the words of the query as one phrase, without its prefixes."""
        return next(iter(self.optional[-1:] + self.required), ())

    @property
    def has_type_filter(self) -> bool:
        return "type" in self.filters or "type" in dict(self.excluded_filters)

    def matcher(self) -> Matcher:
        return Matcher([*self.required, *self.optional], self.prefixes)

    def rewritten(self, rewrite: Callable[[str], str], *, in_phrases: bool = False) -> str:
        """Return the text after `rewrite` has changed each part between spaces. Exclusions and filters are kept."""

        def replacement(part: re.Match[str]) -> str:
            if part["minus"] or not (part["word"] or (in_phrases and part["phrase"])):
                return part[0]
            old = part["word"] or part["phrase"]
            return part[0].replace(old, rewrite(old))

        return _PART.sub(replacement, self.text)

    def completed(self, words: dict[str, str]) -> "Query":
        """Return the query with a whole word in the place of each prefix."""
        return parse(self.rewritten(lambda part: _PREFIX.sub(lambda found: words[found[1]], tokens.fold(part))))

    def split_off_filters(self) -> tuple[str, str]:
        """Return the words and phrases to find, and then the exclusions and filters."""
        parts = list(_PART.finditer(self.text))
        wanted = [part for part in parts if not (part["minus"] or part["filter"])]
        return " ".join(part[0] for part in wanted), " ".join(part[0] for part in parts if part not in wanted)

    def with_type(self, kind: str | None) -> str:
        """Return the text with this `type:` filter in the place of those that it has."""
        parts = [part[0] for part in _PART.finditer(self.text) if "type" not in (part["filter"] or "").lower()]
        # A filter after a quotation mark that is never closed would become part of the phrase.
        if parts and re.fullmatch(f"-?[{_QUOTES}][^{_QUOTES}]*", parts[-1]):
            parts[-1] += '"'
        if kind:
            parts.append(f"type:{kind}")
        return " ".join(parts)


def parse(text: str) -> Query:
    if len(text) > _MAX_QUERY_LENGTH:
        raise ConfigError(f"a query has at most {_MAX_QUERY_LENGTH:,} characters, and this one has {len(text):,}")
    query, included = Query(text.encode(errors="replace").decode()), []
    for part in _PART.finditer(query.text):
        if part["filter"]:
            _add_filter(query, part)
            continue
        part_text = part["phrase"] or part["word"] or ""
        if part["word"] and (prefix := _PREFIX.search(folded := tokens.fold(part_text))):
            part_text = folded[: prefix.start()]
            if not part["minus"]:
                query.prefixes.append(prefix[1])
            elif tokens.terms(part_text):
                # A prefix inside a longer name, as in `-os.pa*`, is excluded as the phrase that was typed.
                part_text = folded
            else:
                query.excluded_prefixes.append(prefix[1])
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
    if len(query.prefixes + query.excluded_prefixes) > _MAX_PREFIXES:
        raise ConfigError(f"a query has at most {_MAX_PREFIXES} words that end with *")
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
