"""The text of each saved page and file, stored by a hash of its content so that nothing is extracted twice."""

import hashlib
import heapq
import json
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import zstandard
from filelock import FileLock

from crawler.archive.blobs import Blobs
from crawler.config.schema import Limits
from crawler.errors import DamagedBlob, WorkerDied
from crawler.model import Capture, ProgressBar, Response
from crawler.search.views_folder import connect, index_folder
from crawler.text.canonical import canonical_url
from crawler.text.files import UnreadableFile, extension_of, read_document
from crawler.text.near_duplicates import DuplicateIndex, DuplicateMatch, Fingerprint, fingerprint
from crawler.text.page_text import ExtractedText, PageText, extraction_of
from crawler.text.site_boilerplate import boilerplate_keys, repeated_keys
from crawler.urls import Identity
from crawler.workers.worker_pool import WorkerPool

if TYPE_CHECKING:
    # Worker processes import this module, and start sooner without SQLAlchemy.
    from crawler.archive.reader import ArchiveReader

# The column `mark` holds `Source.content_key`. `block_keys`, `main_marks` and `quoted` hold those of `ExtractedText`.
_TABLES = """
CREATE TABLE IF NOT EXISTS texts (
    mark BLOB UNIQUE, error TEXT, digest BLOB, sketch BLOB, canonical TEXT, quoted TEXT, main_marks BLOB,
    block_keys BLOB, page_text BLOB
);
CREATE INDEX IF NOT EXISTS errors ON texts (error) WHERE error IS NOT NULL;
"""
# What a site repeats is learned from at most this many of its pages.
_MAX_SAMPLE = 200


@dataclass(frozen=True, slots=True)
class Source:
    """What a text is extracted from.

    For a page, `blobs` are its captures and `file_type` is None. For a file, they are its body and its Content-Type.
    `content_key` is a hash of everything that the extracted text depends on. `boilerplate` holds the keys of the
    blocks that are left out because the site repeats them.
    """

    url_id: int
    url: str
    depth: int
    snapshot: str
    blobs: tuple[str, ...]
    file_type: str | None
    content_key: bytes
    boilerplate: frozenset[int] = frozenset()


def sources_of(archive: "ArchiveReader") -> list[Source]:
    captures = archive.all_capture_blobs()
    limits, sources = archive.config.limits, []
    for visit in archive.visits_in_state("saved"):
        blobs, file_type = tuple(captures.get(visit.url_id, ())), None
        if not blobs:
            body = archive.stored_body(visit.url_id)
            blobs = (body.blob,) if body.blob else ()
            file_type = body.content_type
        reader_settings = () if file_type is None else (file_type, limits.document_time, limits.document_memory)
        content_key = hashlib.sha256(repr((blobs, reader_settings)).encode()).digest()[:16]
        sources.append(
            Source(visit.url_id, visit.url, visit.depth, visit.snapshot or "", blobs, file_type, content_key)
        )
    return sources


