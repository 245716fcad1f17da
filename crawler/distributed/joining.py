"""Adding a worker to a shared crawl. Its config must be the same as the crawl's."""

import os
import socket
import uuid
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, func, insert, inspect, select, update

from crawler.archive import catalogue as catalogue
from crawler.archive.blobs import BlobStore
from crawler.archive.clock import Now
from crawler.archive.crawls import CrawlState, current_crawl, latest_crawl
from crawler.archive.database import create_catalogue, has_catalogue
from crawler.archive.migration import format_of
from crawler.config import Config
from crawler.distributed import worker_tables
from crawler.distributed.connection import database_location
from crawler.distributed.shared_migration import format_1_names, keep_out_format_1_workers, migrate_shared
from crawler.distributed.worker_tables import IS_LIVE, hosts, worker_totals, workers
from crawler.errors import ArchiveError, ConfigError

# The key of a PostgreSQL advisory lock, so that workers join one at a time.
_JOIN_LOCK = 0x736E6170
# These keys may differ between workers.
_MAY_DIFFER = (
    *("name", "expect.", "diff.", "scope.max_time"),
    *("browser.tabs", "browser.contexts", "browser.headed", "browser.slow_motion", "browser.pause_on_missing"),
)


def join(db: Connection, config: Config, store: BlobStore, worker: str, *, refresh: bool) -> int:
    """Create the tables and the crawl if they do not exist, and return the crawl's number."""
    assert config.storage
    location = database_location(config.storage)
    with db.begin():
        db.execute(select(func.pg_advisory_xact_lock(_JOIN_LOCK)))
        _create_tables_if_missing(db, store, location)
        latest = latest_crawl(db)
        if latest and not (refresh and latest.finished_at):
            _check_same_config(db, latest, config, location)
        if format_of(db) < catalogue.FORMAT:
            migrate_shared(db, location)
        crawl = current_crawl(db, config, location, refresh=refresh).id
        if latest and _differences(latest.config, config):
            db.execute(update(catalogue.crawls).filter_by(id=crawl).values(config=config.for_archive()))
        times = {"joined_at": Now(), "seen_at": Now(), "lost_at": Now() + config.storage.lease}
        name = f"{socket.gethostname()}:{os.getpid()}"
        db.execute(insert(workers).values(id=worker, crawl_id=crawl, name=name, state="running", **times))
        db.execute(insert(worker_totals).values(worker_id=worker, crawl_id=crawl))
        db.execute(update(hosts).where(hosts.c.given_up.is_not(None)).values(given_up=None))
    return crawl


def _create_tables_if_missing(db: Connection, store: BlobStore, location: str) -> None:
    present = {*inspect(db).get_table_names(), *inspect(db).get_view_names()}
    # A crawl of any format has these names, as tables or as views.
    required = format_1_names()
    if (taken := present & {*required, *catalogue.metadata.tables}) and not required <= present:
        raise ArchiveError(f"{location} has tables of other software ({min(taken)}); use an empty database")
    if has_catalogue(db, location):
        check_store(db, store, location)
        return
    create_catalogue(db)
    worker_tables.metadata.create_all(db)
    keep_out_format_1_workers(db)
    # A random blob marks the store. It shows that two machines use the same store, even under different addresses.
    marker = store.put(uuid.uuid4().bytes, compress=True)[0]
    db.execute(insert(catalogue.meta).values(key="store", value=marker))


def check_store(db: Connection, store: BlobStore, location: str) -> str:
    """Raise ConfigError unless this is the crawl's blob store. Return the digest of the blob that marks it."""
    marker = str(db.scalar(select(catalogue.meta.c.value).filter_by(key="store")))
    try:
        store.get(marker)
    except ArchiveError:
        raise ConfigError(f"storage.blobs is not where the crawl in {location} keeps its blobs") from None
    return marker


def _check_same_config(db: Connection, crawl: CrawlState, config: Config, location: str) -> None:
    assert config.storage
    if not (differences := _differences(crawl.config, config)):
        return
    message = f"this config differs from that of the crawl in {location}: " + "; ".join([*differences.values()][:5])
    if live := db.scalar(select(func.count()).where(IS_LIVE)):
        raise ConfigError(f"{message}. Use the same config as its {live} running worker{'s' if live > 1 else ''}")
    if not (config.storage.replace_config or all(key.startswith("scope.max_") for key in differences)):
        raise ConfigError(f"{message}. To go on with this one instead, add --set storage.replace_config=true")


def _differences(stored: dict[str, Any], config: Config) -> dict[str, str]:
    stored_values, own_values = dict(_flattened(stored)), dict(_flattened(config.for_archive()))
    return {
        key: f"{key} is {_shortened(own_values.get(key))} here, and {_shortened(stored_values.get(key))} there"
        for key in {**own_values, **stored_values}
        if stored_values.get(key) != own_values.get(key) and not key.startswith(_MAY_DIFFER)
    }


def _flattened(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list) and value:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(inner, f"{path}.{key}".lstrip("."))
    elif value != {} or "." in path:
        yield path, value


def _shortened(value: Any) -> str:
    return "unset" if value is None else repr(value)[:80]
