"""Connections to PostgreSQL, and repeating work after a conflict or an outage."""

import asyncio
import json
import random
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from crawler.config.schema import Storage
from crawler.config.values import expand
from crawler.distributed import require
from crawler.errors import ArchiveError, ConfigError, StopCrawl
from crawler.fetch.backoff import Backoff

T = TypeVar("T")
# These SQL states mean a serialisation failure, a deadlock, and a row that another worker inserted first.
_CONFLICT_STATES = ("40001", "40P01", "23505")
# This SQL state means that a statement has waited for a lock for as long as `lock_timeout` allows.
LOCK_NOT_AVAILABLE = "55P03"
_CONFLICTS_BEFORE_LOCKING = 4
_MAX_CONFLICTS = 100
_CONFLICT_BACKOFF = Backoff(initial=0.005, factor=1.5, maximum=0.25)
_OUTAGE_BACKOFF = Backoff(initial=0.15, factor=1.5, maximum=1)
_SECONDS_BETWEEN_NOTICES = 30
# Without these, a broken connection could go unnoticed for hours.
_KEEPALIVE_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}


class BlobStoreUnavailable(OSError):
    """The blob store did not answer."""


def database_url(storage: Storage) -> URL:
    require("psycopg", "storage.database")
    try:
        url = make_url(expand(storage.database))
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise ConfigError("storage.database: write postgresql://user@host:5432/name, with the password in PGPASSWORD")
    return url.set(drivername="postgresql", query=url.query)


def database_location(storage: Storage) -> str:
    """Return the database's URL without credentials, for messages."""
    url = database_url(storage)
    return URL.create("postgresql", host=url.host, port=url.port, database=url.database).render_as_string()


def connect(storage: Storage, isolation: str, **settings: str) -> Connection:
    url = database_url(storage).set(drivername="postgresql+psycopg")
    engine = create_engine(
        url,
        poolclass=NullPool,
        isolation_level=isolation,
        json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
        connect_args={name: value for name, value in _KEEPALIVE_OPTIONS.items() if name not in url.query}
        | {"client_encoding": "utf8"},
    )

    @event.listens_for(engine, "connect")
    def configure(raw: Any, _: object) -> None:
        for setting in {"jit": "off", **settings}.items():
            raw.execute("SELECT set_config(%s, %s, false)", setting)
        raw.commit()

    try:
        return engine.connect()
    except DBAPIError as error:
        raise ArchiveError(f"cannot reach {database_location(storage)}: {cause_of(error)}") from None


def cause_of(error: BaseException) -> str:
    return next(iter(str(getattr(error, "orig", error)).strip().splitlines()), type(error).__name__)


class RetryPolicy:
    """Repeats work while the database or the blob store is unreachable, for up to `storage.patience` seconds."""

    def __init__(self, max_seconds: float) -> None:
        self.max_seconds = max_seconds
        self.notify: Callable[[str], None] = lambda _: None
        self._notified_at = float("-inf")

    async def run(self, attempt: Callable[[], Awaitable[T]]) -> T:
        first_failure_at, failures = None, 0
        while True:
            try:
                return await attempt()
            except (DBAPIError, BlobStoreUnavailable) as error:
                if not (isinstance(error, OperationalError | BlobStoreUnavailable) or error.connection_invalidated):
                    raise
                service = "the blob store" if isinstance(error, BlobStoreUnavailable) else "the database"
                now = time.monotonic()
                first_failure_at = first_failure_at or now
                if now - first_failure_at >= self.max_seconds:
                    raise StopCrawl(f"{service} stays out of reach (storage.patience): {cause_of(error)}") from None
                if now - self._notified_at > _SECONDS_BETWEEN_NOTICES:
                    self._notified_at = now
                    self.notify(f"Waiting for {service}: {cause_of(error)}")
            await asyncio.sleep(_OUTAGE_BACKOFF.delay(failures))
            failures += 1


class DatabaseConnection:
    """One connection, on a thread of its own. Work that runs on it must be safe to repeat after a rollback.

    Each time that work meets the connection's `lock_timeout`, `while_blocked` is called, and the work is repeated.
    """

    def __init__(
        self, db: Connection, retry_policy: RetryPolicy, while_blocked: Callable[[], None] | None = None
    ) -> None:
        self.db = db
        self.executor = ThreadPoolExecutor(1, "database")
        self._retry_policy = retry_policy
        self._while_blocked = while_blocked
        self._locks_table = False
        event.listen(db, "begin", self._on_begin)

    def _on_begin(self, db: Connection) -> None:
        # LOCK TABLE takes no snapshot, so the transaction then sees the commits that it has waited for.
        if self._locks_table:
            db.exec_driver_sql("LOCK TABLE stored_visits IN EXCLUSIVE MODE")

    async def run(self, work: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        return await self._retry_policy.run(lambda: loop.run_in_executor(self.executor, self._retry_conflicts, work))

    def _retry_conflicts(self, work: Callable[[], T]) -> T:
        """Work that keeps meeting conflicts locks the other workers out, so that it is sure to finish."""
        conflicts, sql_state = 0, None
        while True:
            try:
                # The callback uses the database too, so its errors need the same handling as those of the work.
                if sql_state == LOCK_NOT_AVAILABLE and self._while_blocked:
                    self._while_blocked()
                self._locks_table = conflicts >= _CONFLICTS_BEFORE_LOCKING
                return work()
            except DBAPIError as error:
                with suppress(DBAPIError):
                    self.db.rollback()
                sql_state = getattr(error.orig, "sqlstate", None)
                if sql_state == LOCK_NOT_AVAILABLE and self._while_blocked:
                    continue
                conflicts += 1
                if sql_state not in _CONFLICT_STATES or conflicts == _MAX_CONFLICTS:
                    raise
            finally:
                self._locks_table = False
            # The wait is random, so that the two workers do not collide again.
            time.sleep(random.uniform(0, _CONFLICT_BACKOFF.delay(conflicts - 1)))

    def close(self) -> None:
        self.executor.shutdown(cancel_futures=True)
        with suppress(DBAPIError):
            self.db.close()
