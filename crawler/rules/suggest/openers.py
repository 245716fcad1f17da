"""Finds what to click in an item that has no link, so that its detail opens. It proposes no control that writes."""

import json
from collections.abc import Iterator
from typing import cast

from crawler.rules import PageView
from crawler.rules.control_labels import only_shows
from crawler.rules.items import DIALOG_PREFIX
from crawler.rules.suggest import page_parts, stable_selectors, xpath_parts
from crawler.rules.suggest.columns import cells_in
from crawler.tree import Element, text_of
from crawler.tree.selectors import select, xpath

_MAX_BUTTON_LABEL_LENGTH = 20


def opener_targets(each: str, items: list[Element], roots: list[Element]) -> list[str]:
    """Return targets for `click_each`, the likeliest first: a button such as "View", the title, and the item itself."""
    titles = [target for target in _title_controls(each, items) if _is_safe(target, roots)]
    return [*view_targets(each, items, roots), *titles[:1], each]


def view_targets(each: str, items: list[Element], roots: list[Element]) -> list[str]:
    """Return targets for the buttons that say that they show something."""
    return [target for target in dict.fromkeys(_view_buttons(each, items)) if _is_safe(target, roots)][:2]


def opened_details(views: list[PageView]) -> int:
    """Count the different pages and dialogs that clicks have opened. A menu or an error message is the same for all."""
    targets = {node.get("_opens", "") for page in views for node in page.root.iterfind(".//*[@_opens]")}
    dialogs = {text_of(node) for page in views for node in page.root.iterfind(".//*[@_opened]")}
    return len([target for target in targets if not target.startswith(DIALOG_PREFIX)]) + len(dialogs - {""})


def _matches(target: str, root: Element) -> list[Element]:
    found = xpath(target.removeprefix("xpath="))(root) if target.startswith("xpath=") else select(root, target)
    return cast(list[Element], found)


def _is_safe(target: str, roots: list[Element]) -> bool:
    """The target is checked in every tab, because another tab may have other buttons in the same place."""
    matches = [match for root in roots for match in _matches(target, root)]
    return bool(matches) and not any(map(page_parts.may_write, matches))


def _button_path(button: Element, items: list[Element]) -> str:
    """A table with fixed columns has a second copy of each button, outside the items. The path leaves that out."""
    item = items[0]
    inner = f"//{button.tag!s}{xpath_parts.text_predicate(button)}"
    paths = [f"xpath=//{item.tag!s}{inner}"]
    for node in (item, *item.iterancestors()):
        step = "" if node is item else f"//{item.tag!s}"
        paths += [
            f"xpath=//{node.tag!s}{xpath_parts.class_predicate(name)}{step}{inner}"
            for name in stable_selectors.meaningful_classes(node)
        ]
    root, in_items = item.getroottree().getroot(), set(items)

    def strays(path: str) -> int:
        return sum(
            page_parts.is_shown(node) and not page_parts.is_inside(node, in_items) for node in _matches(path, root)
        )

    return min(paths, key=strays)


def _view_buttons(each: str, items: list[Element]) -> Iterator[str]:
    """A button is named by its label. By its position, it could be the Delete button of a row that has no "View"."""
    for element in page_parts.content_elements(items[0]):
        label, hints = page_parts.label_and_hints(element)
        is_button = page_parts.is_control(element) or page_parts.own_text(element) or not (len(element) or label)
        if not is_button or len(label) > _MAX_BUTTON_LABEL_LENGTH or not only_shows(label, hints):
            continue
        if any(map(page_parts.is_real_link, (element, *element.iterancestors("a")))):
            continue
        if text_of(element):
            yield _button_path(element, items)
            continue
        for name in ("aria-label", "title"):
            if element.get(name) == label:
                yield f"{each} [{name}={json.dumps(label, ensure_ascii=False)}]"
        for node in element.iter("*"):
            yield from (f"{each} .{name}" for name in stable_selectors.meaningful_classes(node) if only_shows("", name))


def _title_controls(each: str, items: list[Element]) -> Iterator[str]:
    """Yield the controls whose text differs from item to item, so that they are titles and not commands."""
    controls = [node for node in page_parts.content_elements(items[0]) if page_parts.is_control(node) and text_of(node)]
    for control in sorted(controls, key=lambda node: -len(text_of(node)))[:2]:
        cell = next((cell for cell in cells_in(items[0]) if page_parts.is_inside(control, [cell])), None)
        selector = stable_selectors.selector_for(control, items[0] if cell is None else cell)
        if cell is not None and cell.getparent() is items[0]:
            position = f"> :nth-child({len(list(cell.itersiblings('*', preceding=True))) + 1})"
            selector = position if cell is control else f"{position} {selector}"
        labels = [text_of(match) for match in select(items[0].getroottree().getroot(), f"{each} {selector}")]
        if len(labels) <= len(items) and len(set(labels)) > max(len(items) / 2, 1):
            yield f"{each} {selector}"
