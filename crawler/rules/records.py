"""Extracts a page's records: one for each rule, or one for each item of a rule with `each`."""

import json
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from crawler import tree
from crawler.config import Config, Field, Rule
from crawler.model import DETAIL_URL, Extraction, Record, Row
from crawler.rules.details import Dialogs, empty_detail
from crawler.rules.detect import DetectedValues
from crawler.rules.fields import read_field
from crawler.rules.item_links import detail_links
from crawler.rules.items import Item, dialog_ids, items_of, read_items, reads_items_from_responses
from crawler.rules.merged_fields import MergedFields
from crawler.rules.page import PageView
from crawler.rules.seen_rows import SeenRows
from crawler.rules.totals import StatedTotals

_MAX_WARNINGS_PER_RULE = 20


class RecordReader:
    """Reads the records of one page, one part after another. Most pages have only one part."""

    def __init__(self, config: Config, carried: Row | None) -> None:
        self._config = config
        self._carried = carried or {}
        self._count = 0
        self._seen: dict[str, SeenRows] = {}
        self._totals: dict[str, StatedTotals] = defaultdict(StatedTotals)
        # For each rule without `each`: the fields so far, by the state of the page as JSON.
        self._page_fields: dict[str, dict[str, MergedFields]] = defaultdict(dict)
        # The detected fields, by the same keys.
        self._detected: dict[str, dict[str, DetectedValues]] = defaultdict(dict)
        self._problems: dict[str, dict[str, None]] = defaultdict(dict)
        self._records: dict[int, Record] = {}
        self._rules_with_rows: set[str] = set()
        # For each rule with a detail: the positions of the records whose items have led to nothing so far.
        self._without_detail: dict[str, set[int]] = defaultdict(set)
        self.last_part_had_rows = False

    def read(self, views: list[PageView], *, is_last: bool) -> Extraction:
        """Return the records that are new in this part. The warnings come with the last part."""
        first_position, self._records = self._count, {}
        self.last_part_had_rows = False
        for rule in self._config.rules:
            if not rule.field_types:
                continue
            pages = [page for page in views if any(rule is applied for applied in page.rules)]
            if rule.each:
                self._read_list(rule, [page for page in pages if page.dialog_id is None], Dialogs(views))
            else:
                self._read_page(rule, pages)
                if is_last:
                    self._add_page_records(rule)
        return Extraction(
            records=tuple(record for position, record in self._records.items() if position >= first_position),
            revised={position: record for position, record in self._records.items() if position < first_position},
            warnings=tuple(self._warnings()) if is_last else (),
            totals={name: totals.across_pages for name, totals in self._totals.items() if totals.across_pages},
        )

    def _record(self, rule: Rule, row: Row) -> Record:
        row |= {name: value for name, value in self._carried.items() if row.get(name) is None}
        return Record(rule.name, row, _key(rule, row))

    def _note(self, rule: Rule, problems: list[str]) -> None:
        noted = self._problems[rule.name]
        for problem in problems:
            if len(noted) < _MAX_WARNINGS_PER_RULE:
                noted[problem] = None

    def _warnings(self) -> list[str]:
        warnings: list[str] = []
        for rule in self._config.rules:
            problems = list(self._problems[rule.name])
            if rule.name in self._seen:
                if rule.each and rule.each.required and rule.name not in self._rules_with_rows:
                    problems.append("each: required, but missing (no match)")
                if count := len(self._without_detail[rule.name]):
                    problems.append(
                        f"detail: no page or dialog was found for {count:,} of the rows; open them with a click_each "
                        "action, or set detail.follow"
                    )
                problems += self._totals[rule.name].shortfalls()
            warnings += [f"{rule.name}.{problem}" for problem in problems]
        return warnings

    # Rules with `each`

    def _read_list(self, rule: Rule, pages: list[PageView], dialogs: Dialogs) -> None:
        if not pages:
            return
        seen = self._seen.setdefault(rule.name, SeenRows(rule.key))
        shown = [(page, page.state) for page in pages]
        if reads_items_from_responses(rule):
            shown = [(pages[0], _common_state(pages))]
        for page, state in shown:
            source: object = object()
            positions = []
            items = read_items(rule, page)
            for item, detail in zip(items, self._details(rule, page, dialogs), strict=True):
                if _source_of(rule, item) != source:
                    source = _source_of(rule, item)
                    seen.start_capture()
                positions.append(self._add_item(rule, item, detail, state))
            self._totals[rule.name].add(page, state, [item.element for item in items], positions)

    def _details(self, rule: Rule, page: PageView, dialogs: Dialogs) -> list[Row | None]:
        """Return, for each item, the URL of its detail page or the fields of its dialog, or None if it has neither."""
        if not rule.detail:
            return [None] * len(read_items(rule, page))
        problems: list[str] = []
        details = [
            {DETAIL_URL: link.target} if link else dialogs.read(rule, dialog_ids(item), problems)
            for item, link in zip(read_items(rule, page), detail_links(rule, page), strict=True)
        ]
        self._note(rule, problems)
        return details

    def _add_item(self, rule: Rule, item: Item, detail: Row | None, state: Row) -> int:
        """Return the position of the item's record."""
        problems = list(item.problems)
        content = item.fields if isinstance(item.node, tree.Element) else item.node
        position, adds_fields, has_other_detail = self._seen[rule.name].add(
            item.fields, content, state, detail, self._count
        )
        if has_other_detail:
            problems.append("key: rows that share a key have different details, and only the first is kept")
        self._note(rule, problems)
        self._rules_with_rows.add(rule.name)
        self.last_part_had_rows = True
        if detail is not None:
            self._without_detail[rule.name].discard(position)
        elif rule.detail and position == self._count:
            self._without_detail[rule.name].add(position)
        if position == self._count or adds_fields:
            row = _with_state(item.fields, state)
            if rule.detail:
                row |= empty_detail(rule) | {DETAIL_URL: None} | (detail or {})
            record = self._record(rule, row)
            earlier = self._records.get(position)
            self._records[position] = earlier.completed_by(record) if earlier else record
            self._count = max(self._count, position + 1)
        return position

    # Rules without `each`

    def _read_page(self, rule: Rule, pages: list[PageView]) -> None:
        by_state = self._page_fields[rule.name]
        for page in pages:
            # A dialog is part of the page only for the rule that opened it.
            if page.dialog_id is None or any(action.click_each for action in rule.all_actions):
                state = json.dumps(page.state, sort_keys=True)
                by_state.setdefault(state, MergedFields(rule.fields)).read(page.root, page)
                self._detected[rule.name].setdefault(state, DetectedValues(rule.detect)).read(page.root, page)

    def _add_page_records(self, rule: Rule) -> None:
        """A page has one record, or one for each state that `as` has named."""
        by_state = self._page_fields[rule.name]
        for state, merged in by_state.items():
            detected = self._detected[rule.name][state]
            if detected.is_found and (state != "{}" or len(by_state) == 1):
                row = detected.joined_with(merged.row(), rule.fields)
                self._records[self._count] = self._record(rule, _with_state(row, json.loads(state)))
                self._count += 1
                self._note(rule, merged.problems())


