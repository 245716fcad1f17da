"""Migrating a shared crawl, and keeping out the workers of releases that write format 1."""

import time

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import OperationalError

from crawler.archive import catalogue
from crawler.archive.clock import Now
from crawler.archive.migration import migrate
from crawler.distributed import worker_tables
from crawler.distributed.connection import LOCK_NOT_AVAILABLE
from crawler.distributed.worker_tables import IS_LIVE, workers
from crawler.errors import ArchiveError

_UNCHANGED_TABLES = ("meta", "crawls", "urls", "attempts", *worker_tables.metadata.tables)
# A running worker sends a heartbeat every second.
_SECONDS_WITHOUT_HEARTBEAT = 5
# A worker takes this SQL state for an outage. So it shows the message, marks no page as failed, and later stops.
_REFUSE_WRITES_TO_VISITS = f"""
CREATE FUNCTION refuse_format_1() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    RAISE object_not_in_prerequisite_state
    USING MESSAGE = 'the crawl now has archive format {catalogue.FORMAT}; upgrade snapshot-crawler';
END $$;
CREATE TRIGGER refuse_row INSTEAD OF INSERT OR UPDATE OR DELETE ON visits
    FOR EACH ROW EXECUTE FUNCTION refuse_format_1();
CREATE TRIGGER refuse_statement BEFORE INSERT OR UPDATE OR DELETE ON visits
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_format_1()
"""


def format_1_names() -> set[str]:
    return {*_UNCHANGED_TABLES, *catalogue.views.tables}


def migrate_shared(db: Connection, location: str) -> None:
    """This works inside the transaction in which a worker joins, so no other worker joins meanwhile."""
    if live := _running_workers(db):
        raise ArchiveError(
            f"{location} has archive format 1, and {live} running worker{'s' if live > 1 else ''} of an earlier "
            "release; stop those first, or let them finish"
        )
    db.exec_driver_sql("SET LOCAL lock_timeout = '10s'")
    try:
        db.exec_driver_sql(f"LOCK TABLE {', '.join(sorted(format_1_names()))}")
    except OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != LOCK_NOT_AVAILABLE:
            raise
        raise ArchiveError(
            f"cannot upgrade {location} to archive format {catalogue.FORMAT} while it is in use, for example by "
            "`crawler pull` or by a frozen worker; try again when that has ended"
        ) from None
    migrate(db, location)
    keep_out_format_1_workers(db)


def _running_workers(db: Connection) -> int:
    """A worker that was just killed still counts as live, so wait to see whether its heartbeats go on."""
    started = db.scalar(select(Now()))
    recent = select(func.count()).where(IS_LIVE, workers.c.seen_at > Now() - _SECONDS_WITHOUT_HEARTBEAT)
    while count := db.scalar(recent):
        if db.scalar(recent.where(workers.c.seen_at > started)):
            return count
        time.sleep(0.2)
    return 0


def keep_out_format_1_workers(db: Connection) -> None:
    """Such a worker may be about to join, or it may have stalled during the migration and then go on."""
    db.exec_driver_sql(_REFUSE_WRITES_TO_VISITS)
    # If it finds only some of its tables, it says that they belong to other software. If all of them are views, it
    # goes on to read the format, and says that it needs an upgrade. These views can be written like their tables.
    for name in _UNCHANGED_TABLES:
        db.exec_driver_sql(f"ALTER TABLE {name} RENAME TO stored_{name}")
        db.exec_driver_sql(f"CREATE VIEW {name} AS SELECT * FROM stored_{name}")
