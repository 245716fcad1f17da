"""Dropping old crawls, and the blobs that no other crawl uses."""

from pathlib import Path
from typing import NamedTuple

from crawler.archive.blobs import Blobs
from crawler.archive.collapses import stored_collapses
from crawler.archive.database import open_to_write
from crawler.archive.last_good import LastGoodReader
from crawler.archive.pruning import drop_crawls
from crawler.archive.reader import ArchiveReader
from crawler.offline.rebuild import rebuild_own_copy
from crawler.search.views_folder import delete_index


class Pruned(NamedTuple):
    """`kept_pages` counts the pages of older crawls that stay, because every later attempt at them has failed."""

    crawls: int
    blobs: int
    kept_pages: int


def prune(root: Path, keep: int) -> Pruned:
    # This fails for a folder that is no archive, which opening it for writing would turn into one.
    ArchiveReader.open(root).close()
    with open_to_write(root) as db:
        with db.begin():
            archive = ArchiveReader.from_connection(db, root, None)
            old_crawls = _crawls_to_drop(archive, keep)
            kept_pages = _only_good_versions(archive, old_crawls)
            drop_crawls(db, kept_pages)
        blobs = Blobs(root)
        unused = set(blobs) - archive.blobs_in_use()
        if old_crawls or unused:
            delete_index(root)
            rebuild_own_copy(archive)
        # The blobs go last. If this is killed before, they show the next `prune` that there is work left.
        for digest in unused:
            blobs.remove(digest)
    dropped = [crawl for crawl in old_crawls if not kept_pages[crawl]]
    return Pruned(len(dropped), len(unused), sum(map(len, kept_pages.values())))


def _crawls_to_drop(archive: ArchiveReader, keep: int) -> list[int]:
    """A crawl that is unfinished, saved nothing or lost its records cannot replace an older, complete one."""
    crawls, collapsed = archive.crawls(), {found.crawl for found in stored_collapses(archive.db)}
    complete = [
        crawl.id
        for crawl in crawls
        if crawl.finished_at and crawl.id not in collapsed and archive.for_crawl(crawl.id).saved_count()
    ]
    kept = complete[-keep:]
    return [crawl.id for crawl in crawls if kept and crawl.id < kept[0]]


def _only_good_versions(archive: ArchiveReader, old_crawls: list[int]) -> dict[int, list[int]]:
    """Return, for each old crawl, the pages whose last good version it holds and that failed in a crawl that stays.

    The latest crawl alone is not enough, because it may have been interrupted before it came to such a page.
    """
    pages: dict[int, list[int]] = {crawl: [] for crawl in old_crawls}
    staying = [archive.for_crawl(crawl.id) for crawl in archive.crawls() if crawl.id not in pages]
    failed = {visit.url_id for reader in staying for visit in reader.visits_in_state("failed")}
    for visit in LastGoodReader(archive).visits_in_state("saved"):
        if visit.crawl_id in pages and visit.url_id in failed:
            pages[visit.crawl_id].append(visit.url_id)
    return pages
