"""Recognises the pager of a list in a capture, and whether it is made of links or needs a click."""

import re
from collections.abc import Iterator

from crawler import tree, urls
from crawler.rules.page import PageView
from crawler.tree import Element

_NEXT = re.compile(r"(?i)(go to )?(the )?next( page)?\W*|下一?[页頁]\W*|后一?页|次へ|[>›»→]")
_MORE = re.compile(r"(?i)load more( \w+)?\W*|show more (results|items|products)|(点击)?加载更多\W*")
_PAGER_NAME = re.compile(r"(?i)pagin|pager|paging|分页")
_SLIDES = re.compile(r"(?i)carousel|slide|swipe|gallery|lightbox|calendar|picker|wizard|step")
_LEVELS_AROUND_BUTTON = 3


def has_address(element: Element) -> bool:
    """Whether the element is a link that leads somewhere without a script."""
    href = element.get("href", "").strip()
    return element.tag == "a" and bool(urls.split_anchor(href)[0]) and not href.lower().startswith("javascript:")


def has_link_pager(page: PageView) -> bool:
    """Whether the list's other pages are behind links."""
    for link in page.root.iter("a", "link"):
        if link.tag == "link" or has_address(link):
            if _leads_to_neighbour(link):
                return True
            label = tree.text_of(link)
            is_in_pager = any(_PAGER_NAME.search(_names(element)) for element in _around(link))
            is_numbered = label.isdecimal() and re.search(rf"(?i)(page|\bp|index)[\W_]?{label}\b", link.get("href", ""))
            is_previous = re.match(r"(?i)\W*(prev(ious)?( page)?|上一?[页頁])$", label)
            if is_in_pager or is_numbered or is_previous or _NEXT.fullmatch(label):
                return True
    return False


def has_button_pager(page: PageView) -> bool:
    """Whether the list has a further page that only a click shows."""
    # This is one case of `has_link_pager`, and far quicker to rule out than to look at every control.
    if any(map(_leads_to_neighbour, page.root.iter("link"))):
        return False
    return any(map(_turns_page, page.root.iter("button", "a", "li"))) and not has_link_pager(page)


def _leads_to_neighbour(link: Element) -> bool:
    return not {"next", "prev"}.isdisjoint(link.get("rel", "").split())


def _turns_page(control: Element) -> bool:
    if len(control) > 3 or any(map(has_address, control.iter("a"))):
        return False
    labels = [tree.text_of(control), control.get("aria-label", ""), control.get("title", "")]
    is_more = bool(_MORE.fullmatch(labels[0]))
    if not (is_more or any(map(_NEXT.fullmatch, labels)) or "next" in control.get("class", "").lower()):
        return False
    around = list(_around(control))
    if any(map(is_disabled, around[:2])) or any(_SLIDES.search(_names(element)) for element in around):
        return False
    if is_more or any(_PAGER_NAME.search(_names(element)) for element in around):
        return True
    return any(re.search(r"(?i)page|[页頁]", label) for label in labels) or _has_page_numbers(around[1])


def _around(element: Element) -> Iterator[Element]:
    yield element
    for _, ancestor in zip(range(_LEVELS_AROUND_BUTTON), element.iterancestors(), strict=False):
        yield ancestor


def _names(element: Element) -> str:
    if element.tag in ("body", "html"):
        return ""
    return f"{element.get('class', '')} {element.get('id', '')} {element.get('aria-label', '')}"


def is_disabled(element: Element) -> bool:
    is_marked = element.get("disabled") is not None or element.get("aria-disabled") == "true"
    return is_marked or bool(re.search(r"(?i)(^|[\s_-])disabled(\s|$)", element.get("class", "")))


def _has_page_numbers(holder: Element) -> bool:
    return {"1", "2"} <= {tree.text_of(child) for child in holder.iterchildren("*")}
