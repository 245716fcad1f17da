"""Migrating a catalogue from format 1 to format 2.

The rows of format 1 are valid rows of format 2, so none is copied. The migration renames tables, adds empty columns and
replaces two indexes. It is one transaction, so after a kill or a full disk the catalogue is wholly of format 1.
"""

import logging
from pathlib import Path

from sqlalchemy import Connection, Table, func, select, update
from sqlalchemy.schema import CreateColumn

from crawler.archive import catalogue
from crawler.archive.catalogue import meta
from crawler.archive.sql_views import create_views

_FORMAT = select(meta.c.value).filter_by(key="format")
_IS_FORMAT_1 = "is_format_1"
_VISITS_THAT_TAKE_LONG = 1_000_000


def format_of(db: Connection) -> int:
    return int(db.scalar(_FORMAT) or 0)


def is_format_1(db: Connection) -> bool:
    # This is asked for every page. The format never goes down, so the database is asked only until the answer is no.
    if db.info.get(_IS_FORMAT_1, True):
        db.info[_IS_FORMAT_1] = format_of(db) == 1
    return bool(db.info[_IS_FORMAT_1])


def tables_with_rows(db: Connection) -> dict[Table, Table]:
    """Return, for each table of the current format that this catalogue has rows for, the table that holds them."""
    tables = {table: table for table in catalogue.metadata.sorted_tables}
    if is_format_1(db):
        del tables[catalogue.waits]
        tables |= {stored: view for view, stored in catalogue.STORED.items()}
    return tables


def migrate(db: Connection, location: Path | str) -> None:
    """This works inside the caller's transaction."""
    notice = f"upgrading {location} to archive format {catalogue.FORMAT}, which earlier releases cannot open"
    # The last URL id and the last crawl's number are found at once, while counting the visits would itself be slow.
    urls, crawls = (db.scalar(select(func.max(table.c.id))) or 0 for table in (catalogue.urls, catalogue.crawls))
    if urls * crawls > _VISITS_THAT_TAKE_LONG:
        notice += "; this may take some minutes, and it is safe to interrupt"
    logging.getLogger("crawler").warning(notice)
    for name in ("leads", "leads_by_shape"):
        db.exec_driver_sql(f"DROP INDEX IF EXISTS {name}")
    for view, table in catalogue.STORED.items():
        db.exec_driver_sql(f"ALTER TABLE {view.name} RENAME TO {table.name}")
        for column in table.c:
            if column.name not in view.c:
                db.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {CreateColumn(column).compile(db)}")
    for index in catalogue.PRIORITY_INDEXES:
        index.create(db)
    catalogue.waits.create(db)
    create_views(db)
    db.execute(update(meta).filter_by(key="format").values(value=str(catalogue.FORMAT)))
