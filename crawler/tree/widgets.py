"""The stored form of a page's widgets: what each state of its tabs, menus and dialogs changes in the capture.

docs/archive.md gives the format. Elements are named by their `_id`.
"""

import copy
from collections.abc import Iterator

from lxml import etree

from crawler.tree.inner_text import text_of
from crawler.tree.nodes import Element

# Each of these attributes holds ids, separated by spaces.
ID_LISTS = ("_target", "_before", "_controls", "_next", "_previous", "_panels", "_closers", "_backdrops", "_followers")
# Of the capture's own attributes, these describe an element's state. The others describe the page or the visit.
_STATE_ATTRIBUTES = ("_style", "_src", "_width", "_image", "_states", "_undefined")


def index_by_id(*scopes: Element) -> dict[str, Element]:
    return {element.get("_id", ""): element for scope in scopes for element in scope.iter("*") if element.get("_id")}


def state_from(observed: Element, known: dict[str, Element]) -> Element:
    """Reduce what widget_recorder.js has observed to what differs from the `known` elements, and add the new ones."""
    state = etree.Element("_state", dict(observed.attrib))
    for changed in list(observed):
        now = changed[0]
        if (before := known.get(now.get("_id", ""))) is None:
            continue
        if (edit := _attribute_edit(before, now)) is not None:
            state.append(edit)
        if len(changed) > 1:
            state.extend(_child_edits(before, changed[1]))
    known |= index_by_id(state)
    return state


def _compared_attributes(element: Element) -> dict[str, str]:
    return {name: value for name, value in element.items() if name[0] != "_" or name in _STATE_ATTRIBUTES}


def _attribute_edit(before: Element, now: Element) -> Element | None:
    """Classes are added and removed one by one, because several widgets may each put one on the same element."""
    old, new = _compared_attributes(before), _compared_attributes(now)
    old_classes, new_classes = old.pop("class", "").split(), new.pop("class", "").split()
    lists = {
        "_add": [name for name in new_classes if name not in old_classes],
        "_remove": [name for name in old_classes if name not in new_classes],
        "_unset": [name for name in old if name not in new],
    }
    attributes = {name: value for name, value in new.items() if old.get(name) != value}
    attributes |= {name: " ".join(names) for name, names in lists.items() if names}
    return etree.Element("_edit", {"_target": before.get("_id", "")} | attributes) if attributes else None


def edited(element: Element, edit: Element) -> Element:
    """Return a copy of the element, without its content, to which an `_edit` has been applied."""
    attributes = {name: value for name, value in element.items() if name not in edit.get("_unset", "").split()}
    classes = [name for name in element.get("class", "").split() if name not in edit.get("_remove", "").split()]
    attributes["class"] = " ".join([*classes, *edit.get("_add", "").split()])
    return etree.Element(element.tag, attributes | _compared_attributes(edit))


def _own_text(element: Element) -> str:
    return "".join("".join([element.text or "", *(child.tail or "" for child in element)]).split())


def _child_edits(parent: Element, children: Element) -> Iterator[Element]:
    target = parent.get("_id", "")
    old_ids = [child.get("_id", "") for child in parent.iterchildren("*") if child.get("_id")]
    keeps = list(children.iterchildren("_keep"))
    for keep in keeps:
        keep.set("_target", keep.attrib.pop("_id"))
    kept_ids = [keep.get("_target", "") for keep in keeps]
    kept = set(kept_ids)
    if _own_text(parent) != _own_text(children) or kept_ids != [name for name in old_ids if name in kept]:
        children.tag = "_content"
        children.set("_target", target)
        yield children
        return
    for name in old_ids:
        if name not in kept:
            yield etree.Element("_delete", _target=name)
    for child in list(children):
        if child.tag != "_keep":
            insert = etree.Element("_insert", _target=target)
            if (following := next(child.itersiblings("_keep"), None)) is not None:
                insert.set("_before", following.get("_target", ""))
            child.tail = None
            insert.append(child)
            yield insert


def referenced_ids(scope: Element) -> set[str]:
    ours = (element for element in scope.iter("*") if str(element.tag).startswith("_"))
    return {name for element in ours for key in ID_LISTS for name in element.get(key, "").split()}


def added_elements(scope: Element) -> Iterator[tuple[str, Element]]:
    """Yield each element that a state adds, with the id of its parent."""
    for change in scope.iter("_insert", "_content"):
        for element in change.iterchildren("*"):
            if element.tag != "_keep":
                yield change.get("_target", ""), element


def add_revealed_content(root: Element, widgets: Element) -> None:
    """Copy into the capture what the widgets reveal, so that text, search and rules find it as they find the rest.

    A copy goes after its parent's other children, so that a selector which counts children still finds those.
    """
    elements = index_by_id(root)
    for state in widgets.iter("_state"):
        for name in state.get("_panels", "").split():
            if name in elements:
                elements[name].set("_shown", "")
    # A page may draw the same content again, and it must not count twice.
    texts = {text_of(elements[name]) for name in referenced_ids(widgets) if name in elements} | {""}
    replaced = _panel_ids(widgets, elements)
    for parent_id, element in added_elements(widgets):
        parent = elements.get(parent_id)
        if parent is None or (text := text_of(element)) in texts or text in map(text_of, parent.iterchildren("*")):
            continue
        texts.add(text)
        revealed = copy.deepcopy(element)
        revealed.tail = None
        revealed.set("_revealed", "")
        if parent_id in replaced and (holder := parent.getparent()) is not None and parent.tag != "body":
            # This parent shows one panel at a time. A rule that reads its text must not get that of all panels.
            panel = etree.SubElement(holder, parent.tag, _compared_attributes(parent), _revealed="")
            panel.append(revealed)
        else:
            parent.append(revealed)
        elements |= index_by_id(revealed)


def _panel_ids(widgets: Element, elements: dict[str, Element]) -> set[str]:
    """Return the ids of the elements whose whole content a state replaces."""
    deleted = {change.get("_target") for change in widgets.iter("_delete")}
    ids = {change.get("_target", "") for change in widgets.iter("_content") if change.find("_keep") is None}
    for name in (change.get("_target", "") for change in widgets.iter("_insert")):
        children = list(elements[name].iterchildren("*")) if name in elements else []
        if children and all(child.get("_id") in deleted for child in children):
            ids.add(name)
    return ids


def remove_unused_ids(root: Element, widgets: Element) -> None:
    used = referenced_ids(widgets)
    for element in (*root.iter("*"), *widgets.iter("*")):
        if element.get("_id", "") not in used:
            element.attrib.pop("_id", None)
    for revealed in root.iterfind(".//*[@_revealed]"):
        etree.strip_attributes(revealed, "_id")
