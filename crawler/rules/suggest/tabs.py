"""Finds the sets of tabs in a page, and the panel that each tab shows."""

import re
from collections import Counter, defaultdict
from itertools import islice

from crawler.rules.destructive import without_padding
from crawler.rules.suggest import page_parts, stable_selectors, xpath_parts
from crawler.rules.suggest.proposals import Spec
from crawler.tree import Element, text_of

_MAX_TABS = 30
_MAX_LABEL_LENGTH = 30
_MAX_LEVELS_TO_PANEL = 6
_TAB_NAME = re.compile(r"(?i)(?<![a-z])tabs?(?![a-z])|tabbar|tablist|segment")
# The first of these tabs already shows every row.
_SHOWS_ALL = re.compile(r"(?i)^(all\b|any\b|全部|所有|不限)")
_SORTS = re.compile(r"(?i)sort|newest|popular|relevan|^(grid|list)$|排序|最新|最热|综合|默认")


def tab_sets(scope: Element) -> list[list[Element]]:
    """Return each set of tabs that switches content in place. ARIA says which they are, or else one looks chosen."""
    groups: dict[object, list[Element]] = defaultdict(list)
    for element in page_parts.content_elements(scope):
        parent = element.getparent()
        if parent is None or element.tag in ("td", "th", "tr", "option"):
            continue
        if element.get("role") == "tab":
            groups[next((node for node in element.iterancestors() if node.get("role") == "tablist"), parent)].append(
                element
            )
        elif len(parent) > 1:
            groups[parent, element.tag].append(element)
        # Each tab may have a wrapper of its own.
        if element.get("role") != "tab" and (parent.tag == "li" or _TAB_NAME.search(element.get("class", ""))):
            names = [name for name in element.get("class", "").split() if name != page_parts.active_class(element)]
            groups[parent.getparent(), element.tag, "".join(names[:1])].append(element)
    sets: list[list[Element]] = []
    for group in sorted(groups.values(), key=lambda group: group[0].get("role") != "tab"):
        tabs = [
            tab
            for tab in islice(group, 2 * _MAX_TABS)
            if not page_parts.is_hidden(tab) and len(page_parts.children(tab)) < 5 and text_of(tab)
        ]
        if _are_tabs(tabs) and not any(_overlap(tabs, other) for other in sets):
            sets.append(tabs)
    return sets


def named_tab_sets(scope: Element) -> list[list[Element]]:
    """Leave out the sets that only look like tabs. In a detail, those choose a size or a picture."""
    return [tabs for tabs in tab_sets(scope) if is_named_tab(tabs[0])]


def _overlap(tabs: list[Element], others: list[Element]) -> bool:
    return any(page_parts.is_inside(a, b) for first, b in ((tabs, others), (others, tabs)) for a in first)


def _are_tabs(tabs: list[Element]) -> bool:
    if not 2 <= len(tabs) <= _MAX_TABS or not (tabs[0].get("role") == "tab" or chosen_tab(tabs) is not None):
        return False
    labels = [text_of(tab) for tab in tabs]
    if max(map(len, labels)) > _MAX_LABEL_LENGTH or {"1", "2"} <= set(labels) or len(set(labels)) < len(labels):
        return False
    has_links = any(page_parts.is_real_link(link) for tab in tabs for link in (*tab.iter("a"), *tab.iterancestors("a")))
    if has_links or any(map(page_parts.may_write, tabs)) or not page_parts.is_shown(tabs[0]):
        return False
    return is_named_tab(tabs[0]) or not page_parts.is_boilerplate(tabs[0])


def is_named_tab(tab: Element) -> bool:
    """Whether the markup calls this a tab. Otherwise it only looks like one."""
    around = (tab, *islice(tab.iterancestors(), 2))
    return tab.get("role") == "tab" or any(_TAB_NAME.search(node.get("class", "")) for node in around)


def chosen_tab(tabs: list[Element]) -> Element | None:
    chosen = [tab for tab in tabs if _chosen_test(tab, tabs)]
    return chosen[0] if len(chosen) == 1 else None


def _chosen_test(tab: Element, tabs: list[Element]) -> str | None:
    """Return an XPath predicate that holds while this tab is the chosen one, or None if it is not chosen now."""
    for name in ("aria-selected", "aria-pressed"):
        if tab.get(name) == "true":
            return f'[@{name}="true"]'
    if active := page_parts.active_class(tab):
        counts = Counter(name for other in tabs for name in other.get("class", "").split())
        return xpath_parts.class_predicate(active) if counts[active] == 1 else None
    return None


