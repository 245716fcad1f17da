"""Copying the rows and blobs of a shared crawl into a local archive."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sqlalchemy import Connection, delete, func, insert, select, update

from crawler.archive import catalogue
from crawler.archive.batching import batches
from crawler.archive.blobs import BlobStore, blob_name, decompressed
from crawler.archive.catalogue import crawls, meta, stored_visits, visits
from crawler.archive.collapses import store_collapses, stored_collapses
from crawler.archive.identity_version import identity_version, store_identity_version
from crawler.archive.layout import write_atomically
from crawler.archive.migration import tables_with_rows
from crawler.archive.named_values import copy_named_values
from crawler.archive.queue import NO_LEASE
from crawler.distributed.heartbeat import bytes_stored
from crawler.errors import ArchiveError

_PULLED = "pulled"
COPIED_TABLES = [table for table in catalogue.metadata.sorted_tables if table is not meta]


def _copy_state(db: Connection, origin: str) -> str:
    """Return a text that changes if someone runs a crawl on the copy. `origin` identifies the shared crawl."""
    return f"{origin} {db.scalar(select(func.max(crawls.c.id)))} {db.scalar(select(func.max(visits.c.fetched_at)))}"


def refuse_to_overwrite(db: Connection, root: Path, origin: str) -> None:
    pulled = db.scalar(select(meta.c.value).filter_by(key=_PULLED)) or ""
    if db.scalar(select(func.count()).select_from(crawls)) and pulled != _copy_state(db, origin):
        contents = "pages crawled since it was pulled" if pulled.startswith(origin) else "another archive"
        raise ArchiveError(f"{root} holds {contents}, which pulling would overwrite; choose a new or empty folder")


def copy_rows(
    source: Connection, target: Connection, origin: str, config_file: str | None, advance: Callable[[], None]
) -> None:
    """Replace all rows of the target. This works inside the caller's transaction on the target."""
    sources = tables_with_rows(source)
    for table in COPIED_TABLES:
        target.execute(delete(table))
        if table in sources:
            rows = source.execute(select(sources[table]), execution_options={"yield_per": 5000})
            for batch in rows.mappings().partitions():
                target.execute(insert(table), [dict(row) for row in batch])
        advance()
    leased = update(stored_visits).filter_by(state="leased")
    target.execute(leased.values(state="queued", **NO_LEASE))
    copy_named_values(source, target)
    for crawl in target.scalars(select(crawls.c.id)).all():
        columns = {"bytes": bytes_stored(source, crawl), "config_file": config_file}
        target.execute(update(crawls).filter_by(id=crawl).values(columns))
        store_collapses(target, crawl, [found for found in stored_collapses(source) if found.crawl == crawl])
    store_identity_version(target, identity_version(source))
    target.execute(delete(meta).filter_by(key=_PULLED))
    target.execute(insert(meta).values(key=_PULLED, value=_copy_state(target, origin)))


def copy_blobs(store: BlobStore, root: Path, digests: list[str], advance: Callable[[], None]) -> None:
    def copy(digest: str) -> None:
        stored, is_compressed = store.stored(digest)
        # This raises if the blob is damaged.
        decompressed(digest, stored, is_compressed)
        write_atomically(root, blob_name(digest, is_compressed), stored, durable=True)

    with ThreadPoolExecutor(16) as threads:
        for batch in batches(digests, 256):
            for _ in threads.map(copy, batch):
                advance()
