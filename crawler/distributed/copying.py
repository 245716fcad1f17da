"""Making a local ledger the copy of another."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sqlalchemy import Connection, delete, func, insert, select, update

from crawler.archive import catalogue
from crawler.archive.blobs import BlobStore, name_of, unpacked
from crawler.archive.catalogue import crawls, meta, visits
from crawler.archive.layout import write_atomically
from crawler.archive.queue import batches
from crawler.errors import ArchiveError

_PULLED = "pulled"


def _stamp(db: Connection, origin: str) -> str:
    """Changes if a crawl is run on the copy itself."""
    return f"{origin} {db.scalar(select(func.max(crawls.c.id)))} {db.scalar(select(func.max(visits.c.fetched_at)))}"


def refuse_to_overwrite(db: Connection, root: Path, origin: str) -> None:
    pulled = db.scalar(select(meta.c.value).filter_by(key=_PULLED)) or ""
    if db.scalar(select(func.count()).select_from(crawls)) and pulled != _stamp(db, origin):
        held = "pages crawled since it was pulled" if pulled.startswith(origin) else "another archive"
        raise ArchiveError(f"{root} holds {held}, which pulling would overwrite; choose a new or empty folder")


def copy_rows(source: Connection, target: Connection, origin: str, advance: Callable[[], None]) -> None:
    """Inside the target's transaction."""
    for table in (table for table in catalogue.metadata.sorted_tables if table is not meta):
        target.execute(delete(table))
        rows = source.execute(select(table), execution_options={"yield_per": 5000})
        for batch in rows.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in batch])
        advance()
    target.execute(update(visits).filter_by(state="leased").values(state="queued", token=None, leased_until=None))
    target.execute(delete(meta).filter_by(key=_PULLED))
    target.execute(insert(meta).values(key=_PULLED, value=_stamp(target, origin)))


def copy_blobs(store: BlobStore, root: Path, digests: list[str], advance: Callable[[], None]) -> None:
    def copy(digest: str) -> None:
        stored, is_compressed = store.stored(digest)
        if hashlib.sha256(unpacked(digest, stored, is_compressed)).hexdigest() != digest:
            raise ArchiveError(f"the blob {name_of(digest)} is damaged in the store")
        write_atomically(root, name_of(digest) + ".zst" * is_compressed, stored, durable=True)

    with ThreadPoolExecutor(16) as threads:
        for batch in batches(digests, 256):
            for _ in threads.map(copy, batch):
                advance()
