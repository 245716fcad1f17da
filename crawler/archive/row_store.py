"""Stores a visit's captures, responses, links and records, except those that the page's previous visit has stored.

A row that a visit stores itself has its true position. The visit's spans name the stored row for every position.
"""

import json
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Self

from cachetools import LRUCache
from sqlalchemy import Connection, Table, bindparam, delete, func, insert, select, update

from crawler.archive import catalogue, header_changes, spans
from crawler.archive.catalogue import PER_VISIT, SPAN_COLUMNS, STORED, crawls, resolved, stored_visits
from crawler.archive.prepared import Prepared
from crawler.archive.spans import Span
from crawler.model import Row

# The values of a row's columns, without the crawl, the URL id and the position.
Values = tuple[Any, ...]
# The crawl and the position that a row is stored under.
Address = tuple[int, int]

COLUMNS = {view: tuple(view.c.keys()[3:]) for view in PER_VISIT}
_HEADERS, _BLOB = (COLUMNS[catalogue.responses].index(name) for name in ("headers", "blob"))
# Each part of a long list, and each of its details, is compared with the same rows, so these are kept in memory.
_MIN_ROWS_TO_CACHE = 500
# Each detail page reads the spans of its list's records, so with no limit a list's time would grow with its square.
MAX_RECORD_SPANS = 500

_THIS_VISIT = (stored_visits.c.crawl_id == bindparam("crawl")) & (stored_visits.c.url_id == bindparam("id"))
_UPDATE_VISIT = Prepared(update(stored_visits).where(_THIS_VISIT))
_GET_SPANS = {view: Prepared(select(column).where(_THIS_VISIT)) for view, column in SPAN_COLUMNS.items()}
_GET_HEADER_CHANGES = Prepared(select(stored_visits.c.header_changes).where(_THIS_VISIT))
_OF_URL = select(stored_visits.c.crawl_id).where(stored_visits.c.url_id == bindparam("id"))
_PREVIOUS_VISIT = Prepared(
    _OF_URL.add_columns(*SPAN_COLUMNS.values(), stored_visits.c.same_as, *map(resolved, catalogue.SHARED_VISIT_COLUMNS))
    .where(stored_visits.c.crawl_id.in_(select(crawls.c.id).where(crawls.c.id < bindparam("crawl"))))
    .where(stored_visits.c.final_id.is_not(None))
    .order_by(stored_visits.c.crawl_id.desc())
    .limit(1)
)
_LATER_VISITS = _OF_URL.where(
    stored_visits.c.crawl_id.in_(select(crawls.c.id).where(crawls.c.id > bindparam("crawl")))
).order_by(stored_visits.c.crawl_id)
_LATER_SPANS = {view: Prepared(_LATER_VISITS.add_columns(column)) for view, column in SPAN_COLUMNS.items()}


class _Statements:
    """The statements for one of the four tables. They are built once, because that costs more than running them."""

    def __init__(self, view: Table) -> None:
        table = STORED[view]
        of_visit = (table.c.crawl_id == bindparam("crawl")) & (table.c.url_id == bindparam("id"))
        at_position = of_visit & (table.c.position == bindparam("at"))
        rows = select(table.c.position, *table.c[COLUMNS[view]]).where(of_visit).order_by(table.c.position)
        self.names = tuple(table.c.keys())
        self.insert = Prepared(insert(table))
        self.select = Prepared(rows)
        self.select_between = Prepared(rows.where(table.c.position.between(bindparam("first"), bindparam("last"))))
        self.end = Prepared(select(func.max(table.c.position) + 1).where(of_visit))
        self.delete = Prepared(delete(table).where(of_visit))
        self.delete_one = Prepared(delete(table).where(at_position))
        self.update_one = Prepared(update(table).where(at_position))


_STATEMENTS = {view: _Statements(view) for view in PER_VISIT}


