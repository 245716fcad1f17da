"""Writes the debugger's report as text, for the terminal."""

from collections import defaultdict
from collections.abc import Iterator

from crawler.debugger.report import Report

_MAX_PRINTED_LINKS = 10


def as_text(report: Report) -> str:
    lines = [report["url"], *(f"! {note}" for note in report["notes"])]
    for rule in report["rules"]:
        lines += _rule_lines(rule)
    lines += _link_lines(report["links"])
    return "\n".join(lines)


def _rule_lines(rule: Report) -> Iterator[str]:
    detail_fields = rule.get("detail", {}).get("fields", [])
    if rule["applies"]:
        yield f"\n{rule['name']}: applies, {rule['records']} record(s)"
    elif detail_fields:
        yield f"\n{rule['name']}: its detail, if an item leads to this page"
    else:
        yield f"\n{rule['name']}: does not apply ({rule['why']})"
    for field in (*rule["fields"], *detail_fields):
        origin = field.get("source") or f"{field['count']} matched"
        yield f"  {field['name']} ({origin}): {field['value'] or 'empty'}"
        if field["lost"]:
            yield f"    {field['lost']}"
        for suggestion in field["near"]:
            yield f"    try {suggestion['css']}  ({suggestion['count']} matched: {suggestion['text']})"


def _link_lines(links: list[Report]) -> Iterator[str]:
    urls_by_verdict: dict[str, list[str]] = defaultdict(list)
    for link in links:
        verdict = f"not followed, {link['reason']}" if link["reason"] else "followed"
        urls_by_verdict[verdict].append(link["url"])
    for verdict, urls in sorted(urls_by_verdict.items()):
        distinct_urls = list(dict.fromkeys(urls))
        yield f"\nlinks {verdict}: {len(distinct_urls)}"
        for url in distinct_urls[:_MAX_PRINTED_LINKS]:
            yield f"  {url}"
        if len(distinct_urls) > _MAX_PRINTED_LINKS:
            yield "  …"
