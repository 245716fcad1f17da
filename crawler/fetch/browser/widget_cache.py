"""Lets later pages use the recording of a control that is on every page, such as a section of a sidebar."""

import copy
import hashlib
from dataclasses import dataclass

from cachetools import LRUCache

from crawler import tree
from crawler.tree import Element, widgets

_MAX_RECORDINGS = 1000
# Added text that is shorter than this is a label, such as "Close", and not one page's own content.
_MIN_CONTENT_LENGTH = 20
# From the control, the number of levels to go up, and then the position of each child on the way down.
_Path = tuple[int, tuple[int, ...]]


@dataclass(frozen=True)
class _Recording:
    """`widgets` are those of the control and of what it reveals. `targets` says where each id was, and its tag."""

    widgets: list[Element]
    targets: dict[str, tuple[_Path | None, str]]
    added_text: str
    is_trusted: bool


class WidgetCache:
    """A recording that only changes attributes is used at once. Added content may belong to one page, so a recording
    with such content is used only after two pages have given the same text."""

    def __init__(self) -> None:
        self._recordings: LRUCache[bytes, _Recording] = LRUCache(_MAX_RECORDINGS)

    def put(self, key: str, control: Element, recorded: list[Element], page: dict[str, Element]) -> None:
        """`recorded` is empty for a control that showed nothing. `page` holds the capture's elements by id."""
        ids = {name for widget in recorded for name in widgets.referenced_ids(widget) if name in page}
        targets = {name: (_path(control, page[name]), str(page[name].tag)) for name in ids}
        added = [element for widget in recorded for _, element in widgets.added_elements(widget)]
        added_text = " ".join(map(tree.text_of, added))
        earlier = self._recordings.get(_digest(key))
        is_trusted = len(added_text) < _MIN_CONTENT_LENGTH or (earlier is not None and earlier.added_text == added_text)
        self._recordings[_digest(key)] = _Recording(copy.deepcopy(recorded), targets, added_text, is_trusted)

    def get(self, key: str, control: Element) -> list[Element] | None:
        """Return the widgets with this page's ids, or None if there is no recording that fits this page."""
        recording = self._recordings.get(_digest(key))
        if recording is None or not recording.is_trusted:
            return None
        found = {}
        for name, (path, tag) in recording.targets.items():
            element = _follow(control, path) if path else next(control.iterancestors(tag), None)
            if element is None or element.tag != tag or not element.get("_id"):
                return None
            found[name] = element
        recorded = copy.deepcopy(recording.widgets)
        edits = (edit for widget in recorded for edit in widget.iter("_edit") if edit.get("_target") in found)
        if not all(_would_change(edit, found[edit.get("_target", "")]) for edit in edits):
            return None

        def renamed(name: str) -> str:
            return found[name].get("_id", "") if name in found else f"{control.get('_id')}-{name}"

        for element in (element for widget in recorded for element in widget.iter("*")):
            for attribute in ("_id", *widgets.ID_LISTS):
                if names := element.get(attribute):
                    element.set(attribute, " ".join(map(renamed, names.split())))
        return recorded


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _would_change(edit: Element, element: Element) -> bool:
    """A section that was closed on the recorded page may be open on this one."""
    classes = set(element.get("class", "").split())
    if classes & set(edit.get("_add", "").split()) or not classes >= set(edit.get("_remove", "").split()):
        return False
    return edit.get("aria-expanded") is None or edit.get("aria-expanded") != element.get("aria-expanded")


def _path(control: Element, target: Element) -> _Path | None:
    """Return None for `html` and `body`, which are found by their tag, because pages differ in depth."""
    if target.tag in ("html", "body"):
        return None
    lineage = [control, *control.iterancestors()]
    positions: list[int] = []
    while target not in lineage and (parent := target.getparent()) is not None:
        positions.insert(0, parent.index(target))
        target = parent
    return lineage.index(target), tuple(positions)


def _follow(control: Element, path: _Path) -> Element | None:
    levels, positions = path
    try:
        element = [control, *control.iterancestors()][levels]
        for position in positions:
            element = element[position]
    except IndexError:
        return None
    return element