class _PreviousVisit(NamedTuple):
    # For each view, the crawls under which the visit's rows are stored.
    sources: dict[Table, set[int]]
    # The values of `SHARED_VISIT_COLUMNS`, and the crawl under which they are stored.
    shared: list[Any]
    crawl_with_shared: int
    # The bodies that its spans name in place of those in the stored responses.
    replacing_blobs: set[str]

    @classmethod
    def from_row(cls, row: Values) -> Self:
        crawl, *rest = row
        same_as, *shared = rest[len(PER_VISIT) :]
        found = {view: spans.from_column(column or []) for view, column in zip(PER_VISIT, rest, strict=False)}
        sources = {view: {span.crawl for span in found[view]} or {crawl} for view in PER_VISIT}
        return cls(sources, shared, same_as or crawl, {span.blob for span in found[catalogue.responses] if span.blob})


class _EarlierRows(NamedTuple):
    """The stored rows that a new row may be equal to."""

    values: dict[Address, Values]
    identities: dict[Address, Hashable]
    addresses: dict[Hashable, Address]
    # See `_PreviousVisit`.
    replacing_blobs: set[str]


def _identity(view: Table, values: Values) -> Hashable:
    """Return what two rows must have in common to be stored as one."""
    if view is catalogue.responses:
        # The other headers, and the body, can be stored as changes.
        types = (values[_HEADERS].get(name) for name in ("content-type", catalogue.REQUEST_TYPE_KEY))
        return (*values[:_HEADERS], *types, values[_BLOB] is None, *values[_BLOB + 1 :])
    if view is catalogue.records:
        # As Python values, 1, 1.0 and True would be equal, and so would fields in another order.
        return json.dumps(values)
    return values


