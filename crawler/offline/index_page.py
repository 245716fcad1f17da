"""The offline copy's index.html, which lists the pages and links to them."""

import math
from pathlib import Path

from crawler import urls
from crawler.archive.layout import write_atomically
from crawler.archive.page_list import MAX_UNSAVED_PAGES, listed_pages
from crawler.archive.reader import ArchiveReader
from crawler.offline.document import head_allowing
from crawler.offline.scripts import STATIC_FOLDER, script_source
from crawler.offline.structure import structure_json
from crawler.offline.templates import has_title_ending, template
from crawler.offline.thumbnails import thumbnail_path

_ROWS_PER_FILE = 2000


def write_index(archive: ArchiveReader, root: Path) -> None:
    """Write index.html. For a reader with no JavaScript it has a plain table, which goes on in index-2.html, and so on.

    If `archive` reads last good versions, each page from an earlier crawl has its date and what has happened since.
    """

    def existing_thumbnail(digest: str) -> str | None:
        path = thumbnail_path(digest)
        return path if (root / path).exists() else None

    pages, crawl = list(listed_pages(archive)), archive.crawl_row()
    files = ["index.html", *(f"index-{n}.html" for n in range(2, math.ceil(len(pages) / _ROWS_PER_FILE) + 1))]
    script = (STATIC_FOLDER / "structure.js").read_text(encoding="utf-8")
    common = {
        "head": head_allowing(script_source(script)),
        "script": script,
        "style": (STATIC_FOLDER / "structure.css").read_text(encoding="utf-8"),
        "name": crawl.config.get("name", "crawl"),
        "about": crawl,
        "counts": archive.counts(),
        "earlier": sum("earlier" in page.kinds for page in pages),
        "max_unsaved": MAX_UNSAVED_PAGES,
        "files": files,
        "readable": urls.readable,
    }
    for number, name in enumerate(files):
        html = template("index.html").render(
            common,
            current=name,
            pages=pages[number * _ROWS_PER_FILE : (number + 1) * _ROWS_PER_FILE],
            data=None if number else structure_json(pages, existing_thumbnail, with_paths=True),
        )
        write_atomically(root, name, html.encode(errors="replace"))


def is_our_index(path: Path) -> bool:
    """Whether this file is the index of an offline copy, and so may be replaced."""
    return has_title_ending(path, ": offline copy")
