"""Noticing that a rule has stopped working, as it does after a site's redesign.

Only pages that were saved both times are compared, so an outage or a smaller crawl is never taken for a collapse.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from crawler.archive.collapses import Collapse
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.config import Config, Rule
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


def find_collapses(archive: ArchiveReader) -> list[Collapse]:
    """Compare a crawl with, for each rule, the last crawls in which that rule worked."""
    collapses = []
    for rule in checked_rules(archive.config):
        if baseline := LastGoodReader.before(archive, rule.name):
            saved_before = {visit.url for visit in baseline.visits_in_state("saved")}
            saved = archive.visits_in_state("saved")
            pages = {visit.url: visit.final_url for visit in saved if visit.url in saved_before}
            old, new = baseline.records_of_pages(rule.name), archive.records(rule.name)
            collapses += check_rule(archive, rule, pages, old, new)
    return collapses


def checked_rules(config: Config) -> list[Rule]:
    return [rule for rule in config.rules if rule.field_types and config.expect.max_drop is not False]


def check_rule(
    archive: ArchiveReader,
    rule: Rule,
    final_urls: dict[str, str | None],
    old_records: Iterable[Row],
    new_records: Iterable[Row],
) -> list[Collapse]:
    """`archive` reads the later crawl. `final_urls` has the pages that were saved both times, by URL."""
    min_share = 1 - float(str(archive.config.expect.max_drop).removesuffix("%")) / 100
    # If the user has narrowed `match`, the pages that it no longer names have lost nothing.
    pages = {url for url, final in final_urls.items() if not rule.match or first_match(rule.match, final or url)}
    old, new = _count(rule, old_records, pages), _count(rule, new_records, pages)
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
    defaults = {name: spec.default for name, spec in rule.all_fields.items()}
    for record in records:
        if record["_url"] not in pages:
            continue
        counts.records_by_url[record["_url"]] += 1
        for name, value in record.items():
            if name.startswith("_"):
                continue
            counts.fields.add(name)
            if is_empty(value) or (name in defaults and value == defaults[name]):
                counts.url_without_value.setdefault(name, record["_url"])
            else:
                counts.values[name] += 1
    return counts
