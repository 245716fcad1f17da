"""Records as a table, in groups, and side by side."""

from collections import Counter

from aiohttp import web

from crawler.analysis.field_values import as_text
from crawler.analysis.groups import check_group_fields, default_number, summarise_groups
from crawler.analysis.record_fields import filled_columns
from crawler.model import Row
from crawler.viewer.record_images import RecordImages
from crawler.viewer.record_picks import find_in_other_crawls, find_picked, parse_pick, picks_of
from crawler.viewer.record_query import RecordQuery
from crawler.viewer.request_context import RequestContext

_ROWS_PER_PAGE = 50
_MAX_COMPARED = 20
_SAMPLE_SIZE = 2000


def table(context: RequestContext) -> web.Response:
    query = RecordQuery(context)
    shown = context.paginate(query.sorted(), _ROWS_PER_PAGE)
    are_items = any(rule.each is not None for rule in query.reader.config.rules if rule.name == query.rule)
    picks = picks_of(shown["rows"], query.all, are_items=are_items)
    finder = RecordImages(context.archive)
    images = [finder.of(record, query.all.fields) for record in shown["rows"]]
    # The order does not depend on the rows that are shown, so that a filter never moves the columns.
    sample = query.all.records[:_ROWS_PER_PAGE]
    fields = query.all.cached("columns", lambda: finder.image_field_first(sample, query.all.fields))
    inputs = [f"f.{name}" for name in query.all.fields]
    return context.render(
        "records.html",
        picks=picks,
        filter_parameters=inputs,
        images=images,
        fields=fields,
        **shown,
        **query.variables(),
    )


def groups(context: RequestContext) -> web.Response:
    query = RecordQuery(context)
    records, fields, numbers = query.all.records, query.all.fields, query.all.numbers
    by = context.text("by") or _default_group_field(records, [name for name in fields if name not in numbers] or fields)
    then = context.text("then") if context.text("then") != by else None
    if records:
        check_group_fields(query.all.names, numbers, by, context.text("of") or None, then)
    of = context.text("of") or default_number(numbers, by, then)
    key = ("groups", query.key, by, of, then)
    rows = query.all.cached(key, lambda: summarise_groups(query.selection.records, by, of, then))
    values = [0, *(value for row in rows for value in (row["min"], row["max"]) if value is not None)]
    scale = {"axis_min": min(values), "axis_max": max(values), "max_count": max([1, *(row["count"] for row in rows)])}
    shown = context.paginate(rows, _ROWS_PER_PAGE)
    choices = {"by": by, "then": then, "of": of, "fields": fields}
    row_counts = Counter(_group_of(row) for row in rows)
    links = [
        _group_url(context, row, by, then, has_several_currencies=row_counts[_group_of(row)] > 1)
        for row in shown["rows"]
    ]
    return context.render("groups.html", links=links, **choices, **scale, **shown, **query.variables())


def _group_of(row: Row) -> str:
    return repr((row["group"], row.get("subgroup")))


def _group_url(context: RequestContext, row: Row, by: str, then: str | None, *, has_several_currencies: bool) -> str:
    """Return the address of the table with exactly the records of this row."""
    values = {by: row["group"]}
    if then:
        values[then] = row["subgroup"]
    if has_several_currencies:
        values[f"{row['of']}_currency"] = row["currency"]
    filters = {f"f.{name}": "=" if value is None else f"={as_text(value)}" for name, value in values.items()}
    return context.current_url("/records", by=None, then=None, of=None, start=None, **filters)


def _default_group_field(records: list[Row], names: list[str]) -> str:
    """Choose the field with the fewest distinct values. Fields with only one value, or with lists, come last."""
    value_counts = {name: len({as_text(record.get(name)) for record in records[:_SAMPLE_SIZE]}) for name in names}
    has_lists = {name for name in names if any(isinstance(record.get(name), list) for record in records[:_SAMPLE_SIZE])}
    return min(names, key=lambda name: (value_counts[name] < 2, name in has_lists, value_counts[name]), default="")


def compare(context: RequestContext) -> web.Response:
    query = RecordQuery(context)
    texts = list(dict.fromkeys(context.request.query.getall("pick", ())))
    picks = [pick for text in texts[:_MAX_COMPARED] if (pick := parse_pick(text, query.all))]
    present = find_picked(picks, query.all.records)
    missing = [pick for pick, record in zip(picks, present, strict=True) if record is None]
    elsewhere = iter(find_in_other_crawls(missing, context.archive, query.rule))
    found = [(record, False) if record else (next(elsewhere), True) for record in present]
    rows = [record for record, _ in found if record]
    fields = filled_columns(rows)
    differing = {
        name for name in fields if len({repr((row.get(name), row.get(f"{name}_currency"))) for row in rows}) > 1
    }
    finder = RecordImages(context.archive)
    return context.render(
        "compare.html",
        rows=rows,
        are_absent=[is_absent for record, is_absent in found if record],
        not_found=min(len(texts), _MAX_COMPARED) - len(rows),
        left_out=max(len(texts) - _MAX_COMPARED, 0),
        differing=differing,
        images=[finder.of(record, fields) for record in rows],
        fields=finder.image_field_first(rows, fields),
        **query.variables(),
    )