class RowStore:
    """Works inside its caller's transaction. Each `view` is one of `catalogue.PER_VISIT`."""

    def __init__(self, db: Connection, crawl: int) -> None:
        self._db = db
        self._crawl = crawl
        first, last = db.execute(select(func.min(crawls.c.id), func.max(crawls.c.id))).one()
        self._has_earlier_crawls, self._has_later_crawls = first < crawl, crawl < last
        # Earlier crawls do not change while this one is written, so these stay valid after a rollback.
        self._previous_visits: LRUCache[int, _PreviousVisit | None] = LRUCache(8)
        self._long_lists: LRUCache[tuple[Table, int], _EarlierRows] = LRUCache(8)

    def shared_columns(self, url_id: int, columns: Row) -> Row:
        """Take the columns of a finished visit. Replace those that the previous visit had too with a reference."""
        previous = self._previous_visit(url_id)
        if previous is None or previous.shared != [columns.get(name) for name in catalogue.SHARED_VISIT_COLUMNS]:
            return columns
        return columns | dict.fromkeys(catalogue.SHARED_VISIT_COLUMNS) | {"same_as": previous.crawl_with_shared}

    def count(self, view: Table, url_id: int) -> int:
        found = self._spans(view, url_id)
        return found[-1].end if found else 0

    def read(self, view: Table, url_id: int, start: int, end: int) -> Iterator[tuple[int, Values]]:
        return rows_between(self._db, view, self._crawl, url_id, start, end)

    def append(self, view: Table, url_id: int, rows: Sequence[Values], *, is_empty: bool) -> Row:
        """Return columns that the caller must set on the visit. So one update can serve several tables.

        `is_empty` says that the visit has no rows in this table yet, which saves a query.
        """
        if not rows:
            return {}
        before = [] if is_empty else self._spans(view, url_id)
        start = before[-1].end if before else 0
        earlier = self._earlier_rows(view, url_id)
        if not earlier.values and all(span.crawl == self._crawl for span in before):
            self._insert(view, self._crawl, url_id, list(enumerate(rows, start)))
            return {}
        addresses = list(self._addresses(view, rows, start, earlier))
        own = [(position, rows[position - start]) for crawl, position in addresses if crawl == self._crawl]
        self._insert(view, self._crawl, url_id, own)
        columns: Row = {}
        blobs: dict[int, str] = {}
        if view is catalogue.responses:
            stored = [earlier.values.get(address, row) for address, row in zip(addresses, rows, strict=True)]
            pairs = dict(enumerate(zip(stored, rows, strict=True), start))
            blobs = {position: new[_BLOB] for position, (old, new) in pairs.items() if old[_BLOB] != new[_BLOB]}
            columns = self._header_changes(url_id, pairs)
        all_spans = [*before, *spans.covering(addresses, start, blobs)]
        return columns | self._span_column(view, url_id, all_spans)

    def _span_column(self, view: Table, url_id: int, new: list[Span]) -> Row:
        """If records need too many spans, the visit gets its own copy of each, and needs none."""
        column = spans.to_column(new, self._crawl)
        if view is catalogue.records and column and len(column) > MAX_RECORD_SPANS:
            shared = [span for span in spans.from_column(column) if span.crawl != self._crawl]
            self._insert(view, self._crawl, url_id, list(_rows_in(self._db, view, url_id, shared)))
            column = None
        return {SPAN_COLUMNS[view].name: column}

    def _addresses(self, view: Table, rows: Sequence[Values], start: int, earlier: _EarlierRows) -> Iterator[Address]:
        following = (0, 0)
        for position, row in enumerate(rows, start):
            identity = _identity(view, row)
            address = earlier.addresses.get(identity)
            # A body that has changed and then stayed gets its own row, or else every later visit would have to name it.
            if address is None or (view is catalogue.responses and row[_BLOB] in earlier.replacing_blobs):
                address = self._crawl, position
            elif address[0] == following[0] and earlier.identities.get(following) == identity:
                # Of a crawl's equal rows, the one that continues the span is taken.
                address = following
            yield address
            following = address[0], address[1] + 1

    def _header_changes(self, url_id: int, pairs: dict[int, tuple[Values, Values]]) -> Row:
        """`pairs` has the stored row and the new row of each position. Returns the columns to update."""
        changes = {
            position: header_changes.changes_between(old[_HEADERS], new[_HEADERS])
            for position, (old, new) in pairs.items()
            if old[_HEADERS] != new[_HEADERS]
        }
        if not changes:
            return {}
        if 0 in pairs:
            return {"header_changes": header_changes.packed(changes, pairs[0][0][_HEADERS])}
        _, first = next(self.read(catalogue.responses, url_id, 0, 1))
        before = _GET_HEADER_CHANGES.scalar(self._db, {"crawl": self._crawl, "id": url_id}) or b""
        return {"header_changes": before + header_changes.packed(changes, first[_HEADERS])}

    def replace_record(self, url_id: int, position: int, row: Values) -> None:
        view, at = catalogue.records, {"crawl": self._crawl, "id": url_id, "at": position}
        self._copy_to_later_visits(view, url_id)
        address = self._earlier_rows(view, url_id).addresses.get(_identity(view, row))
        columns = dict(zip(COLUMNS[view], row, strict=True))
        if address is None and _STATEMENTS[view].update_one.run(self._db, at | columns):
            return
        before = self._spans(view, url_id)
        if address is None:
            self._insert(view, self._crawl, url_id, [(position, row)])
        else:
            _STATEMENTS[view].delete_one.run(self._db, at)
        crawl, first = address or (self._crawl, position)
        head, tail = spans.between(before, 0, position), spans.between(before, position + 1, before[-1].end)
        column = self._span_column(view, url_id, [*head, Span(crawl, 1, first, position), *tail])
        _UPDATE_VISIT.run(self._db, {"crawl": self._crawl, "id": url_id, **column})

    def clear(self, view: Table, url_id: int) -> None:
        self._copy_to_later_visits(view, url_id)
        _STATEMENTS[view].delete.run(self._db, {"crawl": self._crawl, "id": url_id})
        columns = {"header_changes": None} if view is catalogue.responses else {}
        self._set_spans(view, self._crawl, url_id, [], **columns)

    def _copy_to_later_visits(self, view: Table, url_id: int) -> None:
        """Call this before the visit's own rows change. The first later visit that uses a row gets a copy of it."""
        if not self._has_later_crawls:
            return
        visit = {"crawl": self._crawl, "id": url_id}
        if not _STATEMENTS[view].end.scalar(self._db, visit):
            return
        rows: dict[int, Values] = {}
        copies: dict[int, Address] = {}
        for later, column in _LATER_SPANS[view].rows(self._db, visit):
            found = spans.from_column(column or [])
            if all(span.crawl != self._crawl for span in found):
                continue
            rows = rows or {row[0]: row[1:] for row in _STATEMENTS[view].select.rows(self._db, visit)}
            addresses = [(span.crawl, span.first + offset) for span in found for offset in range(span.length)]
            new = []
            for position, (crawl, first) in enumerate(addresses):
                if crawl != self._crawl:
                    continue
                # A visit's own row must have its true position, so a row that it uses twice is copied twice.
                if first not in copies or copies[first][0] == later:
                    copies[first] = later, position
                    new.append((position, rows[first]))
                addresses[position] = copies[first]
            self._insert(view, later, url_id, new)
            blobs = {span.position: span.blob for span in found if span.blob}
            self._set_spans(view, later, url_id, spans.covering(addresses, 0, blobs))

    def _previous_visit(self, url_id: int) -> _PreviousVisit | None:
        """Return the URL's visit in the latest earlier crawl that saved it or saw it redirect, or None."""
        if not self._has_earlier_crawls:
            return None
        if url_id not in self._previous_visits:
            row = _PREVIOUS_VISIT.first(self._db, {"crawl": self._crawl, "id": url_id})
            self._previous_visits[url_id] = _PreviousVisit.from_row(row) if row else None
        return self._previous_visits[url_id]

    def _earlier_rows(self, view: Table, url_id: int) -> _EarlierRows:
        if cached := self._long_lists.get((view, url_id)):
            return cached
        values: dict[Address, Values] = {}
        if previous := self._previous_visit(url_id):
            for crawl in sorted(previous.sources[view], reverse=True):
                rows = _STATEMENTS[view].select.rows(self._db, {"crawl": crawl, "id": url_id})
                values |= {(crawl, row[0]): row[1:] for row in rows}
        identities = {address: _identity(view, row) for address, row in values.items()}
        # Of several equal rows, the first one of the latest crawl is found.
        addresses = {identity: address for address, identity in reversed(identities.items())}
        earlier = _EarlierRows(values, identities, addresses, previous.replacing_blobs if previous else set())
        if len(values) >= _MIN_ROWS_TO_CACHE:
            self._long_lists[view, url_id] = earlier
        return earlier

    def _spans(self, view: Table, url_id: int) -> list[Span]:
        visit = {"crawl": self._crawl, "id": url_id}
        if column := _GET_SPANS[view].scalar(self._db, visit):
            return spans.from_column(column)
        length = _STATEMENTS[view].end.scalar(self._db, visit)
        return [Span(self._crawl, length)] if length else []

    def _set_spans(self, view: Table, crawl: int, url_id: int, new: list[Span], **columns: Any) -> None:
        columns[SPAN_COLUMNS[view].name] = spans.to_column(new, crawl)
        _UPDATE_VISIT.run(self._db, {"crawl": crawl, "id": url_id, **columns})

    def _insert(self, view: Table, crawl: int, url_id: int, rows: list[tuple[int, Values]]) -> None:
        if rows:
            whole = [(crawl, url_id, position, *values) for position, values in rows]
            _STATEMENTS[view].insert.insert_all(self._db, _STATEMENTS[view].names, whole)


def rows_between(
    db: Connection, view: Table, crawl: int, url_id: int, start: int, end: int
) -> Iterator[tuple[int, Values]]:
    """Return a visit's stored rows from `start` up to `end`, with their positions. The view would scan all its rows."""
    column = _GET_SPANS[view].scalar(db, {"crawl": crawl, "id": url_id})
    return _rows_in(db, view, url_id, spans.between(spans.from_column(column or [[crawl, end]]), start, end))


def _rows_in(db: Connection, view: Table, url_id: int, wanted: list[Span]) -> Iterator[tuple[int, Values]]:
    for span in wanted:
        where = {"crawl": span.crawl, "id": url_id, "first": span.first, "last": span.first + span.length - 1}
        for row in _STATEMENTS[view].select_between.rows(db, where):
            yield row[0] - span.first + span.position, row[1:]
