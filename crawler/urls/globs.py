"""Wildcard patterns, as a config writes them. `fnmatch` compiles all of them, into expressions that match quickly."""

import re
from collections.abc import Callable, Iterable
from fnmatch import translate
from functools import lru_cache

Matcher = Callable[[str], bool]


def any_glob(patterns: Iterable[str], *, ignore_case: bool = False) -> Matcher:
    """Return a function that tells whether a whole text matches one of these shell-style patterns."""
    never = "(?!)"
    compiled = re.compile("|".join(map(translate, patterns)) or never, re.IGNORECASE if ignore_case else 0)
    return lambda text: compiled.match(text) is not None


@lru_cache(maxsize=1024)
def url_glob(pattern: str) -> Matcher:
    """Compile a pattern for URLs. Only `*` is a wildcard, because `?` and `[` are common characters in URLs."""
    return any_glob([re.sub(r"[?\[]", r"[\g<0>]", pattern)])
