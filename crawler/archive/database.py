"""Opening the catalogue: one writer at a time, and any number of readers."""

import errno
import json
import os
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine, event, insert, inspect
from sqlalchemy.exc import DatabaseError, OperationalError

from crawler.archive import catalogue
from crawler.archive.layout import CATALOGUE, LOCK, TEMPORARY_FOLDER, is_archive_file
from crawler.archive.migration import format_of, migrate
from crawler.archive.prepared import ON_ERROR
from crawler.archive.sql_views import create_views
from crawler.errors import ArchiveError, DamagedCatalogue, StopCrawl

_DAMAGE_MESSAGE = re.compile("malformed|not a database|no such (table|column)|Could not decode to UTF-8")


def _connect(root: Path, opener: Callable[[], sqlite3.Connection]) -> Connection:
    def damaged(cause: object) -> DamagedCatalogue:
        return DamagedCatalogue(
            f"{root / CATALOGUE} is damaged ({cause}); restore it from a backup, or try `.recover` in sqlite3"
        )

    def from_json(text: str) -> object:
        try:
            return json.loads(text)
        except (ValueError, TypeError):
            raise damaged("a value is not JSON") from None

    def on_error(error: BaseException) -> None:
        if _DAMAGE_MESSAGE.search(str(error)):
            raise damaged(str(error)[:100]) from None

    to_json = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))
    engine = create_engine(
        "sqlite://", creator=opener, poolclass=NullPool, json_serializer=to_json, json_deserializer=from_json
    )
    event.listen(engine, "handle_error", lambda context: on_error(context.original_exception))
    # The driver would begin only at the first write, leaving reads and CREATE TABLE outside.
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    connection = engine.connect()
    connection.info[ON_ERROR] = on_error
    return connection


def _sqlite(root: Path, mode: str) -> sqlite3.Connection:
    address = f"{(root / CATALOGUE).resolve().as_uri()}?mode={mode}"
    return sqlite3.connect(address, uri=True, timeout=30, isolation_level=None, check_same_thread=False)


def open_to_read(root: Path) -> Connection:
    if not (root / CATALOGUE).is_file():
        raise ArchiveError(f"{root} is not an archive: it has no {CATALOGUE}")
    with _as_archive_error(root):
        # In WAL mode even a reader creates a file beside the database, which it cannot do on read-only media.
        is_immutable = not os.access(root, os.W_OK) and not (root / f"{CATALOGUE}-wal").exists()
        connection = _connect(root, lambda: _sqlite(root, "ro&immutable=1" if is_immutable else "rw"))
        if not has_catalogue(connection, root):
            raise ArchiveError(f"{root} holds no crawl yet")
    return connection


@contextmanager
def open_to_write(root: Path) -> Iterator[Connection]:
    _make_folder(root)
    with _write_lock(root):
        with _as_archive_error(root):
            raw = _sqlite(root, "rwc")
            connection = _connect(root, lambda: raw)
            is_new = not has_catalogue(connection, root)
            is_outdated = not is_new and format_of(connection) < catalogue.FORMAT
            connection.rollback()
            if is_new:
                # This lets the file give back the space of deleted rows. It must be set before anything is written.
                raw.executescript("PRAGMA auto_vacuum=INCREMENTAL")
            raw.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA cache_size=-32000")
        shutil.rmtree(root / TEMPORARY_FOLDER, ignore_errors=True)
        (root / TEMPORARY_FOLDER).mkdir(exist_ok=True)
        try:
            if is_new:
                with connection.begin():
                    create_catalogue(connection)
            elif is_outdated:
                _migrate(connection, root)
            yield connection
        except DatabaseError as error:
            if not is_disk_full(error):
                raise
            raise StopCrawl(f"the disk is full ({error.orig})") from None
        finally:
            # If a reader is still open, closing would leave the last commits only in the WAL file. Move them now.
            with suppress(sqlite3.Error, DatabaseError):
                connection.rollback()
                raw.executescript("PRAGMA busy_timeout=0; PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
            connection.close()
            shutil.rmtree(root / TEMPORARY_FOLDER, ignore_errors=True)


def _migrate(connection: Connection, root: Path) -> None:
    try:
        with connection.begin():
            # Without this, views that the user has added would follow the tables to their new names.
            connection.exec_driver_sql("PRAGMA legacy_alter_table=ON")
            migrate(connection, root)
    except DatabaseError as error:
        if is_disk_full(error):
            raise
        raise ArchiveError(f"cannot upgrade {root}, which is unchanged: {error.orig}") from None


def _make_folder(root: Path) -> None:
    try:
        root.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in root.iterdir()}
    except OSError as error:
        raise ArchiveError(f"cannot make the archive {root}: {error.strerror}") from None
    if CATALOGUE not in names and any(map(is_archive_file, names - {LOCK})):
        raise ArchiveError(f"{root} holds other files, which an archive would overwrite; choose a new or empty folder")


def create_catalogue(connection: Connection) -> None:
    catalogue.metadata.create_all(connection)
    create_views(connection)
    connection.execute(insert(catalogue.meta).values(key="format", value=str(catalogue.FORMAT)))


def has_catalogue(connection: Connection, root: Path | str) -> bool:
    """Raise ArchiveError if the catalogue has a newer format than this release reads."""
    if not inspect(connection).has_table("meta"):
        return False
    found = format_of(connection)
    if found > catalogue.FORMAT:
        raise ArchiveError(
            f"{root} has archive format {found}, and this version reads up to {catalogue.FORMAT}; "
            "upgrade snapshot-crawler"
        )
    return True


@contextmanager
def _as_archive_error(root: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, DatabaseError) as error:
        cause = getattr(error, "orig", error)
        if is_disk_full(error):
            raise
        raise ArchiveError(f"cannot open {root / CATALOGUE}: {cause}") from None


def is_storage_error(error: BaseException) -> bool:
    """Whether the error comes from the disk or the database, and not from the page that was being written."""
    return is_disk_full(error) or isinstance(error, OSError | OperationalError)


def is_database_error(error: BaseException) -> bool:
    return isinstance(error, DatabaseError)


def is_disk_full(error: BaseException) -> bool:
    """Whether a write failed because there was no space. SQLite reports a quota or a size limit as an I/O error."""
    cause = getattr(error, "orig", error)
    if isinstance(cause, sqlite3.Error):
        return getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
    return isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def _write_lock(root: Path) -> Iterator[None]:
    """The lock is one of SQLite's, because earlier releases take and test that same lock.

    It works on every system, and it ends with its process, however that process ends.
    """
    with _as_archive_error(root):
        lock = sqlite3.connect(root / LOCK, timeout=0.5, isolation_level=None, check_same_thread=False)
    with closing(lock):
        try:
            lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            cause = "another run is writing to it" if "locked" in str(error) else error
            raise ArchiveError(f"{root} is in use: {cause}") from None
        yield


def catalogue_stamp(root: Path) -> list[tuple[int, int]]:
    """Return a value that changes when the catalogue is written to."""
    stamps = []
    for name in (CATALOGUE, f"{CATALOGUE}-wal"):
        with suppress(FileNotFoundError):
            status = (root / name).stat()
            # A reader creates an empty WAL file.
            if status.st_size:
                stamps.append((status.st_mtime_ns, status.st_size))
    return stamps


def is_being_written(root: Path) -> bool:
    if not (root / LOCK).exists():
        return False
    with suppress(sqlite3.Error), closing(sqlite3.connect(root / LOCK, timeout=0)) as lock:
        try:
            lock.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            return "locked" in str(error)
    return False
