"""What changed between two crawls, for `crawler diff`, `Archive.diff` and the viewer.

Each crawl stands for the last good versions as of that crawl, so a page that it did not reach counts as unchanged.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from crawler.analysis.collapse_check import check_rule, checked_rules
from crawler.analysis.page_diff import PageDiff, page_diff
from crawler.analysis.record_pairs import changed_fields, has_key, pair_records
from crawler.archive.collapses import Collapse
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.errors import ConfigError
from crawler.model import Row
from crawler.rules.fields import is_empty
from crawler.tree import selectors
from crawler.urls import reasons

Kind = Literal["added", "removed", "changed"]
_RecordsByKey = dict[tuple[str, str], list[Row]]
# An older crawl often holds only the few pages that have failed since. Below this share, they are read one by one.
_MIN_SHARE_TO_READ_WHOLE = 0.05


@dataclass(frozen=True, slots=True)
class RecordChange:
    """`record` is the new version, or the old one if it was removed. `previous` is the old version of a changed record.

    `fields` has `[old value, new value]` for each field that differs. `is_guess` means that the record is one of
    several on its page and has no key, so that its versions were matched by their values.
    """

    kind: Kind
    record: Row
    previous: Row | None
    fields: Row
    is_guess: bool = False


@dataclass(frozen=True, slots=True)
class PageChange:
    """`old_crawl` and `new_crawl` hold the two versions. A page that is new has no `old_crawl`."""

    kind: Kind
    url_id: int
    url: str
    title: str | None
    old_crawl: int | None
    new_crawl: int
    diff: PageDiff
    redirects: bool


class _Version(NamedTuple):
    """What one crawl found at a URL. `state` is "saved", "redirected" or "gone"."""

    crawl: int
    url: str
    state: str
    final_url: str | None
    title: str | None


class Comparison:
    """The differences between two crawls. `ignore` holds CSS selectors of what to skip in pages."""

    def __init__(self, archive: ArchiveReader, old: int, new: int, ignore: Sequence[str]) -> None:
        try:
            for selector in ignore:
                selectors.css(selector)
        except ValueError as error:
            raise ConfigError(f"--ignore: {error}") from None
        self._archive, self._ignore = archive.for_crawl(new), ignore
        self._before = _versions(LastGoodReader(archive.for_crawl(old)))
        self._after = self._before | _versions(LastGoodReader(self._archive))
        self._whole_crawls = _main_crawls(self._before) | _main_crawls(self._after)
        self._hashes: dict[int, dict[int, int]] = {}
        old_records, new_records = self._records_by_key(self._before), self._records_by_key(self._after)
        self._all_record_changes = list(_record_changes(old_records, new_records))
        self.collapses = list(self._find_collapses(old_records, new_records)) if old < new else []

    def record_changes(self) -> Iterator[RecordChange]:
        """Yield the changes to records, except those that only show that a rule has stopped working."""
        loading = {version.url for version in self._after.values() if version.state == "saved"}
        for change in self._all_record_changes:
            if change.record["_url"] not in loading:
                yield change
            elif real_change := self._without_collapses(change):
                yield real_change

    def pages_with_record_changes(self) -> set[str]:
        records = (record for change in self._all_record_changes for record in (change.record, change.previous))
        return {record["_url"] for record in records if record}

    def page_changes(self, skipped_urls: Collection[str] = ()) -> Iterator[PageChange]:
        """Yield the changes to pages. A page in `skipped_urls` is reported only if it now redirects."""
        return filter(None, self.check_pages(skipped_urls))

    def check_pages(self, skipped_urls: Collection[str] = ()) -> Iterator[PageChange | None]:
        """Like `page_changes`, but also yield None for each unchanged page, so that a caller can show progress."""
        for url_id, current in self._after.items():
            previous = self._before.get(url_id)
            if current == previous or (current.url in skipped_urls and current.state != "redirected"):
                yield None
            else:
                yield self._page_change(url_id, previous, current)

    @property
    def page_count(self) -> int:
        """How many times `check_pages` yields."""
        return len(self._after)

    def _page_change(self, url_id: int, previous: _Version | None, current: _Version) -> PageChange | None:
        kind: Kind = "changed"
        diff, redirects = PageDiff(), current.state == "redirected"
        if previous is None or previous.state != "saved":
            if current.state != "saved":
                return None
            return PageChange("added", url_id, current.url, current.title, None, current.crawl, diff, redirects)
        if current.state == "gone":
            kind = "removed"
        elif redirects:
            diff = PageDiff(notes=[f"now redirects to {current.final_url}"])
        elif not (diff := self._page_diff(url_id, previous.crawl, current.crawl)):
            return None
        title = current.title if current.state == "saved" else previous.title
        return PageChange(kind, url_id, current.url, title, previous.crawl, current.crawl, diff, redirects)

    def _page_diff(self, url_id: int, old: int, new: int) -> PageDiff:
        """One query for each crawl rules out the pages that are the same to the byte."""
        if {old, new} <= self._whole_crawls:
            for crawl in {old, new} - self._hashes.keys():
                self._hashes[crawl] = self._archive.for_crawl(crawl).content_hashes()
            if self._hashes[old][url_id] == self._hashes[new][url_id]:
                return PageDiff()
        return page_diff(self._archive, url_id, old, new, self._ignore)

    def _find_collapses(self, old: _RecordsByKey, new: _RecordsByKey) -> Iterator[Collapse]:
        saved_again = {
            current.url: current.final_url
            for url_id, previous in self._before.items()
            if (current := self._after[url_id]) != previous and current.state == previous.state == "saved"
        }
        for rule in checked_rules(self._archive.config):
            yield from check_rule(self._archive, rule, saved_again, _of_rule(old, rule.name), _of_rule(new, rule.name))

    def _records_by_key(self, pages: dict[int, _Version]) -> _RecordsByKey:
        """Return the records of these versions of the pages, by rule and key."""
        ids_by_crawl: dict[int, dict[str, int]] = defaultdict(dict)
        for url_id, version in pages.items():
            if version.state == "saved":
                ids_by_crawl[version.crawl][version.url] = url_id
        records = defaultdict(list)
        for crawl, ids in sorted(ids_by_crawl.items()):
            reader = self._archive.for_crawl(crawl)
            # Only the whole crawl shows which rows with details are repeated on other pages.
            if crawl in self._whole_crawls or any(rule.detail for rule in reader.config.rules):
                found = (record for record in reader.records() if record["_url"] in ids)
            else:
                found = (record for url_id in ids.values() for record in reader.records_by_id(url_id))
            for record in found:
                records[record["_rule"], record["_key"]].append(record)
        return records

    def _without_collapses(self, change: RecordChange) -> RecordChange | None:
        """Remove from a record's change what only shows that its rule has stopped working."""
        rule_name = change.record["_rule"]
        broken = {collapse.field for collapse in self.collapses if collapse.rule == rule_name}
        if not broken:
            return change
        key = next(rule.key for rule in self._archive.config.rules if rule.name == rule_name)
        # Records are matched by their key, or else by their content. If that has collapsed, all seem to be replaced.
        lost_identity = bool(broken & set(key)) if key else broken != {None}
        if change.kind == "removed":
            return None if None in broken or lost_identity else change
        if change.kind == "added":
            return None if lost_identity else change
        broken |= {f"{name}_currency" for name in broken}
        fields = {name: pair for name, pair in change.fields.items() if not (name in broken and is_empty(pair[1]))}
        return replace(change, fields=fields) if fields else None


