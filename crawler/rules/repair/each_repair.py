"""Finds a new selector for `each`: the elements that now hold one old item each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from crawler import tree
from crawler.config import Rule
from crawler.rules.items import items_of
from crawler.rules.page import PageView
from crawler.rules.repair.field_candidates import by_tag_path
from crawler.rules.repair.findings import Finding, PagePairs, source_of, with_source
from crawler.rules.repair.item_index import ItemIndex, texts_by_element, texts_in
from crawler.rules.suggest import stable_selectors
from crawler.rules.suggest.item_selectors import item_selector
from crawler.tree import Element

_PAGES_WITH_CANDIDATES = 3
_PLACES_PER_PAGE = 4
_MIN_FOUND = 0.8


@dataclass
class _Count:
    """`expected` are the old items that the new pages still show. `texts` counts the old texts in each one found."""

    old: int = 0
    matches: int = 0
    expected: set[frozenset[str]] = field(default_factory=set)
    texts: Counter[frozenset[str]] = field(default_factory=Counter)
    # Whether some matches stand elsewhere than the others, as those of a side bar do.
    is_mixed: bool = False

    @property
    def found(self) -> int:
        return len(self.expected & self.texts.keys())

    @property
    def is_good(self) -> bool:
        return self.found > 0 and self.found >= _MIN_FOUND * len(self.expected)

    @property
    def rank(self) -> tuple[bool, bool, int, int, int]:
        return self.is_good, not self.is_mixed, self.found, self.texts.total(), -self.matches


def list_views(views: list[PageView]) -> list[PageView]:
    return [page for page in views if page.dialog_id is None]


def repair_each(rule: Rule, pairs: PagePairs, index: ItemIndex) -> tuple[list[Finding], Rule]:
    """Return the finding, if `each` is broken, and the rule with its new selector."""
    assert rule.each
    (current,) = _count([rule], pairs, index)
    is_lost = current.matches < current.old / 2
    # If most items are still recognised, or the list only has other items than before, nothing is broken.
    if current.is_good or not (current.expected or is_lost):
        return [], rule
    selectors = sorted(_candidates(rule, pairs, index), key=lambda selector: ":nth-" in selector)
    rules = [rule.model_copy(update={"each": with_source(rule.each, css=[selector])}) for selector in selectors]
    tested = zip(rules, _count(rules, pairs, index), strict=True)
    best, count = max(tested, key=lambda pair: pair[1].rank, default=(rule, _Count()))
    if count.is_good and best.each:
        evidence = f"finds {count.found:,} of the {len(count.expected):,} old items that are still there"
        evidence += f"; {count.matches:,} matches, and {count.old:,} before"
        return [Finding(("each",), source_of(rule.each), source_of(best.each), evidence)], best
    if not is_lost:
        return [], rule
    evidence = f"no selector finds the {current.old:,} old items, so the rule's fields were not checked"
    return [Finding(("each",), source_of(rule.each), None, evidence)], rule


def _count(rules: list[Rule], pairs: PagePairs, index: ItemIndex) -> list[_Count]:
    if not rules:
        return []
    counts = [_Count() for _ in rules]
    for pair in pairs():
        old = [texts_in(node, page) for page in list_views(pair.old) for node in items_of(pair.old_rule, page)]
        views = list_views(pair.new)
        shown = {item for page in views for item in index.items_in(texts_in(page.root, page))}
        # The items of other pages count only if this page's own have moved, since a side bar may show some of them.
        expected = shown.intersection(old) or shown
        for rule, count in zip(rules, counts, strict=True):
            count.old += len(old)
            if old:
                count.expected |= expected
            for page in views:
                nodes = items_of(rule, page)
                count.matches += len(nodes)
                count.is_mixed |= len(by_tag_path([node for node in nodes if isinstance(node, Element)])) > 1
                for texts in (texts_in(node, page) for node in nodes):
                    if item := index.match(texts):
                        count.texts[item] = max(count.texts[item], len(item & texts))
    return counts


def _candidates(rule: Rule, pairs: PagePairs, index: ItemIndex) -> list[str]:
    assert rule.each
    selectors: list[str] = []
    pages = 0
    for page in (page for pair in pairs() for page in list_views(pair.new)):
        lists = list(_lists(page, index))
        for items in lists:
            if rule.each.table:
                tables = items[0].iterancestors("table")
                selectors += [stable_selectors.selector_for(table, page.root) for table in tables]
            elif not rule.each.json_:
                selectors.append(item_selector([items], []))
                selectors += stable_selectors.selectors_for_all(items, page.root)[:4]
                selectors += stable_selectors.local_selectors(items[0])
        pages += bool(lists)
        if pages == _PAGES_WITH_CANDIDATES:
            break
    return list(dict.fromkeys(selectors))


def _lists(page: PageView, index: ItemIndex) -> Iterator[list[Element]]:
    """Yield groups of elements that each hold one old item."""
    texts = texts_by_element(page.root, page)
    owners = {element: items for element, text in texts if len(items := index.items_with(text)) == 1}
    for group in by_tag_path(list(owners))[:_PLACES_PER_PAGE]:
        level = list({next(iter(owners[element])): element for element in group}.values())
        if len(level) < 2:
            continue
        # An item is the largest element that holds no other item.
        while len(parents := {element.getparent(): None for element in level}) == len(level):
            level = [parent for parent in parents if parent is not None]
        if level[0].tag != tree.SHADOW:
            yield level
