"""How a ticked record is named in a URL, so that it is found again in another crawl.

A pick is a JSON object of the fields that identify a record, such as `{"_key":"A-17"}`.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from crawler.analysis.field_values import as_text
from crawler.analysis.record_pairs import fields_of, has_key, naming_field
from crawler.archive.reader import ArchiveReader
from crawler.errors import ConfigError
from crawler.model import Row
from crawler.viewer.record_cache import RecordSet

_SAMPLE_SIZE = 2000
_MAX_VALUE_LENGTH = 200


def picks_of(shown: list[Row], records: RecordSet, *, are_items: bool) -> list[str]:
    """`are_items` says that the rule has `each`. With no key, such a record's `_key` names only its page."""
    first = "_key"
    if are_items and shown and not has_key(shown[0]):
        first = records.cached("naming field", lambda: _short_naming_field(records.records)) or first
    by_value = records.cached(("by value", first), lambda: _by_value(records.records, first))
    picks = (_identify(record, first, by_value[as_text(record.get(first))]) for record in shown)
    return [json.dumps(pick, ensure_ascii=False, separators=(",", ":")) for pick in picks]


def _short_values(record: Row) -> Row:
    """Leave out the values that are too long for a URL."""
    return {name: value for name, value in record.items() if len(as_text(value)) <= _MAX_VALUE_LENGTH}


def _short_naming_field(records: list[Row]) -> str | None:
    sample = list(map(_short_values, records[:_SAMPLE_SIZE]))
    return naming_field(sample, sample)


def _by_value(records: list[Row], name: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for record in records:
        groups[as_text(record.get(name))].append(record)
    return groups


def _identify(record: Row, first: str, alike: list[Row]) -> Row:
    """Add fields until no other record has the same values. Texts come first, because they change least."""
    pick = {first: record.get(first)}
    for name in sorted(fields_of(_short_values(record)), key=lambda name: not isinstance(record[name], str)):
        same = [other for other in alike if other.get(name) == record[name]]
        if len(same) < len(alike):
            pick[name], alike = record[name], same
    return pick


def parse_pick(text: str, records: RecordSet) -> Row | None:
    """Earlier releases wrote a row's number, and such links still work. Return None if there is no such row."""
    if text.isascii() and text.isdigit() and len(text) < 10:
        return records.records[int(text)] if int(text) < len(records.records) else None
    with suppress(ValueError, RecursionError):
        if (pick := json.loads(text)) and isinstance(pick, dict):
            return pick
    raise ConfigError("This address does not name a record. Tick the records in the table again.")


def find_picked(picks: list[Row], records: Iterable[Row]) -> list[Row | None]:
    """Return the first record that has the values of each pick."""
    found: list[Row | None] = [None] * len(picks)
    waiting: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, pick in enumerate(picks):
        name, value = next(iter(pick.items()))
        waiting[name][as_text(value)].append(number)
    for record in records:
        for name, numbers_by_value in waiting.items():
            for number in numbers_by_value.get(as_text(record.get(name)), ()):
                if found[number] is None and all(record.get(key) == value for key, value in picks[number].items()):
                    found[number] = record
        if None not in found:
            break
    return found


def find_in_other_crawls(picks: list[Row], archive: ArchiveReader, rule: str) -> list[Row | None]:
    """Return each record as the latest crawl that has it saw it."""
    found: list[Row | None] = [None] * len(picks)
    for crawl in reversed(archive.crawls()):
        if None not in found:
            break
        in_crawl = find_picked(picks, archive.for_crawl(crawl.id).records(rule))
        found = [later or earlier for later, earlier in zip(found, in_crawl, strict=True)]
    return found
