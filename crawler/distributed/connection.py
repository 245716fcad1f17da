"""Connections to PostgreSQL, and work on them that outlasts a conflict or a restart."""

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

T = TypeVar("T")
# Serialisation failure, deadlock, and a row that another worker inserted first.
_CONFLICTS = ("40001", "40P01", "23505")
_TRIES_BEFORE_GOING_ALONE = 4
_MOST_CONFLICTS = 100
_NOTICE_A_DEAD_LINE = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}


class StoreDown(OSError):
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


def place_of(storage: Storage) -> str:
    """For messages, so without credentials."""
    url = database_url(storage)
    return URL.create("postgresql", host=url.host, port=url.port, database=url.database).render_as_string()


def connect(storage: Storage, isolation: str, **settings: str) -> Connection:
    url = database_url(storage).set(drivername="postgresql+psycopg")
    engine = create_engine(
        url,
        poolclass=NullPool,
        isolation_level=isolation,
        json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
        connect_args={name: value for name, value in _NOTICE_A_DEAD_LINE.items() if name not in url.query}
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
        raise ArchiveError(f"cannot reach {place_of(storage)}: {cause_of(error)}") from None


def cause_of(error: BaseException) -> str:
    return next(iter(str(getattr(error, "orig", error)).strip().splitlines()), type(error).__name__)


class RetryPolicy:
    """Tries again while the database or the store is away."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.notify: Callable[[str], None] = lambda _: None
        self._said_at = -1e9

    async def __call__(self, attempt: Callable[[], Awaitable[T]]) -> T:
        since, pause = None, 0.1
        while True:
            try:
                return await attempt()
            except (DBAPIError, StoreDown) as error:
                if not (isinstance(error, OperationalError | StoreDown) or error.connection_invalidated):
                    raise
                what, now = "the blob store" if isinstance(error, StoreDown) else "the database", time.monotonic()
                if now - (since := since or now) >= self.seconds:
                    raise StopCrawl(f"{what} stays out of reach (storage.patience): {cause_of(error)}") from None
                if now - self._said_at > 30:
                    self._said_at = now
                    self.notify(f"Waiting for {what}: {cause_of(error)}")
            await asyncio.sleep(pause := min(1.5 * pause, 1))


class DatabaseConnection:
    """One connection, on a thread of its own. Work on it must be safe to do again after a rollback."""

    def __init__(self, db: Connection, patience: RetryPolicy) -> None:
        self.db = db
        self.thread = ThreadPoolExecutor(1, "ledger")
        self._patience = patience
        self._goes_alone = False
        event.listen(db, "begin", self._lock_if_alone)

    def _lock_if_alone(self, db: Connection) -> None:
        # This takes no snapshot, so the transaction then sees all that it waited for.
        if self._goes_alone:
            db.exec_driver_sql("LOCK TABLE visits IN EXCLUSIVE MODE")

    async def run(self, work: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        return await self._patience(lambda: loop.run_in_executor(self.thread, self._despite_conflicts, work))

    def _despite_conflicts(self, work: Callable[[], T]) -> T:
        tries = 0
        while True:
            self._goes_alone = (tries := tries + 1) > _TRIES_BEFORE_GOING_ALONE
            try:
                return work()
            except DBAPIError as error:
                with suppress(DBAPIError):
                    self.db.rollback()
                if getattr(error.orig, "sqlstate", None) not in _CONFLICTS or tries == _MOST_CONFLICTS:
                    raise
            finally:
                self._goes_alone = False
            time.sleep(random.uniform(0, 0.005 * tries))

    def close(self) -> None:
        self.thread.shutdown(cancel_futures=True)
        with suppress(DBAPIError):
            self.db.close()
