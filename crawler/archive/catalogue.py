"""The catalogue's tables. A change here needs a new FORMAT and a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    TypeDecorator,
)

FORMAT = 1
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

visits = Table(
    "visits",
    metadata,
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
    Index("visits_in_order", "crawl_id", "state", "host", "depth", "url_id"),
)
# Only the orders `content` and `focused` set priorities, so these are partial indexes. Format 1 fixes their names.
_HAS_PRIORITY = visits.c.priority.is_not(None)
for _name, _columns in (("leads", ()), ("leads_by_shape", (visits.c.shape,))):
    _order = (*visits.c["crawl_id", "state", "host"], *_columns, visits.c.priority.desc(), visits.c.url_id)
    Index(_name, *_order, sqlite_where=_HAS_PRIORITY, postgresql_where=_HAS_PRIORITY)

captures = Table("captures", metadata, *_visit_key_columns(), Column("blob", Text, nullable=False))

responses = Table(
    "responses",
    metadata,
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
    metadata,
    *_visit_key_columns(),
    Column("target", Text, nullable=False),
    Column("target_id", _Id),
    Column("text", Text, nullable=False),
    Column("rel", Text, nullable=False),
    Column("cost", Integer, nullable=False),
    Column("reason", Text),
    sqlite_with_rowid=False,
)

records = Table(
    "records",
    metadata,
    *_visit_key_columns(),
    Column("rule", Text, nullable=False),
    Column("key", Text),
    Column("fields", _Json, nullable=False),
)

attempts = Table(
    "attempts",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("crawl_id", _Id, nullable=False),
    Column("url_id", _Id, nullable=False, index=True),
    Column("at", Text, nullable=False),
    Column("error", Text, nullable=False),
)

PER_VISIT = (captures, responses, links, records)
