"""The text of each saved page and file, kept by content so that nothing is read twice."""

import hashlib
import json
import multiprocessing
import os
import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import zstandard

from crawler.archive.blobs import Blobs
from crawler.archive.queue import batches
from crawler.archive.reader import Archive
from crawler.config.schema import Limits
from crawler.errors import ArchiveError
from crawler.model import Capture, ProgressBar, Response
from crawler.search.views_folder import built_in, connect, one_at_a_time
from crawler.text.files import Unreadable, extension_of, read_document
from crawler.text.near_duplicates import DuplicateIndex, Fingerprint, Likeness, fingerprint
from crawler.text.page_text import Passage, passage_of

_TABLES = """
CREATE TABLE IF NOT EXISTS texts (mark BLOB UNIQUE, error TEXT, digest BLOB, sketch BLOB, passage BLOB);
"""
# Fewer pages are read sooner than further processes start.
_WORTH_PROCESSES = 150


@dataclass(frozen=True, slots=True)
class Source:
    """A saved page's captures, or a file's body and its Content-Type."""

    url_id: int
    url: str
    depth: int
    snapshot: str
    blobs: tuple[str, ...]
    file_type: str | None
    mark: bytes


def sources_of(archive: Archive) -> list[Source]:
    captures = archive.all_capture_blobs()
    limits, sources = archive.config.limits, []
    for visit in archive.visits_in_state("saved"):
        blobs, file_type = tuple(captures.get(visit.url_id, ())), None
        if not blobs:
            body = archive.stored_body(visit.url_id)
            blobs = (body.blob,) if body.blob else ()
            file_type = body.content_type
        read_with = () if file_type is None else (file_type, limits.document_time, limits.document_memory)
        mark = hashlib.sha256(repr((blobs, read_with)).encode()).digest()[:16]
        sources.append(Source(visit.url_id, visit.url, visit.depth, visit.snapshot or "", blobs, file_type, mark))
    return sources


class Texts:
    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, built_in(root)
        self._db = connect(self._folder / "texts.sqlite", _TABLES)

    def close(self) -> None:
        self._db.close()

    def update(self, archive: Archive, bar: ProgressBar) -> list[Source]:
        """Read what is new. Returns every saved page and file of the crawl."""
        sources = sources_of(archive)
        with one_at_a_time(self._folder / "texts.lock"):
            known = {mark for (mark,) in self._db.execute("SELECT mark FROM texts")}
            new = list({source.mark: source for source in sources if source.mark not in known}.values())
            with bar("Reading text", len(new)) as advance:
                for row in _read_all(self._root, archive.config.limits, new):
                    with self._db:
                        self._db.execute("INSERT INTO texts VALUES (?, ?, ?, ?, ?)", row)
                    advance()
        return sources

    def passage(self, mark: bytes) -> Passage:
        (packed,) = self._db.execute("SELECT passage FROM texts WHERE mark = ?", [mark]).fetchone()
        return Passage(*json.loads(zstandard.decompress(packed)))

    def unreadable(self, sources: Iterable[Source]) -> list[tuple[str, str]]:
        errors = dict(self._db.execute("SELECT mark, error FROM texts WHERE error IS NOT NULL"))
        return [(source.url, errors[source.mark]) for source in sources if source.mark in errors]

    def duplicates(self, sources: Iterable[Source]) -> dict[int, Likeness[int]]:
        """By `url_id`. A group's original is its page nearest to a seed, and then the one with the shortest URL."""
        originals: DuplicateIndex[int] = DuplicateIndex()
        found = {}
        for source in sorted(sources, key=lambda one: (one.depth, len(one.url), one.url)):
            digest, sketch = self._db.execute(
                "SELECT digest, sketch FROM texts WHERE mark = ?", [source.mark]
            ).fetchone()
            if digest and (likeness := originals.meet(source.url_id, Fingerprint(digest, sketch))):
                found[source.url_id] = likeness
        return found


def _read_all(root: Path, limits: Limits, sources: list[Source]) -> Iterator[tuple[object, ...]]:
    read = partial(_row, root, limits)
    if len(sources) < _WORTH_PROCESSES:
        yield from map(read, sources)
        return
    context, deaf = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(min(os.cpu_count() or 1, 8), context, signal.signal, deaf)
    try:
        for batch in batches(sources, 2000):
            yield from pool.map(read, batch, chunksize=8)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _row(root: Path, limits: Limits, source: Source) -> tuple[object, ...]:
    try:
        bodies = [Blobs(root).get(blob) for blob in source.blobs]
        if source.file_type is None:
            passage = passage_of([Capture(body) for body in bodies])
        else:
            response = Response(source.url, 200, {"content-type": source.file_type}, "Document", b"".join(bodies))
            passage = read_document(response, limits)
    except (Unreadable, ArchiveError) as error:
        passage = Passage("html" if source.file_type is None else extension_of(source.url), error=str(error))
    mark = fingerprint(passage.text)
    packed = zstandard.compress(json.dumps(astuple(passage), ensure_ascii=False).encode())
    return source.mark, passage.error, mark and mark.digest, mark and mark.sketch, packed
