"""The offline copy's index.html, which lists the pages and links to them."""

import itertools
import math
from pathlib import Path

from crawler import urls
from crawler.archive.layout import write_atomically
from crawler.archive.reader import ArchiveReader, page_of
from crawler.offline.document import HEAD
from crawler.offline.templates import template

_ROWS_PER_FILE = 2000
_MAX_UNSAVED_ROWS = 500


def write_index(archive: ArchiveReader, root: Path) -> None:
    """Write index.html. A long list continues in index-2.html, and so on."""
    counts, crawl = archive.counts(), archive.crawl_row()
    files = ["index.html", *(f"index-{n}.html" for n in range(2, math.ceil(counts["saved"] / _ROWS_PER_FILE) + 1))]
    saved = map(page_of, archive.visits_in_state("saved"))
    unsaved = {
        state: list(map(page_of, itertools.islice(archive.visits_in_state(state), _MAX_UNSAVED_ROWS)))
        for state in ("failed", "skipped")
    }
    for name in files:
        html = template("index.html").render(
            head=HEAD,
            name=crawl.config.get("name", "crawl"),
            about=crawl,
            counts=counts,
            pages=list(itertools.islice(saved, _ROWS_PER_FILE)),
            unsaved=unsaved if name == files[0] else {},
            files=files,
            current=name,
            readable=urls.readable,
        )
        write_atomically(root, name, html.encode())
