"""What changed between two crawls. A page that a crawl did not reach is taken to be as it last was."""

import difflib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crawler.archive.reader import Archive
from crawler.errors import ConfigError
from crawler.model import Capture, Row
from crawler.tree import selectors
from crawler.tree.inner_text import lines_of
from crawler.urls import reasons


@dataclass(frozen=True, slots=True)
class _Version:
    crawl: int
    url: str
    state: str
    final_url: str | None


def _known(archive: Archive, crawls: Sequence[int]) -> dict[int, _Version]:
    """Each URL's last evidence in these crawls: saved, redirected or gone."""
    known = {}
    for crawl in crawls:
        for visit in archive.of_crawl(crawl).visits_in_state("saved", "redirected", "failed"):
            is_gone = reasons.is_gone(visit.status, visit.reason)
            if visit.state != "failed" or is_gone:
                known[visit.url_id] = _Version(crawl, visit.url, "gone" if is_gone else visit.state, visit.final_url)
    return known


def changes(archive: Archive, old: int, new: int, ignore: Sequence[str]) -> Iterator[Row]:
    try:
        for selector in ignore:
            selectors.css(selector)
    except ValueError as error:
        raise ConfigError(f"--ignore: {error}") from None
    before = _known(archive, [crawl.id for crawl in archive.crawls() if crawl.id <= old] if old < new else [old])
    after = before | _known(archive, [new])
    told = set()
    for change, pages in _record_changes(archive, before, after):
        told |= pages
        yield change
    for url_id, now in after.items():
        was = before.get(url_id)
        was_saved = was is not None and was.state == "saved"
        if now is was or (now.url in told and now.state != "redirected"):
            continue
        if now.state == "saved" and not was_saved:
            yield {"url": now.url, "change": "added"}
        elif now.state == "gone" and was_saved:
            yield {"url": now.url, "change": "removed"}
        elif now.state == "redirected" and was_saved:
            yield {"url": now.url, "change": "changed", "diff": f"now redirects to {now.final_url}"}
        elif was and now.state == "saved" and (text := page_diff(archive, url_id, was.crawl, now.crawl, ignore)):
            yield {"url": now.url, "change": "changed", "diff": text}


def _records(archive: Archive, pages: dict[int, _Version]) -> dict[tuple[str, str], list[Row]]:
    crawl_of = {version.url: version.crawl for version in pages.values() if version.state == "saved"}
    keyed = defaultdict(list)
    for crawl in sorted(set(crawl_of.values())):
        for record in archive.of_crawl(crawl).records():
            if crawl_of.get(record["_url"]) == crawl:
                keyed[record["_rule"], record["_key"]].append(record)
    return keyed


def _fields(record: Row | None) -> Row:
    return {name: value for name, value in (record or {}).items() if not name.startswith("_")}


def _record_changes(
    archive: Archive, before: dict[int, _Version], after: dict[int, _Version]
) -> Iterator[tuple[Row, set[str]]]:
    """Each change, and the pages that it speaks for."""
    old, new = _records(archive, before), _records(archive, after)
    for rule, key in dict.fromkeys([*new, *old]):
        for was, now in _paired(old.get((rule, key), []), new.get((rule, key), [])):
            values = _fields(was), _fields(now)
            # A field that only one side has comes from a change of rules, not of the site.
            names = [name for name in values[1] if name in values[0]] if was and now else [*values[0], *values[1]]
            fields = {
                name: [values[0].get(name), values[1].get(name)]
                for name in names
                if values[0].get(name) != values[1].get(name)
            }
            if fields or not (was and now):
                change = "changed" if was and now else "added" if now else "removed"
                line = {"url": (now or was or {})["_url"], "change": change, "rule": rule, "key": key, "fields": fields}
                yield line, {record["_url"] for record in (was, now) if record}


def _paired(old: list[Row], new: list[Row]) -> Iterator[tuple[Row | None, Row | None]]:
    """Records under one key. Without a key of their own, a page's items can only be told apart by content."""
    if len(old) == len(new) == 1:
        yield old[0], new[0]
        return
    by_content: list[dict[str, list[Row]]] = [defaultdict(list), defaultdict(list)]
    for side, records in zip(by_content, (old, new), strict=True):
        for record in records:
            side[repr(_fields(record))].append(record)
    # One item may be listed on several pages.
    gone, come = (
        [same[0] for content, same in side.items() if content not in other]
        for side, other in (by_content, by_content[::-1])
    )
    has_key = any(record["_key"] != record["_url"] for record in (*old, *new))
    if has_key and old and new:
        yield from ((gone[0] if gone else old[0], record) for record in come)
    else:
        yield from ((record, None) for record in gone)
        yield from ((None, record) for record in come)


def _blobs(archive: Archive, crawl: int, url_id: int) -> tuple[list[str], str | None]:
    """A page's captures, or a file's body."""
    reader = archive.of_crawl(crawl)
    if captures := reader.capture_blobs(url_id):
        return captures, None
    return [], reader.stored_body(url_id).blob


def page_diff(archive: Archive, url_id: int, old: int, new: int, ignore: Sequence[str]) -> str:
    sides = [_blobs(archive, crawl, url_id) for crawl in (old, new)]
    if sides[0] == sides[1]:
        return ""
    if any(file for _, file in sides):
        return "the file's content changed"
    before, after = (
        [line for blob in taken for line in _lines(Capture(archive.blobs.get(blob)), ignore)] for taken, _ in sides
    )
    return "\n".join(list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:])


def _lines(capture: Capture, ignore: Sequence[str]) -> list[str]:
    root = capture.root
    for element in (element for selector in ignore for element in selectors.select(root, selector)):
        element.clear(keep_tail=True)
    return [f"title: {tag.text}" for tag in root.iterfind("head/title") if tag.text] + lines_of(root)


def as_text(change: Row) -> str:
    about = (
        f"  ({change['rule']}{'' if change['key'] == change['url'] else ' ' + change['key']})"
        if "rule" in change
        else ""
    )
    lines = change.get("diff", "").splitlines()
    for name, values in change.get("fields", {}).items():
        was, now = (json.dumps(value, ensure_ascii=False) for value in values)
        lines.append(f"{name}: " + {"added": now, "removed": was, "changed": f"{was} → {now}"}[change["change"]])
    return "\n    ".join([f"{change['change']} {change['url']}{about}", *lines])