def tabs_above(items: list[Element], root: Element) -> list[list[Element]]:
    """Return the sets of tabs that may switch this list, the likeliest first."""
    levels = {node: level for level, node in enumerate(items[0].iterancestors())}
    order = {node: position for position, node in enumerate(root.iter("*"))}

    def distance(tabs: list[Element]) -> int:
        return next(levels[node] for node in tabs[0].iterancestors() if node in levels)

    sets = [tabs for tabs in tab_sets(root) if order[tabs[-1]] < order[items[0]]]
    sets = [tabs for tabs in sets if not any(_SORTS.search(text_of(tab)) for tab in tabs) or is_named_tab(tabs[0])]
    sets = [
        tabs
        for tabs in sets
        if not (_SHOWS_ALL.search(without_padding(text_of(tabs[0]))) and chosen_tab(tabs) is tabs[0])
    ]
    return sorted(sets, key=lambda tabs: (not is_named_tab(tabs[0]), distance(tabs)))


def panels(tabs: list[Element], scope: Element) -> list[tuple[Element, Element, Spec]]:
    """Return each tab whose panel this capture holds, with that panel and a field that finds it in any capture."""
    found = []
    for position, tab in enumerate(tabs):
        panel = _named_panel(tab, tabs, scope)
        if panel is not None and stable_selectors.is_stable(panel.get("id", "")):
            found.append((tab, panel, {"css": f"#{panel.get('id')}"}))
        elif siblings := _one_panel_for_each(tabs, scope):
            holder = stable_selectors.selector_for(page_parts.parent_of(siblings[0]), scope)
            number = len(list(siblings[position].itersiblings("*", preceding=True))) + 1
            found.append((tab, siblings[position], {"css": f"{holder} > :nth-child({number})"}))
        elif (test := _chosen_test(tab, tabs)) and (shown := _shown_panel(tab, tabs, scope)):
            # The tabs share one place, so the field reads it only while this tab is chosen.
            found.append(
                (tab, shown[0], {"xpath": f".//{tab.tag!s}{test}{xpath_parts.text_predicate(tab)}/{shown[1]}"})
            )
    return found


def _named_panel(tab: Element, tabs: list[Element], scope: Element) -> Element | None:
    def names(tab: Element) -> set[str]:
        return {
            node.get(name, "").lstrip("#")
            for node in tab.iter("*")
            for name in ("aria-controls", "href", "data-bs-target")
        }

    own = names(tab) - {name for other in tabs if other is not tab for name in names(other)} - {""}
    return next((node for node in scope.iter("*") if node.get("id") in own), None)


def _after_tabs(tabs: list[Element], scope: Element) -> list[Element]:
    """Return the elements beside the bar of tabs, nearest first. The panels are among them, or in one of them."""
    for bar in islice(tabs[-1].iterancestors(), _MAX_LEVELS_TO_PANEL):
        if bar is scope:
            break
        after = [*bar.itersiblings("*"), *bar.itersiblings("*", preceding=True)] if text_of(bar) else []
        following = [node for node in bar.itersiblings("*") if text_of(node) or _is_panel(node)]
        if following or (following := [node for node in after if node.find(".//*[@role='tabpanel']") is not None]):
            return following
    return []


def _is_panel(element: Element) -> bool:
    return element.get("role") == "tabpanel" or bool(re.search(r"(?i)pane|content", element.get("class", "")))


def _one_panel_for_each(tabs: list[Element], scope: Element) -> list[Element]:
    """Return the panels if all of them are in the page at once. They have one tag, and some sign of being panels."""
    after = _after_tabs(tabs, scope)
    for group in (after, *(list(holder.iterchildren("*")) for holder in after[:1])):
        is_switched = any(page_parts.is_hidden(node) or page_parts.active_class(node) for node in group)
        if len(group) == len(tabs) and len({node.tag for node in group}) == 1 and is_switched:
            return group
    return []


def _shown_panel(tab: Element, tabs: list[Element], scope: Element) -> tuple[Element, str] | None:
    """Return the panel that is shown now, and the XPath that leads from a tab to it."""
    after = _after_tabs(tabs, scope)
    shown = [node for holder in after for node in holder.iter("*") if _is_panel(node) and page_parts.is_shown(node)]
    panel = next((node for node in shown if node.get("role") == "tabpanel"), None)
    if panel is not None:
        visible = '[not(@hidden or @aria-hidden="true" or contains(@style, "none"))]'
        path = f'following::*[@role="tabpanel"]{visible}[1]'
        if tab.xpath(path) == [panel]:
            return panel, path
    for panel in filter(page_parts.is_shown, after):
        level = next(n for n, node in enumerate(tab.iterancestors(), start=1) if node.getparent() is panel.getparent())
        return panel, f'ancestor::*[{level}]/following-sibling::*[normalize-space()][not(contains(@style, "none"))][1]'
    return None
