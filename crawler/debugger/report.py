"""Reports what the rules extract from one page, and why. The panel, the terminal and `--json` show the same report.

In the report of a field, `lost` says why a value is missing, `near` lists similar selectors that do match, and `at`
holds the addresses of the matched elements in the browser window. A detected field also has a `source`.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from crawler import rules
from crawler.config import Config, Field, Rule
from crawler.config.values import first_match
from crawler.errors import HookError
from crawler.frontier.scope import Scope
from crawler.model import Fetched, Record
from crawler.rules import PageView
from crawler.rules.detect import Detected, detect
from crawler.rules.fields import read_field
from crawler.rules.items import items_of, read_items
from crawler.rules.links import links_with_elements
from crawler.rules.suggest.similar_selectors import similar_selectors
from crawler.tree import Element, text_of
from crawler.tree.selectors import select
from crawler.urls import reasons

Report = dict[str, Any]
Locate = Callable[[Element], Any]
_COLOURS = ("#2563eb", "#d946ef", "#ea580c", "#0891b2", "#7c3aed", "#ca8a04", "#db2777", "#4d7c0f")
_ITEM_COLOUR = "#64748b"
MAX_HIGHLIGHTS = 300
_MAX_HIGHLIGHTED_LINKS = 1500


@dataclass(frozen=True)
class OpenDetail:
    """The page shows the detail of one of a rule's items. `scope` is its dialog, or the whole page."""

    rule: Rule
    scope: Element


def detail_found_on(page: PageView) -> OpenDetail | None:
    """Guess whose detail a page is when it was opened by its URL: no rule reads it, but a detail's fields match."""
    if any(rule.field_types for rule in page.rules if rule.each is None or items_of(rule, page)):
        return None
    for rule in page.config.rules:
        specs = rule.detail.fields.values() if rule.detail else ()
        is_detected = rule.detail and rule.detail.detect and detect(rule.detail.detect, page)
        if is_detected or any(read_field(spec, page.root, page).missing_reason is None for spec in specs):
            return OpenDetail(rule, page.root)
    return None


def empty_report(url: str, notes: list[str]) -> Report:
    return {"url": url, "notes": notes, "rules": [], "links": [], "records": []}


def build_report(
    config: Config,
    fetched: Fetched,
    page: PageView | None,
    detail: OpenDetail | None,
    scope: Scope,
    locate: Locate,
    robots_allow: Callable[[str], bool],
) -> Report:
    """Apply the rules to a page. The records come from all captures in `fetched`, and the rest from `page`.

    `page` is the state that the window shows, and `locate` returns an element's address in it.
    """
    url = fetched.final_url
    notes = []
    reason = scope.rejection_reason(url)
    if not reason and not robots_allow(url):
        reason = reasons.ROBOTS
    if reason:
        notes.append(f"A crawl would follow no link to this page: {reason}")
    notes += fetched.warnings
    if page is None:
        return empty_report(url, [*notes, "This is a file, which rules do not read."])
    colours = cycle(_COLOURS)
    if page.gone:
        notes.append(f"This page counts as gone: {page.gone} matches")
    records = rules.read(config, fetched, links=False).records
    rule_reports = []
    for rule in config.rules:
        rule_report = _rule_report(rule, page, records, locate, colours)
        if rule.detail:
            detail_scope = detail.scope if detail and detail.rule.name == rule.name else None
            rule_report["detail"] = _detail_report(rule, detail_scope, page, locate, colours)
        rule_reports.append(rule_report)
    return {
        "url": url,
        "notes": notes,
        "rules": rule_reports,
        "links": _link_reports(page, scope, locate, robots_allow),
        "records": _shown_records(config, fetched, records, notes),
    }


def _shown_records(config: Config, fetched: Fetched, records: tuple[Record, ...], notes: list[str]) -> list[Report]:
    """Return the records after `on_record`. If the hook fails, add a note and return them as the rules read them."""
    if hooks := config.loaded_hooks:
        try:
            rows = hooks.with_records_changed(records, fetched.final_url, fetched.fetched_at)
        except HookError as error:
            notes.append(f"A crawl would fail this page, because {error}")
        else:
            hidden = ("_url", "_key", "_fetched_at")
            return [{name: value for name, value in row.items() if name not in hidden} for row in rows]
    return [{"_rule": record.rule, **record.fields} for record in records]


def _link_reports(page: PageView, scope: Scope, locate: Locate, robots_allow: Callable[[str], bool]) -> list[Report]:
    reports: list[Report] = []
    for element, link in links_with_elements(page):
        checked = scope.check_link(link, page.fetched.final_url, 0)
        reason = checked.reason or checked.skip_reason
        if not reason and not robots_allow(link.target):
            reason = reasons.ROBOTS
        address = locate(element) if len(reports) < _MAX_HIGHLIGHTED_LINKS else None
        reports.append({"url": checked.target, "text": link.text[:80], "reason": reason, "at": address})
    return reports


