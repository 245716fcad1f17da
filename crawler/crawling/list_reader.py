"""Applies the rules to the parts of a long list, also when an earlier attempt has stored some of them."""

from collections.abc import Callable

from crawler import tree
from crawler.model import Extraction, Fetched
from crawler.rules import PageReader


class ListReader:
    """A browser cannot jump into the middle of a list, so a new attempt goes through the stored pages again."""

    def __init__(self, reader: PageReader, check_links: Callable[[Fetched, Extraction], Extraction]) -> None:
        self.carried = reader.carried
        self._reader = reader
        self._check_links = check_links
        self._stored_texts: set[int] = set()

    def read_stored(self, part: Fetched, *, is_last: bool) -> Extraction:
        self._stored_texts.add(_text_digest(part))
        return self.read(part, is_last=is_last)

    def read(self, part: Fetched, *, is_last: bool) -> Extraction:
        return self._check_links(part, self._reader.read(part, is_last=is_last))

    def is_stored(self, part: Fetched, extraction: Extraction) -> bool:
        """Whether this part only repeats one that an earlier attempt has stored. Call this right after `read`."""
        if not self._stored_texts or extraction.records or extraction.revised or extraction.links:
            return False
        # If all its rows are known, it is a repeat even if other text, such as a clock, has changed.
        return self._reader.last_part_had_rows or _text_digest(part) in self._stored_texts


def _text_digest(part: Fetched) -> int:
    return hash(tuple(tree.text_of(capture.root) for capture in part.captures))
