"""Copying a shared crawl into an ordinary archive."""

from pathlib import Path

from sqlalchemy import update

from crawler.archive import catalogue
from crawler.archive.blobs import Blobs
from crawler.archive.database import open_to_write
from crawler.archive.reader import Archive
from crawler.config import Config
from crawler.distributed.connection import place_of
from crawler.distributed.copying import copy_blobs, copy_rows, refuse_to_overwrite
from crawler.distributed.heartbeat import bytes_stored
from crawler.distributed.joining import check_store
from crawler.distributed.object_store import open_store
from crawler.distributed.shared_reader import open_shared
from crawler.model import ProgressBar
from crawler.offline.rebuild import export_site


def pull(config: Config, root: Path, bar: ProgressBar) -> tuple[int, int, bool]:
    """Returns the latest crawl's saved pages, the blobs that were fetched, and whether it is finished."""
    with open_shared(config) as shared:
        assert config.storage
        origin = check_store(shared.db, store := open_store(config), place_of(config.storage))
        with open_to_write(root) as db:
            with db.begin():
                refuse_to_overwrite(db, root, origin)
                # Blobs first, so that a pull that is cut short leaves the copy as it was.
                missing = sorted(shared.blobs_in_use() - set(Blobs(root)))
                with bar("Copying blobs", len(missing)) as advance:
                    copy_blobs(store, root, missing, advance)
                with bar("Copying tables", len(catalogue.metadata.tables) - 1) as advance:
                    copy_rows(shared.db, db, origin, advance)
                for crawl in (crawls := shared.crawls()):
                    own = {"bytes": bytes_stored(shared.db, crawl.id), "config_file": config.file_from(root)}
                    db.execute(update(catalogue.crawls).filter_by(id=crawl.id).values(own))
            shared.db.rollback()
            for crawl in crawls:
                pages = (archive := Archive(root, db, crawl.id)).counts()["saved"]
                with bar("Writing pages", pages) as advance:
                    export_site(archive, root, done=advance)
    return pages, len(missing), crawls[-1].finished_at is not None
