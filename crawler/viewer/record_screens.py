"""Records as a table, in groups, side by side, and over time."""

import operator
import re
from collections.abc import Callable
from typing import Any

from aiohttp import web

from crawler.analysis.groups import field_names, grouped, is_number, number_fields, spelled
from crawler.export.tables import as_text
from crawler.model import Row
from crawler.rules.numbers import number as read_number
from crawler.text.tokens import fold
from crawler.viewer.request_context import NotFound, RequestContext

_ROWS_PER_PAGE = 50
_MOST_COMPARED = 20
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}


def _fields(records: list[Row]) -> list[str]:
    """A price shows its own currency."""
    names = field_names(records)
    return [name for name in names if name[0] != "_" and name.removesuffix("_currency") not in {*names} - {name}]


def _of_the_rule(asked: RequestContext) -> tuple[list[Row], dict[str, Any]]:
    """Each record gets a `_pick`, which tells it from others of its key."""
    counts = asked.archive.record_counts()
    rule = asked.text("rule") or max(counts, key=counts.__getitem__, default="")
    if counts and rule not in counts:
        raise NotFound(f"There are no records of a rule named {rule}.")
    records = [record | {"_pick": number} for number, record in enumerate(asked.archive.records(rule))]
    return records, {"rules": counts, "rule": rule, "fields": _fields(records), "total": len(records)}


def _number(written: str) -> float | None:
    try:
        return read_number(written, ".")
    except ValueError:
        return None


def _test(written: str) -> Callable[[Any], bool]:
    """`>100`, `100..200`, `=exactly`, or text that the value holds."""
    low, _, high = written.partition("..")
    least, most = _number(low), _number(high)
    if least is not None and most is not None:
        return lambda value: is_number(value) and least <= value <= most
    sign = re.match(r"[<>]?=?", written)
    if not (compare := _COMPARISONS.get(sign[0] if sign else "")):
        folded = fold(written)
        return lambda value: value is not None and folded in fold(f"{as_text(value)} {spelled(value)}")
    rest = written.lstrip("<>").removeprefix("=").strip()
    number = _number(rest)

    def holds(value: Any) -> bool:
        if is_number(value):
            return number is not None and compare(value, number)
        return compare is operator.eq and not rest if value is None else compare(as_text(value), rest)

    return lambda value: any(map(holds, value or [None])) if isinstance(value, list) else holds(value)


def _chosen(asked: RequestContext, records: list[Row], fields: list[str]) -> list[Row]:
    for name in fields:
        if written := asked.text(f"f.{name}").strip():
            test = _test(written)
            records = [record for record in records if test(record.get(name))]
    if words := fold(asked.text("find")).split():
        texts = (fold(" ".join(as_text(one[name]) for name in fields if one.get(name) is not None)) for one in records)
        records = [one for one, text in zip(records, texts, strict=True) if all(word in text for word in words)]
    return records


def _sorted(records: list[Row], order: str) -> list[Row]:
    """Empty values go last, whichever way the others go."""
    name = order.removeprefix("-")

    def key(record: Row) -> tuple[int, Any]:
        return (0, record[name]) if is_number(record[name]) else (1, fold(spelled(record[name])))

    filled = sorted((one for one in records if one.get(name) is not None), key=key, reverse=order != name)
    return filled + [one for one in records if one.get(name) is None]


def table(asked: RequestContext) -> web.Response:
    records, about = _of_the_rule(asked)
    chosen = _sorted(_chosen(asked, records, about["fields"]), asked.text("sort"))
    shown = asked.part_of(chosen, _ROWS_PER_PAGE)
    return asked.render("records.html", matching=len(chosen), numbers=number_fields(records), **shown, **about)


def groups(asked: RequestContext) -> web.Response:
    records, about = _of_the_rule(asked)
    numbers, fields = number_fields(records), about["fields"]
    by = asked.text("by") or _fit_to_group_by(records, [name for name in fields if name not in numbers] or fields)
    chosen = _chosen(asked, records, fields)
    rows = grouped(chosen, by, asked.text("of") or None)
    values = [value for row in rows for value in (row["min"], row["max"]) if value is not None]
    scale = {"least": min([0, *values]), "most": max([0, *values]), "largest": rows[0]["count"] if rows else 0}
    shown = asked.part_of(rows, _ROWS_PER_PAGE)
    return asked.render("groups.html", by=by, numbers=numbers, matching=len(chosen), **scale, **shown, **about)


def _fit_to_group_by(records: list[Row], names: list[str]) -> str:
    """The field with the fewest values, if it has more than one."""
    kinds = {name: len({as_text(record.get(name)) for record in records[:2000]}) for name in names}
    has_lists = {name for name in names if any(isinstance(record.get(name), list) for record in records[:2000])}
    return min(names, key=lambda name: (kinds[name] < 2, name in has_lists, kinds[name]), default="")


def compare(asked: RequestContext) -> web.Response:
    records, about = _of_the_rule(asked)
    picks = set(asked.request.query.getall("pick", ()))
    picked = [record for record in records if str(record["_pick"]) in picks]
    differing = {name for name in about["fields"] if len({as_text(record.get(name)) for record in picked}) > 1}
    return asked.render("compare.html", rows=picked[:_MOST_COMPARED], picked=len(picked), differing=differing, **about)


def history(asked: RequestContext) -> web.Response:
    rule, key, archive = asked.text("rule"), asked.text("key"), asked.archive
    rows = [row for crawl in archive.crawls() for row in archive.of_crawl(crawl.id).records_by_key(rule, key)]
    if not rows:
        raise NotFound("There is no such record.")
    name = next(iter(number_fields(rows)), None)
    points = [(row["_crawl"], row[name]) for row in rows if name and is_number(row.get(name))]
    is_one_record = len({row["_crawl"] for row in rows}) == len(rows)
    chart = {"charted": name, "points": points if is_one_record else []}
    return asked.render("history.html", rows=rows, fields=_fields(rows), rule=rule, key=key, **chart)
