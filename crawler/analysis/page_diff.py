"""How one page differs between two crawls that saved it."""

from collections.abc import Sequence
from dataclasses import dataclass

from crawler.analysis.image_diff import PageImages, image_changes, image_urls
from crawler.analysis.sequence_diff import unified_diff
from crawler.archive.reader import ArchiveReader
from crawler.errors import DamagedBlob
from crawler.model import Capture
from crawler.text.files import UnreadableFile, read_document
from crawler.tree import selectors
from crawler.tree.inner_text import lines_of


@dataclass(frozen=True, slots=True)
class PageDiff:
    """`lines` is a unified diff of the text. `notes` has a line for each other change, such as a new image."""

    lines: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.lines or self.notes)

    def __str__(self) -> str:
        return "\n".join([*self.lines, *self.notes])


def page_diff(archive: ArchiveReader, url_id: int, old: int, new: int, ignore: Sequence[str]) -> PageDiff:
    """Compare a page's text and images, or a file's bytes. `ignore` holds CSS selectors of what to skip."""
    old_reader, new_reader = archive.for_crawl(old), archive.for_crawl(new)
    old_captures, old_file = _content_blobs(old_reader, url_id)
    new_captures, new_file = _content_blobs(new_reader, url_id)
    old_digests, new_digests = old_reader.image_digests(url_id), new_reader.image_digests(url_id)
    if old_file != new_file:
        return PageDiff(notes=["the file's content changed"])
    if (old_captures, old_digests) == (new_captures, new_digests):
        return PageDiff()
    try:
        old_lines, old_images = _text_and_images(archive, old_captures, old_digests, ignore)
        new_lines, new_images = _text_and_images(archive, new_captures, new_digests, ignore)
    except DamagedBlob as error:
        return PageDiff(notes=[f"the page's content changed, but cannot be compared: {error}"])
    lines = [] if old_lines == new_lines else list(unified_diff(old_lines, new_lines))
    return PageDiff(lines, image_changes(old_images, new_images))


def file_text_diff(archive: ArchiveReader, url_id: int, old: int, new: int) -> list[str]:
    """Return a unified diff of a document's text, if both versions have one. It is too slow to do for every file."""
    texts = []
    for reader in (archive.for_crawl(old), archive.for_crawl(new)):
        if reader.capture_count(url_id):
            return []
        try:
            text = read_document(reader.fetched(url_id, ()).document, archive.config.limits).text
        except (UnreadableFile, DamagedBlob):
            return []
        texts.append([line for line in map(str.strip, text.splitlines()) if line])
    return list(unified_diff(*texts))


def _content_blobs(archive: ArchiveReader, url_id: int) -> tuple[list[str], str | None]:
    """Return the digests of a page's captures and the digest of a file's body. A URL has only one of the two."""
    if captures := archive.capture_blobs(url_id):
        return captures, None
    return [], archive.stored_body(url_id).blob


def _text_and_images(
    archive: ArchiveReader, captures: list[str], image_digests: dict[str, str], ignore: Sequence[str]
) -> tuple[list[str], PageImages]:
    lines: list[str] = []
    all_urls: set[str] = set()
    shown_urls: dict[str, None] = {}
    for digest in captures:
        root = Capture(archive.blobs.get(digest)).root
        all_urls.update(image_urls(root))
        for selector in ignore:
            for element in selectors.select(root, selector):
                element.clear(keep_tail=True)
        lines += [f"title: {tag.text}" for tag in root.iterfind("head/title") if tag.text]
        lines += lines_of(root)
        shown_urls |= dict.fromkeys(image_urls(root))
    return lines, PageImages(image_digests, list(shown_urls), all_urls - shown_urls.keys())
