"""Recognises editors and admin areas. Merely opening one may create a draft, or lock a page against its authors."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crawler.config import Config
from crawler.config.values import first_match
from crawler.urls import reasons
from crawler.urls.parts import UrlParts, without_script_extension, words

_ADMIN_WORD = re.compile("admin|administrator|administration|admincp|adm|backoffice|controlpanel|houtai")
_MAX_ADMIN_DEPTH = 3
# After one of these, a segment is the name of a person or of a topic: /author/admin, /wiki/Editor.
_BEFORE_A_NAME = re.compile(r"(author|user|member|profile|tag|topic|doc|guide)s?|u|people|wiki|category|help|manual")
_EDITOR_WORDS = {"edit", "editor", "compose", "customize", "customise"}
_CREATING_WORDS = {"new", "add", "create"}
# With one of these, a single script serves all the pages of an area.
_ROUTE_NAMES = {
    "route",
    "r",
    "option",
    "controller",
    "module",
    "c",
    "m",
    "view",
    "section",
    "action",
    "do",
    "p",
    "page",
}
_ACTION_NAME = re.compile(r"(?i)action$|^(act|do|op|cmd|task|mode|a)$")


class _Area(NamedTuple):
    """`word` is what shows the kind of the area. URLs in the same area have the same `place`."""

    reason: str
    word: str
    place: tuple[str, ...]
    is_front_page: bool = False


class EditingAreas:
    """A seed in an area opens that area. So does a `scope.include` pattern that spells out its word.

    The front page of an admin area often has a small editor in it. So a seed further inside does not open that page.
    """

    def __init__(self, config: Config) -> None:
        self._include = config.scope.include
        seeds = [seed.url for seed in config.seeds if seed.url]
        self._seeded_front_pages = {area.place for seed in seeds for area in _areas(seed) if area.is_front_page}
        self._seeded = {area.place for seed in seeds for area in _areas(seed)}

    def rejection_reason(self, url: str) -> str | None:
        return next((area.reason for area in _areas(url) if not self._is_named(area, url)), None)

    def _is_named(self, area: _Area, url: str) -> bool:
        patterns = [pattern for pattern in self._include if area.word in pattern.lower()]
        seeded = self._seeded_front_pages if area.is_front_page else self._seeded
        return area.place in seeded or first_match(patterns, url) is not None


def _areas(url: str) -> Iterator[_Area]:
    parts = UrlParts.of(url)
    if parts.names_a_file and not parts.parameters and "edit" not in parts.segments:
        return
    path = (parts.site, *(re.sub(r".*\d.*", "*", segment) for segment in parts.segments))
    for name, value in parts.parameters:
        if _ACTION_NAME.search(name) and (word := _editor_word_in_action(value)):
            yield _Area(reasons.EDITOR, word, (*path, name, value))
    admin_area = None
    for position, segment in enumerate(parts.segments):
        follows_a_name = position > 0 and _BEFORE_A_NAME.fullmatch(parts.segments[position - 1].lower())
        names = words(without_script_extension(segment))
        if not 0 < len(names) <= 2:
            continue
        if word := _editor_word(parts, position, names):
            if not follows_a_name or segment.lstrip("_") in ("edit", "new", "add", "create"):
                yield _Area(reasons.EDITOR, word, path[: position + 2])
        elif not admin_area and position < _MAX_ADMIN_DEPTH and not follows_a_name and _is_admin_name(names):
            admin_area = _Area(reasons.ADMIN_AREA, names[-1], path[: position + 2], _is_front_page(parts, position))
    if admin_area:
        yield admin_area


def _is_admin_name(names: list[str]) -> bool:
    """A short prefix is that of a product, as in /my-admin/. A longer one makes a title: /business-admin."""
    return bool(_ADMIN_WORD.fullmatch(names[-1])) and (len(names) == 1 or len(names[0]) <= 4)


def _is_front_page(parts: UrlParts, position: int) -> bool:
    rest = [without_script_extension(name) for name in parts.segments[position + 1 :]]
    return rest in ([], ["index"]) and not any(name in _ROUTE_NAMES for name, _ in parts.parameters)


def _editor_word_in_action(value: str) -> str | None:
    for word in words(value):
        if word in _EDITOR_WORDS | _CREATING_WORDS or re.fullmatch(r"edit(?!ion|orial)\w+|(form|ve|quick)edit", word):
            return word
    return None


def _editor_word(parts: UrlParts, position: int, names: list[str]) -> str | None:
    segment = parts.segments[position]
    is_last = position == len(parts.segments) - 1
    is_program = without_script_extension(segment) != segment and not segment.lower().endswith((".html", ".htm"))
    for word in names:
        # As a part of a slug, these are ordinary words: /new-york, /photo-editor.
        if len(names) > 1 and not is_program and names[0] != "edit":
            continue
        if word in _EDITOR_WORDS:
            return word
        if word in _CREATING_WORDS and (is_last or segment.startswith("_")):
            return word
    return None
