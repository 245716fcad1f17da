"""Suggests corrections for a selector that matches nothing."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from crawler.rules.suggest.stable_selectors import IDENTIFIER
from crawler.tree import Element
from crawler.tree.selectors import select


def similar_selectors(selector: str, field_name: str, scope: Element) -> list[str]:
    """For a selector that matches nothing, return up to three similar ones that match something."""
    names = _class_names_and_ids(scope)
    candidates = [*_respelled(selector, names), *_loosened(selector)]
    if len(field_name) > 2:
        for prefix, words in names.items():
            candidates += [prefix + word for word in words if field_name.lower() in word.lower()]
    matching = (candidate for candidate in dict.fromkeys(candidates) if _matches(scope, candidate))
    return list(islice(matching, 3))


def _class_names_and_ids(scope: Element) -> dict[str, list[str]]:
    """Return the class names under the key `.`, and the ids under the key `#`."""
    elements = list(scope.iter("*"))
    classes = {name for element in elements for name in element.get("class", "").split()}
    ids = {element.get("id", "") for element in elements}
    return {".": sorted(filter(IDENTIFIER.fullmatch, classes)), "#": sorted(filter(IDENTIFIER.fullmatch, ids))}


def _respelled(selector: str, names: dict[str, list[str]]) -> Iterator[str]:
    """Yield the selector with one class or id replaced by a similar name from the page."""
    for match in re.finditer(r"[.#]([\w-]+)", selector):
        for prefix, words in names.items():
            similar = get_close_matches(match[1], words, 3, 0.7)
            similar += [word for word in words if match[1].lower() in word.lower()]
            for word in similar[:6]:
                yield selector[: match.start()] + prefix + word + selector[match.end() :]


def _loosened(selector: str) -> Iterator[str]:
    """Yield the selector without its child combinators, one ancestor, all ancestors, its tags or its pseudo-classes."""
    parts = selector.replace(">", " ").split()
    yield " ".join(parts)
    for index in range(len(parts) - 1):
        yield " ".join(parts[:index] + parts[index + 1 :])
    if parts:
        yield parts[-1]
    yield re.sub(r"(^|\s)\w+(?=[.#\[])", r"\1", selector)
    yield re.sub(r":[\w-]+(\([^)]*\))?", "", selector)


def _matches(scope: Element, selector: str) -> bool:
    try:
        return bool(select(scope, selector))
    except ValueError:
        return False
