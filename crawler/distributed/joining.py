"""Letting a worker into a shared crawl, if it would crawl as the others do."""

import os
import socket
import uuid
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, func, insert, inspect, select, update

from crawler.archive import catalogue as catalogue
from crawler.archive.blobs import BlobStore
from crawler.archive.clock import Now
from crawler.archive.crawls import current_crawl
from crawler.archive.database import create_catalogue, has_our_format
from crawler.config import Config
from crawler.distributed import worker_tables
from crawler.distributed.connection import place_of
from crawler.distributed.worker_tables import hosts, tallies, workers
from crawler.errors import ArchiveError, ConfigError

_JOINING = 0x736E6170
# These are each machine's own.
_MAY_DIFFER = (
    *("name", "expect.", "diff.", "scope.max_time"),
    *("browser.tabs", "browser.contexts", "browser.headed", "browser.slow_motion", "browser.pause_on_missing"),
)
IS_LIVE = (workers.c.state == "running") & (workers.c.lost_at > Now())


def join(db: Connection, config: Config, store: BlobStore, worker: str, *, refresh: bool) -> int:
    """Makes the tables and the crawl if need be. Returns the crawl's number."""
    assert config.storage
    place = place_of(config.storage)
    with db.begin():
        db.execute(select(func.pg_advisory_xact_lock(_JOINING)))
        _prepare(db, store, place)
        latest = db.execute(select(catalogue.crawls).order_by(catalogue.crawls.c.id.desc()).limit(1)).first()
        if latest and not (refresh and latest.finished_at):
            _refuse_another_config(db, latest, config, place)
        crawl = int(current_crawl(db, config, place, refresh=refresh).id)
        if latest and _differences(latest.config, config):
            db.execute(update(catalogue.crawls).filter_by(id=crawl).values(config=config.for_archive()))
        times = {"joined_at": Now(), "seen_at": Now(), "lost_at": Now() + config.storage.lease}
        name = f"{socket.gethostname()}:{os.getpid()}"
        db.execute(insert(workers).values(id=worker, crawl_id=crawl, name=name, state="running", **times))
        db.execute(insert(tallies).values(worker_id=worker, crawl_id=crawl))
        db.execute(update(hosts).where(hosts.c.given_up.is_not(None)).values(given_up=None))
    return crawl


def _prepare(db: Connection, store: BlobStore, place: str) -> None:
    ours = {*catalogue.metadata.tables, *worker_tables.metadata.tables}
    present = set(inspect(db).get_table_names())
    if ours & present and not ours <= present:
        raise ArchiveError(f"{place} has tables of other software ({min(ours & present)}); use an empty database")
    if has_our_format(db, place):
        check_store(db, store, place)
        return
    create_catalogue(db)
    worker_tables.metadata.create_all(db)
    # A blob that no other crawl has tells this one's store from any other, however each machine spells its address.
    mark = store.put(uuid.uuid4().bytes, compress=True)[0]
    db.execute(insert(catalogue.meta).values(key="store", value=mark))


def check_store(db: Connection, store: BlobStore, place: str) -> str:
    mark = str(db.scalar(select(catalogue.meta.c.value).filter_by(key="store")))
    try:
        store.get(mark)
    except ArchiveError:
        raise ConfigError(f"storage.blobs is not where the crawl in {place} keeps its blobs") from None
    return mark


def _refuse_another_config(db: Connection, crawl: Any, config: Config, place: str) -> None:
    assert config.storage
    if not (differences := _differences(crawl.config, config)):
        return
    told = f"this config differs from that of the crawl in {place}: " + "; ".join([*differences.values()][:5])
    if live := db.scalar(select(func.count()).where(IS_LIVE)):
        raise ConfigError(f"{told}. Use the same config as its {live} running worker{'s' * (live > 1)}")
    if not (config.storage.replace_config or all(key.startswith("scope.max_") for key in differences)):
        raise ConfigError(f"{told}. To go on with this one instead, add --set storage.replace_config=true")


def _differences(stored: dict[str, Any], config: Config) -> dict[str, str]:
    theirs, mine = dict(_flat(stored)), dict(_flat(config.for_archive()))
    return {
        key: f"{key} is {_short(mine.get(key))} here, and {_short(theirs.get(key))} there"
        for key in {**mine, **theirs}
        if theirs.get(key) != mine.get(key) and not key.startswith(_MAY_DIFFER)
    }


def _flat(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list) and value:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(inner, f"{path}.{key}".lstrip("."))
    elif value != {} or "." in path:
        yield path, value


def _short(value: Any) -> str:
    return "unset" if value is None else repr(value)[:80]
