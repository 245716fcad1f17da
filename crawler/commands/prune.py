"""Dropping old crawls, and whatever only they refer to."""

import shutil
from pathlib import Path

from crawler.archive.blobs import Blobs
from crawler.archive.crawls import drop_crawls
from crawler.archive.database import open_to_write
from crawler.archive.reader import Archive
from crawler.offline.rebuild import export_site
from crawler.search.views_folder import forget_views


def prune(root: Path, keep: int) -> tuple[list[int], int]:
    """Returns the crawls that were dropped, and how many blobs went with them."""
    Archive.open(root).close()
    with open_to_write(root) as db:
        with db.begin():
            crawls = Archive(root, db, 0).crawls()
            # A crawl that is under way, or that found the site down, is no substitute for a whole one.
            finished = [one.id for one in crawls if one.finished_at and Archive(root, db, one.id).counts()["saved"]][
                -keep:
            ]
            dropped = [crawl.id for crawl in crawls if finished and crawl.id < finished[0]]
            drop_crawls(db, dropped)
        archive = Archive(root, db, crawls[-1].id)
        unused = set(blobs := Blobs(root)) - archive.blobs_in_use()
        for digest in unused:
            blobs.remove(digest)
        if dropped or unused:
            forget_views(root)
            for folder in ("pages", "assets", "files"):
                shutil.rmtree(root / folder, ignore_errors=True)
            for crawl in (crawl for crawl in crawls if crawl.id not in dropped):
                export_site(archive.of_crawl(crawl.id), root)
    return dropped, len(unused)
