"""Extracts a page's records: one for each rule, or one for each item of a rule with `each`."""

import json
from collections import Counter
from typing import Any

from crawler.config import Field, Rule
from crawler.model import Record, Row
from crawler.rules.fields import alternatives, read_field, read_fields
from crawler.rules.page import PageView

_MAX_WARNINGS_PER_RULE = 20


def items_of(rule: Rule, page: PageView) -> list[Any]:
    """Return the matches of the rule's `each`. A rule without `each` has one item, the whole page."""
    if rule.each is None:
        return [page.root]
    all_items = rule.each.model_copy(update={"all": True})
    return next(filter(None, alternatives(all_items, page.root, page)), [])


def read_records(views: list[PageView], carried: Row | None) -> tuple[list[Record], list[str]]:
    """Return the records of all captures of a page, and any warnings."""
    if not views:
        return [], []
    records: list[Record] = []
    warnings: list[str] = []
    for rule in views[0].config.rules:
        pages = [page for page in views if any(rule is applied for applied in page.rules)]
        if rule.fields and pages:
            problems: list[str] = []
            rows = _item_rows(rule, pages, problems) if rule.each else _page_rows(rule, pages, problems)
            for row in rows:
                row |= {name: value for name, value in (carried or {}).items() if row.get(name) is None}
                records.append(Record(rule.name, row, _key(rule, row)))
            warnings += [f"{rule.name}.{problem}" for problem in dict.fromkeys(problems)][:_MAX_WARNINGS_PER_RULE]
    return records, warnings


def _item_rows(rule: Rule, pages: list[PageView], problems: list[str]) -> list[Row]:
    """Return a row for each item.

    The captures of a page overlap, so an item is added only if this capture holds it more often than any earlier one
    did.
    """
    rows: list[Row] = []
    seen: Counter[str] = Counter()
    for page in pages:
        counts: Counter[str] = Counter()
        for item in items_of(rule, page):
            row = read_fields(rule.fields, item, page, problems)
            identity = _key(rule, row) or json.dumps(row)
            counts[identity] += 1
            if counts[identity] > seen[identity]:
                rows.append(row)
        seen |= counts
    if not rows and rule.each and rule.each.required:
        problems.append("each: required, but missing (no match)")
    return rows


def _page_rows(rule: Rule, pages: list[PageView], problems: list[str]) -> list[Row]:
    """Return the page's one row. A single value comes from the first capture that has it, and lists are joined."""
    if len(pages) == 1:
        return [read_fields(rule.fields, pages[0].root, pages[0], problems)]
    row: Row = {}
    for name, spec in rule.fields.items():
        results = [read_field(spec, page.root, page) for page in pages]
        filled = [found for found in results if found.missing_reason is None] or results[:1]
        row[name] = _joined([found.value or [] for found in filled]) if spec.all or spec.table else filled[0].value
        if spec.type == "price":
            row[f"{name}_currency"] = filled[0].currency
        problems += [f"{name}: {problem}" for found in filled for problem in found.problems]
    return [row]


def _joined(lists: list[list[Any]]) -> list[Any]:
    """Join the lists from overlapping captures, without the values that an earlier list already had as often."""
    joined = []
    seen: Counter[str] = Counter()
    for values in lists:
        counts: Counter[str] = Counter()
        for value in values:
            identity = json.dumps(value)
            counts[identity] += 1
            if counts[identity] > seen[identity]:
                joined.append(value)
        seen |= counts
    return joined


def _key(rule: Rule, row: Row) -> str | None:
    values = [row.get(name) for name in rule.key]
    if all(value is None for value in values):
        return None
    return str(values[0]) if len(values) == 1 else json.dumps(values, ensure_ascii=False)


def missing_required(page: PageView) -> list[str]:
    """Return the names of the required fields that have no value yet."""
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
