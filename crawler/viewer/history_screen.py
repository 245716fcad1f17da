"""One record in each crawl."""

from typing import Any, NamedTuple

from aiohttp import web

from crawler import urls
from crawler.analysis.field_values import is_number
from crawler.analysis.record_fields import filled_columns, label_field, number_fields
from crawler.analysis.record_pairs import changed_fields, content_of, digest_of, distinct, has_key, pair_records
from crawler.archive.reader import ArchiveReader
from crawler.model import Row
from crawler.viewer.record_images import RecordImages
from crawler.viewer.request_context import NotFound, RequestContext
from crawler.viewer.timeline import Timeline

_ITEMS_PER_PAGE = 100


class _Step(NamedTuple):
    """`changed` has the fields that differ from the version before. `absence` says why a crawl has no record."""

    crawl: int
    record: Row | None
    changed: Row
    absence: str = ""


def history(context: RequestContext) -> web.Response:
    """Several records may have one key. Then `item` is the digest of any version of the one that is meant."""
    rule, key = context.text("rule"), context.text("key")
    by_crawl = _records_by_crawl(context.archive, rule, key)
    if not by_crawl:
        raise NotFound("There is no such record.")
    latest_first = (record for records in reversed(by_crawl.values()) for record in records)
    start = next((record for record in latest_first if digest_of(record) == context.text("item")), None)
    latest = list(distinct(by_crawl[max(by_crawl)]).values())
    if start is None and len(latest) > 1:
        items = context.paginate(latest, _ITEMS_PER_PAGE)
        fields = filled_columns(latest)
        return context.render("history.html", rule=rule, key=key, fields=fields, **items)
    versions = _versions(start or latest[0], by_crawl)
    records, steps = list(versions.values()), _steps(context, versions)
    label = label_field(records[-1])
    changed = {name.removesuffix("_currency") for step in steps for name in step.changed}
    # What changed follows the name, so that it is in view however wide the table is.
    fields = sorted(filled_columns(records), key=lambda name: (name != label, name not in changed))
    finder = RecordImages(context.archive)
    return context.render(
        "history.html",
        rule=rule,
        key=key,
        label=records[-1][label] if label else None,
        fields=fields,
        steps=steps,
        images={crawl: finder.of(record, fields) for crawl, record in versions.items()},
        is_guess=not has_key(records[0]) and any(len(others) > 1 for others in by_crawl.values()),
        **_chart(records),
    )


def _records_by_crawl(archive: ArchiveReader, rule: str, key: str) -> dict[int, list[Row]]:
    """Return the records with this key, the oldest crawl first.

    Keys have no index, so a crawl is searched only if the pages that are known to have had the key do not have it.
    """
    by_crawl: dict[int, list[Row]] = {}
    page_ids = {archive.find_url_id(key)} if urls.is_web(key) and urls.resolve(key) else set()
    may_move = True
    for crawl in reversed(archive.crawls()):
        reader = archive.for_crawl(crawl.id)
        on_pages = (record for url_id in sorted(filter(None, page_ids)) for record in reader.records_by_id(url_id))
        records = [record for record in on_pages if (record["_rule"], record["_key"]) == (rule, key)]
        if not records and may_move:
            records = reader.records_by_key(rule, key)
            page_ids |= {archive.find_url_id(url) for url in {record["_url"] for record in records}}
        if records:
            by_crawl[crawl.id], may_move = records, has_key(records[0])
    return dict(reversed(by_crawl.items()))


def _versions(start: Row, by_crawl: dict[int, list[Row]]) -> dict[int, Row]:
    """Follow a record to the later crawls and to the earlier ones. Return its versions by crawl, the oldest first."""
    versions = {start["_crawl"]: start}
    later = [crawl for crawl in by_crawl if crawl > start["_crawl"]]
    earlier = [crawl for crawl in reversed(by_crawl) if crawl < start["_crawl"]]
    for crawls in (later, earlier):
        known = start
        for crawl in crawls:
            if counterpart := _counterpart(known, by_crawl[known["_crawl"]], by_crawl[crawl]):
                known = versions[crawl] = counterpart
    return dict(sorted(versions.items()))


def _counterpart(record: Row, its_neighbours: list[Row], candidates: list[Row]) -> Row | None:
    pairs, content = pair_records(its_neighbours, candidates), content_of(record)
    found = next((other for one, other in pairs if one and content_of(one) == content), None)
    return found or (candidates[0] if has_key(record) else None)


def _steps(context: RequestContext, versions: dict[int, Row]) -> list[_Step]:
    steps = []
    previous = versions[min(versions)]
    for crawl in (row.id for row in context.archive.crawls() if row.id >= min(versions)):
        if record := versions.get(crawl):
            steps.append(_Step(crawl, record, changed_fields(previous, record)))
            previous = record
        else:
            steps.append(_Step(crawl, None, {}, _absence(context, previous["_url"], crawl)))
    return steps


def _absence(context: RequestContext, url: str, crawl: int) -> str:
    url_id = context.archive.find_url_id(url)
    if url_id is None or crawl in (timeline := Timeline(context, url_id)).saved:
        return "Not found on its page"
    entry = timeline.entry(crawl)
    return f"Its page: {entry.outcome}" + (f" ({entry.detail})" if entry.detail else "")


def _chart(records: list[Row]) -> dict[str, Any]:
    """Chart the first number that has changed. Prices in an earlier currency do not fit on the same axis."""
    numbers = number_fields(records)
    name = min(numbers, key=lambda name: all(row.get(name) == records[0].get(name) for row in records), default="")
    priced = [row for row in records if is_number(row.get(name))]
    currency = f"{name}_currency"
    points = [(row["_crawl"], row[name]) for row in priced if row.get(currency) == priced[-1].get(currency)]
    return {"charted": name, "points": points}
