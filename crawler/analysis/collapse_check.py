"""Noticing that a rule has stopped working, as it does after a site's redesign.

Only pages that were saved both times are compared, so an outage or a smaller crawl is never taken for a collapse.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from crawler.archive.collapses import Collapse
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.config import Rule
from crawler.config.values import first_match
from crawler.model import Row
from crawler.rules.fields import is_empty

# Losing one or two items is ordinary change, even from a short list.
_MIN_LOST = 3
# A field that most records lacked before, such as a sale price, may come and go.
_MIN_FILL_RATE = 0.5


@dataclass
class _Counts:
    records_by_url: Counter[str] = field(default_factory=Counter)
    values: Counter[str] = field(default_factory=Counter)
    fields: set[str] = field(default_factory=set)
    url_without_value: dict[str, str] = field(default_factory=dict)


def find_collapses(archive: ArchiveReader, earlier: LastGoodReader | None = None) -> list[Collapse]:
    """Compare a crawl with `earlier`. The default is, for each rule, the last crawls in which it worked."""
    max_drop = archive.config.expect.max_drop
    if max_drop is False:
        return []
    collapses = []
    for rule in archive.config.rules:
        baseline = earlier or LastGoodReader.before(archive, rule.name)
        if baseline and rule.field_types:
            collapses += _check_rule(rule, baseline, archive, 1 - float(max_drop.removesuffix("%")) / 100)
    return collapses


def _check_rule(rule: Rule, baseline: LastGoodReader, archive: ArchiveReader, min_share: float) -> list[Collapse]:
    saved_before = {visit.url for visit in baseline.visits_in_state("saved")}
    # If the user has narrowed `match`, the pages that it no longer names have lost nothing.
    pages = {
        visit.url
        for visit in archive.visits_in_state("saved")
        if visit.url in saved_before and (not rule.match or first_match(rule.match, visit.final_url or visit.url))
    }
    old, new = (
        _count(rule, baseline.records_of_pages(rule.name), pages),
        _count(rule, archive.records(rule.name), pages),
    )
    old_total, new_total = old.records_by_url.total(), new.records_by_url.total()
    if new_total < min_share * old_total and (old_total - new_total >= _MIN_LOST or not rule.each):
        ((url, _),) = (old.records_by_url - new.records_by_url).most_common(1)
        return [Collapse(archive.crawl, rule.name, None, old_total, new_total, url)]
    collapses = []
    for name, before in old.values.items():
        after = new.values[name]
        if name not in new.fields or before < _MIN_FILL_RATE * old_total:
            continue
        is_significant = (
            before - after >= _MIN_LOST
            or not new.values
            or (name in rule.all_fields and rule.all_fields[name].required)
        )
        is_currency = name.endswith("_currency") and name.removesuffix("_currency") in old.fields
        if after / new_total < min_share * before / old_total and is_significant and not is_currency:
            collapses.append(Collapse(archive.crawl, rule.name, name, before, after, new.url_without_value[name]))
    return collapses


def _count(rule: Rule, records: Iterable[Row], pages: set[str]) -> _Counts:
    counts = _Counts()
    for record in records:
        if record["_url"] not in pages:
            continue
        counts.records_by_url[record["_url"]] += 1
        for name, value in record.items():
            if name.startswith("_"):
                continue
            counts.fields.add(name)
            if is_empty(value) or (name in rule.all_fields and value == rule.all_fields[name].default):
                counts.url_without_value.setdefault(name, record["_url"])
            else:
                counts.values[name] += 1
    return counts
