"""Writes a page's recorded widgets, and the one script of ours that replays them.

Everything that a state adds or sets goes through the code that cleans the page itself.
"""

import json
from collections.abc import Callable
from typing import Any

from crawler import tree
from crawler.offline.scripts import STATIC_FOLDER, script_source
from crawler.tree import Element, widgets
from crawler.tree.markup import start_tag

SCRIPT = (STATIC_FOLDER / "widgets.js").read_text(encoding="utf-8")
SCRIPT_SOURCE = script_source(SCRIPT)

_Change = list[Any]


class WidgetWriter:
    """`html_of` writes an element for a parent with the given tag. `attributes_of` returns its offline attributes."""

    def __init__(
        self,
        root: Element,
        recorded: Element,
        html_of: Callable[[Element, str], str],
        attributes_of: Callable[[Element], dict[str, str]],
    ) -> None:
        self._recorded = recorded
        self._elements = widgets.index_by_id(root, recorded)
        self._html_of = html_of
        self._attributes_of = attributes_of
        self._templates: list[str] = []

    def html(self) -> str:
        data = json.dumps([self._widget(widget) for widget in self._recorded.iterchildren("_widget")])
        styles = "".join(self._html_of(sheet, "div") for sheet in self._recorded.iterfind("_styles/*"))
        templates = f"{''.join(self._templates)}<template>{styles}</template>"
        return f"{start_tag('template', [('data-widgets', data)])}{templates}</template><script>{SCRIPT}</script>"

    def _widget(self, widget: Element) -> dict[str, Any]:
        states = [self._state(state) for state in widget]
        return {"kind": widget.get("_kind"), "states": states, **_id_lists(widget)}

    def _state(self, state: Element) -> dict[str, Any]:
        changes = [change for element in state for change in self._changes(element)]
        anchor = [int(number) for number in state.get("_anchor", "").split()]
        return {"changes": changes, "isOverlay": bool(state.get("_overlay")), "anchor": anchor, **_id_lists(state)}

    def _changes(self, change: Element) -> list[_Change]:
        name = change.get("_target", "")
        if (target := self._elements.get(name)) is None:
            return []
        if change.tag == "_edit":
            return self._attribute_changes(name, target, change)
        if change.tag == "_delete":
            return [["delete", name]]
        if change.tag == "_insert":
            return [["insert", name, self._add_template(change[0], target), change.get("_before")]]
        if target.tag in ("style", "script"):
            return []
        items: list[dict[str, Any]] = [{"text": change.text or ""}]
        for child in change:
            if child.tag == "_keep":
                items.append({"id": child.get("_target")})
            else:
                items.append({"added": self._add_template(child, target)})
            items.append({"text": child.tail or ""})
        return [["content", name, items]]

    def _attribute_changes(self, name: str, target: Element, edit: Element) -> list[_Change]:
        changes: list[_Change] = [["class", name, added, True] for added in edit.get("_add", "").split()]
        changes += [["class", name, removed, False] for removed in edit.get("_remove", "").split()]
        before = self._attributes_of(target)
        after = self._attributes_of(widgets.edited(target, edit))
        for attribute in sorted((before.keys() | after.keys()) - {"class"}):
            if before.get(attribute) != after.get(attribute):
                changes.append(["attribute", name, attribute, after.get(attribute)])
        return changes

    def _add_template(self, element: Element, parent: Element) -> int:
        html = self._html_of(element, tree.real_name(str(parent.tag)))
        # Outside an `svg` element, the parser would make HTML elements of SVG ones.
        if parent.tag == "svg" or next(parent.iterancestors("svg"), None) is not None:
            self._templates.append(f'<template data-in-svg="1"><svg>{html}</svg></template>')
        else:
            self._templates.append(f"<template>{html}</template>")
        return len(self._templates) - 1


def _id_lists(element: Element) -> dict[str, list[str]]:
    return {key.removeprefix("_"): element.get(key, "").split() for key in widgets.ID_LISTS if element.get(key)}
