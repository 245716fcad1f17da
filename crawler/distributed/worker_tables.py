"""The tables that coordinate workers. They are no part of an archive. Times come from the database's clock."""

from sqlalchemy import BigInteger, Column, Float, Integer, MetaData, Table, Text

from crawler.archive.clock import Now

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
IS_LIVE = (workers.c.state == "running") & (workers.c.lost_at > Now())

# Each worker updates its own row with each commit. The sums are exact, and no worker waits for another's row.
worker_totals = Table(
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
    # When a worker should next look for a page of this host. It is null while the host has no queued page.
    Column("ready_at", Float, index=True),
    # No page is leased before `opens_at`, and no request is sent before `next_turn` or `paused_until`.
    Column("opens_at", Float, nullable=False, server_default="0"),
    Column("next_turn", Float, nullable=False, server_default="0"),
    Column("paused_until", Float, nullable=False, server_default="0"),
    # `turns` counts the requests, `delay` is the latest delay, and `penalty` is the longer delay after a 429.
    Column("turns", Integer, nullable=False, server_default="0"),
    Column("delay", Float, nullable=False, server_default="0"),
    Column("penalty", Float, nullable=False, server_default="0"),
    Column("given_up", Text),
)

# One row for each slot that is in use at a host. The table's name is kept for the crawls that already exist.
host_slots = Table(
    "places",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("host", Text, nullable=False, index=True),
    Column("until", Float, nullable=False),
)
