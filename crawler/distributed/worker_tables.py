"""What workers need besides the catalogue. None of it is part of an archive. Times are the database's."""

from sqlalchemy import BigInteger, Column, Float, Integer, MetaData, Table, Text

metadata = MetaData()

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("crawl_id", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("joined_at", Float, nullable=False),
    Column("seen_at", Float, nullable=False),
    Column("lost_at", Float, nullable=False),
    Column("rate", Float, nullable=False, default=0),
)

# A row for each worker, changed with each of its commits: exact totals, and no row that all must wait for.
tallies = Table(
    "tallies",
    metadata,
    Column("worker_id", Text, primary_key=True),
    Column("crawl_id", BigInteger, nullable=False),
    Column("saved", BigInteger, nullable=False, default=0),
    Column("bytes", BigInteger, nullable=False, default=0),
)

hosts = Table(
    "hosts",
    metadata,
    Column("host", Text, primary_key=True),
    # When a worker should next look for a page here; null while there is none.
    Column("ready_at", Float, index=True),
    # No lease before `opens_at`, and no request before `next_turn` or `paused_until`.
    Column("opens_at", Float, nullable=False, server_default="0"),
    Column("next_turn", Float, nullable=False, server_default="0"),
    Column("paused_until", Float, nullable=False, server_default="0"),
    Column("turns", Integer, nullable=False, server_default="0"),
    Column("delay", Float, nullable=False, server_default="0"),
    Column("penalty", Float, nullable=False, server_default="0"),
    Column("given_up", Text),
)

# A row for each page that is open at a host.
places = Table(
    "places",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("host", Text, nullable=False, index=True),
    Column("until", Float, nullable=False),
)
