"""Traps made by a site that answers every URL with the same page, such as a "not found" page with status 200.

If that page has relative links, or links that include its own URL, then each copy leads to new and longer URLs.
"""

import re
from dataclasses import replace
from urllib.parse import unquote

from cachetools import LRUCache

from crawler import tree, urls
from crawler.config.schema import Traps
from crawler.frontier.traps import MAX_COMPARED_BYTES, escape_depth
from crawler.model import Extraction, Fetched, Link
from crawler.urls import reasons

_MAX_REMEMBERED = 20_000
# Clock times, durations and request ids differ between copies of one page.
_VOLATILE_TEXT = re.compile(r"\d+[:.][\d:.]+|\b(?=[a-f-]*\d)[\da-f-]{8,}\b")


class CopyTrapDetector:
    def __init__(self, limits: Traps) -> None:
        self._max_copies = limits.copies
        self._copies: LRUCache[int, int] = LRUCache(_MAX_REMEMBERED)
        self._seen_in_folder: LRUCache[tuple[int, str], bool] = LRUCache(_MAX_REMEMBERED)

    def check(self, fetched: Fetched, extraction: Extraction) -> Extraction:
        """If the page is one of many copies, mark its links that lengthen its own URL as skipped."""
        if not fetched.captures or len(fetched.captures[0].xml) > MAX_COMPARED_BYTES:
            return extraction
        url = fetched.final_url
        folder, depth = _folder_of(url), escape_depth(url)
        followed = [link.target for link in extraction.links if not link.reason]
        in_subfolders = {target for target in followed if "/" in target.removeprefix(folder).partition("?")[0]}
        in_subfolders = {target for target in in_subfolders if target.startswith(folder)}
        escaped_again = {target for target in followed if "%" in target and escape_depth(target) > depth}
        if not in_subfolders and not escaped_again:
            return extraction

        content = hash((_text_without_own_url(fetched), frozenset(link.text for link in extraction.links)))
        self._copies[content] = self._copies.get(content, 0) + 1
        self._seen_in_folder[content, folder] = True
        if self._copies[content] <= self._max_copies:
            return extraction
        trap_links = escaped_again if depth else set()
        # Sibling folders may well have equal index pages. Only a copy of a page above it can go on for ever.
        if any((content, parent) in self._seen_in_folder for parent in _parent_folders(folder)):
            trap_links |= in_subfolders

        def checked(link: Link) -> Link:
            is_trap = link.target in trap_links and not link.skip_reason
            return replace(link, skip_reason=f"{reasons.TRAP}.copies") if is_trap else link

        return replace(extraction, links=tuple(map(checked, extraction.links)))


def _folder_of(url: str) -> str:
    return urls.without_fragment(url).partition("?")[0].rpartition("/")[0] + "/"


def _parent_folders(folder: str) -> list[str]:
    path_start = len(urls.origin(folder))
    return [folder[: end + 1] for end in range(path_start, len(folder) - 1) if folder[end] == "/"]


def _text_without_own_url(fetched: Fetched) -> str:
    """An error page often repeats the path that was requested."""
    text = tree.text_of(fetched.captures[0].root)
    local = urls.local_part(fetched.final_url)
    path = local.partition("?")[0]
    for spelling in (local, unquote(local), path, unquote(path)):
        if spelling != "/":
            text = text.replace(spelling, "/")
    return _VOLATILE_TEXT.sub("", text)
