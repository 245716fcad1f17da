"""Lets the rows that a script opened lead to their details in the offline copy, which runs no scripts."""

from collections.abc import Iterator
from contextlib import contextmanager

from lxml import etree

from crawler import tree
from crawler.rules import PageView
from crawler.rules.element_links import apply_rewrite
from crawler.rules.item_links import built_link
from crawler.rules.items import read_items
from crawler.rules.pagers import has_address
from crawler.tree import Element

# `:where` has no weight, so a position that the page has given to a cell stays.
_CSS = (
    ":where(:has(> [data-row-link])){position:relative}"
    ":where(:has(> [data-row-link]) a[href]){position:relative;z-index:2}"
)
_COVER = "all:unset;position:absolute;inset:0;z-index:1;cursor:pointer"


def _row_targets(page: PageView) -> dict[Element, str]:
    """Return the URL, or the `capture:ID`, that each element without a link of its own leads to."""
    targets: dict[Element, str] = {}
    for rule in page.rules:
        follow = next((follow for follow in reversed(rule.all_follows) if follow.url and not follow.pagination), None)
        if rule.each and follow and not rule.each.json_:
            for item in read_items(rule, page):
                if item.element is not None and (link := built_link(follow, item, page)):
                    targets[item.element] = apply_rewrite(follow, link).target
    if b" _opens=" in page.capture.xml:
        targets |= {element: element.get("_opens", "") for element in page.root.iterfind(".//*[@_opens]")}
    return {element: target for element, target in targets.items() if not has_address(element)}


@contextmanager
def covered_by_links(page: PageView) -> Iterator[dict[Element, str]]:
    """Cover each such element with a link while the page is written, and yield the target of each link."""
    links: dict[Element, str] = {}
    added: list[Element] = []
    styled: set[Element] = set()
    for element, target in _row_targets(page).items():
        if element.tag == "a" and element.get("href") is not None:
            links[element] = target
            continue
        # A table's row can hold only cells.
        holders = list(element.iterchildren("td", "th")) if element.tag == "tr" else [element]
        for holder in holders:
            attributes = {"href": "", "data-row-link": "", "style": _COVER, "aria-label": "Open", "target": "_top"}
            added.append(etree.SubElement(holder, "a", attributes))
            links[added[-1]] = target
        scope = next(element.iterancestors(tree.SHADOW), None)
        if scope is None:
            scope = tree.document_of(element).find("head")
        if scope is not None and scope not in styled:
            styled.add(scope)
            added.append(etree.SubElement(scope, "style"))
            added[-1].text = _CSS
    try:
        yield links
    finally:
        for element in added:
            if (parent := element.getparent()) is not None:
                parent.remove(element)
