"""What changed between two crawls. A page that a crawl did not reach counts as unchanged."""

import difflib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crawler.analysis.collapse_check import find_collapses
from crawler.analysis.image_diff import PageImages, image_changes, image_urls
from crawler.archive.collapses import Collapse
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.config import Config
from crawler.errors import ConfigError, DamagedBlob
from crawler.model import Capture, Row
from crawler.rules.fields import is_empty
from crawler.tree import selectors
from crawler.tree.inner_text import lines_of
from crawler.urls import reasons


@dataclass(frozen=True, slots=True)
class _Version:
    """What one crawl found at a URL. `state` is "saved", "redirected" or "gone"."""

    crawl: int
    url: str
    state: str
    final_url: str | None


def _versions(archive: ArchiveReader) -> dict[int, _Version]:
    """Return the version of each URL that this reader reads. A failure counts only if the page is gone."""
    versions = {}
    # A site that is down may answer 404 for everything.
    is_working = archive.saved_count() > 0
    for visit in archive.visits_in_state("saved", "redirected", "failed"):
        if visit.state != "failed":
            versions[visit.url_id] = _Version(visit.crawl_id, visit.url, visit.state, visit.final_url)
        elif is_working and reasons.is_gone(visit.status, visit.reason):
            versions[visit.url_id] = _Version(visit.crawl_id, visit.url, "gone", visit.final_url)
    return versions


def changes(archive: ArchiveReader, old: int, new: int, ignore: Sequence[str]) -> Iterator[Row]:
    """Yield the changes to records, and then those to other pages. `ignore` holds CSS selectors of what to skip."""
    try:
        for selector in ignore:
            selectors.css(selector)
    except ValueError as error:
        raise ConfigError(f"--ignore: {error}") from None
    old_reader, new_reader = archive.for_crawl(old), archive.for_crawl(new)
    collapses: list[Collapse] = []
    if old < new:
        old_reader = LastGoodReader(old_reader)
        collapses = find_collapses(new_reader, old_reader)
    before = _versions(old_reader)
    after = before | _versions(new_reader)
    for collapse in collapses:
        counts = {"before": collapse.before, "after": collapse.after}
        yield {"url": collapse.url, "change": "collapsed", "rule": collapse.rule, "field": collapse.field, **counts}
    reported_urls = set()
    loading = {version.url for version in after.values() if version.state == "saved"}
    for change, page_urls in _record_changes(archive, before, after):
        reported_urls |= page_urls
        if change["url"] not in loading:
            yield change
        elif real_change := _without_collapses(change, collapses, new_reader.config):
            yield real_change
    for url_id, current in after.items():
        previous = before.get(url_id)
        if current is previous or (current.url in reported_urls and current.state != "redirected"):
            continue
        if previous is None or previous.state != "saved":
            if current.state == "saved":
                yield {"url": current.url, "change": "added"}
        elif current.state == "gone":
            yield {"url": current.url, "change": "removed"}
        elif current.state == "redirected":
            yield {"url": current.url, "change": "changed", "diff": f"now redirects to {current.final_url}"}
        elif text := page_diff(archive, url_id, previous.crawl, current.crawl, ignore):
            yield {"url": current.url, "change": "changed", "diff": text}


def _without_collapses(change: Row, collapses: list[Collapse], config: Config) -> Row | None:
    """Remove from a record's change what only shows that its rule has stopped working."""
    broken = {collapse.field for collapse in collapses if collapse.rule == change["rule"]}
    if not broken:
        return change
    key = next(rule.key for rule in config.rules if rule.name == change["rule"])
    # Records are matched by their key, or else by their content. If that has collapsed, all seem to be replaced.
    lost_identity = bool(broken & set(key)) if key else broken != {None}
    if change["change"] == "removed":
        return None if None in broken or lost_identity else change
    if change["change"] == "added":
        return None if lost_identity else change
    broken |= {f"{name}_currency" for name in broken}
    fields = {name: pair for name, pair in change["fields"].items() if not (name in broken and is_empty(pair[1]))}
    return change | {"fields": fields} if fields else None


def _records_by_key(archive: ArchiveReader, pages: dict[int, _Version]) -> dict[tuple[str, str], list[Row]]:
    """Return the records of these versions of the pages, by rule and key."""
    crawl_by_url = {version.url: version.crawl for version in pages.values() if version.state == "saved"}
    records = defaultdict(list)
    for crawl in sorted(set(crawl_by_url.values())):
        for record in archive.for_crawl(crawl).records():
            if crawl_by_url.get(record["_url"]) == crawl:
                records[record["_rule"], record["_key"]].append(record)
    return records


def _fields(record: Row | None) -> Row:
    return {name: value for name, value in (record or {}).items() if not name.startswith("_")}


