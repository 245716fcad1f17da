"""Giving up on a host, or a section of one, that yields mostly duplicates."""

import math
import re
from collections import deque

from crawler import urls
from crawler.config.schema import Duplicates
from crawler.model import Fetched
from crawler.text.content import content_of, plain_text
from crawler.text.near_duplicates import DuplicateIndex, fingerprint
from crawler.urls import reasons

_MOST_REMEMBERED = 50_000


class DuplicateSections:
    def __init__(self, limits: Duplicates) -> None:
        self._limits = limits
        self._originals: DuplicateIndex[str] = DuplicateIndex()
        self._recent: dict[str, deque[bool]] = {}
        self._dropped: set[str] = set()

    def note(self, fetched: Fetched) -> None:
        text = "\n".join(plain_text(content_of(capture.root).main) for capture in fetched.captures)
        if (mark := fingerprint(text)) is None or self.rejection_reason(url := fetched.final_url):
            return
        if len(self._originals) > _MOST_REMEMBERED:
            self._originals, self._recent = DuplicateIndex(), {}
        is_duplicate, sections = self._originals.meet(url, mark) is not None, _sections(url)
        # A wider section needs more duplicates, so that the narrowest one at fault goes first, and alone.
        for position, (section, width) in enumerate(sections.items()):
            enough = self._limits.pages * width
            recent = self._recent.setdefault(section, deque(maxlen=math.ceil(enough / self._limits.share)))
            recent.append(is_duplicate)
            if sum(recent) >= enough:
                self._dropped.add(section)
                for cleared in [*sections][position:]:
                    self._recent.pop(cleared, None)
                return

    def rejection_reason(self, url: str) -> str | None:
        return next((f"{reasons.DUPLICATES}: {one}" for one in _sections(url) if one in self._dropped), None)


def _sections(url: str) -> dict[str, int]:
    """From the inside out: pages that differ only in their last part or their query; the first folder; the host."""
    path, _, query = urls.local_part(url).partition("?")
    *folders, name = re.sub(r"\d+", "*", path).rstrip("/").split("/")[1:] or [""]
    host, keys = urls.site(url), "&".join(sorted({pair.partition("=")[0] for pair in query.split("&")}))
    last = f"{name}?{keys}" if query else "*" if folders else name or "?"
    return {"/".join([host, *folders, last]): 1, **({f"{host}/{folders[0]}/": 2} if folders else {}), f"{host}/": 3}
