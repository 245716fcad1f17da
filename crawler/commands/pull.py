"""Copying a shared crawl into an ordinary archive."""

from pathlib import Path

from crawler.archive.blobs import Blobs
from crawler.archive.database import open_to_write
from crawler.archive.reader import ArchiveReader
from crawler.config import Config
from crawler.distributed.connection import database_location
from crawler.distributed.copying import COPIED_TABLES, copy_blobs, copy_rows, refuse_to_overwrite
from crawler.distributed.joining import check_store
from crawler.distributed.object_store import open_store
from crawler.distributed.shared_reader import open_shared
from crawler.model import ProgressBar
from crawler.offline.rebuild import export_site


def pull(config: Config, root: Path, bar: ProgressBar) -> tuple[int, int, bool]:
    """Return the number of pages in the latest crawl, the number of new blobs, and whether that crawl is finished."""
    with open_shared(config) as shared:
        assert config.storage
        store = open_store(config)
        origin = check_store(shared.db, store, database_location(config.storage))
        with open_to_write(root) as db:
            with db.begin():
                refuse_to_overwrite(db, root, origin)
                # Blobs are copied first, so an interrupted pull never leaves rows that point to missing blobs.
                missing = sorted(shared.blobs_in_use() - set(Blobs(root)))
                with bar("Copying blobs", len(missing)) as advance:
                    copy_blobs(store, root, missing, advance)
                with bar("Copying tables", len(COPIED_TABLES)) as advance:
                    copy_rows(shared.db, db, origin, config.file_from(root), advance)
                crawls = shared.crawls()
            shared.db.rollback()
            archive = ArchiveReader(root, db, crawls[-1].id)
            pages = archive.saved_count()
            with bar("Writing pages", pages) as advance:
                export_site(archive, root, advance=advance)
    return pages, len(missing), crawls[-1].finished_at is not None