def _versions(archive: LastGoodReader) -> dict[int, _Version]:
    """Return the version of each URL that this reader reads. A failure counts only if the page is gone."""
    versions = {}
    for visit in archive.visits_in_state("saved", "redirected", "failed"):
        if visit.state != "failed" or reasons.is_gone(visit.status, visit.reason):
            state = "gone" if visit.state == "failed" else visit.state
            versions[visit.url_id] = _Version(visit.crawl_id, visit.url, state, visit.final_url, visit.title)
    return versions


def _main_crawls(versions: dict[int, _Version]) -> set[int]:
    counts = Counter(version.crawl for version in versions.values())
    return {crawl for crawl, count in counts.items() if count >= _MIN_SHARE_TO_READ_WHOLE * len(versions)}


def _of_rule(records: _RecordsByKey, rule: str) -> Iterator[Row]:
    return (record for (name, _), with_key in records.items() if name == rule for record in with_key)


def _record_changes(old_records: _RecordsByKey, new_records: _RecordsByKey) -> Iterator[RecordChange]:
    for key in dict.fromkeys([*new_records, *old_records]):
        before, after = old_records.get(key, []), new_records.get(key, [])
        for old, new in pair_records(before, after):
            fields = changed_fields(old, new)
            if old and new:
                if fields:
                    is_guess = not has_key(new) and len(before) + len(after) > 2
                    yield RecordChange("changed", new, old, fields, is_guess)
            elif record := new or old:
                yield RecordChange("added" if new else "removed", record, None, fields)
