"""The offline copy's index.html, which lists the pages and links to them."""

import itertools
import math
from pathlib import Path

from crawler import urls
from crawler.archive.last_good import LastGoodReader
from crawler.archive.layout import write_atomically
from crawler.archive.reader import ArchiveReader, page_of
from crawler.offline.document import HEAD
from crawler.offline.templates import has_title_ending, template

_ROWS_PER_FILE = 2000
_MAX_UNSAVED_ROWS = 500


def write_index(archive: ArchiveReader, root: Path) -> None:
    """Write index.html. A long list continues in index-2.html, and so on.

    If `archive` reads last good versions, each page from an earlier crawl has its date and what has happened since.
    """
    counts, crawl, saved_count = archive.counts(), archive.crawl_row(), archive.saved_count()
    last_good = archive if isinstance(archive, LastGoodReader) else None
    files = ["index.html", *(f"index-{n}.html" for n in range(2, math.ceil(saved_count / _ROWS_PER_FILE) + 1))]
    saved = ((page_of(visit), last_good and last_good.since(visit)) for visit in archive.visits_in_state("saved"))
    this_crawl = archive.for_crawl(archive.crawl)
    unsaved = {
        state: [
            (page_of(visit), last_good and last_good.last_saved_visit(visit.url_id))
            for visit in itertools.islice(this_crawl.visits_in_state(state), _MAX_UNSAVED_ROWS)
        ]
        for state in ("failed", "skipped")
    }
    for name in files:
        html = template("index.html").render(
            head=HEAD,
            name=crawl.config.get("name", "crawl"),
            about=crawl,
            counts=counts,
            earlier=saved_count - counts["saved"],
            pages=list(itertools.islice(saved, _ROWS_PER_FILE)),
            unsaved=unsaved if name == files[0] else {},
            files=files,
            current=name,
            readable=urls.readable,
        )
        write_atomically(root, name, html.encode())


def is_our_index(path: Path) -> bool:
    """Whether this file is the index of an offline copy, and so may be replaced."""
    return has_title_ending(path, ": offline copy")
