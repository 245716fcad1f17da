"""Recognises editors and admin areas. Merely opening one may create a draft, or lock a page against its authors."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crawler.config import Config
from crawler.config.values import first_match
from crawler.urls import reasons
from crawler.urls.parts import UrlParts, without_script_extension, words

_ADMIN_WORD = re.compile("admin|administrator|administration|adm|admin(cp|panel)|backoffice|controlpanel|houtai")
# Further inside a path, these are often topics: /jobs/backend.
_TOP_LEVEL_ADMIN_NAME = re.compile("manage|backend|cpanel|acp|modcp|(site|sys|web)admin")
_MAX_ADMIN_DEPTH = 3
_SETTINGS_WORD = re.compile("settings|preferences")
_OWN_ACCOUNT = re.compile("users?|accounts?|my|me|profile|-")
# After one of these, a segment is the name of a person or of a topic: /author/admin, /wiki/Editor.
_BEFORE_A_NAME = re.compile(r"(author|user|member|profile|tag|topic|doc|guide)s?|u|people|wiki|category|help|manual")
_EDITOR_WORDS = {"edit", "editor", "compose", "modify", "customize", "customise"}
_JOINED_EDITOR_WORD = re.compile(r"edit(?!ion|or|ed)\w+|\w+(?<!cr)edit")
_CREATING_WORDS = {"new", "add", "create"}
# With one of these, a single script serves all the pages of an area.
_ROUTE_NAME = re.compile("route|r|q|option|controller|mod(ule)?|c|m|view|section|action|do|p|page")
_ACTION_NAME = re.compile(r"(?i)action$|^(act|do|op|cmd|task|mode|a|layout|view)$")
_ID_NAME = re.compile(r"(?i)(^|_)id$|^(post|article|item|entry)(id)?$")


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

    def refuses_front_page(self, url: str) -> bool:
        """Whether the URL is the front page of an admin area, and the config does not name it."""
        return any(area.is_front_page and not self._is_named(area, url) for area in _areas(url))

    def _is_named(self, area: _Area, url: str) -> bool:
        patterns = [pattern for pattern in self._include if area.word in pattern.lower()]
        seeded = self._seeded_front_pages if area.is_front_page else self._seeded
        return area.place in seeded or first_match(patterns, url) is not None


def _areas(url: str) -> Iterator[_Area]:
    parts = _with_route(UrlParts.of(url))
    # Uploaded files often lie in folders such as /admin/ or /editor/. But /edit/README.md edits the file.
    if parts.names_a_file and not parts.parameters and not {"edit", "_edit"} & set(parts.segments):
        return
    path = (parts.site, *(re.sub(r".*\d.*", "*", segment) for segment in parts.segments))
    yield from _areas_in_parameters(parts, path)
    admin_area = None
    for position, segment in enumerate(parts.segments):
        follows_a_name = position > 0 and _BEFORE_A_NAME.fullmatch(parts.segments[position - 1].lower())
        names = words(without_script_extension(segment))
        if not 0 < len(names) <= 2:
            continue
        if word := _editor_word(parts, position, names):
            is_topic = follows_a_name and segment.lstrip("_") not in ("edit", "new", "add", "create")
            if not is_topic and not (admin_area and _lists_things_to_edit(segment, parts)):
                yield _Area(reasons.EDITOR, word, path[: position + 2])
        elif not admin_area and not follows_a_name and _is_admin_name(names, position):
            admin_area = _Area(reasons.ADMIN_AREA, names[-1], path[: position + 2], _is_front_page(parts, position))
        elif not admin_area and _is_account_settings(parts, position, names):
            admin_area = _Area(reasons.ADMIN_AREA, names[-1], path[: position + 2])
    if admin_area:
        yield admin_area


def _with_route(parts: UrlParts) -> UrlParts:
    """A site with no URL rewriting has its path in a parameter, as in /index.php?r=post/edit."""
    for name, value in parts.parameters:
        if _ROUTE_NAME.fullmatch(name) and re.fullmatch(r"/?\w+(/[\w-]+)+", value) and len(parts.segments) < 2:
            return parts._replace(segments=tuple(value.strip("/").split("/")))
    return parts


def _areas_in_parameters(parts: UrlParts, path: tuple[str, ...]) -> Iterator[_Area]:
    for name, value in parts.parameters:
        if name == "edit" and value not in ("0", "false", "off"):
            yield _Area(reasons.EDITOR, name, (*path, name))
        elif _ACTION_NAME.search(name) and (word := _editor_word_in_action(value)):
            yield _Area(reasons.EDITOR, word, (*path, name, value))
        elif name != "q" and _ROUTE_NAME.fullmatch(name) and _ADMIN_WORD.fullmatch(value.lower()):
            yield _Area(reasons.ADMIN_AREA, value.lower(), (*path, name, value))


def _lists_things_to_edit(segment: str, parts: UrlParts) -> bool:
    """In an admin area, a script such as edit.php shows a list unless it is given an id."""
    is_script = segment.lower().startswith(("edit.", "edit-", "edit_")) and segment != without_script_extension(segment)
    return is_script and not any(_ID_NAME.search(name) and "user" not in name for name, _ in parts.parameters)


def _is_admin_name(names: list[str], position: int) -> bool:
    if position == 0 and _TOP_LEVEL_ADMIN_NAME.fullmatch("".join(names)):
        return True
    # A short prefix is that of a product, as in /my-admin/. A longer one makes a title: /business-admin.
    is_title = len(names) > 1 and len(names[0]) > 4
    return position < _MAX_ADMIN_DEPTH and not is_title and bool(_ADMIN_WORD.fullmatch(names[-1]))


def _is_account_settings(parts: UrlParts, position: int, names: list[str]) -> bool:
    """These pages show the account's keys, and opening one may create a key. Elsewhere, "settings" is often a topic."""
    before = (*parts.segments[:position], *names[:-1])
    return bool(_SETTINGS_WORD.fullmatch(names[-1])) and all(_OWN_ACCOUNT.fullmatch(name.lower()) for name in before)


def _is_front_page(parts: UrlParts, position: int) -> bool:
    rest = [without_script_extension(name) for name in parts.segments[position + 1 :]]
    return rest in ([], ["index"]) and not any(_ROUTE_NAME.fullmatch(name) for name, _ in parts.parameters)


def _editor_word_in_action(value: str) -> str | None:
    for word in words(value):
        if word in _EDITOR_WORDS | _CREATING_WORDS or _JOINED_EDITOR_WORD.fullmatch(word):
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
        if word in _EDITOR_WORDS or (is_program and _JOINED_EDITOR_WORD.fullmatch(word)):
            return word
        if word in _CREATING_WORDS and (is_last or segment.startswith("_")):
            return word
    return None
