"""Rebuilding the whole offline copy from the archive."""

import shutil
from collections.abc import Callable
from pathlib import Path

from crawler.archive.blobs import Blobs
from crawler.archive.last_good import LastGoodReader
from crawler.archive.layout import CATALOGUE, TEMPORARY_FOLDER
from crawler.archive.reader import ArchiveReader
from crawler.errors import ArchiveError
from crawler.frontier.scope import Scope
from crawler.offline.index_page import write_index
from crawler.offline.page_writer import OfflineWriter

# Every name in an offline copy starts with one of these.
_COPY_NAME_PREFIXES = ("index", "pages", "assets", "files", TEMPORARY_FOLDER, ".")


def export_site(
    archive: ArchiveReader, folder: Path, *, single_file: bool = False, advance: Callable[[], None] = lambda: None
) -> None:
    """Write the offline copy of one crawl to `folder`. `advance` is called after each saved page."""
    folder.mkdir(parents=True, exist_ok=True)
    names = [path.name for path in folder.iterdir()]
    is_in_place = folder.resolve() == archive.root.resolve()
    is_a_copy = (
        "pages" in names and CATALOGUE not in names and all(name.startswith(_COPY_NAME_PREFIXES) for name in names)
    )
    if names and not (is_a_copy or is_in_place):
        raise ArchiveError(f"{folder} holds other files; choose a new or empty folder")
    if is_in_place:
        archive = LastGoodReader(archive)
    (folder / TEMPORARY_FOLDER).mkdir(exist_ok=True)
    scope = Scope(archive.config, archive.seed_hosts())
    writer = OfflineWriter(
        folder, archive.config, scope, Blobs(folder) if is_in_place else None, single_file=single_file
    )
    for url_id in archive.saved_ids():
        writer.write(archive.fetched(url_id))
        advance()
    for visit in archive.visits_in_state("redirected"):
        writer.forward(visit.url, visit.final_url or visit.url)
    write_index(archive, folder)
    shutil.rmtree(folder / TEMPORARY_FOLDER)