def _source_of(rule: Rule, item: Item) -> object:
    """Equal items from one source are separate rows. A table with pinned columns has several copies of its body."""
    if rule.detail and item.element is not None:
        return item.element.getparent()
    return item.source


def _with_state(fields: Row, state: Row) -> Row:
    return fields | {name: value for name, value in state.items() if fields.get(name) is None}


def _common_state(pages: list[PageView]) -> Row:
    """Return the state fields on which all captures that have a state agree."""
    first, *others = [page.state for page in pages if page.state] or [{}]
    return {name: value for name, value in first.items() if all(other.get(name, value) == value for other in others)}


def _key(rule: Rule, row: Row) -> str | None:
    values = [row.get(name) for name in rule.key]
    if all(value is None for value in values):
        return None
    return str(values[0]) if len(values) == 1 else json.dumps(values, ensure_ascii=False)


def missing_required(page: PageView, detail_of: Collection[str] = ()) -> list[str]:
    """Return the names of the required fields that have no value yet. The page is a detail of the rules `detail_of`."""
    if page.gone:
        return []
    missing: list[str] = []
    for rule in page.rules:
        required = {name: spec for name, spec in rule.fields.items() if _has_required(spec)}
        if required or (rule.each and rule.each.required):
            items = items_of(rule, page)
            if not items:
                missing.append(f"{rule.name}.each")
            missing += [name for item in items for name in _missing(required, item, page)]
    for rule in page.config.rules:
        if rule.detail and rule.name in detail_of:
            required = {name: spec for name, spec in rule.detail.fields.items() if _has_required(spec)}
            missing += _missing(required, page.root, page)
    return list(dict.fromkeys(missing))


def _has_required(spec: Field) -> bool:
    """Whether the field, or any field nested in it, is required."""
    return spec.required or any(map(_has_required, spec.fields.values()))


def _missing(fields: dict[str, Field], scope: Any, page: PageView) -> list[str]:
    results = {name: read_field(spec, scope, page) for name, spec in fields.items()}
    return [
        name
        for name, found in results.items()
        if (found.missing_reason and fields[name].required) or any("required, but" in text for text in found.problems)
    ]
