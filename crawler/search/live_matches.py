"""Looking for a text in pages as they are crawled."""

import re
from contextlib import suppress

from crawler import tree
from crawler.config.schema import Limits
from crawler.errors import ConfigError
from crawler.model import Fetched
from crawler.text.files import UnreadableFile, read_document


class Finder:
    """Finds the text of `crawler run --find` in a page or file."""

    def __init__(self, text: str, *, case_sensitive: bool) -> None:
        if not text.strip():
            raise ConfigError("--find needs a text to look for")
        self._pattern = re.compile(re.escape(" ".join(text.split())), 0 if case_sensitive else re.IGNORECASE)

    def context(self, fetched: Fetched, limits: Limits) -> str | None:
        """Return the text around the first match, or None. It searches a page's text and title, or a file's text."""
        texts = [*(tree.text_of(capture.root) for capture in fetched.captures), fetched.title or ""]
        if not fetched.captures:
            with suppress(UnreadableFile):
                texts.append(" ".join(read_document(fetched.document, limits).text.split()))
        for text in texts:
            if match := self._pattern.search(text):
                return text[max(match.start() - 40, 0) : match.end() + 40]
        return None
