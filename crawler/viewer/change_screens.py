"""What changed between two crawls, in the whole archive."""

from collections import Counter
from typing import Any, TypeVar

from aiohttp import web

from crawler import urls
from crawler.analysis.diff import PageChange, RecordChange
from crawler.analysis.field_values import is_number
from crawler.analysis.page_diff import page_diff
from crawler.analysis.record_fields import column_fields, field_names, label_field
from crawler.analysis.record_filters import RecordFilter
from crawler.analysis.word_diff import Piece, marked_hunks
from crawler.archive.reader import ArchiveReader
from crawler.errors import ConfigError
from crawler.model import Row
from crawler.viewer.request_context import RequestContext

_RECORDS_PER_PAGE = 50
# Each page in the list is compared again for its excerpt.
_PAGES_PER_PAGE = 20
_KINDS = ("added", "removed", "changed")
Change = TypeVar("Change", RecordChange, PageChange)


def overview(context: RequestContext) -> web.Response:
    is_chosen = context.text("from") or context.text("to")
    new = context.crawl_number("to") if is_chosen else context.crawl_with_changes
    old = context.crawl_number("from") if context.text("from") else context.crawl_before(new)
    crawls = context.archive.crawls()
    if old is None or old == new:
        return context.render("changes.html", crawls=crawls, old=new, new=new)
    old, new = sorted((old, new))
    found = context.state.changes.between(old, new, wait_seconds=2)
    # The comparison may still be adding to its lists.
    is_done, records, pages = found.is_done, found.records[:], found.pages[:]
    show = context.text("show") or ("records" if records else "pages")
    if show not in ("records", "pages"):
        raise ConfigError("show must be records or pages")
    values = _record_list(context, records) if show == "records" else _page_list(context, pages)
    later = context.archive.for_crawl(new)
    return context.render(
        "changes.html",
        crawls=crawls,
        old=old,
        new=new,
        found=found,
        is_done=is_done,
        show=show,
        totals={"records": len(records), "pages": len(pages)},
        skips_latest=not is_chosen and new != context.archive.crawl,
        later_crawl=later.crawl_row(),
        later_counts=later.counts(),
        **values,
    )


def _of_kind(context: RequestContext, changes: list[Change]) -> tuple[list[Change], dict[str, int]]:
    """Return the changes of the requested kind, and the count of each kind."""
    kind, counts = context.text("change"), Counter[str](change.kind for change in changes)
    if kind and kind not in _KINDS:
        raise ConfigError("change must be added, removed or changed")
    return [change for change in changes if kind in ("", change.kind)], {name: counts[name] for name in _KINDS}


def _record_list(context: RequestContext, changes: list[RecordChange]) -> dict[str, Any]:
    rules = Counter(change.record["_rule"] for change in changes)
    changes = [change for change in changes if context.text("rule") in ("", change.record["_rule"])]
    records = [change.record for change in changes]
    names = column_fields(field_names(records))
    # A filter may be left over from another rule, and the screen has no box in which to clear it.
    filters = [(name, text) for name, text in context.field_filters() if name in names]
    record_filter = RecordFilter(lambda: records, names, filters, context.text("find"))
    selected = set(map(id, record_filter.select(records)))
    changes = [change for change in changes if id(change.record) in selected]
    fields = Counter(name for change in changes if change.previous for name in _shown_fields(change))
    if field := context.text("field"):
        changes = [change for change in changes if change.previous and field in _shown_fields(change)]
    changes, kinds = _of_kind(context, changes)
    if field and context.text("sort") in ("rise", "fall"):
        sign = -1 if context.text("sort") == "rise" else 1
        changes.sort(key=lambda change: sign * (_relative_change(change, field) or 0))
    return {
        "rules": rules,
        "kinds": kinds,
        "fields": fields,
        "names": names,
        "errors": record_filter.errors,
        "can_sort": bool(field) and any(_relative_change(change, field) for change in changes),
        "matching": len(changes),
        "label_field": label_field,
        "shown_fields": _shown_fields,
        "relative_change": _relative_change,
        **context.paginate(changes, _RECORDS_PER_PAGE),
    }


def _shown_fields(change: RecordChange) -> list[str]:
    """A currency is shown beside its price, so the price stands for both."""
    prices = ((name, name.removesuffix("_currency")) for name in change.fields)
    return list(dict.fromkeys(price if price in change.record else name for name, price in prices))


def _relative_change(change: RecordChange, field: str) -> float | None:
    """Return by what share a number has risen. Prices in different currencies cannot be compared."""
    old, new = change.fields.get(field, (None, None))
    if is_number(old) and is_number(new) and old > 0 and f"{field}_currency" not in change.fields:
        return float(new / old - 1)
    return None


def _page_list(context: RequestContext, changes: list[PageChange]) -> dict[str, Any]:
    if context.text("find"):
        rows: list[Row] = [
            {"_change": change, "url": urls.readable(change.url), "title": change.title} for change in changes
        ]
        changes = [row["_change"] for row in RecordFilter(lambda: rows, [], [], context.text("find")).select(rows)]
    changes, kinds = _of_kind(context, changes)
    shown = context.paginate(changes, _PAGES_PER_PAGE)
    shown["rows"] = [(change, _changed_passages(context.archive, change)) for change in shown["rows"]]
    return {"kinds": kinds, "matching": len(changes), **shown}


def _changed_passages(archive: ArchiveReader, change: PageChange) -> list[list[Piece]]:
    if change.kind != "changed" or change.old_crawl is None or change.redirects:
        return []
    diff = page_diff(archive, change.url_id, change.old_crawl, change.new_crawl, archive.config.diff.ignore)
    passages = (passage for hunk in marked_hunks(diff.lines) for passage in hunk)
    return [passage for passage in passages if any(piece.kind != "same" for piece in passage)]


def marks(context: RequestContext) -> web.Response:
    """The URLs to mark in the list of pages by section, which a script draws."""
    found = context.latest_changes
    is_done, pages = (found.is_done, found.pages[:]) if found else (True, [])
    kinds = {urls.readable(change.url): change.kind for change in pages if change.kind != "removed"}
    return web.json_response({"isDone": is_done, "kinds": kinds})
