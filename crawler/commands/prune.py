"""Dropping old crawls, and the blobs that no other crawl uses."""

import shutil
from pathlib import Path

from crawler.archive.blobs import Blobs
from crawler.archive.collapses import stored_collapses
from crawler.archive.crawls import drop_crawls
from crawler.archive.database import open_to_write
from crawler.archive.reader import ArchiveReader
from crawler.offline.rebuild import export_site
from crawler.search.views_folder import delete_index


def prune(root: Path, keep: int) -> tuple[list[int], int]:
    """Return the numbers of the dropped crawls, and how many blobs were removed."""
    # This fails for a folder that is no archive, which opening it for writing would turn into one.
    ArchiveReader.open(root).close()
    with open_to_write(root) as db:
        with db.begin():
            crawls = ArchiveReader(root, db, 0).crawls()
            # A crawl that is unfinished, saved nothing or lost its records cannot replace an older, complete one.
            collapsed = {found.crawl for found in stored_collapses(db)}
            complete = [
                crawl.id
                for crawl in crawls
                if crawl.finished_at
                and crawl.id not in collapsed
                and ArchiveReader(root, db, crawl.id).counts()["saved"]
            ]
            kept = complete[-keep:]
            dropped = [crawl.id for crawl in crawls if kept and crawl.id < kept[0]]
            drop_crawls(db, dropped)
        archive = ArchiveReader(root, db, crawls[-1].id)
        blobs = Blobs(root)
        unused = set(blobs) - archive.blobs_in_use()
        for digest in unused:
            blobs.remove(digest)
        if dropped or unused:
            delete_index(root)
            for folder in ("pages", "assets", "files"):
                shutil.rmtree(root / folder, ignore_errors=True)
            for crawl in (crawl for crawl in crawls if crawl.id not in dropped):
                export_site(archive.for_crawl(crawl.id), root)
    return dropped, len(unused)
