"""Catalogues of format 1. The first release made their tables, and their rows come from a test's crawl."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

ARCHIVES = Path(__file__).parents[1] / "archives"
TABLES = ("meta", "crawls", "urls", "attempts", "visits", "captures", "responses", "links", "records")


def format_of(folder):
    return int(query(folder, "SELECT value FROM meta WHERE key = 'format'")[0][0])


def query(folder, sql):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as db, db:
        return db.execute(sql).fetchall()


def all_rows(folder):
    """Returns what SQL shows of every table of format 1, except `meta`."""
    return {table: query(folder, f"SELECT * FROM {table} ORDER BY 1, 2, 3") for table in TABLES[1:]}


def convert_to_format_1(folder):
    catalogue = folder / "catalogue.sqlite"
    newer = catalogue.rename(folder.parent / "newer.sqlite")
    with zipfile.ZipFile(ARCHIVES / "format-1.zip") as archive:
        archive.extract("catalogue.sqlite", folder)
    with closing(sqlite3.connect(catalogue)) as db, db:
        db.execute("ATTACH ? AS newer", [str(newer)])
        for table in TABLES:
            db.execute(f"DELETE FROM main.{table}")
            db.execute(f"INSERT INTO main.{table} SELECT * FROM newer.{table}")
        db.execute("UPDATE main.meta SET value = '1' WHERE key = 'format'")


def share_as_format_1(folder, database, blobs):
    """Copies a local crawl into an empty PostgreSQL database, through a psycopg connection, and a folder of blobs."""
    shutil.copytree(folder / "blobs", blobs / "blobs")
    database.execute((ARCHIVES / "format-1-postgresql.sql").read_text())
    for table in TABLES:
        with database.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in query(folder, f"SELECT * FROM {table}"):
                copy.write_row(row)
    database.execute("UPDATE meta SET value = '1' WHERE key = 'format'")
    database.execute("INSERT INTO meta SELECT 'store', min(blob) FROM captures")
    for table in ("urls", "attempts"):
        database.execute(f"SELECT setval('{table}_id_seq', max(id)) FROM {table}")
