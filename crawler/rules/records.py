"""A page's records: one for each rule, or for each of a rule's items."""

import json
from collections import Counter
from typing import Any

from crawler.config import Field, Rule
from crawler.model import Record, Row
from crawler.rules.fields import alternatives, read_field, read_fields
from crawler.rules.page import PageView

_MOST_WARNINGS = 20


def items_of(rule: Rule, page: PageView) -> list[Any]:
    if rule.each is None:
        return [page.root]
    every = rule.each.model_copy(update={"all": True})
    return next(filter(None, alternatives(every, page.root, page)), [])


def read_records(views: list[PageView], carried: Row | None) -> tuple[list[Record], list[str]]:
    records: list[Record] = []
    warnings: list[str] = []
    for rule in views[0].config.rules if views else ():
        pages = [page for page in views if any(rule is applied for applied in page.rules)]
        if rule.fields and pages:
            problems: list[str] = []
            rows = _items(rule, pages, problems) if rule.each else _whole_page(rule, pages, problems)
            for row in rows:
                row |= {name: value for name, value in (carried or {}).items() if row.get(name) is None}
                records.append(Record(rule.name, row, _key(rule, row)))
            warnings += [f"{rule.name}.{problem}" for problem in dict.fromkeys(problems)][:_MOST_WARNINGS]
    return records, warnings


def _items(rule: Rule, pages: list[PageView], problems: list[str]) -> list[Row]:
    """Captures of one page overlap: an item is new only if no earlier capture held it as often."""
    rows: list[Row] = []
    seen: Counter[str] = Counter()
    for page in pages:
        here: Counter[str] = Counter()
        for item in items_of(rule, page):
            row = read_fields(rule.fields, item, page, problems)
            mark = (rule.key and _key(rule, row)) or json.dumps(row)
            here[mark] += 1
            rows += [row] if here[mark] > seen[mark] else []
        seen |= here
    if not rows and rule.each and rule.each.required:
        problems.append("each: required, but missing (no match)")
    return rows


def _whole_page(rule: Rule, pages: list[PageView], problems: list[str]) -> list[Row]:
    """Of several captures, a single value is the first that any has, and lists are joined."""
    if len(pages) == 1:
        return [read_fields(rule.fields, pages[0].root, pages[0], problems)]
    row: Row = {}
    for name, spec in rule.fields.items():
        readings = [read_field(spec, page.root, page) for page in pages]
        filled = [found for found in readings if found.lost is None] or readings[:1]
        row[name] = _joined([found.value or [] for found in filled]) if spec.all or spec.table else filled[0].value
        if spec.type == "price":
            row[f"{name}_currency"] = filled[0].currency
        problems += [f"{name}: {problem}" for found in filled for problem in found.problems]
    return [row]


def _joined(lists: list[list[Any]]) -> list[Any]:
    joined = []
    seen: Counter[str] = Counter()
    for values in lists:
        here: Counter[str] = Counter()
        for value in values:
            here[mark := json.dumps(value)] += 1
            joined += [value] if here[mark] > seen[mark] else []
        seen |= here
    return joined


def _key(rule: Rule, row: Row) -> str | None:
    values = [row.get(name) for name in rule.key]
    if all(value is None for value in values):
        return None
    return str(values[0]) if len(values) == 1 else json.dumps(values, ensure_ascii=False)


def missing_required(page: PageView) -> list[str]:
    """The required fields that have no value yet."""
    missing: list[str] = []
    for rule in () if page.gone else page.rules:
        required = {name: spec for name, spec in rule.fields.items() if _is_awaited(spec)}
        if required or (rule.each and rule.each.required):
            items = items_of(rule, page)
            missing += [] if items else [f"{rule.name}.each"]
            missing += [name for item in items for name in _missing(required, item, page)]
    return list(dict.fromkeys(missing))


def _is_awaited(spec: Field) -> bool:
    return spec.required or any(map(_is_awaited, spec.fields.values()))


def _missing(fields: dict[str, Field], scope: Any, page: PageView) -> list[str]:
    readings = {name: read_field(spec, scope, page) for name, spec in fields.items()}
    return [
        name
        for name, found in readings.items()
        if (found.lost and fields[name].required) or any("required, but" in text for text in found.problems)
    ]
