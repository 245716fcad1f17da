"""Notices pagers, tabs and clickable rows that the config does not operate, so that the summary can say what to set."""

import re
from collections import Counter
from collections.abc import Iterator

from crawler import tree
from crawler.config import Config
from crawler.config.actions import with_nested
from crawler.model import Fetched
from crawler.rules.page import PageView
from crawler.rules.pagers import has_address, has_button_pager
from crawler.rules.widget_signs import WidgetCounter
from crawler.tree import Element

_ADVICE = {
    "a pager with no links": "add the action click_until_gone with the selector of its next button",
    "tabs whose content appears only after a click": "add the action click_each: '[role=tab]'",
    "rows or buttons that open by a click": "add the action click_each with their selector",
}
_PAGER, _TABS, _ROWS = _ADVICE
# A page is examined only if its bytes hold one of these, which keeps the cost low on ordinary pages.
_PAGER_SIGNS = (b"next", b"Next", b"oad more", b"oad More", b"how more", "下一".encode(), "加载更多".encode())
# The attributes that make an element clickable, each with its sign.
_CLICKABLE = {
    "@onclick": b"onclick=",
    "@data-href": b"data-href=",
    "@data-url": b"data-url=",
    "@href[starts-with(., 'javascript:')]": b"javascript:",
    "@style[contains(., 'pointer')]": b"pointer",
    "@class[contains(., 'pointer')]": b"pointer",
    "@class[contains(., 'clickable')]": b"clickable",
}
_NAVIGATES = re.compile(r"""(?:location(?:\.href)?\s*=|location\.(?:assign|replace)\(|window\.open\()\s*['"]([^'"]+)""")
_MIN_ROWS = 3
# After this many pages with one kind of control, more of them would not change the advice.
_ENOUGH_PAGES = 20
# Examining a large page takes several milliseconds, so a long crawl examines only a sample.
_PAGES_EXAMINED_IN_FULL = 100
_SAMPLE_INTERVAL = 25


class UnusedControls:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._pages: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._seen = 0
        self._widgets = WidgetCounter(config)

    def kinds_to_find(self, fetched: Fetched) -> frozenset[str]:
        """Call this once for each page. It returns the kinds of control that `find_controls` should look for there."""
        # We cannot tell which controls a hook has used.
        if self._config.has_page_hook or self._config.discover or not fetched.captures:
            return frozenset()
        self._seen += 1
        if self._seen > _PAGES_EXAMINED_IN_FULL and self._seen % _SAMPLE_INTERVAL:
            return frozenset()
        return frozenset(kind for kind in _ADVICE if self._pages[kind] < _ENOUGH_PAGES)

    def examine(self, fetched: Fetched, found: list[str] | None = None) -> None:
        """Count a saved page. `found` is the result of `find_controls`, if that has run already."""
        self._widgets.examine(fetched)
        if found is None:
            found = find_controls(self._config, fetched, self.kinds_to_find(fetched))
        for kind in found:
            self._pages[kind] = min(self._pages[kind] + 1, _ENOUGH_PAGES)
            self._examples.setdefault(kind, fetched.final_url)

    def notices(self) -> list[str]:
        notices = []
        for kind, count in self._pages.items():
            pages = "1 page has" if count == 1 else f"{count} pages have"
            if count == _ENOUGH_PAGES or self._seen > _PAGES_EXAMINED_IN_FULL:
                pages = f"At least {pages}"
            advice = f"set discover: true, or {_ADVICE[kind]}"
            if self._config.render == "http":
                advice = f"use render: browser, and {advice}"
            notices.append(f"{pages} {kind}, such as {self._examples[kind]}. To get that content, {advice}.")
        return notices + self._widgets.notices()


def find_controls(config: Config, fetched: Fetched, kinds: frozenset[str]) -> list[str]:
    """Return those of these kinds of control that the page has, and that the config does not operate."""
    return list(_kinds_in(PageView(config, fetched, fetched.captures[0]), set(kinds))) if kinds else []


def _kinds_in(page: PageView, wanted: set[str]) -> Iterator[str]:
    config = page.config
    if any(rule.follow is not None for rule in page.rules):
        # The config says exactly where to go from this page.
        return
    actions = [*with_nested(config.actions), *(step for rule in page.rules for step in rule.all_actions)]
    if not any(rule.each for rule in page.rules):
        # This may be a detail page.
        actions += [step for rule in config.rules if rule.detail for step in rule.detail.actions]
    verbs, xml = {action.verb for action in actions}, page.capture.xml
    if verbs & {"click_until_gone", "click_each"}:
        wanted.discard(_PAGER)
    if verbs & {"click_each", "click"} or config.snapshot.interactive:
        wanted.discard(_TABS)
    if "click_each" in verbs or any(rule.detail for rule in page.rules):
        wanted.discard(_ROWS)
    if _PAGER in wanted and any(sign in xml for sign in _PAGER_SIGNS) and has_button_pager(page):
        yield _PAGER
    if _TABS in wanted and b'role="tab"' in xml and _has_empty_tab(page.root):
        yield _TABS
    if _ROWS in wanted and _has_click_targets(page):
        yield _ROWS


def _has_empty_tab(root: Element) -> bool:
    tabs = [tab for tab in root.iterfind(".//*[@role='tab']") if tree.text_of(tab)]
    tabs = [tab for tab in tabs if not any(map(has_address, (*tab.iter("a"), *tab.iterancestors("a"))))]
    if len(tabs) < 2:
        return False
    named = {tab.get("aria-controls") or tab.get("href", "").removeprefix("#") for tab in tabs}
    panels = (element for element in root.iter("*") if element.get("role") == "tabpanel" or element.get("id") in named)
    return sum(bool(tree.text_of(panel) or panel.find(".//img") is not None) for panel in panels) < len(tabs)


def _has_click_targets(page: PageView) -> bool:
    """Whether a handler leads to a page of this site that no link leads to, or several rows are made to be clicked."""
    rows: Counter[Element | None] = Counter()
    addresses = set()
    paths = [path for path, sign in _CLICKABLE.items() if sign in page.capture.xml]
    for element in {found for path in paths for found in page.root.xpath(f"descendant-or-self::*/{path}/..")}:
        if match := _NAVIGATES.search(f"{element.get('onclick', '')} {element.get('href', '')}"):
            addresses.add(page.resolve(match[1], element))
        elif _is_row(element) and not any(map(has_address, element.iter("a"))):
            rows[element.getparent()] += 1
    if any(count >= _MIN_ROWS for count in rows.values()):
        return True
    site = page.resolve("/") or ""
    addresses = {address for address in addresses if address and address.startswith(site)}
    if addresses:
        addresses -= {page.resolve(link.get("href", ""), link) for link in page.root.iter("a")}
    return bool(addresses - {page.fetched.final_url})


def _is_row(element: Element) -> bool:
    if "pointer-events" in element.get("style", "") + element.get("class", ""):
        return False
    is_row = element.tag in ("tr", "article") or element.get("role") == "row"
    return is_row and element.find("th") is None