class TextStore:
    """The extracted texts of an archive. All its crawls share them."""

    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, index_folder(root)
        self._db = connect(self._folder / "texts.sqlite", _TABLES)

    def close(self) -> None:
        self._db.close()

    def update(self, archive: "ArchiveReader", bar: ProgressBar) -> list[Source]:
        """Extract each text that is not stored yet. Return every saved page and file of the crawl."""
        sources = sources_of(archive)
        with FileLock(self._folder / "texts.lock"), WorkerPool() as workers:
            with self._db:
                # A refresh may have healed the blobs that were damaged last time, and a worker may have died only
                # because memory was short.
                self._db.executemany(
                    "DELETE FROM texts WHERE error IS NOT NULL AND error LIKE ?", [["the blob %"], ["its worker %"]]
                )
            self._extract_new(sources, archive.config.limits, bar, workers)
            sources = self._with_site_boilerplate(sources)
            if any(source.boilerplate for source in sources):
                self._extract_new(sources, archive.config.limits, bar, workers)
        return sources

    def _extract_new(self, sources: list[Source], limits: Limits, bar: ProgressBar, workers: WorkerPool) -> None:
        known = {key for (key,) in self._db.execute("SELECT mark FROM texts")}
        new = list({source.content_key: source for source in sources if source.content_key not in known}.values())
        with bar("Reading text", len(new)) as advance:
            for source, call in workers.map(partial(_extract_row, self._root, limits), new, len(new)):
                try:
                    row = call.result()
                except WorkerDied as error:
                    row = _error_row(source, error)
                with self._db:
                    self._db.execute("INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
                advance()

    def _with_site_boilerplate(self, sources: list[Source]) -> list[Source]:
        """Give a new content key to each page whose main text includes something that its host repeats."""
        by_host: dict[str, list[Source]] = defaultdict(list)
        for source in sources:
            if source.file_type is None:
                by_host[urlsplit(source.url).netloc].append(source)
        changed = {}
        for pages in by_host.values():
            if not (repeated := self._repeated_keys(pages)):
                continue
            for page in pages:
                numbers = self._numbers("main_marks", page)
                if keys := boilerplate_keys(list(zip(numbers[::2], numbers[1::2], strict=True)), repeated):
                    # Other repeated blocks, such as a menu, must not take the place of those that are left out.
                    keys |= repeated.intersection(self._numbers("block_keys", page)).difference(numbers[::2])
                    content_key = hashlib.sha256(page.content_key + repr(sorted(keys)).encode()).digest()[:16]
                    changed[page.url_id] = replace(page, content_key=content_key, boilerplate=keys)
        return [changed.get(source.url_id, source) for source in sources]

    def _repeated_keys(self, pages: list[Source]) -> frozenset[int]:
        """Copies of one page count once, because an article with many URLs is not boilerplate."""
        sample = heapq.nsmallest(_MAX_SAMPLE, pages, key=lambda page: zlib.crc32(page.url.encode()))
        copies = self._similar(sample)
        return repeated_keys([self._numbers("block_keys", page) for page in sample if page.url_id not in copies])

    def _numbers(self, column: str, source: Source) -> "array[int]":
        (packed,) = self._db.execute(f"SELECT {column} FROM texts WHERE mark = ?", [source.content_key]).fetchone()
        return array("I", packed)

    def page_text(self, content_key: bytes) -> PageText:
        (compressed,) = self._db.execute("SELECT page_text FROM texts WHERE mark = ?", [content_key]).fetchone()
        return PageText(*json.loads(zstandard.decompress(compressed)))

    def unreadable(self, sources: Iterable[Source]) -> list[tuple[str, str]]:
        """Return the URL of each source whose text could not be extracted, with the reason."""
        errors = dict(self._db.execute("SELECT mark, error FROM texts WHERE error IS NOT NULL"))
        return [(source.url, errors[source.content_key]) for source in sources if source.content_key in errors]

    def duplicates(self, sources: Iterable[Source]) -> dict[int, DuplicateMatch[int]]:
        """Find the duplicate pages, by `url_id`.

        The original of a group is the page that others name with rel=canonical. Otherwise it is the page nearest to a
        seed, and among equals the one with the shortest URL. A post is not a duplicate of a listing that quotes it.
        """
        ranked = self._originals_first(list(sources))
        found = self._similar(ranked)
        in_groups = {*found, *(match.original for match in found.values())}
        groups: dict[int, list[Source]] = defaultdict(list)
        for source in ranked:
            if source.url_id in in_groups:
                groups[found[source.url_id].original if source.url_id in found else source.url_id].append(source)
        for group in groups.values():
            if listings := self._listings_among(group):
                for source in group:
                    found.pop(source.url_id, None)
                found |= self._similar([source for source in group if source.url_id in listings])
                found |= self._similar([source for source in group if source.url_id not in listings])
        return found

    def _listings_among(self, group: list[Source]) -> set[int]:
        """Return the pages that have a heading which links to another page of the group."""
        key = Identity().key
        urls, listings = {key(source.url) for source in group}, set()
        for source in group:
            query = "SELECT quoted, canonical FROM texts WHERE mark = ?"
            quoted, canonical = self._db.execute(query, [source.content_key]).fetchone()
            # The title of a post often links to the post itself, also when the page has a longer URL.
            own = {key(source.url), key(canonical or source.url)}
            if urlsplit(source.url).path != "/":
                own.add(key(source.url.partition("?")[0]))
            if any(key(url) in urls and key(url) not in own for url in quoted.split()):
                listings.add(source.url_id)
        return listings

    def _similar(self, sources: list[Source]) -> dict[int, DuplicateMatch[int]]:
        """Match each page with an earlier one in the list that has the same or nearly the same text."""
        originals: DuplicateIndex[int] = DuplicateIndex()
        found = {}
        for source in sources:
            digest, sketch = self._db.execute(
                "SELECT digest, sketch FROM texts WHERE mark = ?", [source.content_key]
            ).fetchone()
            if digest and (duplicate := originals.find_or_add(source.url_id, Fingerprint(digest, sketch))):
                found[source.url_id] = duplicate
        return found

    def _originals_first(self, sources: list[Source]) -> list[Source]:
        key = Identity().key
        canonicals = dict(self._db.execute("SELECT mark, canonical FROM texts WHERE canonical IS NOT NULL"))
        named_by = {
            source.url_id: key(canonical)
            for source in sources
            if (canonical := canonicals.get(source.content_key)) and key(canonical) != key(source.url)
        }
        named = set(named_by.values())

        def rank(source: Source) -> tuple[bool, bool, int, int, str]:
            is_named = bool(named) and key(source.url) in named
            return source.url_id in named_by, not is_named, source.depth, len(source.url), source.url

        return sorted(sources, key=rank)


def _extract_row(root: Path, limits: Limits, source: Source) -> tuple[object, ...]:
    """Extract one text, and return its row for the `texts` table."""
    canonical = None
    try:
        bodies = [Blobs(root).get(blob) for blob in source.blobs]
        if source.file_type is None:
            captures = [Capture(body) for body in bodies]
            extraction, canonical = extraction_of(captures, source.boilerplate), canonical_url(captures[0].root)
        else:
            response = Response(source.url, 200, {"content-type": source.file_type}, "Document", b"".join(bodies))
            extraction = ExtractedText(read_document(response, limits))
    except (UnreadableFile, DamagedBlob) as error:
        return _error_row(source, error)
    return _row(source, extraction, canonical)


def _error_row(source: Source, error: Exception) -> tuple[object, ...]:
    kind = "html" if source.file_type is None else extension_of(source.url)
    return _row(source, ExtractedText(PageText(kind, error=str(error))), None)


def _row(source: Source, extraction: ExtractedText, canonical: str | None) -> tuple[object, ...]:
    page_text = extraction.page_text
    digest = sketch = None
    if text_fingerprint := fingerprint(page_text.text):
        digest, sketch = text_fingerprint.digest, text_fingerprint.sketch
    compressed = zstandard.compress(json.dumps(astuple(page_text), ensure_ascii=False).encode())
    marks, keys = array("I", chain(*extraction.marks)).tobytes(), array("I", extraction.keys).tobytes()
    quoted = " ".join(extraction.quoted)
    return source.content_key, page_text.error, digest, sketch, canonical, quoted, marks, keys, compressed
