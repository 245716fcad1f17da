"""What the rules make of one page, and why: the data of the panel and of the terminal's report."""

import json
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

from crawler import rules
from crawler.config import Config, Field, Rule
from crawler.config.values import first_match
from crawler.frontier.scope import Scope
from crawler.model import Fetched
from crawler.rules import PageView
from crawler.rules.fields import read_field
from crawler.rules.links import links_with_elements
from crawler.rules.records import items_of
from crawler.rules.suggest.stable_selectors import near_selectors
from crawler.tree import Element, text_of
from crawler.tree.selectors import select

Report = dict[str, Any]
Locate = Callable[[Element], Any]
_COLOURS = ("#2563eb", "#d946ef", "#ea580c", "#0891b2", "#7c3aed", "#ca8a04", "#db2777", "#4d7c0f")
_MOST_MARKS = 300


def report_on(config: Config, fetched: Fetched, scope: Scope, locate: Locate, allowed: Callable[[str], bool]) -> Report:
    """`locate` gives an element's address in the window, and `allowed` the verdict of robots.txt."""
    url = fetched.final_url
    refusal = scope.rejection_reason(url) or (not allowed(url) and "robots.txt")
    notes = [*([f"A crawl would follow no link to this page: {refusal}"] if refusal else []), *fetched.warnings]
    if not fetched.captures:
        return {
            "url": url,
            "notes": [*notes, "This is a file, which rules do not read."],
            "rules": [],
            "links": [],
            "records": [],
        }
    page, colours = PageView.of(config, fetched)[-1], cycle(_COLOURS)
    records = rules.read(config, fetched, links=False).records
    links: list[Report] = []
    for element, link in links_with_elements(page):
        judged = scope.check_link(link, url, 0)
        reason = judged.reason or judged.skip_reason or (None if allowed(link.target) else "robots.txt")
        links.append(
            {
                "url": judged.target,
                "text": link.text[:80],
                "reason": reason,
                "at": locate(element) if len(links) < 5 * _MOST_MARKS else None,
            }
        )
    return {
        "url": url,
        "notes": notes + ([f"This page counts as gone: {page.gone} matches"] if page.gone else []),
        "rules": [
            _rule(rule, page, locate, colours) | {"records": sum(one.rule == rule.name for one in records)}
            for rule in config.rules
        ],
        "links": links,
        "records": [{"_rule": record.rule, **record.fields} for record in records],
    }


def _rule(rule: Rule, page: PageView, locate: Locate, colours: Iterator[str]) -> Report:
    if not any(rule is applied for applied in page.rules):
        matches_url = not rule.match or first_match(rule.match, page.fetched.final_url)
        why = f"nothing matches when: {rule.when}" if matches_url else f"the URL is not {' or '.join(rule.match)}"
        return {"name": rule.name, "applies": False, "why": why, "fields": []}
    items, fields = items_of(rule, page), []
    if rule.each:
        near = [] if items else _suggestions("", rule.each, page.root)
        each = {
            "name": "each",
            "value": f"{len(items)} items",
            "count": len(items),
            "lost": None if items else "no match",
        }
        fields.append(each | {"colour": "#64748b", "near": near, "at": _located(items, locate)})
    fields += [
        _field(name, spec, items, page, locate) | {"colour": next(colours)}
        for name, spec in rule.fields.items()
        if items
    ]
    return {"name": rule.name, "applies": True, "fields": fields}


def _field(name: str, spec: Field, items: list[Any], page: PageView, locate: Locate) -> Report:
    readings = [read_field(spec, item, page) for item in items]
    filled = [found for found in readings if found.lost is None]
    shown = (filled or readings)[0]
    lost = next((found.lost for found in readings if found.lost), None) or next(iter(shown.problems), None)
    matches = [match for found in readings for match in found.matches]
    value = json.dumps(shown.value, ensure_ascii=False) + (
        f" {shown.currency}" if isinstance(shown.currency, str) else ""
    )
    return {
        "name": name,
        "value": None if shown.value in (None, []) else value[:400],
        "count": len(matches),
        "lost": f"empty in {len(items) - len(filled)} of {len(items)} items: {lost}"
        if 0 < len(filled) < len(items)
        else lost,
        "near": [] if matches else _suggestions(name, spec, items[0]),
        "at": _located(matches, locate),
    }


def _located(matches: list[Any], locate: Locate) -> list[Any]:
    return [
        locate(match) for match in matches[:_MOST_MARKS] if isinstance(match, Element) and isinstance(match.tag, str)
    ]


def _suggestions(name: str, spec: Field, scope: Any) -> list[Report]:
    near = near_selectors(spec.css[0], name, scope) if spec.css and isinstance(scope, Element) else []
    return [{"css": css, "count": len(found := select(scope, css)), "text": text_of(found[0])[:60]} for css in near]


def as_text(report: Report) -> str:
    lines = [report["url"], *(f"! {note}" for note in report["notes"])]
    for rule in report["rules"]:
        lines.append(
            f"\n{rule['name']}: "
            + (f"applies, {rule['records']} record(s)" if rule["applies"] else f"does not apply ({rule['why']})")
        )
        for field in rule["fields"]:
            lines.append(f"  {field['name']} ({field['count']} matched): {field['value'] or 'empty'}")
            lines += [f"    {field['lost']}"] if field["lost"] else []
            lines += [f"    try {near['css']}  ({near['count']} matched: {near['text']})" for near in field["near"]]
    by_reason: dict[str, dict[str, None]] = {}
    for link in report["links"]:
        by_reason.setdefault(f"not followed, {link['reason']}" if link["reason"] else "followed", {})[link["url"]] = (
            None
        )
    for reason, targets in sorted(by_reason.items()):
        lines += [
            f"\nlinks {reason}: {len(targets)}",
            *(f"  {url}" for url in list(targets)[:10]),
            *["  …"] * (len(targets) > 10),
        ]
    return "\n".join(lines)
