"""Finds the text that a site repeats on most of its pages, which no single page can reveal."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from crawler.text.blocks import Block

# A block is repeated if it is on this share of a site's different pages, and on this many of them or more.
_MIN_SHARE = 0.6
_MIN_PAGES = 5
# Labels such as "Price" are on every page too. So only a row of repeated blocks with this weight is boilerplate.
_MIN_RUN_WEIGHT = 100
_MAX_LABEL_WEIGHT = 40

# A block's key and its weight.
Mark = tuple[int, int]


def key_of(block: Block) -> int:
    """Identify a block by its text and its markup, so that a title in a menu differs from the title of its own page."""
    parent = block.box.parent or block.box
    return zlib.crc32(f"{parent.tag} {block.box.tag} {block.text}".encode())


def marks_of(main: Iterable[Block]) -> list[Mark]:
    """Describe a page's main text. Code and rows of data are never boilerplate, so they get no key."""
    return [(0 if block.is_code or block.cells else key_of(block), block.weight) for block in main if block.text]


def repeated_keys(pages: Sequence[Collection[int]]) -> frozenset[int]:
    """Take the keys of the blocks on each of a site's different pages, and return those that most pages have."""
    counts = Counter(key for keys in pages for key in set(keys))
    needed = max(_MIN_PAGES, _MIN_SHARE * len(pages))
    return frozenset(key for key, count in counts.items() if count >= needed)


def boilerplate_keys(marks: Sequence[Mark], repeated: frozenset[int]) -> frozenset[int]:
    """Return the keys of the blocks that should be taken out of a page's main text."""
    keys: set[int] = set()
    end = 0
    for is_repeated, group in groupby(marks, lambda mark: mark[0] in repeated):
        run = list(group)
        end += len(run)
        # A short block before the page's own text may be its label or heading.
        if end < len(marks) and run[-1][1] <= _MAX_LABEL_WEIGHT:
            run.pop()
        if is_repeated and sum(weight for _, weight in run) >= _MIN_RUN_WEIGHT:
            keys.update(key for key, _ in run)
    return frozenset(keys)
