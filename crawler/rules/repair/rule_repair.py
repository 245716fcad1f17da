"""Checks every selector of one rule. `each` comes first, because the fields are read inside its matches."""

from collections.abc import Callable, Iterator

from crawler.config import Field, Rule
from crawler.config.yaml_file import KeyPath
from crawler.rules.item_links import detail_links
from crawler.rules.items import Item, dialog_ids, read_items
from crawler.rules.page import PageView
from crawler.rules.repair.each_repair import list_views, repair_each
from crawler.rules.repair.field_candidates import OldValue
from crawler.rules.repair.field_repair import Fields, Sample, Scopes, old_values, page_sample, repair_fields
from crawler.rules.repair.findings import Finding, PagePair, PagePairs
from crawler.rules.repair.follow_repair import FollowRepair
from crawler.rules.repair.item_index import ItemIndex, texts_in
from crawler.rules.repair.target_repair import repair_targets


class RuleRepair:
    """`detail_pair` returns the two versions of the page at a URL, or None if either was not saved."""

    def __init__(self, rule: Rule, pairs: PagePairs, detail_pair: Callable[[str], PagePair | None]) -> None:
        self._rule = rule
        self._pairs = pairs
        self._detail_pair = detail_pair
        self._index = ItemIndex()
        self._old_items: dict[frozenset[str], dict[KeyPath, OldValue]] = {}
        self._detail_urls: dict[str, None] = {}
        # Whether the old crawl has details, but the new one has none to check `detail.fields` on.
        self.lacks_details = False

    def findings(self) -> list[Finding]:
        findings = self._list_findings() if self._rule.each else self._page_findings()
        findings += repair_targets(self._rule, self._pairs, findings)
        for position, follow in enumerate(self._rule.follow or ()):
            if not follow.url:
                findings += FollowRepair(follow, position, self._pairs).findings()
        return findings

    def _page_findings(self) -> list[Finding]:
        return repair_fields(
            _own_fields(self._rule), lambda: (page_sample(pair, _own_fields) for pair in self._pairs())
        )

    def _list_findings(self) -> list[Finding]:
        for pair in self._pairs():
            self._remember_items(pair)
        findings, self._rule = repair_each(self._rule, self._pairs, self._index)
        findings += repair_fields(_own_fields(self._rule), self._item_samples)
        if details := _detail_fields(self._rule):
            had_details = any(values.keys() & details.keys() for values in self._old_items.values())
            self.lacks_details = (had_details or bool(self._detail_urls)) and not any(self._detail_samples())
            findings += repair_fields(details, self._detail_samples)
        return findings

    def _remember_items(self, pair: PagePair) -> None:
        rule = pair.old_rule
        if not rule.each:
            return
        for page in list_views(pair.old):
            for item in read_items(rule, page):
                texts = texts_in(item.node, page)
                self._index.add(texts)
                values = self._old_items.setdefault(texts, old_values(_own_fields(rule), [(item.node, page)]))
                if dialogs := _dialog_scopes(item, pair.old):
                    values |= old_values(_detail_fields(rule), dialogs)
            if rule.detail:
                self._detail_urls |= {link.target: None for link in detail_links(rule, page) if link}

    def _known_items(self) -> Iterator[tuple[dict[KeyPath, OldValue], Item, PageView, PagePair]]:
        for pair in self._pairs():
            for page in list_views(pair.new):
                for item in read_items(self._rule, page):
                    if known := self._index.match(texts_in(item.node, page)):
                        yield self._old_items[known], item, page, pair

    def _item_samples(self) -> Iterator[Sample]:
        return (Sample(old, [(item.node, page)]) for old, item, page, _ in self._known_items())

    def _detail_samples(self) -> Iterator[Sample]:
        for url in self._detail_urls:
            if pair := self._detail_pair(url):
                yield page_sample(pair, _detail_fields)
        for old, item, _, pair in self._known_items():
            if dialogs := _dialog_scopes(item, pair.new):
                yield Sample(old, dialogs)


def _dialog_scopes(item: Item, views: list[PageView]) -> Scopes:
    ids = dialog_ids(item)
    dialogs = [page for page in views if page.dialog_id in ids] if ids else []
    return [(scope, page) for page in dialogs for scope in page.detail_scopes]


def _own_fields(rule: Rule) -> Fields:
    fields: Fields = {("fields", name): spec for name, spec in rule.fields.items()}
    if (follow := rule.detail and rule.detail.follow) and not follow.url:
        fields["detail", "follow"] = Field(css=follow.css, xpath=follow.xpath, attr=follow.attr, type="url")
    return fields


def _detail_fields(rule: Rule) -> Fields:
    return {("detail", "fields", name): spec for name, spec in rule.detail.fields.items()} if rule.detail else {}
