"""Finds the link or the button that shows more of a list."""

import json
import re
from dataclasses import dataclass
from itertools import islice

from crawler.rules import pagers
from crawler.rules.suggest import page_parts, stable_selectors, xpath_parts
from crawler.rules.suggest.proposals import Spec
from crawler.tree import Element, text_of
from crawler.tree.selectors import select

_NEXT_WORDS = r"(go to )?(the )?next( page)?|older( posts| entries)?|下一?[页頁]|后一?页|次へ|weiter|suivant|siguiente"
# A label may be written in two languages.
_NEXT = re.compile(rf"(?i)\W*(({_NEXT_WORDS})\W*){{1,2}}")
_ARROW = re.compile(r"[›>→❯»]")
_MORE = re.compile(r"(?i)\W*((load|show|view|see) more( \w+)?|more results|(点击)?(加载|查看|显示)更多)\W*")
_NEXT_NAME = re.compile(r"(?i)next(?![a-z]{3})")
_PAGER_NAME = re.compile(r"(?i)pagin|pager|paging|laypage|分页")
_SLIDES = re.compile(r"(?i)carousel|slide|swipe|gallery|lightbox|calendar|picker|wizard|tabs?[-_]+(nav|scroll)|jump")
_LEVELS_AROUND = 3


@dataclass(frozen=True)
class NextPage:
    """`target` is a CSS selector, or an XPath after `xpath=`. With `is_link`, the next page has a URL of its own."""

    element: Element
    target: str
    is_link: bool

    @property
    def is_certain(self) -> bool:
        """Whether the control says in words that it leads to the next page."""
        return any(_rank(node) == 0 for node in self.element.iter("*"))

    @property
    def is_disabled(self) -> bool:
        """A list that has only one page today may have more later."""
        return pagers.is_disabled(self.element) or pagers.is_disabled(page_parts.parent_of(self.element))

    @property
    def follow(self) -> Spec:
        kind = "xpath" if self.target.startswith("xpath=") else "css"
        return {kind: self.target.removeprefix("xpath="), "pagination": True}


def next_pages(items: list[Element], root: Element) -> list[NextPage]:
    """Return the controls that may lead to the list's next page, the likeliest first."""
    levels = {node: level for level, node in enumerate(items[0].iterancestors())}
    in_items = set(items)
    ranked: list[tuple[int, int, Element]] = []
    for element in page_parts.content_elements(root):
        rank = _rank(element) if len(page_parts.children(element)) <= 3 else None
        if rank is None or page_parts.is_inside(element, in_items) or not page_parts.is_shown(element):
            continue
        if not any(_SLIDES.search(node.get("class", "")) for node in _around(element) if node not in levels):
            ranked.append((rank, next(levels[node] for node in element.iterancestors() if node in levels), element))
    # The pager of this list is nearer to it than that of any other.
    ranked.sort(key=lambda entry: (entry[0] > 1, entry[1], entry[0]))
    controls = dict.fromkeys(_clickable(element) for _, _, element in ranked)
    found = [NextPage(node, _target(node, root), page_parts.is_real_link(node)) for node in islice(controls, 3)]
    return found or _by_numbers(root, in_items)


def _around(element: Element) -> list[Element]:
    return [element, *islice(element.iterancestors(), _LEVELS_AROUND)]


def _rank(element: Element) -> int | None:
    """Say how sure it is that this shows the next page: 0 is the surest, and None means that it does not."""
    if element.tag == "a" and "next" in element.get("rel", "").split():
        return 0
    own_labels = [
        page_parts.own_text(element),
        *(element.get(name, "") for name in ("aria-label", "title", "value", "alt")),
    ]
    if any(_NEXT.fullmatch(label) for label in own_labels):
        return 0
    if _MORE.fullmatch(own_labels[0]):
        # A link with such a text usually leads to another list.
        link = _clickable(element)
        return (
            2
            if not page_parts.is_real_link(link) or re.search(r"(?i)page|offset|start", link.get("href", ""))
            else None
        )
    has_sign = _NEXT_NAME.search(f"{element.get('class')} {element.get('id')}") or _ARROW.fullmatch(own_labels[0])
    if not has_sign or len(text_of(element)) > 20:
        return None
    around = _around(element)
    is_in_pager = any(_PAGER_NAME.search(f"{node.get('class')} {node.get('aria-label')}") for node in around)
    if not is_in_pager and not any(_numbers_in(node) for node in around[1:3]):
        return (
            3 if "next" in element.get("class", "").split() and page_parts.is_real_link(_clickable(element)) else None
        )
    # This arrow may also lead to the last page.
    return 3 if own_labels[0] == "»" else 1


