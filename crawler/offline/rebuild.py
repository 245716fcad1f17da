"""Building a whole offline copy from the archive.

The copy is built in a temporary folder and then moved into place, so a kill never leaves part of a copy.
"""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from crawler.archive.blobs import Blobs
from crawler.archive.last_good import LastGoodReader
from crawler.archive.layout import CATALOGUE, TEMPORARY_FOLDER
from crawler.archive.reader import ArchiveReader
from crawler.errors import ArchiveError, DamagedBlob
from crawler.frontier.scope import Scope
from crawler.offline.index_page import is_our_index, write_index
from crawler.offline.page_writer import OfflineWriter

# Assets come before the pages that use them, and pages before the index that lists them.
_FILES_IN_ORDER = ("assets/*/*", "files/*/*", "pages/*/*", "index*.html")
# Only files with these names are ever deleted. A user may have put others into the folder.
_OUR_FILE = re.compile(
    r"assets/[0-9a-f]{2}/[0-9a-f]{24}\.\w+|files/[0-9a-f]{2}/[\w-]+-[0-9a-f]{12}(\.\w+)+"
    r"|pages/[0-9a-f]{2}/[\w-]+-[0-9a-f]{18}(-\d+)?\.html"
)


def export_site(
    archive: ArchiveReader, folder: Path, *, single_file: bool = False, advance: Callable[[], None] = lambda: None
) -> None:
    """Write the offline copy of one crawl to `folder`. `advance` is called after each saved page."""
    if folder.resolve() == archive.root.resolve():
        _build_and_merge(_crawls_up_to(archive), folder, single_file, advance)
    elif folder.exists():
        is_empty = all(path.name == TEMPORARY_FOLDER for path in folder.iterdir())
        if (folder / CATALOGUE).exists() or not (is_empty or is_our_index(folder / "index.html")):
            raise ArchiveError(f"{folder} holds other files; choose a new or empty folder")
        _build_and_merge([archive], folder, single_file, advance)
    else:
        temporary = folder.with_name(f".{folder.name[:40]}.{uuid.uuid4().hex[:8]}.part")
        try:
            _build([archive], temporary, None, single_file, advance)
            temporary.rename(folder)
        finally:
            shutil.rmtree(temporary, ignore_errors=True)


def rebuild_own_copy(archive: ArchiveReader, advance: Callable[[], None] = lambda: None) -> None:
    """Rebuild the copy inside the archive from all of its crawls, and delete the files that none of them needs."""
    written = _build_and_merge(_crawls_up_to(archive), archive.root, False, advance)
    for pattern in _FILES_IN_ORDER:
        for path in list(archive.root.glob(pattern)):
            name = path.relative_to(archive.root).as_posix()
            if name not in written and (
                _OUR_FILE.fullmatch(name) or (name.startswith("index-") and is_our_index(path))
            ):
                path.unlink()


def _crawls_up_to(archive: ArchiveReader) -> list[ArchiveReader]:
    """Return this crawl and the earlier ones, latest first. The archive's own copy has the pages of all of them."""
    return [archive.for_crawl(row.id) for row in reversed(archive.crawls()) if row.id <= archive.crawl]


def _build_and_merge(
    crawls: Sequence[ArchiveReader], folder: Path, single_file: bool, advance: Callable[[], None]
) -> set[str]:
    """Replace the folder's files one by one, and return their names."""
    root = crawls[0].root
    is_own_copy = folder.resolve() == root.resolve()
    temporary = folder / TEMPORARY_FOLDER / uuid.uuid4().hex
    written = set()
    try:
        _build(crawls, temporary, Blobs(root) if is_own_copy else None, single_file, advance)
        for pattern in _FILES_IN_ORDER:
            for path in list(temporary.glob(pattern)):
                name = path.relative_to(temporary).as_posix()
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(path, folder / name)
                written.add(name)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        with suppress(OSError):
            temporary.parent.rmdir()
    return written


def _build(
    crawls: Sequence[ArchiveReader], folder: Path, blobs: Blobs | None, single_file: bool, advance: Callable[[], None]
) -> None:
    """Each page comes from the first of the crawls that has it. `blobs` is given for the archive's own copy."""
    (folder / TEMPORARY_FOLDER).mkdir(parents=True)
    done: set[int] = set()
    for archive in crawls:
        scope = Scope(archive.config, archive.seed_hosts())
        writer = OfflineWriter(folder, archive.config, scope, blobs, single_file=single_file)
        for url_id in archive.saved_ids():
            if url_id in done:
                continue
            try:
                writer.write_stored(archive, url_id)
            except DamagedBlob as error:
                archive.warn_of_damage(url_id, error)
            else:
                done.add(url_id)
                advance()
        for visit in archive.visits_in_state("redirected"):
            if visit.url_id not in done:
                writer.forward(visit.url, visit.final_url or visit.url)
                done.add(visit.url_id)
    write_index(LastGoodReader(crawls[0]) if blobs else crawls[0], folder)
    shutil.rmtree(folder / TEMPORARY_FOLDER)
