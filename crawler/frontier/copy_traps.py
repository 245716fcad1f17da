"""Traps made by a site that answers every URL with the same page, such as a "not found" page with status 200.

If that page has relative links, or links that include its own URL, then each copy leads to new and longer URLs.
"""

import re
from dataclasses import dataclass, replace
from urllib.parse import unquote

from cachetools import LRUCache

from crawler import urls
from crawler.config.schema import Traps
from crawler.frontier.series_traps import MAX_COMPARED_BYTES, content_digest
from crawler.frontier.traps import escape_depth
from crawler.model import Extraction, Fetched, Link
from crawler.urls import reasons

_MAX_REMEMBERED = 20_000
# Clock times, durations and request ids differ between copies of one page.
_VOLATILE_TEXT = re.compile(r"\d+[:.][\d:.]+|\b(?=[a-f-]*\d)[\da-f-]{8,}\b")


@dataclass(frozen=True)
class PossibleCopy:
    """A page with links that lengthen its own URL. `content` is a digest of what it shows."""

    folder: str
    in_subfolders: set[str]
    escaped_again: set[str]
    content: bytes


def as_possible_copy(fetched: Fetched, links: tuple[Link, ...]) -> PossibleCopy | None:
    if not fetched.captures or len(fetched.captures[0].xml) > MAX_COMPARED_BYTES:
        return None
    url = fetched.final_url
    folder, depth = _folder_of(url), escape_depth(url)
    followed = [link.target for link in links if not link.reason]
    in_subfolders = {target for target in followed if "/" in target.removeprefix(folder).partition("?")[0]}
    in_subfolders = {target for target in in_subfolders if target.startswith(folder)}
    escaped_again = {target for target in followed if "%" in target and escape_depth(target) > depth}
    if not in_subfolders and not escaped_again:
        return None
    content = content_digest(_text_without_own_url(fetched), (link.text for link in links))
    return PossibleCopy(folder, in_subfolders, escaped_again if depth else set(), content)


class CopyTrapDetector:
    def __init__(self, limits: Traps) -> None:
        self._max_copies = limits.copies
        self._copies: LRUCache[bytes, int] = LRUCache(_MAX_REMEMBERED)
        self._seen_in_folder: LRUCache[tuple[bytes, str], bool] = LRUCache(_MAX_REMEMBERED)

    def check(self, page: PossibleCopy | None, extraction: Extraction) -> Extraction:
        """If the page is one of many copies, mark its links that lengthen its own URL as skipped."""
        if page is None:
            return extraction
        self._copies[page.content] = self._copies.get(page.content, 0) + 1
        self._seen_in_folder[page.content, page.folder] = True
        if self._copies[page.content] <= self._max_copies:
            return extraction
        trap_links = page.escaped_again
        # Sibling folders may well have equal index pages. Only a copy of a page above it can go on for ever.
        if any((page.content, parent) in self._seen_in_folder for parent in _parent_folders(page.folder)):
            trap_links = trap_links | page.in_subfolders

        def checked(link: Link) -> Link:
            is_trap = link.target in trap_links and link.skip_reason in (None, reasons.UTILITY_PAGE)
            return replace(link, skip_reason=f"{reasons.TRAP}.copies") if is_trap else link

        return replace(extraction, links=tuple(map(checked, extraction.links)))


def _folder_of(url: str) -> str:
    return urls.without_fragment(url).partition("?")[0].rpartition("/")[0] + "/"


def _parent_folders(folder: str) -> list[str]:
    path_start = len(urls.origin(folder))
    return [folder[: end + 1] for end in range(path_start, len(folder) - 1) if folder[end] == "/"]


def _text_without_own_url(fetched: Fetched) -> str:
    """An error page often repeats the path that was requested."""
    text = " ".join(fetched.captures[0].lines)
    local = urls.local_part(fetched.final_url)
    path = local.partition("?")[0]
    for spelling in (local, unquote(local), path, unquote(path)):
        if spelling != "/":
            text = text.replace(spelling, "/")
    return _VOLATILE_TEXT.sub("", text)
