"""Records as a table, in groups, side by side, and over time."""

from typing import Any

from aiohttp import web

from crawler.analysis.field_values import as_text, is_number
from crawler.analysis.groups import field_names, group_records, number_fields
from crawler.model import Row
from crawler.text.tokens import fold
from crawler.viewer.record_filters import contains_words, parse_filter, sort_records
from crawler.viewer.request_context import NotFound, RequestContext

_ROWS_PER_PAGE = 50
_MAX_COMPARED = 20
_SAMPLE_SIZE = 2000


def _column_fields(records: list[Row]) -> list[str]:
    """Return the fields that get a column. A price's currency is shown beside the price, so it gets none."""
    names = field_names(records)
    currencies = {f"{name}_currency" for name in names}
    return [name for name in names if name[0] != "_" and name not in currencies]


def _load_records(context: RequestContext) -> tuple[list[Row], dict[str, Any]]:
    """Return the records of the requested rule, and the template variables that describe them.

    Each record gets a number, `_pick`, by which a checkbox refers to it. Its key would not do, as keys can repeat.
    """
    counts = context.last_good.record_counts()
    rule = context.text("rule") or max(counts, key=counts.__getitem__, default="")
    if counts and rule not in counts:
        raise NotFound(f"There are no records of a rule named {rule}.")
    records = [record | {"_pick": number} for number, record in enumerate(context.last_good.records(rule))]
    notices = [str(collapse) for collapse in context.last_good.collapses if collapse.rule == rule]
    return records, {
        "collapses": notices,
        "rules": counts,
        "rule": rule,
        "fields": _column_fields(records),
        "total": len(records),
    }


def _apply_filters(context: RequestContext, records: list[Row], fields: list[str]) -> list[Row]:
    for name in fields:
        if text := context.text(f"f.{name}").strip():
            matches = parse_filter(text)
            records = [record for record in records if matches(record.get(name))]
    if words := fold(context.text("find")).split():
        records = [record for record in records if contains_words(record, fields, words)]
    return records


def table(context: RequestContext) -> web.Response:
    records, variables = _load_records(context)
    filtered = sort_records(_apply_filters(context, records, variables["fields"]), context.text("sort"))
    shown = context.paginate(filtered, _ROWS_PER_PAGE)
    return context.render("records.html", matching=len(filtered), numbers=number_fields(records), **shown, **variables)


def groups(context: RequestContext) -> web.Response:
    records, variables = _load_records(context)
    numbers, fields = number_fields(records), variables["fields"]
    by = context.text("by") or _default_group_field(records, [name for name in fields if name not in numbers] or fields)
    filtered = _apply_filters(context, records, fields)
    rows = group_records(filtered, by, context.text("of") or None)
    values = [value for row in rows for value in (row["min"], row["max"]) if value is not None]
    scale = {"axis_min": min([0, *values]), "axis_max": max([0, *values]), "max_count": rows[0]["count"] if rows else 0}
    shown = context.paginate(rows, _ROWS_PER_PAGE)
    return context.render("groups.html", by=by, numbers=numbers, matching=len(filtered), **scale, **shown, **variables)


def _default_group_field(records: list[Row], names: list[str]) -> str:
    """Choose the field with the fewest distinct values. Fields with only one value, or with lists, come last."""
    value_counts = {name: len({as_text(record.get(name)) for record in records[:_SAMPLE_SIZE]}) for name in names}
    has_lists = {name for name in names if any(isinstance(record.get(name), list) for record in records[:_SAMPLE_SIZE])}
    return min(names, key=lambda name: (value_counts[name] < 2, name in has_lists, value_counts[name]), default="")


def compare(context: RequestContext) -> web.Response:
    records, variables = _load_records(context)
    picks = set(context.request.query.getall("pick", ()))
    picked = [record for record in records if str(record["_pick"]) in picks]
    differing = {name for name in variables["fields"] if len({as_text(record.get(name)) for record in picked}) > 1}
    return context.render(
        "compare.html", rows=picked[:_MAX_COMPARED], picked=len(picked), differing=differing, **variables
    )


def history(context: RequestContext) -> web.Response:
    rule, key, archive = context.text("rule"), context.text("key"), context.archive
    rows = [row for crawl in archive.crawls() for row in archive.for_crawl(crawl.id).records_by_key(rule, key)]
    if not rows:
        raise NotFound("There is no such record.")
    charted = next(iter(number_fields(rows)), None)
    is_one_record = len({row["_crawl"] for row in rows}) == len(rows)
    points = []
    if charted and is_one_record:
        points = [(row["_crawl"], row[charted]) for row in rows if is_number(row.get(charted))]
    chart = {"charted": charted, "points": points}
    return context.render("history.html", rows=rows, fields=_column_fields(rows), rule=rule, key=key, **chart)
