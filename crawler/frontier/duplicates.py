"""`scope.duplicates`: no longer visiting a host, or a section of one, whose pages are mostly duplicates."""

import math
from collections import deque

from crawler.config.schema import Duplicates
from crawler.model import Fetched
from crawler.text.content import content_of, plain_text
from crawler.text.near_duplicates import DuplicateIndex, Fingerprint, fingerprint
from crawler.urls import reasons
from crawler.urls.patterns import UrlPattern

_MAX_INDEXED_PAGES = 50_000


def fingerprint_of(fetched: Fetched) -> Fingerprint | None:
    return fingerprint("\n".join(plain_text(content_of(page.root).main) for page in fetched.captures))


class DuplicateSections:
    def __init__(self, limits: Duplicates) -> None:
        self._limits = limits
        self._index: DuplicateIndex[str] = DuplicateIndex()
        # For each section, whether each of its latest pages was a duplicate.
        self._recent: dict[str, deque[bool]] = {}
        self._dropped: set[str] = set()

    def add_page(self, url: str, text_fingerprint: Fingerprint | None) -> None:
        if text_fingerprint is None or self.rejection_reason(url):
            return
        if len(self._index) > _MAX_INDEXED_PAGES:
            self._index, self._recent = DuplicateIndex(), {}
        is_duplicate = self._index.find_or_add(url, text_fingerprint) is not None
        sections = _sections(url)
        for position, (section, factor) in enumerate(sections.items()):
            threshold = self._limits.pages * factor
            recent = self._recent.setdefault(section, deque(maxlen=math.ceil(threshold / self._limits.share)))
            recent.append(is_duplicate)
            if sum(recent) >= threshold:
                self._dropped.add(section)
                # These duplicates are now explained, so they no longer count against the wider sections.
                for cleared in list(sections)[position:]:
                    self._recent.pop(cleared, None)
                return

    def rejection_reason(self, url: str) -> str | None:
        dropped = next((section for section in _sections(url) if section in self._dropped), None)
        return f"{reasons.DUPLICATES}: {dropped}" if dropped else None


def _sections(url: str) -> dict[str, int]:
    """Return the sections that a URL is in, narrowest first: its pattern, its first folder, and its host.

    Each comes with the factor for its threshold. A wider section needs more duplicates, so that only the narrowest
    section that holds them is dropped.
    """
    pattern = UrlPattern.of(url).without_values()
    if pattern.folders and not pattern.query:
        pattern = pattern.with_any_name()
    # The front page's pattern would be spelled like the whole host, so it gets a question mark.
    sections = {str(pattern) + ("?" if pattern.local_part == "/" else ""): 1}
    if pattern.folders:
        sections[f"{pattern.site}/{pattern.folders[0]}/"] = 2
    sections[f"{pattern.site}/"] = 3
    return sections