def _rule_report(
    rule: Rule, page: PageView, records: tuple[Record, ...], locate: Locate, colours: Iterator[str]
) -> Report:
    record_count = sum(record.rule == rule.name for record in records)
    if not any(rule is applied for applied in page.rules):
        matches_url = not rule.match or first_match(rule.match, page.fetched.final_url)
        why = f"nothing matches when: {rule.when}" if matches_url else f"the URL is not {' or '.join(rule.match)}"
        return {"name": rule.name, "applies": False, "why": why, "fields": [], "records": record_count}
    items = items_of(rule, page)
    fields = []
    if rule.each:
        fields.append(_each_report(rule.each, items, page, locate))
    if rule.detect and items:
        found = detect(rule.detect, page, read_items(rule, page)[0].element if rule.each else None)
        if found is None:
            why = f"no {rule.detect} was detected on this page"
            return {"name": rule.name, "applies": False, "why": why, "fields": [], "records": record_count}
        fields += _detected_reports(found, rule.fields, locate, colours)
    if items:
        for name, spec in rule.fields.items():
            fields.append(_field_report(name, spec, items, page, locate) | {"colour": next(colours)})
    return {"name": rule.name, "applies": True, "fields": fields, "records": record_count}


def _detail_report(rule: Rule, scope: Element | None, page: PageView, locate: Locate, colours: Iterator[str]) -> Report:
    detail = rule.detail
    assert detail
    if scope is None:
        return {"why": f"Open an item to see {', '.join(detail.fields) or f'its {detail.detect}'}.", "fields": []}
    found = detect(detail.detect, page, scope) if detail.detect else None
    fields = _detected_reports(found or {}, rule.all_fields, locate, colours)
    fields += [
        _field_report(name, spec, [scope], page, locate) | {"colour": next(colours)}
        for name, spec in detail.fields.items()
    ]
    return {"why": None, "fields": fields}


def _each_report(each: Field, items: list[Any], page: PageView, locate: Locate) -> Report:
    """Report a rule's `each` selector in the same form as a field."""
    return {
        "name": "each",
        "value": f"{len(items)} items",
        "count": len(items),
        "lost": None if items else "no match",
        "colour": _ITEM_COLOUR,
        "near": [] if items else _suggestions("", each, page.root),
        "at": addresses_of(items, locate),
    }


def _field_report(name: str, spec: Field, items: list[Any], page: PageView, locate: Locate) -> Report:
    results = [read_field(spec, item, page) for item in items]
    filled = [result for result in results if result.missing_reason is None]
    example = (filled or results)[0]
    problem = next((result.missing_reason for result in results if result.missing_reason), None) or next(
        iter(example.problems), None
    )
    if 0 < len(filled) < len(items):
        problem = f"empty in {len(items) - len(filled)} of {len(items)} items: {problem}"
    matches = [match for result in results for match in result.matches]
    value = json.dumps(example.value, ensure_ascii=False)
    if isinstance(example.currency, str):
        value += f" {example.currency}"
    return {
        "name": name,
        "value": None if example.value in (None, []) else value[:400],
        "count": len(matches),
        "lost": problem,
        "near": [] if matches else _suggestions(name, spec, items[0]),
        "at": addresses_of(matches, locate),
    }


def _detected_reports(
    found: dict[str, Detected | None], overridden: dict[str, Field], locate: Locate, colours: Iterator[str]
) -> list[Report]:
    return [
        _detected_report(name, detected, locate) | {"colour": next(colours)}
        for name, detected in found.items()
        if name not in overridden
    ]


def _detected_report(name: str, detected: Detected | None, locate: Locate) -> Report:
    return {
        "name": name,
        "value": json.dumps(detected.value, ensure_ascii=False)[:400] if detected else None,
        "source": f"from {detected.source}" if detected else "not detected",
        "count": int(detected is not None),
        "lost": None,
        "near": [],
        "at": addresses_of([detected.element] if detected else [], locate),
    }


def addresses_of(matches: list[Any], locate: Locate) -> list[Any]:
    """Locate the matches that are elements. Others, such as attributes and JSON values, cannot be highlighted."""
    return [
        locate(match) for match in matches[:MAX_HIGHLIGHTS] if isinstance(match, Element) and isinstance(match.tag, str)
    ]


def _suggestions(name: str, spec: Field, scope: Any) -> list[Report]:
    if not spec.css or not isinstance(scope, Element):
        return []
    suggestions = []
    for selector in similar_selectors(spec.css[0], name, scope):
        matches = select(scope, selector)
        suggestions.append({"css": selector, "count": len(matches), "text": text_of(matches[0])[:60]})
    return suggestions