def _numbers_in(holder: Element) -> list[Element]:
    """Return the children that are the numbers of pages, or an empty list if this is no pager."""
    if len(page_parts.children(holder)) > 30 or holder.tag == "select":
        return []
    numbered = [
        child
        for child in holder.iterchildren("*")
        if len(page_parts.children(child)) <= 2 and text_of(child).isdecimal()
    ]
    return numbered if [text_of(child) for child in numbered[:2]] == ["1", "2"] else []


def _clickable(element: Element) -> Element:
    for node in (*_around(element), *element.iterdescendants("*")):
        if node.tag in ("a", "button") or node.get("role") == "button":
            return node
    return element


def _target(control: Element, root: Element) -> str:
    """Name the control by what it says about itself, because its position changes from page to page."""
    candidates = []
    if "next" in control.get("rel", "").split():
        candidates.append("a[rel~=next]")
    for node in (control, page_parts.parent_of(control)):
        names = [name for name in stable_selectors.meaningful_classes(node) if re.search(r"(?i)next|more", name)]
        names += [name for name in node.get("class", "").split() if re.fullmatch(r"btn-(next|more)", name)]
        candidates += [f".{name}" if node is control else f".{name} > {control.tag!s}" for name in names]
    if stable_selectors.is_stable(control.get("id", "")):
        candidates.append(f"#{control.get('id')}")
    for name in ("aria-label", "title", "value"):
        if (label := control.get(name)) and not re.search(r"\d", label):
            candidates.append(f"{control.tag!s}[{name}={json.dumps(label, ensure_ascii=False)}]")
    for candidate in candidates:
        # A pager may stand both above and below its list.
        if all(
            text_of(match) == text_of(control) and _rank(match) == _rank(control) for match in select(root, candidate)
        ):
            return _in_active_pane(candidate, control)
    if text_of(control) and not re.search(r"\d", text_of(control)):
        return f"xpath=//{control.tag!s}{xpath_parts.text_predicate(control)}"
    icons = [name for node in control.iterdescendants("*") for name in stable_selectors.meaningful_classes(node)]
    if icon := next(filter(_NEXT_NAME.search, icons), None):
        return f"{control.tag!s}:has(.{icon})"
    return stable_selectors.selector_for(control, root)


def _in_active_pane(selector: str, control: Element) -> str:
    """A tab that is only moved out of view still has a pager that counts as visible, so the chosen tab is named."""
    names = (page_parts.active_class(node) for node in control.iterancestors() if page_parts.is_pane(node))
    name = next(filter(None, names), None)
    return f".{name} {selector}" if name else selector


def _by_numbers(root: Element, items: set[Element]) -> list[NextPage]:
    """Use a row of page numbers, where no control says that it leads to the next page."""
    for holder in page_parts.content_elements(root):
        numbers = _numbers_in(holder) if holder.tag != "tr" else []
        if not numbers or page_parts.is_inside(holder, items) or not page_parts.is_shown(holder):
            continue
        if any(_SLIDES.search(node.get("class", "")) for node in _around(holder)):
            continue
        selector = stable_selectors.selectors_for_all([holder], root)[0]
        if page_parts.is_real_link(second := _clickable(numbers[1])):
            return [NextPage(second, f"{selector} a", is_link=True)]
        for current in numbers:
            chosen = "[aria-current]" if current.get("aria-current") else f".{page_parts.active_class(current) or ''}"
            if chosen != ".":
                return [NextPage(numbers[1], f"{selector} > {chosen} + {numbers[1].tag!s}", is_link=False)]
    return []
