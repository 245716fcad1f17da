"""Finds a new selector for a `follow` entry: the elements that now link to the URLs that it selected."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from crawler.config import Field
from crawler.config.rules import Follow
from crawler.config.yaml_file import KeyPath
from crawler.model import Link, Row
from crawler.rules.element_links import element_links, selected_links
from crawler.rules.links import card_targets_of, carry_reader
from crawler.rules.page import PageView
from crawler.rules.repair.field_candidates import OldValue, by_tag_path
from crawler.rules.repair.field_repair import Sample, repair_fields
from crawler.rules.repair.findings import Finding, PagePair, PagePairs, source_of
from crawler.rules.suggest import stable_selectors
from crawler.tree import Element

_PAGES_WITH_CANDIDATES = 3
_PLACES_PER_PAGE = 4
_MIN_FOUND = 0.8


@dataclass
class _Count:
    """`expected` counts the old links that the new pages still have. `others` are links that were not selected."""

    old: int = 0
    expected: int = 0
    found: int = 0
    others: int = 0
    unwanted: int = 0

    @property
    def is_good(self) -> bool:
        return self.found > 0 and self.found >= _MIN_FOUND * self.expected and self.unwanted <= self.found

    @property
    def rank(self) -> tuple[bool, int, int]:
        return self.is_good, self.found - self.unwanted, -self.others


class FollowRepair:
    """Repairs the entry at one position of a rule's `follow`, and the fields that it carries."""

    def __init__(self, follow: Follow, position: int, pairs: PagePairs) -> None:
        self._follow = follow
        self._position = position
        self._pairs = pairs

    def findings(self) -> list[Finding]:
        findings = self._repair_selector()
        carry: dict[KeyPath, Field] = {self._carry_path(name): spec for name, spec in self._follow.carry.items()}
        return findings + repair_fields(carry, self._carry_samples)

    def _carry_path(self, name: str) -> KeyPath:
        return ("follow", self._position, "carry", name)

    def _with_old_entry(self) -> Iterator[tuple[PagePair, Follow]]:
        for pair in self._pairs():
            old_follows = pair.old_rule.follow or []
            if self._position < len(old_follows):
                yield pair, old_follows[self._position]

    def _repair_selector(self) -> list[Finding]:
        path, broken = ("follow", self._position), self._follow
        (current,) = self._count([broken])
        is_lost = current.found + current.others < current.old / 2
        if current.found >= _MIN_FOUND * current.expected and (current.expected or not is_lost):
            return []
        candidates = self._candidates()
        tested = zip(candidates, self._count(candidates), strict=True)
        best, count = max(tested, key=lambda pair: pair[1].rank, default=(broken, _Count()))
        if not count.is_good:
            return [Finding(path, source_of(broken), None, f"no selector finds the {current.old:,} old links")]
        self._follow = best
        evidence = f"finds {count.found:,} of the {count.expected:,} old links that are still there"
        return [Finding(path, source_of(broken), source_of(best), f"{evidence}, and {count.others:,} others")]

    def _count(self, follows: list[Follow]) -> list[_Count]:
        if not follows:
            return []
        counts = [_Count() for _ in follows]
        for pair, old_follow in self._with_old_entry():
            old = _targets(old_follow, pair.old)
            expected = old & {link.target for page in pair.new for _, link in self._all_links(page)}
            # A link that the old page had, and that was not selected there, shows that a selector is too wide.
            unwanted = {link.target for page in pair.old for link in element_links(page).values()} - old
            for follow, count in zip(follows, counts, strict=True):
                new = _targets(follow, pair.new)
                count.old += len(old)
                count.expected += len(expected)
                count.found += len(new & expected)
                count.others += len(new - old)
                count.unwanted += len(new & unwanted)
        return counts

    def _all_links(self, page: PageView) -> list[tuple[Element, Link]]:
        if self._follow.attr:
            return list(selected_links(Follow(css=["*"], attr=self._follow.attr), page, page.root))
        return list(element_links(page).items())

    def _candidates(self) -> list[Follow]:
        sources: dict[tuple[str, str], None] = {}
        pages = 0
        for pair, old_follow in self._with_old_entry():
            old = [link for page in pair.old for _, link in selected_links(old_follow, page, page.root)]
            found = [source for page in pair.new[:_PAGES_WITH_CANDIDATES] for source in self._sources(old, page)]
            sources |= dict.fromkeys(found)
            pages += bool(found)
            if pages == _PAGES_WITH_CANDIDATES:
                break
        ordered = sorted(sources, key=lambda source: (":nth-" in source[1], source[0] == "xpath"))
        return [self._follow.model_copy(update={"css": [], "xpath": [], key: [text]}) for key, text in ordered]

    def _sources(self, old: list[Link], page: PageView) -> Iterator[tuple[str, str]]:
        targets, texts = {link.target for link in old}, {link.text for link in old}
        links = {element: link for element, link in self._all_links(page) if link.target in targets}
        # On the first page, "2" and "Next" lead to one URL. Only the text tells which of them was meant.
        same_text = [element for element, link in links.items() if link.text in texts]
        for group in by_tag_path(same_text or list(links))[:_PLACES_PER_PAGE]:
            selectors = stable_selectors.selectors_for_all(group, page.root)[:6]
            selectors += stable_selectors.local_selectors(group[0])
            yield from (("css", css) for css in selectors)
            if len(targets) == 1 and group[-1].getnext() is None:
                yield from (("css", f"{css}:last-child") for css in selectors if ":nth-" not in css)
            text = links[group[0]].text
            if len(targets) == 1 and text and '"' not in text:
                yield "xpath", f'//a[normalize-space()="{text}"]'

    def _carry_samples(self) -> Iterator[Sample]:
        for pair, old_follow in self._with_old_entry():
            old: dict[str, Row] = {}
            for page in pair.old:
                selected = list(selected_links(old_follow, page, page.root))
                read = carry_reader(old_follow, selected, page)
                old |= {link.target: read(element) for element, link in reversed(selected)}
            for page in pair.new:
                selected = list(selected_links(self._follow, page, page.root))
                cards = card_targets_of(selected)
                for element, link in selected:
                    if row := old.pop(link.target, None):
                        *_, card = element, *filter(cards.get, element.iterancestors())
                        values = {self._carry_path(name): OldValue(value) for name, value in row.items()}
                        yield Sample(values, [(card, page), (page.root, page)], partial(self._carried, element, page))

    def _carried(self, element: Element, page: PageView, spec: Field) -> Any:
        key = ("carry_reader", self._position, spec.model_dump_json())
        if key not in page.cache:
            follow = self._follow.model_copy(update={"carry": {"value": spec}})
            page.cache[key] = carry_reader(follow, list(selected_links(follow, page, page.root)), page)
        return page.cache[key](element)["value"]


def _targets(follow: Follow, views: list[PageView]) -> set[str]:
    return {link.target for page in views for _, link in selected_links(follow, page, page.root)}