def _record_changes(
    archive: ArchiveReader, before: dict[int, _Version], after: dict[int, _Version]
) -> Iterator[tuple[Row, set[str]]]:
    """Yield each change to a record, with the URLs of the pages that hold its old and new versions."""
    old_records, new_records = _records_by_key(archive, before), _records_by_key(archive, after)
    for rule, key in dict.fromkeys([*new_records, *old_records]):
        for old, new in _pair_records(old_records.get((rule, key), []), new_records.get((rule, key), [])):
            fields = _changed_fields(old, new)
            if old is None:
                kind = "added"
            elif new is None:
                kind = "removed"
            elif fields:
                kind = "changed"
            else:
                continue
            page_urls = [record["_url"] for record in (old, new) if record]
            yield {"url": page_urls[-1], "change": kind, "rule": rule, "key": key, "fields": fields}, set(page_urls)


def _changed_fields(old: Row | None, new: Row | None) -> Row:
    """Return `[old value, new value]` for each field that differs."""
    before, after = _fields(old), _fields(new)
    # If only one version of a record has a field, the rules have changed and the site has not.
    names = [name for name in after if name in before] if old and new else [*before, *after]
    return {name: [before.get(name), after.get(name)] for name in names if before.get(name) != after.get(name)}


def _pair_records(old: list[Row], new: list[Row]) -> Iterator[tuple[Row | None, Row | None]]:
    """Pair the old and new records that share a key. None stands for a record that was added or removed.

    If a rule has no key, all the records of a page share its URL as their key, so only their content tells them apart.
    """
    if len(old) == len(new) == 1:
        yield old[0], new[0]
        return
    old_by_content, new_by_content = _by_content(old), _by_content(new)
    removed = [record for content, record in old_by_content.items() if content not in new_by_content]
    added = [record for content, record in new_by_content.items() if content not in old_by_content]
    has_key = any(record["_key"] != record["_url"] for record in (*old, *new))
    if has_key and old and new:
        previous = removed[0] if removed else old[0]
        yield from ((previous, record) for record in added)
    else:
        yield from ((record, None) for record in removed)
        yield from ((None, record) for record in added)


def _by_content(records: list[Row]) -> dict[str, Row]:
    """Keep the first record with each content, because one item may be listed on several pages."""
    distinct: dict[str, Row] = {}
    for record in records:
        distinct.setdefault(repr(_fields(record)), record)
    return distinct


def _content_blobs(archive: ArchiveReader, url_id: int) -> tuple[list[str], str | None]:
    """Return the digests of a page's captures and the digest of a file's body. A URL has only one of the two."""
    if captures := archive.capture_blobs(url_id):
        return captures, None
    return [], archive.stored_body(url_id).blob


def page_diff(archive: ArchiveReader, url_id: int, old: int, new: int, ignore: Sequence[str]) -> str:
    """Return a unified diff of a page's text in two crawls, and then its changed images. It is empty if none differ."""
    old_reader, new_reader = archive.for_crawl(old), archive.for_crawl(new)
    old_captures, old_file = _content_blobs(old_reader, url_id)
    new_captures, new_file = _content_blobs(new_reader, url_id)
    old_digests, new_digests = old_reader.image_digests(url_id), new_reader.image_digests(url_id)
    if old_file != new_file:
        return "the file's content changed"
    if (old_captures, old_digests) == (new_captures, new_digests):
        return ""
    try:
        old_lines, old_images = _text_and_images(archive, old_captures, old_digests, ignore)
        new_lines, new_images = _text_and_images(archive, new_captures, new_digests, ignore)
    except DamagedBlob as error:
        return f"the page's content changed, but cannot be compared: {error}"
    # The first two lines of a unified diff only name the files.
    text_changes = list(difflib.unified_diff(old_lines, new_lines, n=1, lineterm=""))[2:]
    return "\n".join([*text_changes, *image_changes(old_images, new_images)])


def _text_and_images(
    archive: ArchiveReader, captures: list[str], image_digests: dict[str, str], ignore: Sequence[str]
) -> tuple[list[str], PageImages]:
    lines: list[str] = []
    all_urls: set[str] = set()
    shown_urls: dict[str, None] = {}
    for digest in captures:
        root = Capture(archive.blobs.get(digest)).root
        all_urls.update(image_urls(root))
        for selector in ignore:
            for element in selectors.select(root, selector):
                element.clear(keep_tail=True)
        lines += [f"title: {tag.text}" for tag in root.iterfind("head/title") if tag.text]
        lines += lines_of(root)
        shown_urls |= dict.fromkeys(image_urls(root))
    return lines, PageImages(image_digests, list(shown_urls), all_urls - shown_urls.keys())


def format_change(change: Row) -> str:
    heading = f"{change['change']} {change['url']}"
    if change["change"] == "collapsed":
        return f"{heading}\n    {Collapse(0, *(change[name] for name in Collapse._fields[1:]))}"
    if "rule" in change:
        record = change["rule"] if change["key"] == change["url"] else f"{change['rule']} {change['key']}"
        heading += f"  ({record})"
    lines = change.get("diff", "").splitlines()
    for name, values in change.get("fields", {}).items():
        old, new = (json.dumps(value, ensure_ascii=False) for value in values)
        lines.append(f"{name}: " + {"added": new, "removed": old, "changed": f"{old} → {new}"}[change["change"]])
    return "\n    ".join([heading, *lines])
