"""A comparison as the lines that `crawler diff` prints and `Archive.diff` returns."""

import json
from collections.abc import Iterator, Sequence

from crawler.analysis.diff import Comparison, Kind
from crawler.analysis.record_pairs import changed_fields
from crawler.archive.collapses import Collapse
from crawler.archive.reader import ArchiveReader
from crawler.model import Row


def changes(archive: ArchiveReader, old: int, new: int, ignore: Sequence[str]) -> Iterator[Row]:
    """Yield the lines of `crawler diff --json`: the changes to records, and then those to other pages."""
    comparison = Comparison(archive, old, new, ignore)
    for collapse in comparison.collapses:
        counts = {"before": collapse.before, "after": collapse.after}
        yield {"url": collapse.url, "change": "collapsed", "rule": collapse.rule, "field": collapse.field, **counts}
    for change in comparison.record_changes():
        if change.previous and change.is_guess:
            # A `changed` line names its record only by the key, so it could not say which item of the page it means.
            yield _record_line("removed", change.previous, changed_fields(change.previous, None))
            yield _record_line("added", change.record, changed_fields(None, change.record))
        else:
            yield _record_line(change.kind, change.record, change.fields)
    for page in comparison.page_changes(comparison.pages_with_record_changes()):
        line = {"url": page.url, "change": page.kind}
        if page.diff:
            line["diff"] = str(page.diff)
        yield line


def _record_line(kind: Kind, record: Row, fields: Row) -> Row:
    return {"url": record["_url"], "change": kind, "rule": record["_rule"], "key": record["_key"], "fields": fields}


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
