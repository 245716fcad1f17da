"""The catalogue's tables and views. A change here needs a new FORMAT and a migration."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    TypeDecorator,
    case,
    func,
    literal_column,
    select,
)

FORMAT = 2
# The `parent_id` of a URL that no page linked to: it came from a sitemap or from the previous crawl.
NO_PARENT_PAGE = 0
# The key in `responses.headers` for the Content-Type of the request's body. No real header has such a name.
REQUEST_TYPE_KEY = ":request-content-type"
# In the fields of a record: the rows that `on_record` has made of it, which readers return in its place.
HOOK_RESULT_KEY = "_on_record"


class _WithoutNul(TypeDecorator[str]):
    """PostgreSQL refuses the NUL character, which a header or a request's body may hold."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and value.replace("\0", "\ufffd")


metadata = MetaData()
views = MetaData()
Text = String().with_variant(_WithoutNul(), "postgresql")
_Id = BigInteger().with_variant(Integer, "sqlite")
_Json = JSON(none_as_null=True)


def _visit_key_columns() -> list[Column[int]]:
    return [Column(name, _Id, primary_key=True) for name in ("crawl_id", "url_id", "position")]


meta = Table("meta", metadata, Column("key", Text, primary_key=True), Column("value", Text, nullable=False))

crawls = Table(
    "crawls",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("started_at", Text, nullable=False),
    Column("finished_at", Text),
    Column("config", _Json, nullable=False),
    Column("config_file", Text),
    Column("seeded_with", Text),
    Column("read_with", Text),
    Column("bytes", BigInteger, nullable=False, default=0),
)

urls = Table(
    "urls",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("key", LargeBinary, nullable=False, unique=True),
    Column("url", Text, nullable=False),
)

# These five are views, and they are what readers query. In format 1 they are tables with the same columns, so a reader
# needs no migration. A writer uses the tables in `STORED`.

visits = Table(
    "visits",
    views,
    Column("crawl_id", _Id, primary_key=True),
    Column("url_id", _Id, primary_key=True),
    Column("state", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("depth", Integer, nullable=False),
    Column("is_seed", Boolean, nullable=False, default=False),
    Column("parent_id", _Id),
    Column("linked_as", Text),
    Column("growth", Integer, nullable=False, default=0),
    Column("carried", _Json),
    Column("carried_rank", Text),
    Column("priority", Float),
    Column("shape", Text),
    Column("relevance", Float),
    Column("attempts", Integer, nullable=False, default=0),
    Column("not_before", Float, nullable=False, default=0),
    Column("token", Text),
    Column("leased_until", Float),
    Column("reason", Text),
    Column("status", Integer),
    Column("fetched_at", Text),
    Column("final_id", _Id),
    Column("final_url", Text),
    Column("redirects", _Json),
    Column("routes", _Json),
    Column("title", Text),
    Column("warnings", _Json),
    Column("content_type", Text),
    Column("via", Text),
    Column("screenshot", Text),
    Column("snapshot", Text),
    Column("file", Text),
)

captures = Table("captures", views, *_visit_key_columns(), Column("blob", Text, nullable=False))

responses = Table(
    "responses",
    views,
    *_visit_key_columns(),
    Column("url", Text, nullable=False),
    Column("method", Text, nullable=False),
    Column("request_body", Text),
    Column("status", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("headers", _Json, nullable=False),
    Column("blob", Text),
    Column("transcoded", Boolean, nullable=False),
)

links = Table(
    "links",
    views,
    *_visit_key_columns(),
    Column("target", Text, nullable=False),
    Column("target_id", _Id),
    Column("text", Text, nullable=False),
    Column("rel", Text, nullable=False),
    Column("cost", Integer, nullable=False),
    Column("reason", Text),
)

records = Table(
    "records",
    views,
    *_visit_key_columns(),
    Column("rule", Text, nullable=False),
    Column("key", Text),
    Column("fields", _Json, nullable=False),
)

PER_VISIT = (captures, responses, links, records)


def _stored(view: Table, *more: Column[Any] | Index, has_rowid: bool = True) -> Table:
    table = view.to_metadata(metadata, name=f"stored_{view.name}")
    return Table(table.name, metadata, *more, extend_existing=True, sqlite_with_rowid=has_rowid)


stored_visits = _stored(
    visits,
    Column("same_as", _Id),
    *(Column(f"{view.name}_from", _Json) for view in PER_VISIT),
    Column("header_changes", LargeBinary),
    # Without a rowid the table would be smaller, but SQLite would scan a whole crawl in place of `visits_in_order`.
    has_rowid=True,
)
STORED = {visits: stored_visits} | {view: _stored(view, has_rowid=view is not links) for view in PER_VISIT}
# For each view of rows, the column that holds a visit's spans.
SPAN_COLUMNS = {view: stored_visits.c[f"{view.name}_from"] for view in PER_VISIT}
# If `same_as` names a crawl, these columns are null, and the URL's visit in that crawl has their values.
SHARED_VISIT_COLUMNS = ("final_url", "redirects", "routes", "title", "content_type", "snapshot", "file")

# The state is written into the statement, because a database uses a partial index only if it can see the value.
IS_QUEUED = stored_visits.c.state == literal_column("'queued'")
Index("visits_in_order", *stored_visits.c["crawl_id", "state", "host", "depth", "url_id"])


def _priority_index(name: str, *columns: str) -> Index:
    """Only the orders `content` and `focused` set priorities, and only those of queued pages are looked up."""
    visit, where = stored_visits.c, IS_QUEUED & stored_visits.c.priority.is_not(None)
    order = (*visit["crawl_id", "state", "host", *columns], visit.priority.desc(), visit.url_id)
    return Index(name, *order, sqlite_where=where, postgresql_where=where)


PRIORITY_INDEXES = (_priority_index("queued_by_priority"), _priority_index("queued_by_shape", "shape"))


def resolved(name: str) -> ColumnElement[Any]:
    """Return the expression over `stored_visits` that gives the column of `visits` with this name."""
    visit, column = stored_visits.c, stored_visits.c[name]
    if name == "linked_as":
        url = select(urls.c.url).where(urls.c.id == visit.url_id).correlate(stored_visits)
        return func.coalesce(column, url.scalar_subquery()).label(name)
    if name not in SHARED_VISIT_COLUMNS:
        return column.label(name)
    same = stored_visits.alias("same").c
    shared = select(same[name]).where(same.crawl_id == visit.same_as, same.url_id == visit.url_id)
    return case((visit.same_as.is_(None), column), else_=shared.correlate(stored_visits).scalar_subquery()).label(name)


attempts = Table(
    "attempts",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("crawl_id", _Id, nullable=False),
    Column("url_id", _Id, nullable=False, index=True),
    Column("at", Text, nullable=False),
    Column("error", Text, nullable=False),
)

waits = Table(
    "waits",
    metadata,
    Column("url_id", _Id, primary_key=True, autoincrement=False),
    Column("crawl_id", _Id, nullable=False),
    Column("waits", _Json, nullable=False),
)
