"""Proposes the action for something that the user did: once, and repeated if that makes sense."""

import json
import re
from dataclasses import dataclass
from itertools import islice

from crawler.debugger import lists
from crawler.debugger.user_events import UserEvent
from crawler.rules.suggest import main_list, next_page, page_parts, stable_selectors, tabs
from crawler.rules.suggest.item_selectors import item_selector
from crawler.rules.suggest.proposals import Spec
from crawler.tree import Element, text_of
from crawler.tree.selectors import select

_SELECT_CLASS = re.compile(r"((?<![a-z])select|Select)(?![a-z])")
_PLAIN_TEXT = re.compile(r"\w[\w ]{0,39}")


@dataclass
class Step:
    """`other` is the same step in its other form: repeated if `action` is done once, and the reverse.

    A link to the next page needs no action. Its `action` is `{follow: ...}`, and `href` is where it leads.
    """

    action: Spec
    other: Spec | None = None
    href: str | None = None

    def toggle(self) -> None:
        if self.other:
            self.action, self.other = self.other, self.action


def target_of(element: Element, *, by_text: bool = True) -> str:
    """Return what names this one element in an action. A position comes last, because it changes from page to page."""
    root = element.getroottree().getroot()
    selector = stable_selectors.selector_for(element, root)
    if re.fullmatch(r"#[\w-]+|\[[^\]]+\]", selector):
        return selector
    text = text_of(element)
    if by_text and _PLAIN_TEXT.fullmatch(text):
        same = [node for node in root.iter("*") if page_parts.own_text(node).lower() == text.lower()]
        if len(same) == 1 and page_parts.is_inside(same[0], [element]):
            return f"text={text}"
    for name in ("placeholder", "aria-label", "title"):
        value = element.get(name, "")
        by_attribute = f"[{name}={json.dumps(value, ensure_ascii=False)}]"
        if value and value.isprintable() and select(root, by_attribute) == [element]:
            return by_attribute
    return selector


def fill_step(event: UserEvent) -> Step:
    value = "${" + _variable_for(event.element) + "}" if event.value is None else event.value
    return Step({"fill": target_of(event.element, by_text=False), "value": value})


def _variable_for(field: Element) -> str:
    """Name the environment variable for a secret. The page must not be able to name one that holds another secret."""
    name = re.sub(r"[^A-Z\d]+", "_", (field.get("name") or "").upper()).strip("_")[:30]
    return f"SITE_{name or 'PASSWORD'}"


def enter_step(event: UserEvent) -> Step:
    return Step({"press": "Enter", "within": target_of(event.element, by_text=False)})


def select_step(control: Element, label: str, field_name: str) -> Step:
    target = target_of(control, by_text=False)
    return Step({"select": target, "value": label}, {"select": target, "values": "all", "as": field_name})


def chosen_option(event: UserEvent, earlier: UserEvent) -> Element | None:
    """Return the option that was clicked, if the event before this one opened a component select."""
    if earlier.kind not in ("click", "focus") or not any(map(_is_select, _around(earlier.element, 5))):
        return None
    shown_before = text_of(earlier.root)
    for node in _around(event.element):
        is_option = node.get("role") == "option" or len(lists.similar_siblings(node)) > 1
        if is_option and text_of(node) and text_of(page_parts.parent_of(node)) not in shown_before:
            return node
    return None


def _is_select(element: Element) -> bool:
    return element.get("role") == "combobox" or bool(_SELECT_CLASS.search(element.get("class", "")))


def click_step(event: UserEvent, items: list[Element], tab_field: str | None) -> Step | None:
    """`items` are those of the list that was clicked in, if any. `tab_field` is the field for a tab's label."""
    control = event.target
    once = {"click": target_of(control)}
    if event.control is not None and page_parts.is_destructive(control):
        return Step(once)
    if tab_set := _tabs_around(event):
        each_tab = {"click_each": _selector_for_tabs(tab_set, event)}
        if tab_field:
            each_tab["as"] = tab_field
        return Step(each_tab, once)
    if items:
        if page_parts.is_real_link(control):
            # A crawl reaches this page by the link.
            return None
        each_item = opening_action(event, items)
        return Step(each_item, once) if each_item else Step(once)
    if pager := _pager_around(control):
        if pager.is_link:
            return Step({"follow": pager.follow}, href=pager.element.get("href"))
        return Step({"click_until_gone": pager.target}, once)
    if event.control is None and (page_parts.children(control) or not text_of(control)):
        # The user clicked the background.
        return None
    for node in _around(control):
        if len(similar := lists.similar_siblings(node)) > 1:
            return Step(once, opening_action(event, similar))
    return Step(once, {"click_until_gone": once["click"]})


def _around(element: Element, levels: int = 3) -> list[Element]:
    return [element, *islice(element.iterancestors(), levels)]


def _tabs_around(event: UserEvent) -> list[Element]:
    for tab_set in tabs.tab_sets(event.root):
        if page_parts.is_inside(event.element, tab_set):
            return tab_set
    return []


def _selector_for_tabs(tab_set: list[Element], event: UserEvent) -> str:
    if select(event.root if event.dialog is None else event.dialog, "[role=tab]") == tab_set:
        return "[role=tab]"
    return stable_selectors.selector_for_all(tab_set, event.root)


def opening_action(event: UserEvent, items: list[Element]) -> Spec | None:
    """Return the action that clicks in every item what the user clicked in one, unless that could change the site."""
    each = item_selector([items], [])
    item = None if event.control is None else lists.item_around(event.control, items)
    if event.control is None or item is None or item is event.control:
        return {"click_each": each}
    inner = stable_selectors.selector_for(event.control, item)
    label = text_of(event.control)
    if _PLAIN_TEXT.fullmatch(label) and sum(label in text_of(other) for other in items) > len(items) / 2:
        # An item may lack one of its buttons, and another then has this one's position.
        inner = re.sub(r":nth-of-type\(\d+\)$", f':contains("{label}")', inner)
    target = ", ".join(f"{part} {inner}" for part in each.split(", "))
    return None if any(map(page_parts.may_write, select(event.root, target))) else {"click_each": target}


def _pager_around(control: Element) -> next_page.NextPage | None:
    """Return the way to the next page if that is what was clicked, or the number of a page beside it."""
    root = control.getroottree().getroot()
    items = main_list.repeating_items(root) or page_parts.children(root)[:1]
    for pager in next_page.next_pages(items, root):
        if page_parts.is_inside(control, [pager.element]) or page_parts.is_inside(pager.element, [control]):
            return pager
        if text_of(control).isdecimal() and set(_around(control)) & set(_around(pager.element, 2)):
            return pager
        # An arrow with no name is known only by its place after the numbers.
        if not text_of(control) and page_parts.is_inside(control, list(pager.element.itersiblings("*"))[-1:]):
            return pager
    return None
